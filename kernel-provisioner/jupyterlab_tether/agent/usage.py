from __future__ import annotations

import time

from .family import families


class Meter:
    """CPU and memory for each program's family, since the last reading."""

    def __init__(self) -> None:
        self._cpu_seconds: dict[int, float] = {}
        self._read_at = time.monotonic()

    def read(self, leaders: dict[str, int]) -> dict[str, dict[str, float]]:
        found = families(leaders.values())
        now = time.monotonic()
        usage = {}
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
