"""Lets a Jupyter server carry on while a kernel waits in the queue."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone
from typing import Any

from .internals.jupyter_server import can_skip_kernel_info, skip_kernel_info

# The kernel is shown as idle only after this long with no activity.
QUIET_BEFORE_IDLE = timedelta(seconds=1)


class QueuedKernelState:
    """Makes a kernel that is not up yet look busy.

    The server holds each new websocket until the kernel has answered, and meanwhile the browser
    can open no other. It skips that for a busy kernel whose info it already has.
    """

    def __init__(self, manager: Any) -> None:
        self._manager = manager
        self._is_marked_busy = False

    @staticmethod
    def is_supported(manager: Any) -> bool:
        """Returns whether this is a server's manager, with a handshake that can be skipped."""
        if not manager.has_trait("execution_state"):
            return False
        if can_skip_kernel_info():
            return True
        manager.log.warning(
            "Tether does not know this jupyter_server, so a launch waits until its job starts. "
            "Cells that are run meanwhile may be dropped."
        )
        return False

    def mark_busy(self) -> None:
        """Shows the kernel as busy, until `mark_idle_if_quiet` ends that."""
        skip_kernel_info(self._manager)
        if not self._is_marked_busy:
            self._is_marked_busy = True
            self._manager.observe(self._stay_busy, "execution_state")
        self._manager.execution_state = "busy"

    def mark_idle_if_quiet(self) -> None:
        """Shows the kernel as idle, unless recent activity may be a cell that is starting.

        Call it while the kernel is up and runs no cell.
        """
        manager = self._manager
        quiet_for = datetime.now(timezone.utc) - manager.last_activity
        if self._is_marked_busy and quiet_for > QUIET_BEFORE_IDLE:
            self._is_marked_busy = False
            manager.unobserve(self._stay_busy, "execution_state")
            manager.execution_state = "idle"

    def _stay_busy(self, change: dict[str, Any]) -> None:
        if change["new"] == "starting":
            self._manager.execution_state = "busy"
