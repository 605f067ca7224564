"""Finds the service, and opens a websocket to it."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import os
import socket
import ssl
from typing import Any

from ..common.program import Failure, Settings
from ..common.tls import tolerate_abrupt_close
from .discovery import Whereabouts
from .reverse_listener import Call, Door
from .websocket import WebSocket

TIMEOUT_SECONDS = 10
HEAD_START_SECONDS = 0.25
# The system repeats an unanswered attempt ever more seldom. An urgent link makes new ones.
INSIST_SECONDS = 2


@functools.lru_cache(maxsize=1)
def _trusting(certificate: str) -> ssl.SSLContext:
    """The service's own certificate is the only one trusted, whatever address answers."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.load_verify_locations(cadata=certificate)
    tolerate_abrupt_close(context)
    return context


class Dialler:
    def __init__(self, settings: Settings) -> None:
        self._whereabouts = Whereabouts(settings)
        self._settings = settings
        self._may_open_door: bool = settings["dial"] != "nodes"
        self._door: Door | None = None
        self.was_called: bool = settings["dial"] == "service"

    def succeeded(self) -> None:
        """The way that has worked once is kept to."""
        self._whereabouts.confirm()
        self._may_open_door = False
        if self._door and not self.was_called:
            self._door.close()
            self._door = None

    async def connect(self, is_urgent: bool) -> Call:
        """Dials, or waits to be called, or does both. Gives the service's address, too."""
        if not self._door and self._settings["dial"] == "service":
            self._open_door("")
        if not self._door:
            try:
                return await self._dial(is_urgent)
            except ConnectionError as error:
                if self._may_open_door:
                    # With no port free, dialling again may yet work.
                    with contextlib.suppress(Failure):
                        self._open_door(str(error))
                raise
        call = asyncio.ensure_future(self._door.next_call())
        ways = [call] if self.was_called else [call, asyncio.ensure_future(self._dial())]
        await asyncio.wait(ways, return_when=asyncio.FIRST_COMPLETED)
        self.was_called = call.done()
        for way in ways:
            way.cancel()
        return (call if self.was_called else ways[-1]).result()

    async def dial_beside(self) -> Call | None:
        """A second connection, if one can be had."""
        with contextlib.suppress(ConnectionError):
            return None if self._door else await self._dial(insists=True)
        return None

    def _open_door(self, tried: str) -> None:
        self._door = Door(
            self._settings, lambda: _trusting(self._whereabouts.current()["certificate"]), tried
        )

    async def _dial(self, insists: bool = False) -> Call:
        """Tries every address, each a little after the last."""
        endpoint = self._whereabouts.current()
        rounds = range(0, TIMEOUT_SECONDS if insists else 1, INSIST_SECONDS)
        attempts = [
            asyncio.ensure_future(_attempt(endpoint, address, start + turn * HEAD_START_SECONDS))
            for start in rounds
            for turn, address in enumerate(endpoint["addresses"])
        ]
        failures: list[str] = []
        outcome: Call | str = ""
        try:
            for attempt in asyncio.as_completed(attempts):
                if isinstance(outcome := await attempt, tuple):
                    return outcome
                failures.append(outcome)
                # Each address has given an answer, so the service may have moved.
                if len(set(failures)) == len(endpoint["addresses"]):
                    break
        finally:
            for each in attempts:
                each.cancel()
                each.add_done_callback(functools.partial(_close_unless, outcome))
        raise ConnectionError(", ".join(dict.fromkeys(failures)))


async def _attempt(endpoint: dict[str, Any], address: str, delay: float) -> Call | str:
    await asyncio.sleep(delay)
    port = endpoint["port"]
    try:
        opening = WebSocket.open(_trusting(endpoint["certificate"]), host=address, port=port)
        return await asyncio.wait_for(opening, TIMEOUT_SECONDS), address
    except asyncio.TimeoutError:
        why = "Timeout while connecting"
    except Exception as error:
        why = _words_for(error)
    return f"{f'[{address}]' if ':' in address else address}:{port} ({why})"


def _words_for(error: Exception) -> str:
    """asyncio says only that the call failed, whatever the system's reason."""
    is_systems = not isinstance(error, (ssl.SSLError, socket.gaierror))
    if isinstance(error, OSError) and error.errno and is_systems:
        return os.strerror(error.errno)
    return str(error) or type(error).__name__


def _close_unless(chosen: Call | str, attempt: asyncio.Future[Call | str]) -> None:
    outcome = "" if attempt.cancelled() else attempt.result()
    if isinstance(outcome, tuple) and outcome is not chosen:
        outcome[0].close()
