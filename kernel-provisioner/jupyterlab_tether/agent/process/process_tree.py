"""Lists and kills a program's process tree: its session, and all descendants of that."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class ProcessInfo(NamedTuple):
    """One row of the system's process table."""

    pid: int
    parent: int
    session: int
    cpu_seconds: float
    resident_bytes: int


def _from_proc() -> Iterator[ProcessInfo]:
    ticks, page = os.sysconf("SC_CLK_TCK"), os.sysconf("SC_PAGE_SIZE")
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            if fields[0] != b"Z":
                cpu = (int(fields[11]) + int(fields[12])) / ticks
                yield ProcessInfo(
                    int(pid), int(fields[1]), int(fields[3]), cpu, int(fields[21]) * page
                )


def _from_ps() -> Iterator[ProcessInfo]:
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss=,time="], text=True)
    for line in listing.splitlines():
        pid, parent, kibibytes, clock = line.split()
        parts = reversed(clock.replace("-", ":").split(":"))
        cpu = sum(float(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400)))
        with contextlib.suppress(OSError):
            yield ProcessInfo(
                int(pid), int(parent), os.getsid(int(pid)), cpu, int(kibibytes) * 1024
            )


def process_table() -> list[ProcessInfo]:
    """Lists the node's processes, from /proc or else from `ps`."""
    return list(_from_proc() if os.path.exists("/proc/self/stat") else _from_ps())


def process_trees(
    leaders: Iterable[int], table: list[ProcessInfo] | None = None
) -> dict[int, list[ProcessInfo]]:
    """Returns the processes in each session leader's tree, from one reading of the table."""
    table = table or process_table()
    found = {}
    for leader in leaders:
        members = [member for member in table if leader in (member.session, member.pid)]
        newest = members
        while newest:
            parents = {member.pid for member in newest}
            newest = [m for m in table if m.parent in parents and leader not in (m.session, m.pid)]
            members = members + newest
        found[leader] = members
    return found


def kill(leaders: Iterable[int]) -> None:
    """Kills these leaders' process trees, including any process that is forked meanwhile."""
    leaders = list(leaders)
    killed: set[int] = set()
    while pids := {m.pid for tree in process_trees(leaders).values() for m in tree} - killed:
        for pid in pids:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        killed |= pids
