"""Holds a kernel's executions, keeps them within limits, and writes their changes down."""

from __future__ import annotations

import time
from typing import NamedTuple

from .execution import Execution, Part
from .file import Extent, JournalFile, Payload

# A smaller journal is not worth compacting.
SLACK_BYTES = 256 * 1024


class Limits(NamedTuple):
    """What is kept at each end of one cell's output, and in the whole journal."""

    end_bytes: int
    end_parts: int
    total_bytes: int
    total_parts: int
    executions: int


LIMITS = Limits(16 * 2**20, 5000, 256 * 2**20, 30_000, 5000)
# The journal is cut to these when its disk is full, and too much waits in memory.
DISKLESS_LIMITS = Limits(2**20, 500, 4 * 2**20, 5000, 1000)


def now() -> int:
    """Returns the time in milliseconds since the epoch."""
    return round(time.time() * 1000)


class Journal:
    """All executions of one kernel, across its restarts."""

    def __init__(self, folder: str, limits: Limits = LIMITS) -> None:
        self.folder = folder
        self.limits = limits
        self.executions: dict[str, Execution] = {}
        self.file: JournalFile | None = None
        self._displays: dict[str, list[tuple[Execution, Part]]] = {}
        # With each are the bytes and the parts that it had when it was last written.
        self._changed: dict[Execution, tuple[int, int]] = {}
        self._slack = SLACK_BYTES
        self._revision = self._size = self._parts = 0

    def add(self, execution: Execution) -> None:
        """Appends a new execution."""
        self.executions[execution.id] = execution
        self._changed[execution] = (0, 0)

    def change(self, execution: Execution) -> Execution:
        """Notes that an execution is about to change, and returns it."""
        if execution not in self._changed:
            self._changed[execution] = (execution.size, len(execution.parts))
        return execution

    def name_display(self, display_id: str, execution: Execution, part: Part) -> None:
        """Makes later updates of this display replace the part."""
        part.display_id = display_id
        self._displays[display_id] = [*self._parts_named(display_id), (execution, part)]

    def update_display(self, display_id: str, payload: Payload, author: Execution | None) -> None:
        """Replaces a display in every cell that shows it."""
        for execution, part in self._parts_named(display_id):
            self.change(execution).replace(part, "display_data", payload)
            execution.fields["isUpdatedLater"] |= execution is not author

    def write(self) -> bool:
        """Writes all changes down, and returns whether there were any."""
        if not self._changed:
            return False
        self._revision += 1
        changed = self._fit_limits()
        file, self._changed = self.file, {}
        try:
            if not file or not changed:
                self._compact()
            elif file.size <= 2 * self._size + self._slack or not self._try_to_compact(file):
                self._write(file, changed, is_whole=False)
        except OSError:
            limits, self.limits = self.limits, DISKLESS_LIMITS
            for execution in self.executions.values():
                self.change(execution)
            self._fit_limits()
            self._changed, self.limits = {}, limits
            self._compact()
        return True

    def _parts_named(self, display_id: str) -> list[tuple[Execution, Part]]:
        return [each for each in self._displays.get(display_id, ()) if each[1].display_id]

    def _fit_limits(self) -> list[Execution]:
        """Returns the changed executions, or none if some were forgotten, which takes a rewrite."""
        limits = self.limits
        for execution in list(self._changed):
            execution.fields["changedAt"] = now()
            self._trim(execution, limits.end_bytes, limits.end_parts)
        if not self._exceeds(1):
            return list(self._changed)
        # Runs that a later one of the same cell has replaced go first, and then the oldest.
        latest = {each.fields["cellId"]: each for each in self.executions.values()}
        replaced = {each for each in self.executions.values() if each.fields["cellId"]}
        replaced -= set(latest.values())
        in_turn = sorted(self.executions.values(), key=lambda each: each not in replaced)
        for execution in in_turn:
            if execution.is_finished and len(self.executions) > 0.9 * limits.executions:
                self._forget(execution)
            elif self._exceeds(0.9):
                self._trim(self.change(execution), 0, 0)
        for execution in in_turn:
            if execution.is_finished and execution.id in self.executions and self._exceeds(0.95):
                self._forget(execution)
        return []

    def _exceeds(self, share: float) -> bool:
        limits = self.limits
        return (
            self._size > share * limits.total_bytes
            or self._parts > share * limits.total_parts
            or len(self.executions) > share * limits.executions
        )

    def _trim(self, execution: Execution, end_bytes: int, end_parts: int) -> None:
        execution.encode_text()
        execution.trim(end_bytes, end_parts)
        size, parts = self._changed[execution]
        self._size += execution.size - size
        self._parts += len(execution.parts) - parts
        self._changed[execution] = (execution.size, len(execution.parts))
        if execution.unwritten or execution.dropped or end_bytes:
            execution.revision = self._revision

    def _forget(self, execution: Execution) -> None:
        del self.executions[execution.id]
        self._size -= execution.size
        self._parts -= len(execution.parts)
        for part in execution.parts.values():
            part.display_id = None

    def _try_to_compact(self, file: JournalFile) -> bool:
        """A disk with no room for a second file may have room for the first to grow."""
        try:
            self._compact()
        except OSError:
            self._slack = file.size
        return self.file is not file

    def _compact(self) -> None:
        file = JournalFile(self.folder, self.file.generation + 1 if self.file else 1)
        self._write(file, list(self.executions.values()), is_whole=True)
        self.file, self._slack = file, SLACK_BYTES
        displays = ((name, self._parts_named(name)) for name in self._displays)
        self._displays = {name: parts for name, parts in displays if parts}

    def _write(self, file: JournalFile, executions: list[Execution], is_whole: bool) -> None:
        """Changes nothing in memory unless the whole write succeeds."""
        places: list[tuple[Part, int, Extent]] = []
        for execution in executions:
            unwritten, name = execution.unwritten, {"id": execution.id}
            if execution.dropped and not is_whole:
                file.add({**name, "drop": execution.dropped})
            parts = [execution.code, *execution.parts.values()] if is_whole else unwritten.values()
            for part in parts:
                revision = self._revision if part.key in unwritten else part.revision
                header = {**name, "put": part.key, "type": part.type, "revision": revision}
                places.append((part, revision, file.add(header, part.payload)))
            # The state comes last, so that a copy never shows a cell as done before its outputs.
            file.add({**name, "revision": execution.revision, "fields": execution.fields})
        file.commit()
        for part, revision, extent in places:
            part.revision, part.payload = revision, extent
        for execution in executions:
            execution.unwritten, execution.dropped = {}, []
