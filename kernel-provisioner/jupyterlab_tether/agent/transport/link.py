"""Keeps a session joined to the service, over one websocket after another."""

from __future__ import annotations

import asyncio
import json
import random
import time
from typing import Any, Callable

from ..common.program import Failure, Settings
from ..common.protocol import PROTOCOL_VERSION, Hello, NodeFacts
from .dialer import Dialler
from .frames import HELLO, REFUSE, Frame, Parser, encode
from .reverse_listener import Call
from .session import Session
from .websocket import WebSocket

HEARTBEAT_SECONDS = 5
SILENT_BEATS = 4
FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 5
# The user waits for the kernel's own link, and for no worker's.
URGENT_PAUSE_SECONDS = 2
DOUBT_SECONDS = 2


class Link:
    def __init__(
        self,
        settings: Settings,
        describe_node: Callable[[str], NodeFacts],
        renew_session: Callable[[str], Session],
    ) -> None:
        self._settings = settings
        self._describe_node = describe_node
        self._renew_session = renew_session
        self._dialler = Dialler(settings)
        self._session: Session | None = None
        self._silent_beats = 0
        self._heard_at = 0.0
        self._pause = FIRST_PAUSE_SECONDS
        self._patience = DOUBT_SECONDS
        self._is_refused = False
        self.is_urgent = False
        self.complaint = "waiting for a call"

    async def keep(self) -> None:
        """Returns only if the service turns this agent away."""
        better = None
        while not self._is_refused:
            try:
                call, better = better or await self._dialler.connect(self.is_urgent), None
                better = await self._converse(*call)
            except Failure:
                raise
            except Exception as error:
                # No fault of a connection's is worth the kernel.
                self.complaint = str(error) or type(error).__name__
                longest = URGENT_PAUSE_SECONDS if self.is_urgent else LONGEST_PAUSE_SECONDS
                self._pause = min(self._pause * 2, longest)
                await asyncio.sleep(self._pause * random.uniform(0.5, 1))

    async def _converse(self, websocket: WebSocket, address: str) -> Call | None:
        """Gives the connection that is to replace this one, unless the agent was turned away."""
        parser = Parser()
        joined: Session | None = None

        def take(chunk: bytes) -> None:
            nonlocal joined
            self._silent_beats, self._heard_at = 0, time.monotonic()
            for frame in parser.feed(chunk):
                if joined:
                    joined.receive(frame)
                elif frame.type == REFUSE:
                    self._is_refused = True
                    print("The service sent this agent away:", json.loads(frame.payload)["reason"])
                    websocket.close()
                else:
                    joined = self._join(frame, websocket)

        self._silent_beats = 0
        websocket.on_data = take
        beat = asyncio.ensure_future(self._beat(websocket))
        search = asyncio.ensure_future(self._find_better())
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
            beat.cancel()
            search.cancel()
            if self._session:
                self._session.connected = False
            websocket.close()

    def _hello(self, address: str) -> Frame:
        session = self._session
        greeting: Hello = {
            "kernel": self._settings["kernel"],
            "secret": self._settings["secret"],
            "submission": self._settings["submission"],
            "protocol": PROTOCOL_VERSION,
            "index": int(self._settings["index"]),
            "session": session.name if session else None,
            "facts": {**self._describe_node(address), "wasCalled": self._dialler.was_called},
        }
        return Frame(HELLO, 0, session.received if session else 0, json.dumps(greeting).encode())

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
        self._dialler.succeeded()
        return session

    async def _beat(self, websocket: WebSocket) -> None:
        while self._silent_beats <= SILENT_BEATS:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            self._silent_beats += 1
            if self._session:
                self._session.send_ack()
        websocket.close(ConnectionError("the service fell silent"))

    def _is_in_doubt(self) -> bool:
        owed = self._session and self._session.connected and self._session.owed_since
        if not owed:
            return False
        return time.monotonic() - max(owed, self._heard_at) > self._patience

    async def _find_better(self) -> Call:
        """TCP waits ever longer before it tries again, so a new connection may work much sooner."""
        while True:
            await asyncio.sleep(1 if self.is_urgent else HEARTBEAT_SECONDS)
            if self._session and self._session.connected and not self._session.owed_since:
                self._patience = DOUBT_SECONDS
            if self.is_urgent and self._is_in_doubt():
                call = await self._dialler.dial_beside()
                if call and self._is_in_doubt():
                    # A link that is only very slow must get the time to deliver something.
                    self._patience *= 2
                    return call
                if call:
                    call[0].close()
