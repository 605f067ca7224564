"""Tells a client that has missed messages what a cell shows now."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ..transport.zmtp import compose
from .execution import Execution
from .file import chunks_of


def replay(key: str, execution: Execution) -> Iterator[bytes]:
    """Yields iopub messages that clear the cell, show its outputs again, and give its status.

    So a client ends up with each output once, whichever it had had.
    """
    parent = execution.header
    if execution.fields["messages"]:
        yield compose(key, "clear_output", parent, {"wait": False})
    for part in execution.parts.values():
        if not part.widget:
            yield compose(key, part.type, parent, b"".join(chunks_of(part.payload)))
    area = execution.areas.get("")
    if area and area.name and area.text.cursor < len(area.text.line):
        text = "\r" + area.text.line[: area.text.cursor]
        yield compose(key, "stream", parent, json.dumps({"name": area.name, "text": text}).encode())
    if area and area.clears_next:
        yield compose(key, "clear_output", parent, {"wait": True})
    state = "idle" if execution.is_finished or execution.is_idle else "busy"
    yield compose(key, "status", parent, {"execution_state": state})
