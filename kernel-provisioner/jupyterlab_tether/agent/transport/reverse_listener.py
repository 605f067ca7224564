"""Where a node cannot dial the service, it listens, and the service dials it.

Only the connection's direction changes. The agent is still the client of TLS and of the websocket,
so it trusts one certificate, and a stranger who calls learns nothing.
"""

from __future__ import annotations

import asyncio
import contextlib
import socket
import ssl
from typing import Callable

from ..common.node import own_addresses
from ..common.program import Failure, Settings
from .websocket import WebSocket

MOST_CALLERS = 32
GREETING_SECONDS = 10
# A shared file system may lose a line that two nodes append at once.
REPEAT_SECONDS = 20

Call = tuple[WebSocket, str]


def _bind(ports: list[int] | None) -> socket.socket:
    first, last = ports or (0, 0)
    for port in range(first, last + 1):
        with contextlib.suppress(OSError):
            return socket.create_server(("", port))
    message = (
        f'Each port in "network.ports" is taken on {socket.gethostname()}. Give a wider range.'
    )
    raise Failure("network", message)


class Door:
    def __init__(self, settings: Settings, trust: Callable[[], ssl.SSLContext], tried: str) -> None:
        self._trust = trust
        self._socket = _bind(settings["ports"])
        self._socket.setblocking(False)
        asyncio.get_running_loop().add_reader(self._socket, self._accept)
        self._callers: dict[asyncio.Future[None], None] = {}
        self._calls: asyncio.Queue[Call] = asyncio.Queue()
        addresses = ",".join(own_addresses(settings["interface"]))
        self._announcing = asyncio.ensure_future(
            self._announce(
                f"Tether's agent {settings['submission']}/{settings['index']} waits for a call on "
                f"port {self._socket.getsockname()[1]} of {addresses}."
                + (f" It has tried {tried}" if tried else "")
            )
        )

    async def next_call(self) -> Call:
        call = await self._calls.get()
        self._announcing.cancel()
        return call

    def close(self) -> None:
        self._announcing.cancel()
        asyncio.get_running_loop().remove_reader(self._socket)
        self._socket.close()

    async def _announce(self, line: str) -> None:
        pause = REPEAT_SECONDS
        while True:
            print(line + "\n", end="", flush=True)
            await asyncio.sleep(pause)
            pause *= 2

    def _accept(self) -> None:
        try:
            connection, peer = self._socket.accept()
        except OSError:
            return
        if len(self._callers) >= MOST_CALLERS:
            oldest = next(iter(self._callers))
            del self._callers[oldest]
            oldest.cancel()
        greeting = asyncio.ensure_future(self._greet(connection, peer[0]))
        self._callers[greeting] = None
        greeting.add_done_callback(lambda _: self._callers.pop(greeting, None))

    async def _greet(self, connection: socket.socket, address: str) -> None:
        try:
            opening = WebSocket.open(self._trust(), sock=connection)
            websocket = await asyncio.wait_for(opening, GREETING_SECONDS)
        except (OSError, asyncio.TimeoutError):
            return
        # The service calls again only once it has given up the last call.
        while not self._calls.empty():
            self._calls.get_nowait()[0].close()
        self._calls.put_nowait((websocket, address))
