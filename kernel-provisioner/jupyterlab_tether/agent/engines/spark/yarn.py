"""Holds the SparkContext inside YARN's ApplicationMaster, and reports Spark's own executors."""

from __future__ import annotations

import sys
from datetime import datetime
from typing import Any

from ...common.program import Settings, report_usage
from ...common.protocol import ProcessUsage
from . import internals, pages
from .controller import SparkOverseer
from .gateway import publish_gateway
from .installation import use_spark

ENDED_SHOWN = 10
SIZES = (
    "spark.executor.memory",
    "spark.executor.memoryOverhead",
    "spark.executor.pyspark.memory",
    "spark.memory.offHeap.size",
)
TREE_MEMORY = ("ProcessTreeJVMRSSMemory", "ProcessTreePythonRSSMemory", "ProcessTreeOtherRSSMemory")


def _milliseconds(written: str | None) -> int | None:
    moment = written and datetime.strptime(written.replace("GMT", "Z"), "%Y-%m-%dT%H:%M:%S.%f%z")
    return int(moment.timestamp() * 1000) if moment else None


def _describe(executor: dict[str, Any], leaving: dict[str, float]) -> dict[str, Any]:
    facts = executor["attributes"]
    container = None
    if "CONTAINER_ID" in facts:
        node = f"{facts['HTTP_SCHEME']}{facts['NM_HOST']}:{facts['NM_HTTP_PORT']}"
        container = {"id": facts["CONTAINER_ID"], "node": node}
    return {
        "id": f"worker-{executor['id']}",
        "host": executor["hostPort"].rpartition(":")[0],
        "cores": executor["totalCores"],
        "container": container,
        "isLeaving": executor["id"] in leaving,
        "upAt": _milliseconds(executor["addTime"]),
        "goneAt": _milliseconds(executor.get("removeTime")),
        "removed": None if executor["isActive"] else executor.get("removeReason", "")[:6000],
    }


def _usage(executor: dict[str, Any]) -> ProcessUsage:
    """Spark knows its running tasks and its peak memory, and no more."""
    peak = executor.get("peakMemoryMetrics", {})
    memory = sum(peak.get(name, 0) for name in TREE_MEMORY) or peak.get("JVMHeapMemory", 0)
    busy = executor["totalCores"] * executor["activeTasks"] / max(1, executor["maxTasks"])
    return {"cpu": max(0, min(busy, executor["totalCores"])), "memory": memory // 2**20}


def _wanted(context: Any, fixed: int) -> int:
    manager = context.executorAllocationManager()
    if manager.isEmpty():
        return fixed
    targets = manager.get().numExecutorsTargetPerResourceProfileId().values().mkString(" ")
    return sum(map(int, targets.split()))


def _shown(executors: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The living executors first, then the last few that have gone."""
    ended = sorted((e for e in executors if not e["isActive"]), key=lambda e: e["removeTime"])
    return [e for e in executors if e["isActive"]] + ended[-ENDED_SHOWN:]


def _retire_excess(overseer: SparkOverseer, executors: list[dict[str, Any]], wanted: int) -> None:
    living = [e for e in executors if e["isActive"]]
    staying = [e for e in living if e["id"] not in overseer.leaving][:wanted]
    for executor in overseer.see_off([e for e in living if e not in staying], bool(staying)):
        overseer.kill(executor["id"])


def driver(settings: Settings) -> None:
    use_spark()
    from pyspark import SparkContext

    internals.connect_to_jvm()
    spark = internals.jvm().org.apache.spark
    # An attempt can have only one context, and a restart may have started this program again.
    if getattr(getattr(spark, "SparkContext$"), "MODULE$").getActive().isEmpty():
        # pyspark keeps it, as the active context.
        SparkContext()
    context = spark.SparkContext.getOrCreate()
    publish_gateway(settings["home"], internals.gateway(), context, {})

    conf = context.getConf()
    sizes = {key: conf.get(key) for key in SIZES if conf.contains(key)}
    fixed = conf.getInt("spark.executor.instances", 2)
    pages.serve(settings, internals.jvm(), context)
    overseer = SparkOverseer(settings, internals.jvm(), context)
    is_self_scaling = context.executorAllocationManager().isDefined()
    executors: list[dict[str, Any]] = []
    wanted = fixed
    while not context.isStopped():
        with overseer.attempt():
            executors = _shown(overseer.executors(False))
        if overseer.wanted is not None and not is_self_scaling:
            with overseer.attempt():
                if overseer.wanted != fixed:
                    anywhere = internals.jvm().PythonUtils.toScalaMap({})
                    context.requestTotalExecutors(overseer.wanted, 0, anywhere)
                    fixed = overseer.wanted
                _retire_excess(overseer, executors, fixed)
        with overseer.attempt():
            wanted = _wanted(context, fixed)
        report_usage(settings, {f"worker-{e['id']}": _usage(e) for e in executors if e["isActive"]})
        overseer.finish_round(
            conf=sizes,
            wanted=wanted,
            isSelfScaling=is_self_scaling,
            executors=[_describe(executor, overseer.leaving) for executor in executors],
        )
    sys.exit("Error: the Spark application has stopped.")
