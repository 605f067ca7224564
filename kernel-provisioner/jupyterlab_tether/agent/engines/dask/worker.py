"""Runs one Dask worker."""

from __future__ import annotations

import asyncio
import os

from ...common.gpus import variables_for, worker_gpus
from ...common.program import Settings, report
from .config import server_options

# isort: split
# Where they are missing, the import above has said how to get them.
import dask
import distributed


def worker(settings: Settings) -> None:
    """Runs a worker under a nanny until it is closed. This is the role `dask-worker`."""
    # What a task prints must reach the log at once, since its process may be killed at any time.
    os.environ["PYTHONUNBUFFERED"] = "1"
    size = {"nthreads": settings["cores"], "memory_limit": settings["memory"] * 2**20}
    options = {"name": settings["id"], "dashboard": False, **size, **server_options(settings)}
    if gpus := worker_gpus(settings):
        os.environ.update(variables_for(gpus))
        options["resources"] = {"GPU": len(gpus), **dask.config.get("distributed.worker.resources")}

    async def serve() -> None:
        async with distributed.Nanny(settings["scheduler"], **options) as nanny:
            report(settings, address=nanny.address)
            await nanny.finished()

    asyncio.run(serve())
