"""Congestion control for the link's background streams, which are logs and web pages.

Whatever queues up on the way, in a router or in the service, delays the kernel's next message. So
the window grows only while the round trip stays close to the shortest that has been seen.
"""

from __future__ import annotations

import math
from collections import deque

MIN_BYTES = 8 * 1024
MAX_BYTES = 4 * 2**20
# The service acknowledges this many bytes at once. Fewer may wait for its timer.
PROMPT_BYTES = 4 * 1024
TOLERATED_SECONDS = 0.001
TOLERATED_SHARE = 0.25


class CongestionWindow:
    """Limits how many background bytes may be sent and not yet acknowledged."""

    def __init__(self) -> None:
        self._limit = 2.0 * MIN_BYTES
        self._min_round_trip = math.inf
        # Each entry has a frame's number, its size, and the time when it was sent.
        self._in_flight: deque[tuple[int, int, float]] = deque()
        self._in_flight_bytes = 0

    @property
    def room(self) -> int:
        """How many more bytes may be sent now."""
        room = int(self._limit) - self._in_flight_bytes
        return room if room >= PROMPT_BYTES else 0

    def record_sent(self, number: int, size: int, now: float) -> None:
        """Counts a frame against the window until it is acknowledged."""
        self._in_flight.append((number, size, now))
        self._in_flight_bytes += size

    def acknowledge(self, number: int, now: float) -> bool:
        """Adjusts the window after an acknowledgement. Returns whether a full window has opened."""
        was_full, acknowledged, sent_at = not self.room, 0, now
        while self._in_flight and self._in_flight[0][0] <= number:
            _, size, sent_at = self._in_flight.popleft()
            acknowledged += size
        self._in_flight_bytes -= acknowledged
        if acknowledged >= PROMPT_BYTES:
            self._min_round_trip = min(self._min_round_trip, now - sent_at)
            tolerated = max(TOLERATED_SECONDS, TOLERATED_SHARE * self._min_round_trip)
            if now - sent_at > self._min_round_trip + tolerated:
                self._limit = max(MIN_BYTES, self._limit - acknowledged / 2)
            elif was_full:
                self._limit = min(MAX_BYTES, self._limit + acknowledged / 2)
        return was_full and self.room > 0
