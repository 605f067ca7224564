"""Measures what the agent's programs use, and which kernels work outside any cell."""

from __future__ import annotations

import contextlib
import time

from ..common.program import EngineLoad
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
        self._wakeups: dict[str, WakeupCounter] = {}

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

    def working_kernels(
        self,
        kernels: list[Child],
        usage: dict[str, ProcessUsage],
        orphans: set[int],
        load: EngineLoad | None,
        table: list[ProcessInfo],
    ) -> list[str]:
        """Names the kernels that compute, or whose threads, processes or tasks are at work.

        An orphaned process counts for all of them, since nothing says whose it was.
        """
        self._wakeups = {k.name: self._wakeups.get(k.name) or WakeupCounter() for k in kernels}
        return [
            kernel.name
            for kernel in kernels
            if self._have_children_run(kernel, orphans, table)
            or kernel.has_working_threads
            or usage[kernel.name]["cpu"] >= WORKING_CORES
            or (load and _has_engine_work(load, kernel.name, len(kernels) == 1))
        ]

    def _have_children_run(
        self, kernel: Child, orphans: set[int], table: list[ProcessInfo]
    ) -> bool:
        own = {kernel.pid, (kernel.report or {}).get("pid")}
        found = process_trees([kernel.pid, *orphans], table).values()
        pids = {member.pid for tree in found for member in tree} - own
        return self._wakeups[kernel.name].has_any_run(p for p in pids if not _is_pool_worker(p))


def _has_engine_work(load: EngineLoad, kernel: str, is_alone: bool) -> bool:
    counts = load if is_alone else load.get("byKernel", {}).get(kernel)
    return bool(counts and counts["left"]) or kernel in load.get("streaming", [])
