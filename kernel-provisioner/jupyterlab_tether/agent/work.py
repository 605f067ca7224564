"""Notices work that goes on while no cell runs, which must keep a kernel from being released."""

from __future__ import annotations

import os
import sys
import threading
import time
import traceback
from collections.abc import Iterable

from .program import Settings, report
from .reloads import is_installed

LOOK_SECONDS = 2
# An idle kernel with an engine's client takes about a hundredth of a core.
WORKING_CORES = 0.1


class Wakeups:
    """Tells tasks that do something, however little, from those that only wait."""

    def __init__(self) -> None:
        self._counts: dict[int, list[str]] = {}

    def has_any_run(self, tasks: Iterable[int]) -> bool:
        """Whether one of these processes or threads is new, or has run since the last call."""
        before, self._counts = self._counts, {task: _switches_of(task) for task in tasks}
        return any(counts != before.get(task) for task, counts in self._counts.items())


def _switches_of(task: int) -> list[str]:
    try:
        with open(f"/proc/{task}/status", errors="replace") as file:
            return [line for line in file if "ctxt_switches" in line]
    except OSError:
        return []


def _threads_in_users_code() -> list[int]:
    """Libraries keep threads of their own, which wake for ever."""
    frames = sys._current_frames()
    own = os.path.dirname(os.path.dirname(__file__))

    def is_users(file: str) -> bool:
        return os.path.isabs(file) and not file.startswith(own) and not is_installed(file)

    return [
        thread.native_id
        for thread in threading.enumerate()
        if thread is not threading.main_thread() and thread.native_id and thread.ident in frames
        if any(
            is_users(f.f_code.co_filename) for f, _ in traceback.walk_stack(frames[thread.ident])
        )
    ]


def report_threads(settings: Settings) -> None:
    """Call inside the kernel. It tells the agent when threads of the user's start and stop work."""

    def watch() -> None:
        wakeups, told = Wakeups(), False
        while True:
            time.sleep(LOOK_SECONDS)
            if (is_working := wakeups.has_any_run(_threads_in_users_code())) != told:
                report(settings, threads=(told := is_working))

    threading.Thread(target=watch, name="tether-work", daemon=True).start()
