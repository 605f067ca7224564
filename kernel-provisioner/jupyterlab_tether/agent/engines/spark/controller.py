"""Reads a SparkContext's load, and retires its executors. It leans on Spark's private names."""

from __future__ import annotations

import contextlib
import json
import time
from typing import Any

from ...common.program import EngineLoad, Settings
from ..controller import NO_LOAD, Overseer

BUSY_SECONDS = 0.5
CALM_SECONDS = 1
DRAIN_SECONDS = 600
# Spark's own word for it, by which an executor's end is known to be on purpose.
REASON = "spark scale down"


class SparkOverseer(Overseer):
    def __init__(self, settings: Settings, jvm: Any, context: Any) -> None:
        super().__init__(settings)
        self.leaving: dict[str, float] = {}
        self._killed: set[str] = set()
        self._jvm = jvm
        self._context = context
        self._store = context.statusStore()
        self._mapper = jvm.org.apache.spark.status.api.v1.JacksonMessageWriter().mapper()
        self._hands_over = context.getConf().getBoolean("spark.storage.decommission.enabled", False)
        self._active: set[int] = set()
        self._ended = NO_LOAD.copy()

    def executors(self, active_only: bool) -> list[dict[str, Any]]:
        """In one call, and in the form of Spark's REST API."""
        listed = self._read(self._store.executorList(active_only))
        return sorted((e for e in listed if e["id"].isdigit()), key=lambda e: int(e["id"]))

    def see_off(self, going: list[dict[str, Any]], has_heirs: bool) -> list[dict[str, Any]]:
        """They get no new task. Gives those that are due to go, and will not by themselves."""
        scheduler = self._jvm.org.apache.spark.scheduler
        now = time.monotonic()
        for name in {executor["id"] for executor in going} - set(self.leaving):
            self.leaving[name] = now
            with self.attempt():
                info = scheduler.ExecutorDecommissionInfo(REASON, self._jvm.scala.Option.empty())
                self._context.schedulerBackend().decommissionExecutor(name, info, False, False)
        leaves_by_itself = self._hands_over and has_heirs
        return [
            executor
            for executor in going
            if now - self.leaving[executor["id"]] > DRAIN_SECONDS
            or not (leaves_by_itself or executor["activeTasks"])
        ]

    def kill(self, name: str) -> None:
        if name not in self._killed:
            self._killed.add(name)
            names = self._jvm.PythonUtils.toSeq([name])
            self._context.schedulerBackend().killExecutors(names, False, False, True)

    def finish_round(self, **facts: object) -> None:
        load = NO_LOAD
        with self.attempt():
            load = self._load()
            load["streams"] = self._streams()
        time.sleep(BUSY_SECONDS if self.tell(load, **facts) else CALM_SECONDS)
        self.read()

    def _read(self, value: Any) -> Any:
        return json.loads(self._mapper.writeValueAsString(value))

    def _streams(self) -> int:
        """Between two batches, a stream has no job."""
        session = self._jvm.org.apache.spark.sql.SparkSession.getDefaultSession()
        if session.isEmpty():
            return 0
        return int(session.get().sharedState().activeStreamingQueries().size())

    def _load(self) -> EngineLoad:
        tracker = self._context.statusTracker()
        active = set(tracker.getActiveJobIds())
        load = NO_LOAD.copy()
        for number in active | self._active:
            # Spark forgets old jobs, and may have forgotten this one.
            with contextlib.suppress(Exception):
                job = self._read(self._store.job(number))
                counts = load if number in active else self._ended
                counts["done"] += job["numCompletedIndices"]
                counts["failed"] += job["numFailedTasks"]
                if number in active:
                    load["running"] += max(0, job["numActiveTasks"])
                    load["left"] += max(
                        0, job["numTasks"] - job["numCompletedIndices"] - job["numSkippedTasks"]
                    )
        self._active = active
        for number in tracker.getActiveStageIds() if active else []:
            if (stage := tracker.getStageInfo(number)).isDefined():
                load["ready"] += max(0, stage.get().numTasks() - stage.get().numCompletedTasks())
        load["done"] += self._ended["done"]
        load["failed"] += self._ended["failed"]
        return load
