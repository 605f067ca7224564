"""Reads and writes Jupyter's messages in ZMTP 3, the format in which ZMQ sends them."""

from __future__ import annotations

import hashlib
import hmac
import json
import math
import re
import uuid
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any

GREETING_BYTES = 64
MORE, LONG = 1, 2
# A larger message is passed on as it comes.
HELD_BYTES = 256 * 1024
DELIMITER = b"<IDS|MSG>"
DELIMITER_FRAME = bytes([MORE, len(DELIMITER)]) + DELIMITER
IDENTITY = re.compile(rb"\x08Identity\0\0\0(.)", re.DOTALL)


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


def identity_in(handshake: bytes) -> bytes:
    """Returns the ZMQ identity in a client's handshake, or b"" if it has none yet.

    Notebooks and scripts give their sockets one. Jupyter's own probes do not.
    """
    match = IDENTITY.search(handshake)
    name = handshake[match.end() :][: match[1][0]] if match else b""
    return name if match and len(name) == match[1][0] else b""


class Message:
    """One Jupyter message. Its content is parsed only when asked for, since that may be large."""

    def __init__(self, raw: bytes, at: int) -> None:
        parts = []
        for _ in range(6):
            start, at = _frame_at(raw, at)
            parts.append(memoryview(raw)[start:at])
        self.type: str = json.loads(bytes(parts[2]))["msg_type"]
        self.parent: dict[str, Any] = json.loads(bytes(parts[3]))
        self.metadata: dict[str, Any] = json.loads(bytes(parts[4]))
        self._content = parts[5]

    @property
    def content(self) -> dict[str, Any]:
        return dict(json.loads(str(self._content, errors="replace")))

    @staticmethod
    def parse(raw: bytes) -> Message | None:
        """Returns the message in these frames, or None if they are no Jupyter message."""
        try:
            return Message(raw, raw.index(DELIMITER_FRAME, 0, 1024))
        except (ValueError, LookupError, TypeError):
            return None


def compose(
    key: str,
    kind: str,
    parent: dict[str, Any],
    content: dict[str, Any],
    metadata: dict[str, Any] | None = None,
) -> bytes:
    """Returns a message signed like the kernel's. Its id is new, since Jupyter refuses repeats."""
    date = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    header = {"msg_id": uuid.uuid4().hex, "msg_type": kind, "date": date, "version": "5.3"}
    header.update(session="tether", username="tether")
    parts = [json.dumps(part).encode() for part in (header, parent, metadata or {}, content)]
    signature = hmac.new(key.encode(), b"".join(parts), hashlib.sha256).hexdigest() if key else ""
    frames = [signature.encode(), *parts]
    return DELIMITER_FRAME + b"".join(
        bytes([LONG | (MORE if place < len(parts) else 0)]) + len(frame).to_bytes(8, "big") + frame
        for place, frame in enumerate(frames)
    )
