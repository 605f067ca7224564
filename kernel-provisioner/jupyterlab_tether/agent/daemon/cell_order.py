"""Decides whether a cell that the service hands over is to run."""

from __future__ import annotations

from typing import Literal

from ..transport.zmtp import Message

REMEMBERED = 10_000

Verdict = Literal["run", "abort", "ignore"]


class CellOrder:
    """Lets each cell run once, and none that was waiting behind one that has failed."""

    def __init__(self) -> None:
        # For each request, whether its end has aborted those behind it.
        self._has_stopped: dict[str, bool] = {}
        self._unanswered: dict[str, Message] = {}
        self._dropped: set[str] = set()

    @property
    def last_unanswered(self) -> str | None:
        """The cell that a new one would wait behind. A subshell's cells wait for none of these."""
        waiting = reversed(self._unanswered.items())
        return next((name for name, each in waiting if not each.header.get("subshell_id")), None)

    def drop(self, requests: list[str]) -> None:
        """Has those of these cells aborted that are still on their way."""
        self._dropped.update(each for each in requests if each not in self._has_stopped)

    def admit(self, request: Message, behind: str) -> Verdict:
        """Takes a request. `behind` is the one that had no answer yet when the service took it."""
        name = request.header["msg_id"]
        if name in self._has_stopped:
            return "ignore"
        if len(self._has_stopped) >= REMEMBERED:
            del self._has_stopped[next(iter(self._has_stopped))]
        self._has_stopped[name] = False
        self._unanswered[name] = request
        is_aborted = name in self._dropped or self._has_stopped.get(behind)
        self._dropped.discard(name)
        return "abort" if is_aborted else "run"

    def answered(self, reply: Message) -> None:
        """Notes how a cell has ended."""
        request = self._unanswered.pop(reply.parent.get("msg_id", ""), None)
        status = request and reply.content.get("status")
        if request and status != "ok":
            asked = request.content
            stops = asked.get("stop_on_error", True) and not asked.get("silent")
            self._has_stopped[request.header["msg_id"]] = status != "error" or bool(stops)

    def kernel_ended(self) -> None:
        """Notes that no cell will be answered. Those on their way behind one are aborted."""
        self._has_stopped.update(dict.fromkeys(self._unanswered, True))
        self._unanswered.clear()
