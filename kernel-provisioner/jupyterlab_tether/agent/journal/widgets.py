"""Follows ipywidgets' Output widgets, which take a cell's output for themselves."""

from __future__ import annotations

from ..transport.zmtp import Message


class OutputWidgets:
    """Knows which widget captures each request's output, as a page's widget manager would."""

    def __init__(self) -> None:
        # This is whether the kernel has made any widget.
        self.are_in_use = False
        self._known: set[str] = set()
        # The request of each widget that is capturing. The one that began last wins.
        self._capturing: dict[str, str] = {}

    def take(self, message: Message) -> None:
        """Reads one of the kernel's comm messages."""
        if message.type == "comm_open":
            self.are_in_use |= b'"jupyter.widget"' in message.raw_content
            if b'"OutputModel"' in message.raw:
                self._known.add(message.content["comm_id"])
        elif self._known and (message.type == "comm_close" or b'"msg_id"' in message.raw_content):
            content = message.content
            widget, state = content["comm_id"], content.get("data", {}).get("state", {})
            if widget in self._known and (message.type == "comm_close" or "msg_id" in state):
                self._capturing.pop(widget, None)
                if state.get("msg_id"):
                    self._capturing[widget] = state["msg_id"]

    def capturing(self, request: str) -> str:
        """Returns the widget that this request's output goes to now, or "" for its cell."""
        return next((w for w, each in reversed(self._capturing.items()) if each == request), "")

    def stored_by(self, message: Message) -> str | None:
        """Returns the widget whose outputs a page stores in the kernel with this message."""
        if self._known and b'"outputs"' in message.raw_content:
            content = message.content
            if content["comm_id"] in self._known:
                return str(content["comm_id"])
        return None
