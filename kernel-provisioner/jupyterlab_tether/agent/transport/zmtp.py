"""Reads and writes Jupyter's messages in ZMTP 3, the format in which ZMQ sends them."""

from __future__ import annotations

import contextlib
import functools
import hmac
import json
import math
import uuid
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any, Callable

GREETING_BYTES = 64
MORE, LONG, COMMAND = 1, 2, 4
# A larger message is passed on as it comes.
HELD_BYTES = 256 * 1024
DELIMITER = b"<IDS|MSG>"
DELIMITER_FRAME = bytes([MORE, len(DELIMITER)]) + DELIMITER
# This marks Tether's own messages. No login has such a name.
USERNAME = "by tether"
# This subscribes to every topic.
SUBSCRIPTION = bytes([0, 1, 1])


def handshake(socket_type: str, identity: bytes = b"") -> bytes:
    """Returns the greeting of ZMTP 3.0 with no security, and READY."""
    greeting = b"\xff\0\0\0\0\0\0\0\x01\x7f\x03\0NULL".ljust(GREETING_BYTES, b"\0")
    ready = b"\x05READY"
    for name, value in ((b"Socket-Type", socket_type.encode()), (b"Identity", identity)):
        ready += bytes([len(name)]) + name + len(value).to_bytes(4, "big") + value
    return greeting + bytes([COMMAND, len(ready)]) + ready


def _frame_at(data: bytes | bytearray, at: int) -> tuple[int, int]:
    """Where a frame's body starts and ends. The end is past the data if the frame is not whole."""
    start = at + (9 if data[at] & LONG else 2)
    return start, start + int.from_bytes(data[at + 1 : start], "big")


class Splitter:
    """Cuts one direction of a connection into messages. The greeting passes as it comes."""

    def __init__(self, greeting: int = GREETING_BYTES, most: float = math.inf) -> None:
        """A message of more than `most` bytes may come in pieces."""
        # Whether the piece that was last given leaves a message unfinished.
        self.is_midway = False
        self._greeting = greeting
        self._most = most
        self._held: list[bytes] = []
        self._held_bytes = 0
        self._header = b""
        self._left = 0
        self._is_last = False

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        """Yields the messages that this chunk completes, or the pieces of a large one."""
        if self._greeting:
            greeting, chunk = chunk[: self._greeting], chunk[self._greeting :]
            self._greeting -= len(greeting)
            yield greeting
        chunk, self._header = self._header + chunk, b""
        start, at, size = 0, self._left, len(chunk)
        while at <= size:
            if self._is_last:
                self._is_last = self.is_midway = False
                yield self._release(chunk[start:at])
                start = at
            if at == size or at + (9 if chunk[at] & LONG else 2) > size:
                chunk, self._header = chunk[:at], chunk[at:]
                break
            self._is_last = not chunk[at] & MORE
            at = _frame_at(chunk, at)[1]
        self._left = at - len(chunk)
        if rest := chunk[start:]:
            self._held_bytes += len(rest)
            self.is_midway |= self._held_bytes > self._most
            if self.is_midway:
                yield self._release(rest)
            else:
                self._held.append(rest)

    def _release(self, last: bytes) -> bytes:
        held, self._held, self._held_bytes = self._held, [], 0
        return b"".join([*held, last])


class MessageRecoverer:
    """Finds the messages in bytes that may start in the middle of one."""

    def __init__(self) -> None:
        self._splitter: Splitter | None = None
        self._skipped = b""

    def feed(self, piece: bytes) -> Iterator[bytes]:
        """Yields whole messages, from the first one whose start is found."""
        if self._splitter is None:
            self._skipped = self._skipped[-len(DELIMITER_FRAME) :] + piece
            if DELIMITER_FRAME not in self._skipped:
                return
            self._splitter = Splitter(0)
            piece = self._skipped[self._skipped.index(DELIMITER_FRAME) :]
        yield from self._splitter.feed(piece)


class PeerReader:
    """Reads a ZMQ peer's handshake, and then gives `take` each message or piece of one.

    With each piece, it says whether that is the first and the last of its message.
    """

    def __init__(
        self,
        take: Callable[[bytes, bool, bool], None],
        on_greeted: Callable[[], None] = lambda: None,
        most: float = math.inf,
    ) -> None:
        self._take = take
        self._on_greeted: Callable[[], None] | None = on_greeted
        self._greeting = GREETING_BYTES
        self._splitter = Splitter(0, most)
        self._is_first = True

    def feed(self, chunk: bytes) -> None:
        """Takes the peer's next bytes."""
        if self._greeting:
            chunk, self._greeting = chunk[self._greeting :], max(0, self._greeting - len(chunk))
        for piece in self._splitter.feed(chunk):
            if self._on_greeted:
                on_greeted, self._on_greeted = self._on_greeted, None
                on_greeted()
            else:
                is_first, self._is_first = self._is_first, not self._splitter.is_midway
                self._take(piece, is_first, self._is_first)


class Message:
    """One Jupyter message, or the first piece of one. Its parts are parsed only when asked for."""

    def __init__(self, raw: bytes) -> None:
        at = raw.index(DELIMITER_FRAME, 0, 1024)
        # This is the frame before the delimiter, such as a topic.
        self.prefix = raw[slice(*_frame_at(raw, 0))] if at else b""
        self.raw = raw = raw[at:]
        self._frames, at = [], len(DELIMITER_FRAME)
        for _ in range(5):
            start, at = _frame_at(raw, at)
            self._frames.append(slice(start, at))
        self.content_size = at - start
        self.is_content_whole = at <= len(raw)
        self.header = self._object(1)
        self.type: str = self.header["msg_type"]

    @functools.cached_property
    def parent(self) -> dict[str, Any]:
        with contextlib.suppress(ValueError):
            return self._object(2)
        return {}

    @property
    def metadata(self) -> dict[str, Any]:
        return self._object(3)

    @property
    def content(self) -> dict[str, Any]:
        return self._object(4)

    @property
    def raw_content(self) -> bytes:
        return self.raw[self._frames[4]]

    def is_signed(self, key: str) -> bool:
        """Returns whether a kernel with this key would accept it."""
        signature, *parts = (self.raw[frame] for frame in self._frames)
        return not key or signature == _signature(key, parts)

    def signed_anew(self, key: str) -> bytes:
        """Returns the message under another id, for a client that may have had it already."""
        metadata, session = self.raw[self._frames[3]], self.header.get("session", "")
        return compose(key, self.type, self.parent, self.raw_content, metadata, session)

    def with_header(self, key: str, header: dict[str, Any]) -> bytes:
        """Returns the message under this header, without any buffers."""
        rest = (self.raw[frame] for frame in self._frames[2:])
        return _encode(key, [json.dumps(header).encode(), *rest])

    def _object(self, place: int) -> dict[str, Any]:
        value = json.loads(self.raw[self._frames[place]].decode(errors="replace"))
        return value if isinstance(value, dict) else {}

    @staticmethod
    def parse(raw: bytes) -> Message | None:
        """Returns the message in these frames, or None if they are no Jupyter message."""
        try:
            return Message(raw)
        except (ValueError, LookupError):
            return None


def _signature(key: str, parts: list[bytes]) -> bytes:
    return hmac.digest(key.encode(), b"".join(parts), "sha256").hex().encode() if key else b""


def compose(
    key: str,
    kind: str,
    parent: dict[str, Any],
    content: dict[str, Any] | bytes,
    metadata: bytes = b"{}",
    session: str = "tether",
) -> bytes:
    """Returns a message signed like the kernel's. Its id is new, since Jupyter refuses repeats."""
    date = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    header = {"msg_id": uuid.uuid4().hex, "msg_type": kind, "date": date, "version": "5.3"}
    header.update(session=session, username=USERNAME)
    parts = [
        part if isinstance(part, bytes) else json.dumps(part).encode()
        for part in (header, parent, metadata, content)
    ]
    return _encode(key, parts)


def _encode(key: str, parts: list[bytes]) -> bytes:
    frames = [_signature(key, parts), *parts]
    return DELIMITER_FRAME + b"".join(
        bytes([LONG | (MORE if place < len(parts) else 0)]) + len(frame).to_bytes(8, "big") + frame
        for place, frame in enumerate(frames)
    )
