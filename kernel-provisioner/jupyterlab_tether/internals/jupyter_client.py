"""Every use of jupyter_client's private names."""

from __future__ import annotations

from typing import Any


def forget_pending_start(multi_kernel_manager: Any, kernel_id: str | None) -> None:
    """Drops a failed start, which the manager would otherwise wait for as it shuts down."""
    getattr(multi_kernel_manager, "_pending_kernels", {}).pop(kernel_id, None)
