"""One execution's state and outputs, folded as a notebook folds them."""

from __future__ import annotations

import json
from typing import Any

from .file import Payload, size_of
from .text import StreamText

# A stream is stored in parts of about this many characters, so that only the last is rewritten.
PART_CHARACTERS = 4096
SLICE_CHARACTERS = 64 * 1024
# Text counts this many times its size, since a browser must lay all of it out.
TEXT_WEIGHT = 8
RECORD_BYTES = 80
GAP_TEXT = "[Tether left output out here, since there was more than it keeps.]"
GAP = json.dumps({"data": {"text/plain": GAP_TEXT}, "metadata": {}}).encode()


class Part:
    """One output, or a stretch of a stream. Its `payload` is the content of an iopub message."""

    __slots__ = ("display_id", "key", "payload", "revision", "type", "widget")

    def __init__(self, key: int, kind: str, payload: Payload, widget: str = "") -> None:
        self.key = key
        self.type = kind
        self.payload = payload
        # This is the Output widget that has captured it, or "" for the cell's own.
        self.widget = widget
        self.display_id: str | None = None
        self.revision = 0

    @property
    def weight(self) -> int:
        """What it counts for against a cell's limit."""
        return size_of(self.payload) * (TEXT_WEIGHT if self.type == "stream" else 1)


class OutputArea:
    """What decides how the next output of a cell, or of an Output widget, is folded in."""

    __slots__ = ("clears_next", "name", "part", "text")

    def __init__(self) -> None:
        self.clears_next = False
        # These belong to the stream that the area ends with, if it does.
        self.name = ""
        self.part: Part | None = None
        self.text = StreamText()


class Execution:
    """One `execute_request`. It remembers what has changed since the journal was last written."""

    def __init__(
        self, name: str, header: dict[str, Any], fields: dict[str, Any], code: str
    ) -> None:
        # This is its request's id, made unique if a client has used that before.
        self.id = name
        self.header = header
        self.fields = fields
        self.revision = 0
        self.code = Part(0, "code", json.dumps(code).encode())
        self.parts: dict[int, Part] = {}
        self.areas: dict[str, OutputArea] = {}
        self.unwritten: dict[int, Part] = {0: self.code}
        self.dropped: list[int] = []
        # The state that the reply gave is held here until the last output has come.
        self.outcome: tuple[str, Payload | None] | None = None
        self.is_idle = False
        self.size = size_of(self.code.payload) + 6 * RECORD_BYTES
        self._weight = 0
        self._last_key = 0
        self._gap: Part | None = None

    @property
    def is_finished(self) -> bool:
        return self.fields["state"] not in ("queued", "running")

    def add(self, kind: str, payload: Payload, widget: str = "") -> Part:
        """Appends an output that is no stream."""
        area = self._area_for_output(widget)
        self.encode_text()
        area.name, area.part = "", None
        return self._append(kind, payload, widget)

    def add_text(self, name: str, text: str, widget: str = "") -> None:
        """Appends text to the stream of this name."""
        area = self._area_for_output(widget)
        if area.name != name:
            self.encode_text()
            area.name, area.text, area.part = name, StreamText(), None
        for start in range(0, len(text) or 1, SLICE_CHARACTERS):
            if not area.part or area.part.key not in self.parts:
                area.part = self._append("stream", b"", widget)
            area.text.add(text[start : start + SLICE_CHARACTERS])
            self.unwritten[area.part.key] = area.part
            if len(area.text.closed) >= PART_CHARACTERS:
                self.replace(area.part, "stream", _stream(name, area.text.closed))
                area.text.closed = ""
                area.part = self._append("stream", b"", widget) if area.text.line else None

    def encode_text(self) -> None:
        """Brings each stream's last part up to date. That is put off, since it changes often."""
        for area in self.areas.values():
            if area.part and area.part.key in self.unwritten:
                text = area.text.closed + area.text.line
                self.replace(area.part, "stream", _stream(area.name, text))

    def replace(self, part: Part, kind: str, payload: Payload) -> None:
        """Gives a part another content, in the same place."""
        self._count(part, -1)
        part.type, part.payload = kind, payload
        self._count(part, 1)
        self.unwritten[part.key] = part

    def clear(self, waits: bool, widget: str = "") -> None:
        """Empties an area, at once or when its next output comes."""
        area = self.areas.setdefault(widget, OutputArea())
        self.encode_text()
        area.name, area.part = "", None
        area.clears_next |= waits
        if not waits:
            for part in [part for part in self.parts.values() if part.widget == widget]:
                self._drop(part)

    def trim(self, end_bytes: int, end_count: int) -> None:
        """Keeps so many bytes and parts at the start and at the end, and marks the gap between."""
        most_weight, most_count = 2 * end_bytes + len(GAP), 2 * end_count + 1
        if self._weight <= most_weight and len(self.parts) <= most_count:
            return
        parts, weight, start = list(self.parts.values()), 0, 0
        for start, part in enumerate(parts):
            weight += part.weight
            if part is self._gap or weight > end_bytes or start == end_count:
                break
        gap = self._gap = parts[start]
        gap.display_id = None
        for area in self.areas.values():
            area.part = None if area.part is gap else area.part
        self.replace(gap, "display_data", GAP)
        for part in parts[start + 1 :]:
            if self._weight <= most_weight and len(self.parts) <= most_count:
                break
            self._drop(part)

    def _area_for_output(self, widget: str) -> OutputArea:
        area = self.areas.get(widget) or self.areas.setdefault(widget, OutputArea())
        if area.clears_next:
            self.clear(False, widget)
            area.clears_next = False
        return area

    def _append(self, kind: str, payload: Payload, widget: str) -> Part:
        self._last_key += 1
        part = Part(self._last_key, kind, payload, widget)
        self.parts[part.key] = self.unwritten[part.key] = part
        self._count(part, 1)
        return part

    def _drop(self, part: Part) -> None:
        self._count(part, -1)
        del self.parts[part.key]
        self.unwritten.pop(part.key, None)
        part.display_id = None
        if part.revision:
            self.dropped.append(part.key)

    def _count(self, part: Part, sign: int) -> None:
        self._weight += sign * part.weight
        self.size += sign * (size_of(part.payload) + RECORD_BYTES)


def _stream(name: str, text: str) -> bytes:
    return json.dumps({"name": name, "text": text}).encode()
