"""Counts Linux's out-of-memory kills, which otherwise look like any other SIGKILL."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

COUNT = re.compile(r"^oom_kill (\d+)$", re.MULTILINE)


def _count_in(file: Path) -> int | None:
    try:
        found = COUNT.search(file.read_text())
    except OSError:
        return None
    return int(found[1]) if found else None


def _counters(root: Path) -> list[Path]:
    """Returns the files that may hold the count: the cgroup's, in v1 or v2, then the node's."""
    files = []
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if "memory" in controllers.split(","):
                files.append(root / f"sys/fs/cgroup/memory{group}/memory.oom_control")
            elif not controllers:
                files.append(root / f"sys/fs/cgroup{group}/memory.events")
    return [*files, root / "proc/vmstat"]


class MemoryKills:
    """Watches the count of out-of-memory kills in this job, or else on this node."""

    def __init__(self, root: Path = Path("/")) -> None:
        self._file = next((file for file in _counters(root) if _count_in(file) is not None), None)
        self._count = _count_in(self._file) if self._file else None

    def has_risen(self) -> bool:
        """Returns whether a process has been killed for memory since the last call."""
        before = self._count
        self._count = _count_in(self._file) if self._file else None
        return before is not None and self._count is not None and self._count > before
