"""Tells a client that has missed messages what a cell shows now."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, Callable, Union

from .execution import Execution
from .file import chunks_of

# This makes a message of a type, a parent and a content.
Compose = Callable[[str, dict[str, Any], Union[dict[str, Any], bytes]], bytes]


def replay(compose: Compose, execution: Execution, is_captured: bool) -> Iterator[bytes]:
    """Yields iopub messages that clear the cell, show its outputs again, and give its status.

    So a client ends up with each output once, whichever it had had. While an Output widget has
    captured the cell, it would take those for its own, so only the status is given.
    """
    if not is_captured:
        yield from _outputs(compose, execution)
    state = "idle" if execution.is_finished or execution.is_idle else "busy"
    yield compose("status", execution.header, {"execution_state": state})


def _outputs(compose: Compose, execution: Execution) -> Iterator[bytes]:
    parent = execution.header
    if execution.fields["messages"]:
        yield compose("clear_output", parent, {"wait": False})
    for part in execution.parts.values():
        if not part.widget:
            yield compose(part.type, parent, b"".join(chunks_of(part.payload)))
    area = execution.areas.get("")
    if area and area.name and area.text.cursor < len(area.text.line):
        text = "\r" + area.text.line[: area.text.cursor]
        yield compose("stream", parent, json.dumps({"name": area.name, "text": text}).encode())
    if area and area.clears_next:
        yield compose("clear_output", parent, {"wait": True})
