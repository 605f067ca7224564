"""Ends the agent's programs and removes its folders, even if the agent is killed outright."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal

from . import process_tree


class Reaper:
    """A separate process that cleans up when the agent exits.

    Create it before any thread starts, since it forks.
    """

    def __init__(self, folders: list[str]) -> None:
        self._folders = folders
        self._leaders: set[int] = set()
        reader, self._writer = os.pipe()
        if child := os.fork():
            os.waitpid(child, 0)
            os.close(reader)
            return
        try:
            # Leaving the agent's process tree hides it from a scheduler that kills by descent.
            os.setsid()
            if not os.fork():
                self._wait_for_agent_exit(reader)
        finally:
            os._exit(0)

    def watch(self, leader: int) -> None:
        """Adds a process tree to those that are killed when the agent exits."""
        self._note(leader)

    def end(self, leader: int) -> None:
        """Kills a watched process tree now."""
        if leader in self._leaders:
            process_tree.kill([leader])
            self._note(-leader)

    def forget(self, leader: int) -> None:
        """Stops watching a process that has ended, since its id may soon be another's."""
        self._note(-leader)

    def clean_up(self) -> None:
        """Kills every watched process tree, and removes the folders."""
        for leader in list(self._leaders):
            self.end(leader)
        for folder in self._folders:
            shutil.rmtree(folder, ignore_errors=True)

    def _note(self, change: int) -> None:
        self._apply(change)
        with contextlib.suppress(OSError):
            os.write(self._writer, b"%d\n" % change)

    def _apply(self, change: int) -> None:
        (self._leaders.add if change > 0 else self._leaders.discard)(abs(change))

    def _wait_for_agent_exit(self, reader: int) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2, self._writer):
            os.dup2(nothing, descriptor)
        with open(reader) as changes:
            for change in changes:
                self._apply(int(change))
        self.clean_up()
