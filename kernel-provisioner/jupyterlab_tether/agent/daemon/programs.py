"""Starts and ends this node's programs as the service asks, and follows their orphans."""

from __future__ import annotations

from ..common.program import Settings
from ..common.protocol import PrepareMessage, StartMessage
from ..process import orphans
from ..process.child import Child
from ..process.process_tree import ProcessInfo
from ..process.reaper import Reaper
from .timers import wait_until

GRACE_SECONDS = 2


class Programs:
    """The latest process of each name, and those that wait with their imports made."""

    def __init__(self, home: str, reaper: Reaper) -> None:
        self.children: dict[str, Child] = {}
        # The ids of the agent's own children, whose exit status is not to be taken from them.
        self.started: set[int] = set()
        self.orphans: set[int] = set()
        self._prepared: dict[str, Child] = {}
        self._home = home
        self._reaper = reaper

    @property
    def living(self) -> dict[str, Child]:
        return {name: child for name, child in self.children.items() if not child.exit}

    def prepare(self, message: PrepareMessage) -> None:
        """Has a process begin its imports, ahead of its start."""
        if message["name"] not in self._prepared:
            self._prepared[message["name"]] = self._make(message)

    def start(self, message: StartMessage, node: Settings) -> Child:
        """Starts a program, with these facts of the node added to its settings."""
        child = self._prepared.pop(message["name"], None) or self._make(message)
        child.start(message["run"], {**message["settings"], **node})
        self.children[child.name] = child
        return child

    async def stop(self, names: list[str]) -> None:
        """Asks these programs to end, and waits a moment for that."""
        children = [self.children[name] for name in names if name in self.children]
        for child in children:
            child.send_signal("SIGTERM")
        await wait_until(lambda: all(child.exit for child in children), GRACE_SECONDS)

    def remove(self, name: str) -> None:
        """Kills what is left of a program, and forgets it."""
        if child := self.children.pop(name, None):
            child.send_signal("SIGKILL")
        if child := self._prepared.pop(name, None):
            child.send_signal("SIGKILL")
            self.started.discard(child.pid)

    def follow_orphans(self, table: list[ProcessInfo]) -> None:
        """Registers orphaned processes with the reaper, in case the agent is killed outright."""
        before, self.orphans = self.orphans, orphans.orphans_in(table, self.started)
        for pid in self.orphans - before:
            self._reaper.watch(pid)
        for pid in before - self.orphans:
            self._reaper.forget(pid)
        orphans.reap_orphans(self.started)

    def _make(self, message: PrepareMessage | StartMessage) -> Child:
        child = Child(message, self._home, self._reaper)
        self.started.add(child.pid)
        return child
