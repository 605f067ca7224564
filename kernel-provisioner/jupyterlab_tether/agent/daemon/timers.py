"""Waits for conditions, and repeats work, on the agent's event loop."""

from __future__ import annotations

import asyncio
import traceback
from collections.abc import Awaitable
from typing import Callable

POLL_SECONDS = 0.05


async def wait_until(holds: Callable[[], bool], most_seconds: float) -> None:
    """Returns once the condition holds, or the time is up."""
    for _ in range(round(most_seconds / POLL_SECONDS)):
        if holds():
            return
        await asyncio.sleep(POLL_SECONDS)


async def repeat(seconds: float, work: Callable[[], Awaitable[object]]) -> None:
    """Runs `work` at intervals. An error skips one run, and is printed only the first time."""
    errors = set()
    while True:
        await asyncio.sleep(seconds)
        try:
            await work()
        except Exception as error:
            if repr(error) not in errors:
                errors.add(repr(error))
                print(
                    "WARN Tether's agent goes on after:",
                    *traceback.format_exception_only(type(error), error),
                    end="",
                    flush=True,
                )
