"""Gets the journal off the node: to the service over the link, or else to a place that stays."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import threading
import time

from .file import Extent, JournalFile, chunks_of
from .journal import Journal

ANSWER_BYTES = 2**20
# The service looks for this name in the job's folder, with the kernel's suffix.
FILE_NAME = "journal-from-node.jsonl"
# The service gets this long to copy a change.
SERVICE_SECONDS = 2
# A command that stores the journal starts a JVM, and sends all of it.
COMMAND_PAUSE_SECONDS = 30
COMMAND_SECONDS = 120

Position = tuple[int, int]


def _position_of(file: JournalFile | None) -> Position:
    return (file.generation, file.size) if file else (0, 0)


class LinkCopy:
    """Answers the service's requests for the journal's next bytes."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._unfinished: JournalFile | None = None
        # This is how much the service has said is on its disk.
        self.confirmed: Position = (0, 0)

    @property
    def is_whole(self) -> bool:
        """Whether the service has all that has been written."""
        return self.confirmed == _position_of(self._journal.file)

    def answer(self, generation: int, offset: int) -> bytes:
        """Returns a line of JSON that says which bytes follow it, and those bytes."""
        file, latest = self._journal.file, self._journal.file
        # A flood compacts the journal faster than it is copied, so a copy that was begun is ended.
        begun = self._unfinished
        if begun and begun.generation == generation and offset < begun.base:
            file = begun
        if not file:
            return b""
        offset = offset if file.generation == generation and offset <= file.size else 0
        data = file.storage.read(offset, min(ANSWER_BYTES, file.size - offset))
        end = offset + len(data)
        self._unfinished = file if end < file.base else None
        is_last = file is latest and end == file.size
        header = {"generation": file.generation, "offset": offset, "base": file.base}
        return json.dumps({**header, "isLast": is_last}).encode() + b"\n" + data


class StoredCopy:
    """Keeps a copy where a later service finds it, while the present one lags or is gone.

    That is the job's folder, or wherever the scheduler's command puts it. A thread does the work,
    since a home may hang.
    """

    def __init__(self, journal: Journal, link_copy: LinkCopy, path: str, command: str) -> None:
        self._journal = journal
        self._link_copy = link_copy
        self._path = path
        self._command = command
        self._stored: Position = (0, 0)
        self._awaited: tuple[Position, float] | None = None
        self._next_at = 0.0
        self._thread: threading.Thread | None = None

    @property
    def is_at_work(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def keep(self) -> None:
        """Stores the journal if the service has not copied it in time. Call it every second."""
        now, confirmed = time.monotonic(), self._link_copy.confirmed
        if not self._awaited or confirmed >= self._awaited[0]:
            self._awaited = (_position_of(self._journal.file), now)
            if (0, 0) < self._stored <= confirmed and not self._command and not self.is_at_work:
                self._stored = (0, 0)
                self._start(None)
        elif now - self._awaited[1] >= SERVICE_SECONDS and now >= self._next_at and self.store():
            self._next_at = now + (COMMAND_PAUSE_SECONDS if self._command else 0)

    def store(self) -> bool:
        """Begins to store what neither copy has, and returns whether it has begun."""
        file = self._journal.file
        is_due = _position_of(file) > max(self._stored, self._link_copy.confirmed)
        if is_due and not self.is_at_work:
            self._start(file)
            return True
        return False

    def _start(self, file: JournalFile | None) -> None:
        self._thread = threading.Thread(
            target=self._work, args=(file, _position_of(file)), daemon=True
        )
        self._thread.start()

    def _work(self, file: JournalFile | None, position: Position) -> None:
        before, self._stored = self._stored, (0, 0)
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            if not file:
                os.unlink(self._path)
            elif self._command:
                self._run_command(Extent(file.storage, 0, position[1]))
            else:
                offset = before[1] if before[0] == file.generation else 0
                self._write_file(Extent(file.storage, offset, position[1] - offset))
            self._stored = position

    def _write_file(self, extent: Extent) -> None:
        # On a node that does not share the folder, anyone may have made one of that name.
        if os.stat(os.path.dirname(self._path)).st_uid != os.getuid():
            raise PermissionError(self._path)
        path = self._path if extent.offset else f"{self._path}.draft"
        flags = os.O_WRONLY | os.O_NOFOLLOW | (0 if extent.offset else os.O_CREAT | os.O_TRUNC)
        with open(os.open(path, flags, 0o600), "wb") as target:
            target.seek(extent.offset)
            target.writelines(chunks_of(extent))
        os.replace(path, self._path)

    def _run_command(self, extent: Extent) -> None:
        command = ["bash", "-c", f"exec {self._command}"]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as child:
            assert child.stdin
            limit = threading.Timer(COMMAND_SECONDS, child.kill)
            limit.daemon = True
            limit.start()
            child.stdin.writelines(chunks_of(extent))
        limit.cancel()
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, command)
