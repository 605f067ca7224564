"""What the agent's programs use, and whether the kernel has work that is no cell."""

from __future__ import annotations

import contextlib
import time

from ..common.protocol import ProcessUsage
from ..process.child import Child
from ..process.process_tree import Member, families
from ..process.wakeups import Wakeups

# An idle kernel with an engine's client takes about a hundredth of a core.
WORKING_CORES = 0.1


def _is_pool_worker(pid: int) -> bool:
    """Those of a `LocalCluster` wake for ever, so only their processor time counts."""
    with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
        return b"--multiprocessing-fork" in file.read()
    return False


class Meter:
    """CPU and memory for each program's family, since the last reading."""

    def __init__(self) -> None:
        self._cpu_seconds: dict[int, float] = {}
        self._read_at = time.monotonic()
        self._wakeups = Wakeups()

    def read(self, leaders: dict[str, int], table: list[Member]) -> dict[str, ProcessUsage]:
        found = families(leaders.values(), table)
        now = time.monotonic()
        usage: dict[str, ProcessUsage] = {}
        for name, leader in leaders.items():
            members = found[leader]
            spent = sum(max(0, m.cpu_seconds - self._cpu_seconds.get(m.pid, 0)) for m in members)
            usage[name] = {
                "cpu": round(spent / (now - self._read_at), 2),
                "memory": sum(member.resident_bytes for member in members) // 2**20,
            }
        self._cpu_seconds = {m.pid: m.cpu_seconds for family in found.values() for m in family}
        self._read_at = now
        return usage

    def is_working(self, kernel: Child, cpu: float, orphans: set[int], table: list[Member]) -> bool:
        """Whether it computes, or a thread or a process that it has started does anything."""
        own = {kernel.pid, (kernel.report or {}).get("pid")}
        found = families([kernel.pid, *orphans], table).values()
        pids = {member.pid for family in found for member in family} - own
        started = [pid for pid in pids if not _is_pool_worker(pid)]
        return (
            self._wakeups.has_any_run(started) or kernel.has_working_threads or cpu >= WORKING_CORES
        )
