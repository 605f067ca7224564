"""Makes a shutdown wait for a restart. Jupyter fails it otherwise, and the job would stay."""

from __future__ import annotations

import asyncio
import inspect
import time
from typing import Any

from .provisioner import TetherProvisioner

RESTART_SECONDS = 30


async def await_restarts(kernels: Any, kernel_ids: list[str]) -> None:
    """Waits a while until none of these kernels of Tether's is being started or stopped."""

    def is_pending(kernel_id: str) -> bool:
        manager: Any = kernel_id in kernels and kernels.get_kernel(kernel_id)
        is_own = isinstance(getattr(manager, "provisioner", None), TetherProvisioner)
        return is_own and not manager.ready.done()

    deadline = time.monotonic() + RESTART_SECONDS
    while any(map(is_pending, kernel_ids)) and time.monotonic() < deadline:
        await asyncio.sleep(0.05)


def shut_down_after_restarts(kernels: Any) -> None:
    """Wraps the server's `shutdown_kernel`. One that blocks cannot overlap a restart."""
    shut_down = kernels.shutdown_kernel

    async def after_restart(kernel_id: str, *arguments: Any, **options: Any) -> None:
        await await_restarts(kernels, [kernel_id])
        await shut_down(kernel_id, *arguments, **options)

    if inspect.iscoroutinefunction(shut_down):
        kernels.shutdown_kernel = after_restart
