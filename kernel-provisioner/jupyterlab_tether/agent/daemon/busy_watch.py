"""Follows the kernel's status messages, to know whether it is running a cell."""

from __future__ import annotations

import asyncio
import json
from typing import Callable

# Messages are read after this delay, so that the watch takes no CPU time from a short cell.
DELAY_SECONDS = 0.05


class BusyWatch:
    """Calls `changed` when the kernel starts or stops running cells.

    It subscribes only to the topic of status messages, so that it need not read other output.
    """

    def __init__(self, iopub: str, topic: str, changed: Callable[[bool], None]) -> None:
        # The import is late so that a worker's agent does not pay for it in memory.
        import zmq

        self._changed = changed
        self._running: set[str] = set()
        self._loop = asyncio.get_running_loop()
        self._subscriber: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        self._subscriber.subscribe(topic)
        self._subscriber.connect(iopub)
        self._signal: int = self._subscriber.fileno()
        self._timer = self._loop.call_later(0, self._watch)

    def catch_up(self) -> None:
        """Reads the status messages that are waiting, and reports the changes."""
        states = []
        while self._subscriber.poll(0):
            parts = self._subscriber.recv_multipart()
            header, asked, _, content = parts[parts.index(b"<IDS|MSG>") + 2 :][:4]
            parent = json.loads(asked) or {}
            kinds = json.loads(header).get("msg_type"), parent.get("msg_type")
            if kinds == ("status", "execute_request"):
                is_busy = json.loads(content).get("execution_state") == "busy"
                (self._running.add if is_busy else self._running.discard)(parent["msg_id"])
                states.append(bool(self._running))
        # The last two states show that a cell has run, and that the present one is new.
        for is_busy in states[-2:]:
            self._changed(is_busy)

    def close(self) -> None:
        self._timer.cancel()
        self._loop.remove_reader(self._signal)
        self._subscriber.close(linger=0)

    def _watch(self) -> None:
        self._loop.add_reader(self._signal, self._wake)
        self.catch_up()

    def _wake(self) -> None:
        self._loop.remove_reader(self._signal)
        self._timer = self._loop.call_later(DELAY_SECONDS, self._watch)
