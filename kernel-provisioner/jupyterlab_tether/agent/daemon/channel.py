"""Relays one of Jupyter's ZMQ connections between a link stream and a socket of the kernel's."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Iterator
from typing import Callable, Protocol

from ..transport.session import Stream
from ..transport.zmtp import (
    GREETING_BYTES,
    HELD_BYTES,
    Message,
    MessageRecoverer,
    Splitter,
    identity_in,
)

HANDSHAKE_BYTES = 512
PROMPT_OUTPUTS = 8
COALESCE_SECONDS = 0.01
COALESCE_BYTES = 32 * 1024


class ChannelOwner(Protocol):
    """What a `Channel` tells the object that manages all channels."""

    def identified(self, channel: Channel) -> None:
        """Notes that a client has given its ZMQ identity."""

    def cut(self, channel: Channel) -> Callable[[Message], None] | None:
        """Handles the loss of Jupyter's end. It may return a receiver for further messages."""

    def overflowed(self, channel: Channel, parent: dict[str, object]) -> None:
        """Notes that output of the request `parent` is being dropped."""


class Channel(asyncio.Protocol):
    """One connection to the kernel, relayed over a link stream.

    It reads as fast as the kernel writes, since ZMQ drops output for a slow reader.
    """

    def __init__(self, name: str, stream: Stream, owner: ChannelOwner, is_iopub: bool) -> None:
        self.name = name
        self.stream = stream
        self.is_iopub = is_iopub
        self.identity = b""
        self.has_subscribed = False
        self._passed = 0
        self._owner = owner
        self._keep: Callable[[Message], None] | None = None
        self._transport: asyncio.Transport | None = None
        self._splitter = Splitter(most=HELD_BYTES)
        self._recoverer = MessageRecoverer()
        self._is_midway = self._is_dropped = False
        self._outputs = 0
        self._flush_timer: asyncio.TimerHandle | None = None
        self._injected: list[bytes] = []
        self._has_room, self._is_closed = asyncio.Event(), asyncio.Event()
        self._dropping: set[object] | None = None
        stream.on_cut = self._cut

    @property
    def is_handshake_done(self) -> bool:
        """Whether the kernel has finished ZMTP's handshake, so that a message may follow."""
        return self._passed > GREETING_BYTES

    async def run(self, path: str) -> None:
        """Connects to the kernel's socket, and relays until the kernel's end is closed."""
        with contextlib.suppress(OSError), contextlib.closing(self):
            connect = asyncio.get_running_loop().create_unix_connection
            self._transport, _ = await connect(lambda: self, path)
            self._has_room.set()
            feeding = asyncio.ensure_future(self._feed(self._transport))
            try:
                await self._is_closed.wait()
            finally:
                feeding.cancel()

    def inject(self, messages: bytes) -> None:
        """Adds messages of the agent's own, between two of the kernel's."""
        self._injected.append(messages)
        if not self._is_midway:
            self._send_injected()

    def close(self) -> None:
        """Closes both the link stream and the kernel's socket."""
        self.stream.on_cut = None
        self.stream.close()
        if self._transport:
            self._transport.close()

    def data_received(self, data: bytes) -> None:
        for piece in self._splitter.feed(data):
            self._take(piece)

    def connection_lost(self, error: Exception | None) -> None:
        self._is_closed.set()

    def pause_writing(self) -> None:
        self._has_room.clear()

    def resume_writing(self) -> None:
        self._has_room.set()

    async def _feed(self, transport: asyncio.Transport) -> None:
        handshake = b""
        while (data := await self.stream.read()) and not transport.is_closing():
            if len(handshake) < HANDSHAKE_BYTES and not (self.has_subscribed or self.identity):
                handshake += data[:HANDSHAKE_BYTES]
                self._recognise(handshake)
            transport.write(data)
            await self._has_room.wait()
        if not self._keep:
            transport.close()

    def _recognise(self, handshake: bytes) -> None:
        if self.is_iopub:
            # After the greeting and READY comes the subscription.
            self.has_subscribed = len(list(Splitter().feed(handshake))) > 2
        elif not self.identity and (identity := identity_in(handshake)):
            self.identity = identity
            self._owner.identified(self)

    def _cut(self, undelivered: Iterator[bytes]) -> None:
        self._keep = self._owner.cut(self)
        if self._keep:
            for piece in undelivered:
                self._recover(piece, self._keep)

    def _recover(self, piece: bytes, keep: Callable[[Message], None]) -> None:
        for raw in self._recoverer.feed(piece):
            if message := Message.parse(raw):
                keep(message)

    def _take(self, piece: bytes) -> None:
        self._passed += len(piece)
        if not self._is_midway:
            self._is_dropped = self.is_iopub and not self._keep and self._drops(piece)
        self._is_midway = self._splitter.is_midway
        if self._keep and not self._is_dropped:
            self._recover(piece, self._keep)
        elif not self._is_dropped:
            self._pass(piece)
        if self._injected and not self._is_midway:
            self._send_injected()

    def _pass(self, piece: bytes) -> None:
        """Sends a piece on. Heavy output is coalesced, since each packet wakes the login node."""
        self._outputs = 0 if piece.endswith(b'"idle"}') else self._outputs + self.is_iopub
        is_small = self.stream.spool.size + len(piece) < COALESCE_BYTES
        can_wait = self._outputs > PROMPT_OUTPUTS and is_small
        self.stream.write(piece, can_wait)
        if can_wait and not self._flush_timer:
            self._flush_timer = asyncio.get_running_loop().call_later(COALESCE_SECONDS, self._send)

    def _send(self) -> None:
        self._flush_timer = None
        self.stream.flush()

    def _send_injected(self) -> None:
        self.stream.write(b"".join(self._injected))
        self._injected.clear()

    def _drops(self, raw: bytes) -> bool:
        """Returns whether to drop an iopub message because too much is waiting for the link.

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
            self._owner.overflowed(self, message.parent)
        return True
