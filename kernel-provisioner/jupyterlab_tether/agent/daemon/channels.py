"""The kernel's connections, and what becomes of its output while none leads to a notebook."""

from __future__ import annotations

import asyncio
import os
import re
from collections import deque
from typing import Any, Callable

from ..common.kernel_ports import PORTS
from ..transport.session import Stream
from ..transport.zmtp import Message, compose
from .channel import Channel

SHELL, IOPUB = (f"k-{PORTS[port]}" for port in ("shell_port", "iopub_port"))
# A server discards what comes while it greets the kernel for a new connection.
SETTLE_SECONDS = 1.5
KEPT_CHANNELS = 12
KEPT_MESSAGES = 1000
COLOURS = re.compile(r"\x1b\[[\d;]*m")
MISSED = "What the kernel printed while Jupyter or Tether was down is in the kernel log."


def as_text(message: Message) -> str:
    if message.type == "stream":
        return str(message.content["text"])
    if message.type == "error":
        return COLOURS.sub("", "\n".join(message.content["traceback"])) + "\n"
    if message.type in ("execute_result", "display_data"):
        data = message.content["data"]
        return f"{data.get('text/plain') or list(data)}\n"
    return ""


class Channels:
    """Jupyter's sockets die with it or with the service. The kernel's ends are kept open instead:
    one to copy output to the log, and each client's own to catch the replies that it waits for."""

    def __init__(
        self, home: str, log: Callable[[bytes], None], remark: Callable[[str], None]
    ) -> None:
        self.key = ""
        self._home = home
        self._log = log
        self._remark = remark
        self._live: set[Channel] = set()
        self._keeper: Channel | None = None
        self._replies: dict[Channel, deque[Message]] = {}
        self._statuses: deque[Message] = deque(maxlen=KEPT_MESSAGES)
        self._missed: dict[object, dict[str, Any]] = {}
        self._returning: asyncio.TimerHandle | None = None

    async def carry(self, name: str, stream: Stream) -> None:
        channel = Channel(name, stream, self, name == IOPUB)
        if not stream.closing:
            self._live.add(channel)
            await channel.run(os.path.join(self._home, name))
        self._live.discard(channel)
        if self._keeper is channel:
            self._end_absence()

    def cut(self, channel: Channel) -> Callable[[Message], None] | None:
        self._live.discard(channel)
        if channel.identity:
            if len(self._replies) >= KEPT_CHANNELS:
                self._take_replies(next(iter(self._replies)))
            return self._replies.setdefault(channel, deque(maxlen=KEPT_MESSAGES)).append
        if channel.has_subscribed and not self._keeper and not self._is_heard():
            self._keeper = channel
            return self._transcribe
        return None

    def identified(self, channel: Channel) -> None:
        later = asyncio.get_running_loop().call_later
        if channel.name == SHELL and self._keeper and not self._returning:
            self._returning = later(SETTLE_SECONDS, self._welcome_back, bool(self._statuses))
        for old in self._replies:
            if (old.name, old.identity) == (channel.name, channel.identity):
                later(SETTLE_SECONDS, self._hand_replies, old, channel)

    def overflowed(self, channel: Channel, parent: dict[str, Any]) -> None:
        text = (
            f"Over {channel.stream.spool.limit // 2**20} MiB of output was waiting for the link, "
            "so further output was dropped until it caught up."
        )
        channel.interject(self._warning(text, parent))
        if channel is min(self._iopubs(), key=id):
            self._remark(text)

    def _iopubs(self) -> list[Channel]:
        return [channel for channel in self._live if channel.is_iopub]

    def _is_heard(self) -> bool:
        return any(channel.has_subscribed for channel in self._iopubs())

    def _transcribe(self, message: Message) -> None:
        if message.type == "status" and message.parent.get("msg_type") == "execute_request":
            self._statuses.append(message)
        try:
            text = as_text(message)
        except (ValueError, LookupError, TypeError, AttributeError):
            return
        if text and not self._returning:
            if not self._missed:
                self._log(b"\n[Printed while Jupyter or Tether was down:]\n")
            if len(self._missed) < KEPT_MESSAGES:
                self._missed[message.parent.get("msg_id")] = message.parent
        if text and self._missed:
            self._log(text.encode(errors="replace"))

    def _welcome_back(self, has_missed_statuses: bool) -> None:
        """Each cell is told where its output went, and whether it has ended."""
        self._returning = None
        if not self._keeper or not self._iopubs():
            return
        news = [self._warning(MISSED, parent) for parent in self._missed.values()]
        if has_missed_statuses:
            news += map(self._repeat, self._statuses)
        for channel in self._iopubs():
            if channel.is_greeted:
                channel.interject(b"".join(news))
        if self._missed:
            self._remark(MISSED)
        self._keeper.close()
        self._end_absence()

    def _end_absence(self) -> None:
        self._keeper = None
        self._statuses.clear()
        self._missed.clear()

    def _hand_replies(self, old: Channel, new: Channel) -> None:
        if new in self._live and new.is_greeted:
            new.interject(b"".join(map(self._repeat, self._take_replies(old))))

    def _take_replies(self, old: Channel) -> deque[Message]:
        old.close()
        return self._replies.pop(old, deque())

    def _repeat(self, message: Message) -> bytes:
        return compose(self.key, message.type, message.parent, message.content, message.metadata)

    def _warning(self, text: str, parent: dict[str, Any]) -> bytes:
        return compose(self.key, "stream", parent, {"name": "stderr", "text": f"Tether: {text}\n"})
