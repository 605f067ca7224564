"""Runs one Dask worker."""

from __future__ import annotations

import asyncio
import os

from ...common.gpus import variables_for, worker_gpus
from ...common.program import Settings, report
from ...reloads import ImportTimes
from .config import server_options

# isort: split
# Where they are missing, the import above has said how to get them.
import dask
import distributed


class NoteImports(distributed.WorkerPlugin):  # type: ignore[misc]
    """Has the process that runs the tasks note when it imports each module."""

    name = "tether-imports"

    def setup(self, worker: object) -> None:
        ImportTimes.begin()


def worker(settings: Settings) -> None:
    """Runs a worker under a nanny until it is closed. This is the role `dask-worker`."""
    # What a task prints must reach the log at once, since its process may be killed at any time.
    os.environ["PYTHONUNBUFFERED"] = "1"
    size = {"nthreads": settings["cores"], "memory_limit": settings["memory"] * 2**20}
    options = {"name": settings["id"], "dashboard": False, **size, **server_options(settings)}
    # A kernel that joins later asks which of the worker's modules have changed since their import.
    options["plugins"] = [NoteImports()]
    if gpus := worker_gpus(settings):
        os.environ.update(variables_for(gpus))
        options["resources"] = {"GPU": len(gpus), **dask.config.get("distributed.worker.resources")}

    async def serve() -> None:
        async with distributed.Nanny(settings["scheduler"], **options) as nanny:
            report(settings, address=nanny.address)
            await nanny.finished()

    asyncio.run(serve())
