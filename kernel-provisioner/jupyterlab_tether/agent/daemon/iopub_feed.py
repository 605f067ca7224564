"""Passes the kernel's output on over the link."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from typing import Any, Callable

from ..transport.session import Stream
from ..transport.zmtp import Message

# A cell begins with its busy status and its input, which nobody waits for.
OPENING_MESSAGES = 2
# A cell's output counts as heavy after so many messages.
LIGHT_MESSAGES = 8
MOMENT_SECONDS = 0.003
COALESCE_SECONDS = 0.01
COALESCE_BYTES = 32 * 1024


class IopubFeed:
    """The service's subscription. `overflowed` is told of each request whose output is dropped."""

    def __init__(self, stream: Stream, overflowed: Callable[[dict[str, Any]], None]) -> None:
        self.stream = stream
        self._overflowed = overflowed
        self._is_midway = False
        # A subscription that begins in the middle of a message skips the rest of it.
        self._is_dropped = True
        # This many messages have come since the last idle status.
        self._count = 0
        self._flush_timer: asyncio.TimerHandle | None = None
        self._injected: list[bytes] = []
        self._dropping: set[object] | None = None

    def take(self, piece: bytes, is_first: bool, is_last: bool) -> None:
        """Sends a message of the kernel's, or a piece of one."""
        if is_first:
            self._is_dropped = self._drop_if_full(piece)
        if not self._is_dropped:
            self._is_midway = not is_last
            self._pass(piece)
        if self._injected and is_last:
            injected, self._injected = self._injected, []
            self.inject(injected)

    def inject(self, messages: Iterable[bytes]) -> None:
        """Adds messages of the agent's own, between two of the kernel's."""
        for message in messages:
            (self._injected.append if self._is_midway else self.stream.write)(message)

    def send_reply(self, stream: Stream, reply: bytes) -> None:
        """Sends a shell reply, in one packet with the kernel's idle status if that comes soon."""
        stream.write(reply, can_wait=self._count > 0)
        if self._count:
            self._send_within(MOMENT_SECONDS)

    def _pass(self, piece: bytes) -> None:
        """Sends a piece on. Some are coalesced, since each packet wakes the login node."""
        self._count = 0 if piece.endswith(b'"idle"}') else self._count + 1
        is_opening = 0 < self._count <= OPENING_MESSAGES
        is_heavy = self._count > LIGHT_MESSAGES
        if (is_opening or is_heavy) and self.stream.spool.size + len(piece) < COALESCE_BYTES:
            self.stream.write(piece, can_wait=True)
            self._send_within(COALESCE_SECONDS if is_heavy else MOMENT_SECONDS)
        else:
            self.stream.write(piece)
            if self._flush_timer:
                self._flush_timer.cancel()
                self._flush_timer = None

    def _send_within(self, seconds: float) -> None:
        if not self._flush_timer:
            self._flush_timer = asyncio.get_running_loop().call_later(seconds, self._send)

    def _send(self) -> None:
        self._flush_timer = None
        self.stream.flush()

    def _drop_if_full(self, raw: bytes) -> bool:
        """Returns whether to drop a message for lack of room, and warns once for each cell.

        From a full spool until it is half empty, only statuses and errors are sent.
        """
        spool = self.stream.spool
        if spool.size < spool.limit // 2:
            self._dropping = None
        if self._dropping is None and not spool.full:
            return False
        self._dropping = self._dropping or set()
        message = Message.parse(raw)
        if not message or message.type in ("status", "error"):
            return False
        if message.parent.get("msg_id") not in self._dropping:
            self._dropping.add(message.parent.get("msg_id"))
            self._overflowed(message.parent)
        return True
