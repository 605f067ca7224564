"""Tells whether processes or threads have run, from Linux's count of context switches."""

from __future__ import annotations

from collections.abc import Iterable


class WakeupCounter:
    """Tells processes and threads that do something, however little, from those that only wait."""

    def __init__(self) -> None:
        self._counts: dict[int, list[str]] = {}

    def has_any_run(self, tasks: Iterable[int]) -> bool:
        """Returns whether one of these processes or threads is new, or has run since last time."""
        before, self._counts = self._counts, {task: _switches_of(task) for task in tasks}
        return any(counts != before.get(task) for task, counts in self._counts.items())


def _switches_of(task: int) -> list[str]:
    try:
        with open(f"/proc/{task}/status", errors="replace") as file:
            return [line for line in file if "ctxt_switches" in line]
    except OSError:
        return []
