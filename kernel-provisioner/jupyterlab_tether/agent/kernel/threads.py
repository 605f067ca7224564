"""Notices the user's threads working between cells, so that the kernel is not taken for idle."""

from __future__ import annotations

import os
import sys
import threading
import time
import traceback

from ..common.program import PACKAGE_FOLDER, report
from ..process.wakeups import WakeupCounter
from ..reloads import is_installed
from .connection import KernelProgramSettings

POLL_SECONDS = 2


def _threads_in_users_code() -> list[int]:
    """Returns the threads that run the user's code. A library's own may wake even when idle."""
    frames = sys._current_frames()
    own = os.path.dirname(PACKAGE_FOLDER)

    def is_users(file: str) -> bool:
        return os.path.isabs(file) and not file.startswith(own) and not is_installed(file)

    return [
        thread.native_id
        for thread in threading.enumerate()
        if thread is not threading.main_thread() and thread.native_id and thread.ident in frames
        if any(
            is_users(f.f_code.co_filename) for f, _ in traceback.walk_stack(frames[thread.ident])
        )
    ]


def report_threads(settings: KernelProgramSettings) -> None:
    """Starts a thread in the kernel that reports when the user's threads start and stop work."""

    def watch() -> None:
        wakeups, told = WakeupCounter(), False
        while True:
            time.sleep(POLL_SECONDS)
            if (is_working := wakeups.has_any_run(_threads_in_users_code())) != told:
                report(settings, threads=(told := is_working))

    threading.Thread(target=watch, name="tether-work", daemon=True).start()
