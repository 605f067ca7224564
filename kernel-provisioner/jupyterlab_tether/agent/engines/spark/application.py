"""Connects the kernel to the job's Spark application, and restarts that for new settings."""

from __future__ import annotations

import os
import time
from typing import Any

from ...common.orders import other_kernels
from ...common.program import Failure, Settings
from . import internals
from . import settings as spark_settings
from .gateway import read_gateway, read_request, write_request
from .kernels import KernelState, global_views
from .settings import (
    PER_RUN_KEYS,
    PLACEMENT_KEYS,
    Conf,
    JobCapacity,
    SparkSettingsError,
    settings_error,
)

POLL_SECONDS = 0.2
EXECUTORS_SECONDS = 60
# With these, the new application may have fewer executors than the last.
EXECUTOR_COUNT_KEYS = ("spark.executor.cores", "spark.cores.max", "spark.dynamicAllocation.enabled")


def _state_to_lose(context: Any, session: Any) -> list[str]:
    """Names what the notebook would lose if the application were restarted."""
    java = internals.java_session(session)
    shared_views = global_views(java)
    found = {
        "cached data": internals.java_context(context).getPersistentRDDs()
        or not java.sharedState().cacheManager().isEmpty(),
        "temporary views": java.sessionState().catalog().getTempViewNames().nonEmpty()
        or (shared_views is not None and shared_views.listViewNames("*").nonEmpty()),
        "running streams": session.streams.active,
        "running jobs": context.statusTracker().getActiveJobsIds(),
        "current database": session.catalog.currentDatabase() != "default",
    }
    return [name for name, is_there in found.items() if is_there]


class Application:
    """The kernel's view of the Spark application, which the driver's process holds."""

    def __init__(self, settings: Settings) -> None:
        import pyspark.sql

        self._session_class: Any = pyspark.sql.SparkSession
        self._settings = settings
        self._home = settings["home"]
        # It is None while there is no connection to the JVM.
        self._state: KernelState | None = None
        # Without a capacity, as on YARN, the application cannot be restarted.
        self._capacity = JobCapacity(**settings["room"]) if settings.get("room") else None
        self._submit_arguments = os.environ.get("PYSPARK_SUBMIT_ARGS")
        self._gateway: Settings = {}
        self._reported: set[str] = set()
        # These come from `SparkContext.setSystemProperty`.
        self.properties: Conf = {}

    @property
    def is_alone(self) -> bool:
        """Whether no other kernel shares the application."""
        return not other_kernels(self._settings)

    @property
    def state(self) -> KernelState:
        """What this kernel has in the application."""
        assert self._state
        return self._state

    def begin(self) -> None:
        """Connects a new kernel process, and undoes what the last one has left or asked for."""
        self.connect()
        if not self.is_alone and tuple(map(int, self.scala_context().version().split(".")[:2])) < (
            3,
            5,
        ):
            advice = "Start this notebook in a job of its own."
            raise Failure(
                "version-mismatch", f"Notebooks can share only Spark 3.5 or later. {advice}"
            )
        if self._gateway["request"].get("conf") and self.is_alone:
            self._restart({})
        self.clear()

    def clear(self) -> None:
        """Drops what the kernel has in the application, and gives it a blank default session."""
        self.state.clear(self.is_alone)
        # Its tables stay, as their files do.
        last = self.state.session
        self.state.session = (
            last.newSession() if last else internals.new_java_session(self.scala_context())
        )

    def tag_jobs(self) -> None:
        """Marks the jobs of the calling thread as this kernel's."""
        if self._state:
            self._state.tag_jobs()

    def connect(self) -> None:
        """Waits for the application that was last asked for, also after an interrupt."""
        while not (gateway := read_gateway(self._home)) or (
            gateway["request"].get("id") != read_request(self._home).get("id")
        ):
            time.sleep(POLL_SECONDS)
        if gateway["access"] != self._gateway.get("access"):
            self._disconnect()
            os.environ.update(gateway["access"])
            try:
                internals.connect_to_jvm()
            finally:
                for name in gateway["access"]:
                    del os.environ[name]
            registry = internals.map_at(gateway["registry"])
            self._state = KernelState(registry, self._settings["name"], self.scala_context())
            self.tag_jobs()
        self._gateway = gateway

    def scala_context(self) -> Any:
        """Returns the JVM's own SparkContext."""
        return internals.jvm().org.apache.spark.SparkContext.getOrCreate()

    def configure(self, asked: Conf) -> Conf:
        """Makes the settings take effect, or raises. Returns those that the session is to take."""
        self.connect()
        arguments = os.environ.get("PYSPARK_SUBMIT_ARGS")
        is_changed = arguments and arguments != self._submit_arguments
        earlier = spark_settings.from_submit_arguments(arguments or "") if is_changed else {}
        wanted = self._without_placement({**earlier, **self.properties, **asked})
        changed = {
            key: value
            for key, value in wanted.items()
            if not self._is_in_effect(key, value) and self._is_read_at_start(key)
        }
        carried = self._replace(changed, wanted) if changed else {}
        self._submit_arguments, self.properties = arguments, {}
        return {**carried, **wanted}

    def _is_in_effect(self, key: str, value: str) -> bool:
        views = (
            self._gateway["conf"],
            self._gateway["submitted"],
            self._gateway["request"].get("conf", {}),
        )
        return any(spark_settings.is_in_effect(key, value, conf) for conf in views)

    def _is_read_at_start(self, key: str) -> bool:
        if key.startswith("spark.sql."):
            sql = internals.jvm().org.apache.spark.sql.internal.SQLConf
            return bool(sql.isStaticConfigKey(key))
        return key.startswith("spark.") and key != "spark.app.name"

    def _without_placement(self, asked: Conf) -> Conf:
        """Drops settings such as a local master, since the profile chooses the cluster."""
        place = {
            k: asked[k]
            for k in PLACEMENT_KEYS
            if k in asked and not self._is_in_effect(k, asked[k])
        }
        running = self._gateway["conf"]["spark.master"]
        if not place.get("spark.master", "local").startswith("local"):
            raise SparkSettingsError(
                f"This kernel's Spark runs on {running}, and not on {place['spark.master']}. "
                'Remove the master, or use a profile with "engine: none".'
            )
        given = ", ".join(f"{key}={value}" for key, value in place.items())
        if place and given not in self._reported:
            self._reported.add(given)
            print(
                f"Tether: Spark runs on the job's cluster ({running}), and not with {given}. "
                'For Spark on one machine, use a profile with "engine: none".'
            )
        return {
            k: v for k, v in asked.items() if k not in PLACEMENT_KEYS and not PER_RUN_KEYS.match(k)
        }

    def _replace(self, changed: Conf, wanted: Conf) -> Conf:
        """Starts a new application. Returns the session's own settings, which are no other's."""
        if not self._capacity:
            raise settings_error(
                "Spark reads these settings only as this kernel's job starts.", changed
            )
        if not self.is_alone:
            reason = (
                "These settings need a new Spark application, and other notebooks use this one."
            )
            raise settings_error(reason, changed, "Shut those down, or add")
        earlier = self._gateway["request"]["conf"]
        smaller = self._capacity.fit(self._gateway["conf"], changed, wanted)
        carried: Conf = {}
        if context := internals.active_context():
            session = internals.default_session()
            if not session or internals.is_stopped(session):
                session = self._session_class(context)
            if work := _state_to_lose(context, session):
                reason = (
                    "These settings need a new Spark application, which would lose this one's "
                    f"{' and '.join(work)}. To give that up, call spark.stop() first."
                )
                raise settings_error(reason, changed, "Or add")
            carried = self._session_settings(session)
        named = {key: value for key, value in wanted.items() if key == "spark.app.name"}
        self._restart({**earlier, **named, **changed, **smaller})
        if error := self._gateway["request"].get("error"):
            raise SparkSettingsError(
                f"Spark did not start with {', '.join(changed)}, so it runs with its earlier "
                f"settings again. The engine log has the rest of this:\n{error}"
            )
        for key, value in smaller.items():
            print(f"Tether: {key} is now {value}, so that these settings fit into the job.")
        return carried

    def _session_settings(self, session: Any) -> Conf:
        """Returns what the notebook has set with `spark.conf.set`."""
        java = internals.java_session(session).conf()
        pairs = java.getAll().iterator()
        conf = internals.as_dict(pairs.next() for _ in range(java.getAll().size()))
        return {
            key: value
            for key, value in conf.items()
            if not self._is_in_effect(key, value) and not self._is_read_at_start(key)
        }

    def _executor_count(self) -> int:
        return int(self.scala_context().getExecutorIds().size())

    def _restart(self, conf: Conf) -> None:
        before = self._executor_count()
        self._disconnect()
        write_request(self._home, conf)
        self.connect()
        # The next cell sizes its work by the executors that it finds.
        expected = min(before, 1) if conf.keys() & set(EXECUTOR_COUNT_KEYS) else before
        deadline = time.monotonic() + EXECUTORS_SECONDS
        while self._executor_count() < expected and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)

    def _disconnect(self) -> None:
        self._state = None
        internals.disconnect_from_jvm()
        self._gateway.pop("access", None)
