"""Manages the connections to the kernel, and keeps its output while Jupyter is away."""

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
    """Returns an output message as text for the kernel log, or "" for any other message."""
    if message.type == "stream":
        return str(message.content["text"])
    if message.type == "error":
        return COLOURS.sub("", "\n".join(message.content["traceback"])) + "\n"
    if message.type in ("execute_result", "display_data"):
        data = message.content["data"]
        return f"{data.get('text/plain') or list(data)}\n"
    return ""


class Channels:
    """All of Jupyter's connections to the kernel.

    Jupyter's sockets close when it or the service exits. The kernel's ends are then kept open: one
    iopub connection to copy output to the log, and each client's own to catch the replies that it
    waits for.
    """

    def __init__(
        self, home: str, log: Callable[[bytes], None], remark: Callable[[str], None]
    ) -> None:
        self.key = ""
        self._home = home
        self._log = log
        self._remark = remark
        self._live: set[Channel] = set()
        self._log_channel: Channel | None = None
        self._replies: dict[Channel, deque[Message]] = {}
        self._statuses: deque[Message] = deque(maxlen=KEPT_MESSAGES)
        self._missed: dict[object, dict[str, Any]] = {}
        self._reconnect_timer: asyncio.TimerHandle | None = None

    async def relay(self, name: str, stream: Stream) -> None:
        """Joins a stream to the kernel's socket of this name, until the kernel's end closes."""
        channel = Channel(name, stream, self, name == IOPUB)
        if not stream.closing:
            self._live.add(channel)
            await channel.run(os.path.join(self._home, name))
        self._live.discard(channel)
        if self._log_channel is channel:
            self._reset_missed_output()

    def cut(self, channel: Channel) -> Callable[[Message], None] | None:
        """Returns what takes a channel's messages now that Jupyter's end is gone, if anything."""
        self._live.discard(channel)
        if channel.identity:
            if len(self._replies) >= KEPT_CHANNELS:
                self._take_replies(next(iter(self._replies)))
            return self._replies.setdefault(channel, deque(maxlen=KEPT_MESSAGES)).append
        if channel.has_subscribed and not self._log_channel and not self._has_subscriber():
            self._log_channel = channel
            return self._log_output
        return None

    def identified(self, channel: Channel) -> None:
        """Schedules the delivery of what a client has missed, now that it is back."""
        later = asyncio.get_running_loop().call_later
        if channel.name == SHELL and self._log_channel and not self._reconnect_timer:
            self._reconnect_timer = later(
                SETTLE_SECONDS, self._report_missed_output, bool(self._statuses)
            )
        for old in self._replies:
            if (old.name, old.identity) == (channel.name, channel.identity):
                later(SETTLE_SECONDS, self._deliver_replies, old, channel)

    def overflowed(self, channel: Channel, parent: dict[str, Any]) -> None:
        """Warns the cell and the user that output is being dropped."""
        text = (
            f"Over {channel.stream.spool.limit // 2**20} MiB of output was waiting for the link, "
            "so further output was dropped until it caught up."
        )
        channel.inject(self._warning(text, parent))
        if channel is min(self._iopubs(), key=id):
            self._remark(text)

    def _iopubs(self) -> list[Channel]:
        return [channel for channel in self._live if channel.is_iopub]

    def _has_subscriber(self) -> bool:
        return any(channel.has_subscribed for channel in self._iopubs())

    def _log_output(self, message: Message) -> None:
        if message.type == "status" and message.parent.get("msg_type") == "execute_request":
            self._statuses.append(message)
        try:
            text = as_text(message)
        except (ValueError, LookupError, TypeError, AttributeError):
            return
        if text and not self._reconnect_timer:
            if not self._missed:
                self._log(b"\n[Printed while Jupyter or Tether was down:]\n")
            if len(self._missed) < KEPT_MESSAGES:
                self._missed[message.parent.get("msg_id")] = message.parent
        if text and self._missed:
            self._log(text.encode(errors="replace"))

    def _report_missed_output(self, has_missed_statuses: bool) -> None:
        """Tells each cell that its output went to the log, and whether it has ended."""
        self._reconnect_timer = None
        if not self._log_channel or not self._iopubs():
            return
        news = [self._warning(MISSED, parent) for parent in self._missed.values()]
        if has_missed_statuses:
            news += map(self._repeat, self._statuses)
        for channel in self._iopubs():
            if channel.is_handshake_done:
                channel.inject(b"".join(news))
        if self._missed:
            self._remark(MISSED)
        self._log_channel.close()
        self._reset_missed_output()

    def _reset_missed_output(self) -> None:
        self._log_channel = None
        self._statuses.clear()
        self._missed.clear()

    def _deliver_replies(self, old: Channel, new: Channel) -> None:
        if new in self._live and new.is_handshake_done:
            new.inject(b"".join(map(self._repeat, self._take_replies(old))))

    def _take_replies(self, old: Channel) -> deque[Message]:
        old.close()
        return self._replies.pop(old, deque())

    def _repeat(self, message: Message) -> bytes:
        return compose(self.key, message.type, message.parent, message.content, message.metadata)

    def _warning(self, text: str, parent: dict[str, Any]) -> bytes:
        return compose(self.key, "stream", parent, {"name": "stderr", "text": f"Tether: {text}\n"})
