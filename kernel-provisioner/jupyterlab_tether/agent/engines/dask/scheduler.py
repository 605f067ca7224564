"""Runs Dask's scheduler, reports its load, retires workers, and keeps its dashboard private."""

from __future__ import annotations

import asyncio
from typing import Any

from tornado.httpserver import HTTPServer
from tornado.netutil import bind_unix_socket

from ...common.program import PAGES_SOCKET, Settings
from ...reloads import ImportTimes
from ..controller import NO_LOAD, EngineController
from . import internals
from .config import server_options

# isort: split
# Where it is missing, the import above has said how to get it.
import distributed

from .kernels import KernelTasks, kernel_of

POLL_SECONDS = 0.5
RETRY_SECONDS = 5


async def _retire(scheduler: Any, controller: EngineController, name: str) -> None:
    """Drains a worker and then retires it. Dask alone would discard its running tasks."""
    worker = internals.worker_named(scheduler, name)
    if not worker:
        return
    with controller.logging_errors():
        await internals.drain(scheduler, worker)
    # Dask gives up while the others have no room for the data. With no others, that is for good.
    while worker.address in scheduler.workers and name in controller.retire:
        with controller.logging_errors():
            await scheduler.retire_workers(names=[name], close_workers=True)
        if all(each.name in controller.retire for each in scheduler.workers.values()):
            return
        if worker.address in scheduler.workers:
            await asyncio.sleep(RETRY_SECONDS)


async def _cancel(scheduler: Any, kernel: str, is_alone: bool) -> None:
    """Cancels a kernel's tasks. If it is alone, those of scripts and of tasks are its own too."""
    await internals.cancel_unfinished(scheduler, lambda each: is_alone or kernel_of(each) == kernel)


async def _control(settings: Settings, scheduler: Any) -> None:
    controller = EngineController(settings)
    scheduler.add_plugin(tasks := KernelTasks())
    retiring: dict[str, asyncio.Future[None]] = {}
    while True:
        load = NO_LOAD
        with controller.logging_errors():
            for kernel in controller.read():
                await _cancel(scheduler, kernel, controller.kernels == [kernel])
            done, failed = sum(tasks.done.values()), sum(tasks.failed.values())
            load = internals.read_load(scheduler, done, failed)
            load["byKernel"] = {
                k: tasks.counts(k, load["running"]) for k in controller.kernels or []
            }
        retiring = {
            name: retiring.get(name) or asyncio.ensure_future(_retire(scheduler, controller, name))
            for name in controller.retire
        }
        drained = [name for name, task in retiring.items() if task.done()]
        controller.report_changes(load, address=scheduler.address, drained=drained)
        await asyncio.sleep(POLL_SECONDS)


def run(settings: Settings) -> None:
    """Runs the scheduler until it is closed. This is the role `dask-scheduler`."""

    async def serve() -> None:
        scheduler = distributed.Scheduler(dashboard=True, **server_options(settings))
        # Any user of the node could read that port. The event loop has not yet served it.
        private = HTTPServer(internals.take_dashboard(scheduler))
        private.add_socket(bind_unix_socket(f"{settings['home']}/{PAGES_SOCKET}"))
        async with scheduler:
            work = [_control(settings, scheduler), scheduler.finished()]
            await next(iter(asyncio.as_completed(work)))

    ImportTimes.begin()
    asyncio.run(serve())
