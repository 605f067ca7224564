"""Tells, on Dask's scheduler, which kernel each client and each task belongs to."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import distributed

from ...common.protocol import TaskCounts
from . import internals

UNFINISHED = {"waiting", *internals.READY}


def client_name(kernel: str) -> str:
    """Returns the `client-name` of a kernel's clients, which Dask puts into their ids."""
    return f"tether({kernel})"


def kernel_of(client: str) -> str | None:
    """Returns the kernel that has made the client with this id, if that can be told."""
    match = re.search(r"-tether\(([\w-]+)\)-", client)
    return match[1] if match else None


def executor_name(folder: str) -> str:
    """Returns the name of the workers' executor whose threads work in this folder."""
    return f"tether:{folder}"


class KernelTasks(distributed.SchedulerPlugin):  # type: ignore[misc]
    """A scheduler plugin that counts each kernel's tasks, and has them run in its folder."""

    name = "tether-kernels"

    def __init__(self) -> None:
        # By kernel. None stands for the clients of no kernel.
        self.done: Counter[str | None] = Counter()
        self.failed: Counter[str | None] = Counter()
        self._unfinished: dict[str, set[object]] = defaultdict(set)
        self._processing: dict[str, set[object]] = defaultdict(set)
        self._owners: dict[object, str] = {}
        self._folder_of: dict[str, str] = {}
        self._jobs_folder = os.getcwd()

    def arrive(self, kernel: str, folder: str) -> bool:
        is_first = not self._folder_of
        self._folder_of[kernel] = folder
        return is_first

    def counts(self, kernel: str, all_running: int) -> TaskCounts:
        return {
            "done": self.done[kernel],
            "failed": self.failed[kernel],
            # A worker is given more tasks than it has threads.
            "running": min(len(self._processing[kernel]), all_running),
            "left": len(self._unfinished[kernel]),
        }

    def update_graph(self, scheduler: Any, *, client: str, tasks: Iterable[Any], **_: Any) -> None:
        if kernel := kernel_of(client or ""):
            new = [key for key in tasks if key not in self._owners]
            self._owners.update(dict.fromkeys(new, kernel))
            if (folder := self._folder_of.get(kernel, self._jobs_folder)) != self._jobs_folder:
                internals.choose_executor(scheduler, new, executor_name(folder))

    def transition(self, key: object, start: str, finish: str, *args: Any, **kwargs: Any) -> None:
        kernel = self._owners.pop(key, None) if finish == "forgotten" else self._owners.get(key)
        if start == "processing":
            self.done[kernel] += finish == "memory"
            self.failed[kernel] += finish == "erred"
        if kernel:
            unfinished, processing = self._unfinished[kernel], self._processing[kernel]
            (unfinished.add if finish in UNFINISHED else unfinished.discard)(key)
            (processing.add if finish == "processing" else processing.discard)(key)

    def restart(self, scheduler: Any) -> None:
        for tasks in (self._owners, self._unfinished, self._processing):
            tasks.clear()


def arrive(kernel: str, folder: str, dask_scheduler: Any) -> bool:
    """Notes a kernel process, and returns whether it is the first. It runs on the scheduler."""
    return bool(dask_scheduler.plugins[KernelTasks.name].arrive(kernel, folder))


def have_others_results(kernel: str, dask_scheduler: Any) -> bool:
    """Returns whether any other client has tasks or results. It runs on the scheduler."""
    return any(kernel_of(each) != kernel for each in internals.clients_with_results(dask_scheduler))
