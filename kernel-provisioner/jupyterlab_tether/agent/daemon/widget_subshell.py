"""Lets a new page load its widgets while a cell runs."""

from __future__ import annotations

import asyncio

from ..common.kernel_ports import PORTS
from ..transport.zmtp import Message, compose
from .cell_order import CellOrder
from .kernel_client import KernelClient, Socket, dial

CONTROL_TARGET = "jupyter.widget.control"


class WidgetSubshell:
    """Sends a page's request for the widgets' state to a subshell, which is made at first need.

    That request only reads, so it is safe beside a cell. A widget's callbacks wait as usual.
    """

    def __init__(self, prefix: str, key: str, kernel: KernelClient, order: CellOrder) -> None:
        self._path = f"{prefix}-{PORTS['control_port']}"
        self._key = key
        self._kernel = kernel
        self._order = order
        self._control = Socket("DEALER", self._take_reply)
        self._creating: asyncio.Future[None] | None = None
        self._id: str | None = None
        self._comms: set[object] = set()
        self._waiting: list[Message] = []

    def take(self, message: Message) -> bool:
        """Returns whether it has taken this comm message."""
        info = self._kernel.info
        if self._order.current and message.type == "comm_open" and info:
            can = "kernel subshells" in (info.content.get("supported_features") or ())
            if can and message.content.get("target_name") == CONTROL_TARGET:
                self._comms.add(message.content.get("comm_id"))
        if not self._comms or message.content.get("comm_id") not in self._comms:
            return False
        if message.type == "comm_close":
            self._comms.discard(message.content.get("comm_id"))
        self._waiting.append(message)
        self._creating = self._creating or asyncio.ensure_future(self._create())
        self._flush()
        return True

    def is_own_status(self, piece: bytes) -> bool:
        """Returns whether this is the subshell's status, which would pass for the cell's."""
        is_status = self._id and piece.endswith((b'"busy"}', b'"idle"}'))
        message = is_status and Message.parse(piece)
        return bool(
            message and message.type == "status" and message.parent.get("subshell_id") == self._id
        )

    def close(self) -> None:
        if self._creating:
            self._creating.cancel()
        self._control.close()

    async def _create(self) -> None:
        await dial(self._path, self._control)
        self._control.write(compose(self._key, "create_subshell_request", {}, {}))

    def _take_reply(self, raw: bytes, *_: bool) -> None:
        self._id = Message(raw).content.get("subshell_id")
        self._flush()

    def _flush(self) -> None:
        while self._id and self._waiting:
            message = self._waiting.pop(0)
            # ipykernel gives the output of threads to its latest message, so it gets the cell's id.
            source = self._order.unanswered(self._order.current or "") or message
            header = {**source.header, "msg_type": message.type, "subshell_id": self._id}
            self._kernel.send(message.with_header(self._key, header))
