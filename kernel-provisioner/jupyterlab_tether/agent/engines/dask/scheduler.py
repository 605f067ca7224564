"""Dask's scheduler: it reports the load, retires workers, and keeps its dashboard private."""

from __future__ import annotations

import asyncio
import inspect
import math
import time
from typing import Any

from tornado.httpserver import HTTPServer
from tornado.netutil import bind_unix_socket

from ...common.program import PAGES_SOCKET, Settings
from ..controller import NO_LOAD, Overseer
from .config import server_options

# isort: split
# Where it is missing, the import above has said how to get it.
import distributed

POLL_SECONDS = 0.5
# A task that runs for longer is begun again on another worker.
FINISH_SECONDS = 60
# A worker spills to disk beyond this share of its memory.
FULL_SHARE = 0.6
RETRY_SECONDS = 5
READY = ("queued", "no-worker", "processing")


class Counter(distributed.SchedulerPlugin):  # type: ignore[misc]
    name = "tether-counter"
    done = 0
    failed = 0

    def transition(self, key: object, start: str, finish: str, *args: Any, **kwargs: Any) -> None:
        if start == "processing":
            self.done += finish == "memory"
            self.failed += finish == "erred"


def _load(scheduler: Any, counter: Counter) -> dict[str, int]:
    groups = scheduler.task_groups.values()
    ready = sum(group.states[state] for group in groups for state in READY)
    workers = scheduler.workers.values()
    filled = (each.nbytes / each.memory_limit for each in workers if each.memory_limit)
    return {
        "done": counter.done,
        "failed": counter.failed,
        "running": sum(min(len(each.processing), each.nthreads) for each in workers),
        "left": ready + sum(group.states["waiting"] for group in groups),
        "ready": ready,
        "holders": math.ceil(sum(filled) / FULL_SHARE),
    }


def _cancel(scheduler: Any) -> None:
    # Its arguments have changed from version to version.
    known = inspect.signature(scheduler.stimulus_cancel).parameters
    extras = {"force": False, "comm": None, "reason": "cancelled in JupyterLab", "msg": None}
    extras = {name: value for name, value in extras.items() if name in known}
    for name, client in list(scheduler.clients.items()):
        keys = [task.key for task in client.wants_what if task.state not in ("memory", "erred")]
        scheduler.stimulus_cancel(keys=keys, client=name, **extras)


async def _retire(scheduler: Any, overseer: Overseer, name: str) -> None:
    """Dask would move a worker's data, but throw away the tasks that it is running."""
    worker = scheduler.workers.get(scheduler.aliases.get(name))
    if not worker:
        return
    with overseer.attempt():
        await _let_finish(scheduler, worker)
    # Dask gives up while the others have no room for the data. With no others, that is for good.
    while worker.address in scheduler.workers and name in overseer.retire:
        with overseer.attempt():
            await scheduler.retire_workers(names=[name], close_workers=True)
        if all(each.name in overseer.retire for each in scheduler.workers.values()):
            return
        if worker.address in scheduler.workers:
            await asyncio.sleep(RETRY_SECONDS)


async def _let_finish(scheduler: Any, worker: Any) -> None:
    change = {"status": "closing_gracefully", "stimulus_id": "tether-retire"}
    scheduler.handle_worker_status_change(worker=worker.address, **change)
    scheduler.worker_send(worker.address, {"op": "worker-status-change", **change})
    deadline = time.monotonic() + FINISH_SECONDS
    # Heartbeats say what a worker is running, and the first after this may be stale.
    quiet_looks = 0
    while quiet_looks < 2 and time.monotonic() < deadline and worker.address in scheduler.workers:
        await asyncio.sleep(POLL_SECONDS)
        quiet_looks = 0 if worker.executing else quiet_looks + 1


async def _oversee(settings: Settings, scheduler: Any) -> None:
    overseer = Overseer(settings)
    scheduler.add_plugin(counter := Counter())
    retiring: dict[str, asyncio.Future[None]] = {}
    while True:
        load = NO_LOAD
        with overseer.attempt():
            if overseer.read():
                _cancel(scheduler)
            load = _load(scheduler, counter)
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
        scheduler.http_server.stop()
        private = HTTPServer(scheduler.http_application)
        private.add_socket(bind_unix_socket(f"{settings['home']}/{PAGES_SOCKET}"))
        async with scheduler:
            work = [_oversee(settings, scheduler), scheduler.finished()]
            await next(iter(asyncio.as_completed(work)))

    asyncio.run(serve())
