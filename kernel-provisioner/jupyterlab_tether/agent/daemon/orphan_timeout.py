"""Decides when an agent that cannot reach the service ends its job."""

from __future__ import annotations

import asyncio
import contextlib
import math
import os
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ..common.program import Failure, Settings

NEVER_REACHED_SECONDS = 180
MIN_SECONDS = 30
PROBE_SECONDS = 15


class AgentStatus(NamedTuple):
    """What the agent knows, each second, of its link and of its kernel."""

    is_linked: bool
    was_linked: bool
    is_busy: bool
    # On a worker's node, this is the engine's address. The job stays while that answers.
    lifeline: str | None
    last_error: str
    # This is the service's last word on how long to wait for the kernel's client.
    hold: Mapping[str, Any] | None = None


class OrphanTimeout:
    """Ends a job that has been idle and without a link for too long, or is past its time limit.

    It counts ticks and does not read the clock, which goes on while a job is suspended.
    """

    def __init__(self, settings: Settings) -> None:
        self._timeout: int = settings["detachedTimeout"]
        self._walltime: int | None = settings["walltime"]
        self._first_limit = math.inf if settings.get("serviceMaySleep") else NEVER_REACHED_SECONDS
        self._age = 0
        self._idle = 0

    async def tick(self, status: AgentStatus) -> None:
        """Counts one second, and raises a `Failure` once the job is to end."""
        self._age += 1
        self._idle = 0 if status.is_linked or status.is_busy else self._idle + 1
        if status.is_linked:
            return
        timeout = self._timeout_for(status.hold or {})
        if not status.was_linked:
            if self._age >= max(MIN_SECONDS, min(self._first_limit, timeout)):
                raise Failure(
                    "network",
                    f"The job could not reach Tether on Jupyter's host. It tried "
                    f"{status.last_error}. Keep Jupyter running. Behind a firewall, set "
                    '"network.address" and "network.ports".',
                )
        elif self._walltime and self._age >= self._walltime:
            advice = 'Raise "walltime" to get longer.'
            raise Failure("time-limit", f"The kernel reached its time limit. {advice}")
        elif self._idle >= timeout:
            if not status.lifeline or not await _answers(status.lifeline):
                raise Failure(
                    "released",
                    "The job ended itself, since it was idle and could not reach Tether for "
                    f'{_format_duration(self._idle)}. Raise "detached_timeout" to keep it longer.',
                )
            self._idle -= PROBE_SECONDS

    def _timeout_for(self, hold: Mapping[str, Any]) -> float:
        with contextlib.suppress(LookupError, OSError):
            os.kill(hold["pid"], 0)
            return math.inf
        return max(self._timeout, float(hold.get("seconds", 0)))


def _format_duration(seconds: int) -> str:
    return f"{seconds} s" if seconds % 60 else f"{seconds // 60} min"


async def _answers(address: str) -> bool:
    place = urlsplit(address)
    with contextlib.suppress(OSError, asyncio.TimeoutError):
        connecting = asyncio.open_connection(place.hostname, place.port)
        (await asyncio.wait_for(connecting, PROBE_SECONDS))[1].close()
        return True
    return False
