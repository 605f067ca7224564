"""The agent's own connections to one kernel process. They last whatever becomes of the link."""

from __future__ import annotations

import asyncio
import contextlib
import math
from typing import Callable, Protocol, cast

from ..common.kernel_ports import PORTS
from ..transport.zmtp import HELD_BYTES, SUBSCRIPTION, Message, PeerReader, compose, handshake

RETRY_SECONDS = 0.02
# Shell and stdin must have one identity, since a kernel asks for input by it.
IDENTITY = b"tether-agent"


class KernelListener(Protocol):
    """What is told of a kernel's messages."""

    def published(self, piece: bytes, is_first: bool, is_last: bool) -> None:
        """Takes an iopub message, or a piece of a large one."""

    def replied(self, message: Message) -> None:
        """Takes a message from the shell or the stdin socket."""


class Socket(asyncio.Protocol):
    """One ZMQ connection. It reads at once, since ZMQ drops output for a slow reader."""

    def __init__(self, kind: str, take: Callable[[bytes, bool, bool], None]) -> None:
        self.is_greeted = asyncio.Event()
        self.transport: asyncio.Transport | None = None
        self._kind = kind
        self._reader = PeerReader(take, self._greeted, HELD_BYTES if kind == "SUB" else math.inf)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.write(handshake(self._kind, IDENTITY if self._kind == "DEALER" else b""))

    def data_received(self, data: bytes) -> None:
        self._reader.feed(data)

    def write(self, data: bytes) -> None:
        if self.transport and not self.transport.is_closing():
            self.transport.write(data)

    def close(self) -> None:
        if self.transport:
            self.transport.abort()

    def _greeted(self) -> None:
        if self._kind == "SUB":
            self.write(SUBSCRIPTION)
        self.is_greeted.set()


class KernelClient:
    """Sends requests to a kernel, once it is certain that none of their output can be missed."""

    def __init__(self, prefix: str, key: str, listener: KernelListener) -> None:
        # This is the kernel's `kernel_info_reply`.
        self.info: Message | None = None
        self._key = key
        self._listener = listener
        self._shell = Socket("DEALER", self._take_reply)
        self._stdin = Socket("DEALER", self._take_reply)
        self._iopub = Socket("SUB", self._take_published)
        self._waiting: list[bytes] | None = []
        self._is_subscribed = asyncio.Event()
        self._has_answered = asyncio.Event()
        self._connecting = asyncio.ensure_future(self._connect(prefix))

    def send(self, request: bytes) -> None:
        """Sends a message to the shell socket."""
        if self._waiting is None:
            self._shell.write(request)
        else:
            self._waiting.append(request)

    def answer(self, reply: bytes) -> None:
        """Sends a message to the stdin socket."""
        self._stdin.write(reply)

    def close(self) -> None:
        self._connecting.cancel()
        for socket in (self._shell, self._stdin, self._iopub):
            socket.close()

    async def _connect(self, prefix: str) -> None:
        sockets = {"iopub_port": self._iopub, "stdin_port": self._stdin, "shell_port": self._shell}
        await asyncio.gather(*(dial(f"{prefix}-{PORTS[port]}", s) for port, s in sockets.items()))
        # Only a message on iopub proves the subscription, and any request brings one.
        while not (self.info and self._is_subscribed.is_set()):
            self._has_answered.clear()
            self._shell.write(compose(self._key, "kernel_info_request", {}, {}))
            await self._has_answered.wait()
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._is_subscribed.wait(), RETRY_SECONDS)
        waiting, self._waiting = self._waiting or [], None
        self._shell.write(b"".join(waiting))

    def _take_published(self, piece: bytes, is_first: bool, is_last: bool) -> None:
        self._is_subscribed.set()
        self._listener.published(piece, is_first, is_last)

    def _take_reply(self, raw: bytes, *_: bool) -> None:
        message = Message.parse(raw)
        if self._waiting is not None:
            self.info = message
            self._has_answered.set()
        elif message:
            self._listener.replied(message)


async def dial(path: str, socket: Socket) -> None:
    """Connects a socket, as soon as the kernel listens at this path."""
    while not socket.transport:
        try:
            await asyncio.get_running_loop().create_unix_connection(lambda: socket, path)
        except OSError:
            await asyncio.sleep(10 * RETRY_SECONDS)
    await socket.is_greeted.wait()
