"""Reads the content of a message that is too large to parse in memory, as it comes."""

from __future__ import annotations

import codecs
import json
import re
from typing import Callable

from .file import Extent, Payload, Storage

NAME = re.compile(rb'"name":\s*"(\w+)"')
TEXT = re.compile(rb'"text":\s*"')
DISPLAY_ID = re.compile(rb'"transient":\s*\{\s*"display_id":\s*("(?:[^"\\]|\\.)*")')
EDGE_BYTES = 4096
LONGEST_ESCAPE = 6


def on_one_line(content: bytes) -> bytes:
    """Returns the same JSON with no line break. Those inside its strings are escaped already."""
    return content.replace(b"\n", b" ")


class LargeStream:
    """Decodes the text of a `stream` message, and passes it on in parts."""

    def __init__(self, add_text: Callable[[str, str], None]) -> None:
        self._add_text = add_text
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._name = ""
        self._held = ""
        self._is_over = False

    def feed(self, data: bytes, is_last: bool) -> None:
        """Takes the next bytes. The first must reach into the text."""
        if not self._name:
            name, start = NAME.search(data, 0, EDGE_BYTES), TEXT.search(data, 0, EDGE_BYTES)
            self._name = name[1].decode() if name else "stdout"
            self._is_over, data = not start, data[start.end() if start else 0 :]
        if self._is_over:
            return
        escaped, self._held = self._held + self._decoder.decode(data), ""
        at = escaped.rfind("\\", -LONGEST_ESCAPE)
        if at >= 0 and not is_last:
            # An escape may be unfinished. After an odd number of backslashes, one more ends one.
            at -= (at - len(escaped[:at].rstrip("\\"))) % 2
            escaped, self._held = escaped[:at], escaped[at:]
        text, end = json.JSONDecoder(strict=False).raw_decode(f'"{escaped}"')
        self._is_over = end < len(escaped) + 2
        self._add_text(self._name, text)


class LargeOutput:
    """Stores any other output unparsed. With no `folder`, or a full one, a mark takes its place."""

    def __init__(
        self, folder: str | None, add: Callable[[Payload | None, str | None], None]
    ) -> None:
        self._add = add
        self._start = self._end = b""
        self._storage = Storage(folder) if folder else None

    def feed(self, data: bytes, is_last: bool) -> None:
        """Takes the next bytes, and after the last gives the output and its display id."""
        self._start = self._start or data[:EDGE_BYTES]
        self._end = (self._end + data[-EDGE_BYTES:])[-EDGE_BYTES:]
        try:
            if self._storage:
                self._storage.append(on_one_line(data))
        except OSError:
            self._storage = None
        if is_last:
            named = DISPLAY_ID.search(self._end) or DISPLAY_ID.search(self._start)
            extent = Extent(self._storage, 0, self._storage.size) if self._storage else None
            self._add(extent, json.loads(named[1]) if named else None)
