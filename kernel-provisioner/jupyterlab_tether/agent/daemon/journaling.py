"""Feeds the journal after messages have been passed on, and has it copied as it grows."""

from __future__ import annotations

import asyncio
import contextlib
import time
from typing import Any, Callable, NamedTuple

from ..journal.copies import LinkCopy, StoredCopy
from ..journal.journal import Journal, now
from ..journal.recorder import Recorder
from ..transport.session import Stream

# Messages are read after this delay, so that the journal takes no time from a short cell.
DELAY_SECONDS = 0.05
# After a burst of so many writes, there is one in each such period.
BURST_WRITES = 8
STEADY_SECONDS = 0.25
BACKLOG_BYTES = 512 * 1024
# A kernel or a client may send anything, and a message that makes no sense is left out.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


class JournalPlaces(NamedTuple):
    """Where a kernel's journal is written, and where it is stored while no service copies it."""

    scratch: str
    file: str
    # If there is one, this command stores its input, and the file is not used.
    command: str


class Journaling:
    """Owns the journal, its recorder and its copies.

    After each batch, `set_busy` is told whether a cell runs, and `on_written` is called.
    """

    def __init__(
        self,
        places: JournalPlaces,
        set_busy: Callable[[bool], None],
        on_written: Callable[[], None],
    ) -> None:
        self.journal = Journal(places.scratch)
        self._busy_states: list[bool] = []
        self.recorder = Recorder(self.journal, self._busy_states.append)
        self.link_copy = LinkCopy(self.journal)
        self.stored_copy = StoredCopy(self.journal, self.link_copy, places.file, places.command)
        self._set_busy = set_busy
        self._on_written = on_written
        self._backlog: list[tuple[Callable[[Any, int], None], Any, int]] = []
        self._backlog_bytes = 0
        # Each write moves this on by one period, so it runs ahead of the clock during a burst.
        self._budget_used_until = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def later(self, record: Callable[[Any, int], None], message: object, size: int) -> None:
        """Has one of the recorder's methods take a message soon, in the order of these calls."""
        self._backlog.append((record, message, now()))
        self._backlog_bytes += size
        if self._backlog_bytes > BACKLOG_BYTES:
            self._record()
        if not self._timer:
            moment = time.monotonic()
            steady = self._budget_used_until - moment > BURST_WRITES * STEADY_SECONDS
            self._budget_used_until = max(self._budget_used_until, moment) + STEADY_SECONDS
            delay = STEADY_SECONDS if steady else DELAY_SECONDS
            self._timer = asyncio.get_running_loop().call_later(delay, self.catch_up)

    def catch_up(self) -> None:
        """Records and writes all that has passed so far."""
        timer, self._timer = self._timer, None
        if timer:
            timer.cancel()
        has_grown = self._record()
        # The last two states show that a cell has run, and that the present one is new.
        for is_busy in self._busy_states[-2:]:
            self._set_busy(is_busy)
        self._busy_states.clear()
        if timer or has_grown:
            self._on_written()

    def tick(self) -> None:
        """Does what is due by time alone. Call it every second."""
        if not self._timer:
            self.recorder.finish_overdue()
            self.catch_up()
        self.stored_copy.keep()

    def serve(self, name: str, stream: Stream) -> None:
        """Answers the stream `journal:GENERATION:OFFSET`, or with `:now` after catching up."""
        _, generation, offset, *wants_latest = name.split(":")
        if wants_latest:
            self.catch_up()
        stream.is_background = True
        stream.write(self.link_copy.answer(int(generation), int(offset)))
        stream.close()

    def _record(self) -> bool:
        backlog, self._backlog, self._backlog_bytes = self._backlog, [], 0
        for record, message, at in backlog:
            with contextlib.suppress(*MALFORMED):
                record(message, at)
        return self.journal.write()
