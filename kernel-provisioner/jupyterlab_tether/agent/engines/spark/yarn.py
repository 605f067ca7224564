"""Spark's driver in YARN's ApplicationMaster. It scales and reports executors, and has the UI."""

from __future__ import annotations

import sys
from datetime import datetime
from typing import Any

from ...common.program import Settings, report_usage
from ...common.protocol import ProcessUsage
from . import internals, pages
from .controller import SparkController
from .gateway import publish_gateway
from .installation import use_spark

ENDED_SHOWN = 10
SIZES = (
    "spark.executor.memory",
    "spark.executor.memoryOverhead",
    "spark.executor.pyspark.memory",
    "spark.executor.resource.gpu.amount",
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
    """Estimates an executor's usage from all that Spark knows: its tasks and its peak memory."""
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
    """Returns the active executors, then the last few that have ended."""
    ended = sorted((e for e in executors if not e["isActive"]), key=lambda e: e["removeTime"])
    return [e for e in executors if e["isActive"]] + ended[-ENDED_SHOWN:]


def _retire_excess(
    controller: SparkController, executors: list[dict[str, Any]], wanted: int
) -> None:
    living = [e for e in executors if e["isActive"]]
    staying = [e for e in living if e["id"] not in controller.leaving][:wanted]
    for executor in controller.decommission([e for e in living if e not in staying], bool(staying)):
        controller.kill(executor["id"])


def driver(settings: Settings) -> None:
    """Holds the SparkContext, scales it as ordered, and reports its executors until it stops.

    This is the role `spark-yarn-driver`.
    """
    use_spark()
    from pyspark import SparkContext

    internals.connect_to_jvm()
    spark = internals.jvm().org.apache.spark
    # An attempt can have only one context, and a restart may have started this program again.
    if getattr(getattr(spark, "SparkContext$"), "MODULE$").getActive().isEmpty():
        # pyspark keeps it, as the active context.
        SparkContext()
    context = spark.SparkContext.getOrCreate()
    registry = publish_gateway(settings["home"], internals.gateway(), context, {})

    conf = context.getConf()
    sizes = {key: conf.get(key) for key in SIZES if conf.contains(key)}
    fixed = conf.getInt("spark.executor.instances", 2)
    pages.serve(settings, internals.jvm(), context)
    controller = SparkController(settings, internals.jvm(), context, registry)
    is_self_scaling = context.executorAllocationManager().isDefined()
    executors: list[dict[str, Any]] = []
    wanted = fixed
    while not context.isStopped():
        with controller.logging_errors():
            executors = _shown(controller.executors(False))
        if controller.wanted is not None and not is_self_scaling:
            with controller.logging_errors():
                if controller.wanted != fixed:
                    anywhere = internals.jvm().PythonUtils.toScalaMap({})
                    context.requestTotalExecutors(controller.wanted, 0, anywhere)
                    fixed = controller.wanted
                _retire_excess(controller, executors, fixed)
        with controller.logging_errors():
            wanted = _wanted(context, fixed)
        report_usage(settings, {f"worker-{e['id']}": _usage(e) for e in executors if e["isActive"]})
        controller.finish_round(
            conf=sizes,
            wanted=wanted,
            isSelfScaling=is_self_scaling,
            executors=[_describe(executor, controller.leaving) for executor in executors],
        )
    sys.exit("Error: the Spark application has stopped.")
