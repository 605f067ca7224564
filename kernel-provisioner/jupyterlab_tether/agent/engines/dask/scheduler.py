"""Dask's scheduler: it reports the load, retires workers, and keeps its dashboard private."""

from __future__ import annotations

import asyncio
from typing import Any

from tornado.httpserver import HTTPServer
from tornado.netutil import bind_unix_socket

from ...common.program import PAGES_SOCKET, Settings
from ..controller import NO_LOAD, Overseer
from . import internals
from .config import server_options

# isort: split
# Where it is missing, the import above has said how to get it.
import distributed

POLL_SECONDS = 0.5
RETRY_SECONDS = 5


class Counter(distributed.SchedulerPlugin):  # type: ignore[misc]
    name = "tether-counter"
    done = 0
    failed = 0

    def transition(self, key: object, start: str, finish: str, *args: Any, **kwargs: Any) -> None:
        if start == "processing":
            self.done += finish == "memory"
            self.failed += finish == "erred"


async def _retire(scheduler: Any, overseer: Overseer, name: str) -> None:
    """Dask would move a worker's data, but throw away the tasks that it is running."""
    worker = internals.worker_named(scheduler, name)
    if not worker:
        return
    with overseer.attempt():
        await internals.drain(scheduler, worker)
    # Dask gives up while the others have no room for the data. With no others, that is for good.
    while worker.address in scheduler.workers and name in overseer.retire:
        with overseer.attempt():
            await scheduler.retire_workers(names=[name], close_workers=True)
        if all(each.name in overseer.retire for each in scheduler.workers.values()):
            return
        if worker.address in scheduler.workers:
            await asyncio.sleep(RETRY_SECONDS)


async def _oversee(settings: Settings, scheduler: Any) -> None:
    overseer = Overseer(settings)
    scheduler.add_plugin(counter := Counter())
    retiring: dict[str, asyncio.Future[None]] = {}
    while True:
        load = NO_LOAD
        with overseer.attempt():
            if overseer.read():
                internals.cancel_unfinished(scheduler)
            load = internals.read_load(scheduler, counter.done, counter.failed)
        retiring = {
            name: retiring.get(name) or asyncio.ensure_future(_retire(scheduler, overseer, name))
            for name in overseer.retire
        }
        drained = [name for name, task in retiring.items() if task.done()]
        overseer.tell(load, address=scheduler.address, drained=drained)
        await asyncio.sleep(POLL_SECONDS)


def run(settings: Settings) -> None:
    async def serve() -> None:
        scheduler = distributed.Scheduler(dashboard=True, **server_options(settings))
        # Any user of the node could read that port. The event loop has not yet served it.
        private = HTTPServer(internals.take_dashboard(scheduler))
        private.add_socket(bind_unix_socket(f"{settings['home']}/{PAGES_SOCKET}"))
        async with scheduler:
            work = [_oversee(settings, scheduler), scheduler.finished()]
            await next(iter(asyncio.as_completed(work)))

    asyncio.run(serve())
