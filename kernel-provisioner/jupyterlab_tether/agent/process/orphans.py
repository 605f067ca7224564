"""Tracks processes that have left their session and lost their parent, as by `setsid nohup`."""

from __future__ import annotations

import contextlib
import ctypes
import os
from collections.abc import Container

from .process_tree import ProcessInfo, kill, process_table

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Makes orphaned descendants children of this process, and not of init. It needs Linux."""
    with contextlib.suppress(AttributeError, OSError):
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def orphans_in(table: list[ProcessInfo], started: Container[int]) -> set[int]:
    """Returns this process's children, except those that it `started` or that share its session."""
    children = (m for m in table if m.parent == os.getpid() and m.session != os.getsid(0))
    return {member.pid for member in children if member.pid not in started}


def end_children() -> None:
    """Kills all children and their descendants, including those that are adopted meanwhile."""
    ended: set[int] = set()
    # Without /proc, no orphan was adopted, and each look at the table is itself a new child.
    while os.path.exists("/proc/self") and (
        children := {m.pid for m in process_table() if m.parent == os.getpid()} - ended
    ):
        kill(children)
        ended |= children


def reap_orphans(started: Container[int]) -> None:
    """Collects the exit status of ended orphans, but not of the children that were `started`."""
    with contextlib.suppress(AttributeError, ChildProcessError):
        while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if ended.si_pid in started:
                return
            os.waitpid(ended.si_pid, 0)
