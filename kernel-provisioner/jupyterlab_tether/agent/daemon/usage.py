"""Measures what the agent's programs use, and whether the kernel works outside any cell."""

from __future__ import annotations

import contextlib
import time

from ..common.protocol import ProcessUsage
from ..process.child import Child
from ..process.process_tree import ProcessInfo, process_trees
from ..process.wakeups import WakeupCounter

# An idle kernel with an engine's client takes about a hundredth of a core.
WORKING_CORES = 0.1


def _is_pool_worker(pid: int) -> bool:
    """Returns whether `multiprocessing` has spawned this process.

    Such workers may wake all the time while idle, so only their CPU time counts as work.
    """
    with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
        return b"--multiprocessing-fork" in file.read()
    return False


class UsageMeter:
    """Measures the CPU and memory of each program's process tree."""

    def __init__(self) -> None:
        self._cpu_seconds: dict[int, float] = {}
        self._read_at = time.monotonic()
        self._wakeups = WakeupCounter()

    def read(self, leaders: dict[str, int], table: list[ProcessInfo]) -> dict[str, ProcessUsage]:
        """Returns each program's memory, and its average CPU use since the last reading."""
        found = process_trees(leaders.values(), table)
        now = time.monotonic()
        usage: dict[str, ProcessUsage] = {}
        for name, leader in leaders.items():
            members = found[leader]
            spent = sum(max(0, m.cpu_seconds - self._cpu_seconds.get(m.pid, 0)) for m in members)
            usage[name] = {
                "cpu": round(spent / (now - self._read_at), 2),
                "memory": sum(member.resident_bytes for member in members) // 2**20,
            }
        self._cpu_seconds = {m.pid: m.cpu_seconds for tree in found.values() for m in tree}
        self._read_at = now
        return usage

    def is_working(
        self, kernel: Child, cpu: float, orphans: set[int], table: list[ProcessInfo]
    ) -> bool:
        """Returns whether the kernel computes, or a thread or process that it started has run."""
        own = {kernel.pid, (kernel.report or {}).get("pid")}
        found = process_trees([kernel.pid, *orphans], table).values()
        pids = {member.pid for tree in found for member in tree} - own
        started = [pid for pid in pids if not _is_pool_worker(pid)]
        return (
            self._wakeups.has_any_run(started) or kernel.has_working_threads or cpu >= WORKING_CORES
        )
