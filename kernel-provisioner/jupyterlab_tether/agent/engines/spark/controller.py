"""Reads a SparkContext's load, and retires its executors, through the JVM's private classes."""

from __future__ import annotations

import contextlib
import json
import time
from collections import defaultdict
from typing import Any

from ...common.program import EngineLoad, Settings
from ...common.protocol import TaskCounts
from ..controller import NO_LOAD, NO_TASKS, EngineController
from .kernels import KernelState, kernel_of

BUSY_SECONDS = 0.5
IDLE_SECONDS = 1
DRAIN_SECONDS = 600
# This is Spark's own phrase, by which an executor's end is known to be on purpose.
REASON = "spark scale down"


class SparkController(EngineController):
    """The controller that runs beside Spark's driver."""

    def __init__(self, settings: Settings, jvm: Any, context: Any, registry: Any) -> None:
        super().__init__(settings)
        self.leaving: dict[str, float] = {}
        self._killed: set[str] = set()
        self._jvm = jvm
        self._context = context
        self._store = context.statusStore()
        self._mapper = jvm.org.apache.spark.status.api.v1.JacksonMessageWriter().mapper()
        self._migrates_blocks = context.getConf().getBoolean(
            "spark.storage.decommission.enabled", False
        )
        self._active: set[int] = set()
        self._registry = registry
        self._kernels: dict[str, KernelState] = {}
        # By kernel. None stands for the jobs of no kernel.
        self._ended: dict[str | None, TaskCounts] = defaultdict(NO_TASKS.copy)

    def executors(self, active_only: bool) -> list[dict[str, Any]]:
        """Lists the executors in the form of Spark's REST API, with one call to the JVM."""
        listed = self._read(self._store.executorList(active_only))
        return sorted((e for e in listed if e["id"].isdigit()), key=lambda e: int(e["id"]))

    def decommission(
        self, going: list[dict[str, Any]], has_other_executors: bool
    ) -> list[dict[str, Any]]:
        """Gives these executors no new tasks. Returns those that now have to be killed."""
        scheduler = self._jvm.org.apache.spark.scheduler
        now = time.monotonic()
        for name in {executor["id"] for executor in going} - set(self.leaving):
            self.leaving[name] = now
            with self.logging_errors():
                info = scheduler.ExecutorDecommissionInfo(REASON, self._jvm.scala.Option.empty())
                self._context.schedulerBackend().decommissionExecutor(name, info, False, False)
        leaves_by_itself = self._migrates_blocks and has_other_executors
        return [
            executor
            for executor in going
            if now - self.leaving[executor["id"]] > DRAIN_SECONDS
            or not (leaves_by_itself or executor["activeTasks"])
        ]

    def kill(self, name: str) -> None:
        """Asks Spark, once, to kill an executor without replacing it."""
        if name not in self._killed:
            self._killed.add(name)
            names = self._jvm.PythonUtils.toSeq([name])
            self._context.schedulerBackend().killExecutors(names, False, False, True)

    def finish_round(self, **facts: object) -> None:
        """Reports the load and these facts, sleeps until the next poll, and reads new orders."""
        load = NO_LOAD
        with self.logging_errors():
            load = self._load()
            self._follow_kernels()
            # A stream has no job between two batches.
            load["streaming"] = [name for name, kernel in self._kernels.items() if kernel.streams]
        time.sleep(BUSY_SECONDS if self.report_changes(load, **facts) else IDLE_SECONDS)
        self.read()

    def _read(self, value: Any) -> Any:
        return json.loads(self._mapper.writeValueAsString(value))

    def _follow_kernels(self) -> None:
        """Frees what a kernel that has ended has left in the application."""
        for name in self._registry.keySet().toArray():
            if name not in self._kernels:
                self._kernels[name] = KernelState(self._registry, name, self._context)
        # A kernel is in the orders before it is in the registry, so they are read last.
        self.read()
        for name in self._kernels.keys() - set(
            self._kernels if self.kernels is None else self.kernels
        ):
            self._registry.remove(name)
            self._kernels.pop(name).clear(is_alone=False)

    def _load(self) -> EngineLoad:
        tracker = self._context.statusTracker()
        active = set(tracker.getActiveJobIds())
        running: dict[str | None, TaskCounts] = defaultdict(NO_TASKS.copy)
        for number in active | self._active:
            # Spark forgets old jobs, and may have forgotten this one.
            with contextlib.suppress(Exception):
                job = self._read(self._store.job(number))
                counts = (running if number in active else self._ended)[
                    kernel_of(job.get("jobTags", []))
                ]
                counts["done"] += job["numCompletedIndices"]
                counts["failed"] += job["numFailedTasks"]
                if number in active:
                    counts["running"] += max(0, job["numActiveTasks"])
                    counts["left"] += max(
                        0, job["numTasks"] - job["numCompletedIndices"] - job["numSkippedTasks"]
                    )
        self._active = active
        load = NO_LOAD.copy()
        load.update(_total([*running.values(), *self._ended.values()]))
        load["byKernel"] = {k: _total([running[k], self._ended[k]]) for k in self.kernels or []}
        for number in tracker.getActiveStageIds() if active else []:
            if (stage := tracker.getStageInfo(number)).isDefined():
                load["ready"] += max(0, stage.get().numTasks() - stage.get().numCompletedTasks())
        return load


def _total(parts: list[Any]) -> Any:
    return {key: sum(part[key] for part in parts) for key in NO_TASKS}
