"""Keeps a session connected to the service, over one websocket after another."""

from __future__ import annotations

import asyncio
import json
import random
import time
from typing import Any, Callable

from ..common.program import Failure, Settings
from ..common.protocol import PROTOCOL_VERSION, Hello, NodeFacts
from .dialer import Dialer
from .frames import HELLO, REFUSE, Frame, Parser, encode
from .reverse_listener import Connection
from .session import Session
from .websocket import WebSocket

HEARTBEAT_SECONDS = 5
MAX_MISSED_HEARTBEATS = 4
FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 5
# The kernel's own link is urgent, since the user waits for it. A worker's is not.
URGENT_PAUSE_SECONDS = 2
STALL_SECONDS = 2


class Link:
    """Connects, sends the hello and heartbeats, and reconnects with back-off."""

    def __init__(
        self,
        settings: Settings,
        describe_node: Callable[[str], NodeFacts],
        renew_session: Callable[[str], Session],
    ) -> None:
        self._settings = settings
        self._describe_node = describe_node
        self._renew_session = renew_session
        self._dialer = Dialer(settings)
        self._session: Session | None = None
        self._missed_heartbeats = 0
        self._received_at = 0.0
        self._pause = FIRST_PAUSE_SECONDS
        self._stall_seconds = STALL_SECONDS
        self._is_refused = False
        self.is_urgent = False
        self.last_error = "waiting for a call"

    async def run(self) -> None:
        """Stays connected, and returns only if the service refuses this agent."""
        replacement = None
        while not self._is_refused:
            try:
                connection, replacement = (
                    replacement or await self._dialer.connect(self.is_urgent),
                    None,
                )
                replacement = await self._run_connection(*connection)
            except Failure:
                raise
            except Exception as error:
                # No error of a connection may end the kernel.
                self.last_error = str(error) or type(error).__name__
                longest = URGENT_PAUSE_SECONDS if self.is_urgent else LONGEST_PAUSE_SECONDS
                self._pause = min(self._pause * 2, longest)
                await asyncio.sleep(self._pause * random.uniform(0.5, 1))

    async def _run_connection(self, websocket: WebSocket, address: str) -> Connection | None:
        """Uses one connection until it fails. Returns its replacement, or None after a refusal."""
        parser = Parser()
        joined: Session | None = None

        def take(chunk: bytes) -> None:
            nonlocal joined
            self._missed_heartbeats, self._received_at = 0, time.monotonic()
            for frame in parser.feed(chunk):
                if joined:
                    joined.receive(frame)
                elif frame.type == REFUSE:
                    self._is_refused = True
                    print("The service sent this agent away:", json.loads(frame.payload)["reason"])
                    websocket.close()
                else:
                    joined = self._join(frame, websocket)

        self._missed_heartbeats = 0
        websocket.on_data = take
        heartbeat = asyncio.ensure_future(self._send_heartbeats(websocket))
        search = asyncio.ensure_future(self._find_replacement())
        try:
            websocket.write(encode([self._hello(address)]))
            ends: list[asyncio.Future[Any]] = [websocket.closed, search]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            if search.done():
                return search.result()
            if not self._is_refused:
                raise websocket.closed.result()
            return None
        finally:
            heartbeat.cancel()
            search.cancel()
            if self._session:
                self._session.connected = False
            websocket.close()

    def _hello(self, address: str) -> Frame:
        session = self._session
        hello: Hello = {
            "kernel": self._settings["kernel"],
            "secret": self._settings["secret"],
            "submission": self._settings["submission"],
            "protocol": PROTOCOL_VERSION,
            "index": int(self._settings["index"]),
            "session": session.name if session else None,
            "facts": {**self._describe_node(address), "wasCalled": self._dialer.was_called},
        }
        return Frame(HELLO, 0, session.received if session else 0, json.dumps(hello).encode())

    def _join(self, answer: Frame, websocket: WebSocket) -> Session:
        name = json.loads(answer.payload)["session"]
        if self._session is None or self._session.name != name:
            self._session = self._renew_session(name)
        session = self._session
        loop = asyncio.get_running_loop()
        is_due = False

        def send() -> None:
            nonlocal is_due
            is_due = False
            while websocket.is_writable and (batch := session.next_batch()):
                websocket.write(encode(batch))

        def send_soon() -> None:
            """All that one turn of the loop has to say goes in one packet."""
            nonlocal is_due
            if not is_due:
                is_due = True
                loop.call_soon(send)

        session.on_output = websocket.on_writable = send_soon
        session.resume(answer.number)
        session.connected = True
        self._pause = FIRST_PAUSE_SECONDS
        self._dialer.succeeded()
        return session

    async def _send_heartbeats(self, websocket: WebSocket) -> None:
        while self._missed_heartbeats <= MAX_MISSED_HEARTBEATS:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            self._missed_heartbeats += 1
            if self._session:
                self._session.send_ack()
        websocket.close(ConnectionError("the service fell silent"))

    def _is_stalled(self) -> bool:
        owed = self._session and self._session.connected and self._session.unacknowledged_since
        if not owed:
            return False
        return time.monotonic() - max(owed, self._received_at) > self._stall_seconds

    async def _find_replacement(self) -> Connection:
        """Returns a new connection once this one stalls. It may work long before TCP retries."""
        while True:
            await asyncio.sleep(1 if self.is_urgent else HEARTBEAT_SECONDS)
            if self._session and self._session.connected and not self._session.unacknowledged_since:
                self._stall_seconds = STALL_SECONDS
            if self.is_urgent and self._is_stalled():
                connection = await self._dialer.dial_second()
                if connection and self._is_stalled():
                    # A link that is only very slow must get the time to deliver something.
                    self._stall_seconds *= 2
                    return connection
                if connection:
                    connection[0].close()
