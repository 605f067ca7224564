"""Compares a notebook's Spark settings with those in effect, and fits them into the job."""

from __future__ import annotations

import json
import math
import re
import shlex
from typing import Any, NamedTuple

Conf = dict[str, str]

MIN_HEAP_MIB = 512
# These describe one run. A notebook has them only from a copy of the running application's.
PER_RUN_KEYS = re.compile(
    r"spark\.(app\.(id|startTime|submitTime|initial\..*)|driver\.port|executor\.id|repl\..*)$"
)
# These say where the application runs, which the job has settled.
PLACEMENT_KEYS = (
    "spark.master",
    "spark.submit.deployMode",
    "spark.driver.host",
    "spark.driver.bindAddress",
)
SECRET = re.compile(r"secret|password|token|key|credential", re.IGNORECASE)
SUBMIT_OPTIONS = {
    "--master": "spark.master",
    "--deploy-mode": "spark.submit.deployMode",
    "--name": "spark.app.name",
    "--jars": "spark.jars",
    "--packages": "spark.jars.packages",
    "--exclude-packages": "spark.jars.excludes",
    "--repositories": "spark.jars.repositories",
    "--py-files": "spark.submit.pyFiles",
    "--files": "spark.files",
    "--archives": "spark.archives",
    "--driver-memory": "spark.driver.memory",
    "--driver-java-options": "spark.driver.extraJavaOptions",
    "--driver-class-path": "spark.driver.extraClassPath",
    "--driver-library-path": "spark.driver.extraLibraryPath",
    "--executor-memory": "spark.executor.memory",
    "--executor-cores": "spark.executor.cores",
    "--total-executor-cores": "spark.cores.max",
    "--num-executors": "spark.executor.instances",
    "--queue": "spark.yarn.queue",
}


class SparkSettingsError(Exception):
    """The notebook has asked for settings that cannot take effect."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of Tether's own stack."""
        return [f"{type(self).__name__}: {self}"]


def settings_error(reason: str, conf: Conf, advice_prefix: str = "Add") -> SparkSettingsError:
    """Returns an error that shows the lines to add to the profile. It hides possible secrets."""
    lines = (f"    {k}: {'...' if SECRET.search(k) else json.dumps(v)}" for k, v in conf.items())
    advice = f"{advice_prefix} these lines to the profile, and start a new kernel:"
    return SparkSettingsError("\n".join([f"{reason} {advice}", "", "spark:", "  conf:", *lines]))


def from_submit_arguments(text: str) -> Conf:
    """Returns the settings that the options in PYSPARK_SUBMIT_ARGS stand for."""
    conf = {}
    words = iter(shlex.split(text))
    for word in (word for word in words if word != "pyspark-shell"):
        name, has_value, value = word.partition("=")
        value = value if has_value else next(words, "")
        if name in ("--conf", "-c"):
            key, _, setting = value.partition("=")
            conf[key] = setting
        elif name in SUBMIT_OPTIONS:
            conf[SUBMIT_OPTIONS[name]] = value
        else:
            message = f"Tether cannot pass on {name} from PYSPARK_SUBMIT_ARGS."
            raise SparkSettingsError(f"{message} Write it as --conf KEY=VALUE.")
    return conf


def mebibytes(text: str, bare_unit: str = "m") -> int | None:
    """Parses a size as Spark does, where every unit is binary. Returns MiB, or None."""
    match = re.fullmatch(r"(\d+)(?:([kmgt])b?|(b))?", text.strip().lower())
    if not match:
        return None
    return math.ceil(
        int(match[1]) * 1024.0 ** ("bkmgt".index(match[2] or match[3] or bare_unit) - 2)
    )


def is_in_effect(key: str, value: str, running: Conf) -> bool:
    """Returns whether the `running` settings have this value, however it is spelt."""
    present = running.get(key, "")
    if key.endswith((".memory", ".memoryOverhead")) and mebibytes(value):
        return mebibytes(value) == mebibytes(present)
    if value.lower() in ("true", "false"):
        return value.lower() == present.lower()
    return value.strip() == present.strip()


def _size(conf: Conf, key: str, default: int = 0, bare_unit: str = "m") -> int:
    size = mebibytes(conf[key], bare_unit) if key in conf else default
    if size is None:
        raise SparkSettingsError(f'{key} is "{conf[key]}". Write a whole number, as in 512m or 4g.')
    return size


def _with_overhead(conf: Conf, role: str, heap: int) -> int:
    return heap + _size(conf, f"spark.{role}.memoryOverhead", max(384, math.ceil(heap / 10)))


class JobCapacity(NamedTuple):
    """The cores and the memory, in MiB, that the job has for the driver and the executors."""

    # The memory of the kernel's node.
    head: int
    # The memory that is reserved there for processes other than the driver.
    beside_driver: int
    # The memory that is reserved in each slot for Spark's Worker daemon.
    beside_executors: int
    # One for each worker. `besideKernel` counts the workers on the kernel's node, or is 0.
    slots: list[dict[str, Any]]

    def largest_heap(self, conf: Conf) -> int:
        """Returns the largest heap that each executor can have with these settings, or 0."""
        driver = _with_overhead(conf, "driver", _size(conf, "spark.driver.memory", 1024))
        head = driver + self.beside_driver
        off_heap = _size(conf, "spark.memory.offHeap.size", 0, "b")
        off_heap += _size(conf, "spark.executor.pyspark.memory")
        cores = int(conf.get("spark.executor.cores", 0))
        slots = [slot for slot in self.slots if slot["cores"] >= cores]

        def fits(heap: int) -> bool:
            each = _with_overhead(conf, "executor", heap) + off_heap
            return all(
                (slot["cores"] // cores if cores else 1) * each + self.beside_executors
                <= slot["memory"] - (head / slot["besideKernel"] if slot["besideKernel"] else 0)
                for slot in slots
            )

        if head > self.head or not slots:
            return 0
        most = max(slot["memory"] for slot in slots)
        return next(filter(fits, range(most, MIN_HEAP_MIB - 1, -1)), 0)

    def _check_gpus(self, conf: Conf, changed: Conf) -> None:
        """Raises if no worker has the GPUs, since Spark would wait for an executor for ever."""
        keys = [f"spark.{role}.resource.gpu.amount" for role in ("executor", "task")]
        most = max((slot.get("gpus", 0) for slot in self.slots), default=0)
        if any(key in changed and float(conf[key]) > most for key in keys):
            reason = f"This kernel's workers have {most} GPUs each."
            raise settings_error(reason, changed, 'Raise "gpus" and "workers.gpus" as needed, add')

    def fit(self, running: Conf, changed: Conf, asked: Conf) -> Conf:
        """Returns a smaller executor heap if the settings need one, or raises if they cannot fit.

        A heap that the notebook has `asked` for is never changed.
        """
        conf = {**running, **changed}
        self._check_gpus(conf, changed)
        if not any(re.search(r"[mM]emory|executor\.cores", key) for key in changed):
            return {}
        largest = self.largest_heap(conf)
        if _size(conf, "spark.executor.memory", 1024) <= largest:
            return {}
        if largest and "spark.executor.memory" not in asked:
            return {"spark.executor.memory": f"{largest}m"}
        most = f"Its executors can have at most {largest}m. " if largest else ""
        prefix = f'{most}Raise "memory" or "cores" as needed, add'
        raise settings_error("These settings do not fit into this kernel's job.", changed, prefix)
