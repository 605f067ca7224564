"""The journal's bytes on the node, in an unnamed file that no cleaner can remove."""

from __future__ import annotations

import json
import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import IO, NamedTuple, Union

FORMAT_VERSION = 1
CHUNK_BYTES = 256 * 1024
MEMORY_BYTES = 8 * 2**20


class Storage:
    """Bytes that only grow, in a file in `folder`. Any thread may read them.

    What the disk refuses waits in memory, and is tried again with the next bytes.
    """

    def __init__(self, folder: str) -> None:
        self.size = 0
        self._folder = folder
        self._file: IO[bytes] | None = None
        self._unwritten = bytearray()
        self._lock = threading.Lock()

    def append(self, data: bytes) -> None:
        """Adds these bytes, and raises an `OSError` if too many wait for the disk."""
        with self._lock:
            self._unwritten += data
            self.size += len(data)
            try:
                self._flush()
            except OSError:
                if len(self._unwritten) > MEMORY_BYTES:
                    raise

    def read(self, offset: int, most: int) -> bytes:
        """Returns up to `most` bytes from this offset."""
        with self._lock:
            on_disk, end = self.size - len(self._unwritten), offset + most
            start = b""
            if self._file and offset < on_disk:
                start = os.pread(self._file.fileno(), min(end, on_disk) - offset, offset)
            return start + self._unwritten[max(0, offset - on_disk) : max(0, end - on_disk)]

    def _flush(self) -> None:
        if not self._file:
            self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        while self._unwritten:
            offset = self.size - len(self._unwritten)
            del self._unwritten[: os.pwrite(self._file.fileno(), self._unwritten, offset)]


class Extent(NamedTuple):
    """A stretch of stored bytes."""

    storage: Storage
    offset: int
    size: int


# This is JSON on one line.
Payload = Union[bytes, Extent]


def size_of(payload: Payload) -> int:
    """Returns a payload's length in bytes."""
    return len(payload) if isinstance(payload, bytes) else payload.size


def chunks_of(payload: Payload) -> Iterator[bytes]:
    """Yields a payload in parts, so that a large one is never all in memory."""
    if isinstance(payload, bytes):
        yield payload
        return
    end = payload.offset + payload.size
    for offset in range(payload.offset, end, CHUNK_BYTES):
        yield payload.storage.read(offset, min(CHUNK_BYTES, end - offset))


class JournalFile:
    """One generation of the journal. A compaction writes what still counts into the next."""

    def __init__(self, folder: str, generation: int) -> None:
        self.generation = generation
        self.storage = Storage(folder)
        # A copy may replace that of an earlier generation once it has this many bytes.
        self.base = 0
        # This is how far it holds whole records, which a failed write may not have left.
        self.size = 0
        self._unwritten = bytearray()
        self.add({"journal": FORMAT_VERSION, "generation": generation})

    def add(self, header: dict[str, object], payload: Payload = b"") -> Extent:
        """Adds a record, and returns where its payload lies once `commit` has been called."""
        self._unwritten += json.dumps(header, separators=(",", ":")).encode() + b"\t"
        offset = self.storage.size + len(self._unwritten)
        for chunk in chunks_of(payload):
            self._unwritten += chunk
            if len(self._unwritten) >= CHUNK_BYTES:
                self._write()
        self._unwritten += b"\n"
        return Extent(self.storage, offset, size_of(payload))

    def commit(self) -> None:
        """Writes the records that have been added, or raises an `OSError`."""
        self._write()
        self.size = self.storage.size
        self.base = self.base or self.size

    def _write(self) -> None:
        self.storage.append(bytes(self._unwritten))
        self._unwritten.clear()
