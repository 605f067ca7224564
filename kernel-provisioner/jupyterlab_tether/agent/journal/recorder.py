"""Turns the messages to and from a kernel into the journal's executions."""

from __future__ import annotations

import functools
import json
import uuid
from typing import Any, Callable

from ..transport.zmtp import Message
from .execution import GAP, Execution
from .file import Payload
from .journal import Journal, now
from .large_content import LargeOutput, LargeStream, on_one_line
from .widgets import OutputWidgets

DISPLAYS = ("display_data", "execute_result", "update_display_data", "error")
OUTPUTS = (*DISPLAYS, "stream", "clear_output")
# A kernel's idle status may be lost. So long after its reply, a cell counts as finished anyway.
IDLE_MILLISECONDS = 5000


class Recorder:
    """Records executions. It is never given an answer to `input()`."""

    def __init__(self, journal: Journal, set_busy: Callable[[bool], None]) -> None:
        self.journal = journal
        self._set_busy = set_busy
        # For each request id that was used again, this has the id of its latest execution.
        self._renamed: dict[str, str] = {}
        self._running: set[str] = set()
        self._replied_at: dict[Execution, int] = {}
        self._idle_at: dict[str, int] = {}
        self._widgets = OutputWidgets()
        self._captured: dict[str, set[Execution]] = {}
        self._large: LargeStream | LargeOutput | None = None
        self._large_left = 0

    def request(self, message: Message, at: int) -> None:
        """Records a client's `execute_request`, unless it is silent or has no code."""
        content, metadata = message.content, message.metadata
        cell_id = metadata.get("cellId")
        name = message.header["msg_id"]
        if name in self.journal.executions or name in self._renamed:
            self._renamed[name] = f"{name}-{uuid.uuid4().hex[:8]}"
            name = self._renamed[name]
        if content.get("silent") or not content["code"].strip():
            return
        fields = {
            "cellId": cell_id if isinstance(cell_id, str) else None,
            # JupyterLab's console sends a cell's id too, but not this.
            "hasNotebook": "deletedCells" in metadata,
            "state": "queued",
            "executionCount": None,
            "requestedAt": at,
            "startedAt": None,
            "finishedAt": None,
            "messages": 0,
            "input": None,
            "isUpdatedLater": False,
            "isCutShort": False,
        }
        self.journal.add(Execution(name, message.header, fields, content["code"]))

    def comm_from_client(self, message: Message, at: int) -> None:
        """Forgets captured output once a page has stored it in its widget."""
        if widget := self._widgets.stored_by(message):
            for execution in self._captured.pop(widget, ()):
                if execution.id in self.journal.executions:
                    self.journal.change(execution).clear(False, widget)

    def reply(self, message: Message, at: int) -> None:
        """Records an `execute_reply`."""
        if execution := self._execution_of(message):
            content = message.content
            state = content["status"] if content["status"] in ("ok", "error") else "aborted"
            pages = [each for each in content.get("payload") or [] if each.get("source") == "page"]
            pager = {"data": pages[0]["data"], "metadata": {}} if pages and state == "ok" else None
            execution.outcome = (state, json.dumps(pager).encode() if pager else None)
            if state != "aborted":
                execution.fields["executionCount"] = content.get("execution_count")
            self._replied_at[execution] = at
            if execution.is_idle or state == "aborted":
                self._finish(execution, at)

    def input_request(self, message: Message, at: int) -> None:
        """Records the question that a cell waits on."""
        if execution := self._execution_of(message):
            content = message.content
            execution.fields["input"] = {
                "id": message.header["msg_id"],
                "prompt": str(content.get("prompt", "")),
                "password": bool(content.get("password")),
            }

    def input_answered(self, question: Message, at: int) -> None:
        """Records that this question waits no more."""
        if execution := self._execution_of(question):
            execution.fields["input"] = None

    def published(self, piece: bytes, at: int) -> None:
        """Records an iopub message, or the first piece of a large one."""
        self._large = None
        message = Message.parse(piece)
        if not message:
            return
        if message.type == "status":
            self._take_status(message, at)
        elif message.type in OUTPUTS:
            self._take_output(message)
        elif message.type == "execute_input":
            if execution := self._execution_of(message):
                execution.fields["executionCount"] = message.content["execution_count"]
        elif message.type.startswith("comm_") and message.is_content_whole:
            self._widgets.take(message)

    def continued(self, piece: bytes, at: int) -> None:
        """Takes a further piece of a large iopub message."""
        large, self._large = self._large, None
        if large:
            content = piece[: self._large_left]
            self._large_left -= len(content)
            large.feed(content, not self._large_left)
            self._large = large if self._large_left else None

    def finish_overdue(self) -> None:
        """Finishes the cells whose idle status has not come."""
        for execution, at in list(self._replied_at.items()):
            if now() - at > IDLE_MILLISECONDS and not self._large:
                self._finish(execution, at)

    def take_long_idle(self) -> list[str]:
        """Returns, each once, the cells that went idle a while ago, answered or not."""
        due = [name for name, at in self._idle_at.items() if now() - at > IDLE_MILLISECONDS]
        for name in due:
            del self._idle_at[name]
        return due

    @property
    def has_widgets(self) -> bool:
        return self._widgets.are_in_use

    def is_running(self, name: str) -> bool:
        """Returns whether this cell's last status was busy."""
        return name in self._running

    def is_captured(self, execution: Execution) -> bool:
        """Returns whether an Output widget takes this cell's output now."""
        return bool(self._widgets.capturing(execution.header["msg_id"]))

    def kernel_ended(self, current: str | None, at: int) -> None:
        """Finishes all executions, since the kernel's process has gone while it had `current`."""
        last = self.journal.executions.get(self._renamed.get(current or "", current or ""))
        # A cell can kill the process before its busy status has left.
        if last and last.fields["state"] == "queued":
            last.fields.update(state="running", startedAt=at)
        self._running.clear()
        self._set_busy(False)
        self._widgets, self._captured, self._large = OutputWidgets(), {}, None
        for execution in list(self.journal.executions.values()):
            if not execution.is_finished:
                is_running = execution.fields["state"] == "running" and not execution.outcome
                execution.fields["isCutShort"] = is_running
                self._finish(execution, at)

    def _execution_of(self, message: Message) -> Execution | None:
        name = message.parent.get("msg_id", "")
        execution = self.journal.executions.get(self._renamed.get(name, name))
        return execution and self.journal.change(execution)

    def _take_status(self, message: Message, at: int) -> None:
        if message.parent.get("msg_type") != "execute_request":
            return
        is_busy = b'"busy"' in message.raw_content
        (self._running.add if is_busy else self._running.discard)(message.parent["msg_id"])
        self._set_busy(bool(self._running))
        if not is_busy:
            self._idle_at[message.parent["msg_id"]] = at
        execution = self._execution_of(message)
        if not execution or execution.is_finished:
            return
        execution.is_idle = not is_busy
        if is_busy:
            execution.fields.update(state="running", startedAt=at)
        elif execution.outcome:
            self._finish(execution, at)

    def _finish(self, execution: Execution, at: int) -> None:
        state, pager = execution.outcome or ("aborted", None)
        self._replied_at.pop(execution, None)
        self.journal.change(execution).fields.update(state=state, finishedAt=at, input=None)
        if pager:
            execution.add("display_data", pager)

    def _take_output(self, message: Message) -> None:
        execution = self._execution_of(message)
        widget = self._widgets.capturing(execution.header["msg_id"]) if execution else ""
        if execution:
            execution.fields["messages"] += 1
        if execution and widget:
            self._captured.setdefault(widget, set()).add(execution)
        display = functools.partial(self._display, execution, message.type, widget)
        if message.type in DISPLAYS and message.is_content_whole:
            transient: dict[str, Any] = message.content.get("transient") or {}
            display(on_one_line(message.raw_content), transient.get("display_id"))
        elif message.type in DISPLAYS:
            fits = message.content_size <= self.journal.limits.end_bytes
            self._read_large(message, LargeOutput(self.journal.folder if fits else None, display))
        elif execution and message.type == "clear_output":
            execution.clear(bool(message.content.get("wait")), widget)
        elif execution and message.is_content_whole:
            content = message.content
            execution.add_text(content["name"], content["text"], widget)
        elif execution:
            self._read_large(message, LargeStream(functools.partial(self._text, execution, widget)))

    def _read_large(self, message: Message, reader: LargeStream | LargeOutput) -> None:
        self._large, self._large_left = reader, message.content_size
        self.continued(message.raw_content, 0)

    def _text(self, execution: Execution, widget: str, name: str, text: str) -> None:
        if execution.id in self.journal.executions:
            self.journal.change(execution).add_text(name, text, widget)

    def _display(
        self,
        execution: Execution | None,
        kind: str,
        widget: str,
        payload: Payload | None,
        display_id: str | None,
    ) -> None:
        if display_id:
            self.journal.update_display(display_id, payload or GAP, execution)
        if execution and kind != "update_display_data" and execution.id in self.journal.executions:
            self.journal.change(execution)
            part = execution.add(kind if payload else "display_data", payload or GAP, widget)
            if display_id and kind == "display_data":
                self.journal.name_display(display_id, execution, part)
