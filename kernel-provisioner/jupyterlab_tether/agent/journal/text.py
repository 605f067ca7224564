"""Folds a stream's text as JupyterLab's output area does."""

from __future__ import annotations

import re

CONTROLS = re.compile(r"([\r\x08])")
ASTRAL = re.compile("[\U00010000-\U0010ffff]")
# A longer line is closed, so that a carriage return no longer reaches its start.
LONGEST_LINE = 64 * 1024


def _surrogates(match: re.Match[str]) -> str:
    high, low = divmod(ord(match[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


class StreamText:
    """The end of a stream: `closed` text, which nothing can change, and then the last `line`."""

    def __init__(self) -> None:
        self.closed = ""
        self.line = ""
        self.cursor = 0

    def add(self, text: str) -> None:
        """Writes text at the cursor, and obeys its carriage returns and backspaces."""
        # JavaScript counts in UTF-16, so an emoji overwrites two characters.
        text = text if text.isascii() else ASTRAL.sub(_surrogates, text)
        for part in CONTROLS.split(text) if "\r" in text or "\b" in text else [text]:
            if part == "\r":
                self.cursor = 0
            elif part != "\b":
                self._write(part)
            elif self.cursor:
                # JupyterLab removes the character under the cursor too.
                self.line = self.line[: self.cursor - 1] + self.line[self.cursor + 1 :]
                self.cursor -= 1
        if len(self.line) > LONGEST_LINE:
            self.closed, self.line, self.cursor = self.closed + self.line, "", 0

    def _write(self, text: str) -> None:
        first, newline, rest = text.partition("\n")
        self.line = self.line[: self.cursor] + first + self.line[self.cursor + len(first) :]
        self.cursor += len(first)
        if newline:
            lines, newline, last = rest.rpartition("\n")
            self.closed += f"{self.line}\n{lines}{newline}"
            self.line, self.cursor = last, len(last)
