"""Buffers a stream's unsent bytes, in memory and then on disk."""

from __future__ import annotations

import os
import tempfile
from collections import deque

MEMORY_BYTES = 2**20
# This limit applies when the disk cannot be written, and everything stays in memory.
DISKLESS_BYTES = 8 * 2**20
LIMIT_BYTES = 256 * 2**20
FILE_BYTES = 8 * 2**20


class _Part:
    """An unnamed file, which is written at its end and read from its start."""

    def __init__(self, folder: str) -> None:
        self.file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self.read = self.written = 0


class Spool:
    """A queue of bytes. The newest stay in memory; a backlog moves to unnamed files."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._parts: deque[_Part] = deque()
        self._newest: deque[bytes | memoryview] = deque()
        self._newest_bytes = 0
        self._disk_failed = False
        self.size = 0

    @property
    def limit(self) -> int:
        return DISKLESS_BYTES if self._disk_failed else LIMIT_BYTES

    @property
    def full(self) -> bool:
        """Whether the limit is reached. It is for the writer to stop, since `put` never refuses."""
        return self.size >= self.limit

    def put(self, data: bytes) -> None:
        """Appends bytes."""
        self._newest.append(data)
        self._newest_bytes += len(data)
        self.size += len(data)
        if self._newest_bytes >= MEMORY_BYTES:
            try:
                self._spill()
                self._disk_failed = False
            except OSError:
                self._disk_failed = True

    def take(self, most: int) -> bytes:
        """Removes and returns up to `most` of the oldest bytes."""
        while self._parts and self._parts[0].read == self._parts[0].written:
            self._parts.popleft().file.close()
        if self._parts:
            part = self._parts[0]
            data = os.pread(part.file.fileno(), most, part.read)
            part.read += len(data)
        else:
            pieces = []
            while self._newest and most:
                pieces.append(memoryview(self._newest[0])[:most])
                most -= len(pieces[-1])
                self._drop_oldest(len(pieces[-1]))
            data = b"".join(pieces)
        self.size -= len(data)
        return data

    def clear(self) -> None:
        """Drops all bytes, and closes the files."""
        while self._parts:
            self._parts.pop().file.close()
        self._newest.clear()
        self.size = self._newest_bytes = 0

    def _drop_oldest(self, count: int) -> None:
        """No more than the oldest piece in memory."""
        oldest = self._newest.popleft()
        if count < len(oldest):
            self._newest.appendleft(memoryview(oldest)[count:])
        self._newest_bytes -= count

    def _spill(self) -> None:
        if not self._parts or self._parts[-1].written >= FILE_BYTES:
            self._parts.append(_Part(self._folder))
        part = self._parts[-1]
        while self._newest:
            count = part.file.write(self._newest[0])
            part.written += count
            self._drop_oldest(count)
