"""Encodes and parses the link's frames, as docs/protocol.md lays them out."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

HELLO, ACK, REFUSE, MESSAGE, OPEN, DATA, CREDIT, CLOSE = range(8)
HEADER = struct.Struct(">BIQI")
MAX_PAYLOAD = 2**21


class ProtocolError(Exception):
    """The peer has broken the link protocol. That ends the connection, but not the session."""

    pass


class Frame(NamedTuple):
    """One frame of the link. `number` is its place in sequence, or the last one received."""

    type: int
    stream: int
    number: int
    payload: bytes


def encode(frames: Iterable[Frame]) -> bytes:
    """Returns the bytes that carry these frames."""
    return b"".join(
        part
        for kind, stream, number, payload in frames
        for part in (HEADER.pack(kind, stream, number, len(payload)), payload)
    )


class Parser:
    """Cuts frames out of a byte stream, however it is chunked."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    @property
    def held_bytes(self) -> int:
        return len(self._buffer)

    def feed(self, chunk: bytes) -> Iterator[Frame]:
        """Yields the frames that this chunk completes, or raises a `ProtocolError`."""
        self._buffer += chunk
        while len(self._buffer) >= HEADER.size:
            kind, stream, number, length = HEADER.unpack_from(self._buffer)
            if kind > CLOSE or length > MAX_PAYLOAD:
                raise ProtocolError(f"Bad frame: type {kind}, {length} bytes")
            end = HEADER.size + length
            if len(self._buffer) < end:
                return
            payload = bytes(self._buffer[HEADER.size : end])
            del self._buffer[:end]
            yield Frame(kind, stream, number, payload)
