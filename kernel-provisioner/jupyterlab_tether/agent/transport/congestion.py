"""How much of logs and pages may be on its way at once.

Whatever queues up on the way, in a router or in the service, delays the kernel's next message. So
the allowance grows only while acknowledgements come about as soon as they ever have.
"""

from __future__ import annotations

import math
from collections import deque

LEAST_BYTES = 8 * 1024
MOST_BYTES = 4 * 2**20
# The service acknowledges so much at once. Less may wait for its timer.
PROMPT_BYTES = 4 * 1024
TOLERATED_SECONDS = 0.001
TOLERATED_SHARE = 0.25


class Allowance:
    def __init__(self) -> None:
        self._limit = 2.0 * LEAST_BYTES
        self._quickest = math.inf
        # Each frame's number, size and time.
        self._flying: deque[tuple[int, int, float]] = deque()
        self._flying_bytes = 0

    @property
    def room(self) -> int:
        room = int(self._limit) - self._flying_bytes
        return room if room >= PROMPT_BYTES else 0

    def spend(self, number: int, size: int, now: float) -> None:
        self._flying.append((number, size, now))
        self._flying_bytes += size

    def acknowledge(self, number: int, now: float) -> bool:
        """Gives whether there is room again."""
        was_full, landed, sent_at = not self.room, 0, now
        while self._flying and self._flying[0][0] <= number:
            _, size, sent_at = self._flying.popleft()
            landed += size
        self._flying_bytes -= landed
        if landed >= PROMPT_BYTES:
            self._quickest = min(self._quickest, now - sent_at)
            tolerated = max(TOLERATED_SECONDS, TOLERATED_SHARE * self._quickest)
            if now - sent_at > self._quickest + tolerated:
                self._limit = max(LEAST_BYTES, self._limit - landed / 2)
            elif was_full:
                self._limit = min(MOST_BYTES, self._limit + landed / 2)
        return was_full and self.room > 0
