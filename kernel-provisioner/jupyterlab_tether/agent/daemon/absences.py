"""Remembers which of Jupyter's clients are away, and the replies that they have missed."""

from __future__ import annotations

from collections import deque

from ..transport.zmtp import Message

# What was sent this long before a server or the service died may not have got past it.
MARGIN_SECONDS = 5
KEPT_SESSIONS = 200
KEPT_REPLIES = 1000
LARGEST_REPLY = 2**20


class Absences:
    """Clients are known by their session, which is in each request's header."""

    def __init__(self) -> None:
        self._present: set[str] = set()
        self._away_since: dict[str, int] = {}
        self._replies: deque[Message] = deque(maxlen=KEPT_REPLIES)

    def is_away(self, session: object) -> bool:
        return session in self._away_since

    def leave(self, session: str, at: float, is_relayed: bool = True) -> None:
        """Notes that a client went at this time, in seconds since the epoch.

        Unless it `is_relayed` by what has died, it has had all that was sent before.
        """
        at -= MARGIN_SECONDS if is_relayed else 0
        self._present.discard(session)
        self._away_since.setdefault(session, round(1000 * at))
        if len(self._away_since) > KEPT_SESSIONS:
            del self._away_since[next(iter(self._away_since))]

    def all_leave(self, at: float) -> None:
        """Notes that the service has gone, and every client with it."""
        for session in list(self._present):
            self.leave(session, at)

    def arrive(self, session: str) -> None:
        """Notes that a client is there. It counts as away until `end_absence`."""
        self._present.add(session)

    def end_absence(self, session: str) -> int | None:
        """Returns the millisecond since which a client that is back may have missed messages."""
        return self._away_since.pop(session, None) if session in self._present else None

    def hold(self, reply: Message) -> None:
        """Keeps a reply that cannot be delivered now."""
        if len(reply.raw) <= LARGEST_REPLY:
            self._replies.append(reply)

    def take_replies(self) -> list[Message]:
        """Removes and returns the replies for clients that are not away."""
        replies = list(self._replies)
        self._replies.clear()
        self._replies.extend(each for each in replies if self.is_away(each.parent.get("session")))
        return [each for each in replies if not self.is_away(each.parent.get("session"))]
