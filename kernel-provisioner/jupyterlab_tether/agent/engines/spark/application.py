"""The kernel's hold on the job's Spark application. This leans on pyspark's private names."""

from __future__ import annotations

import os
import time
from typing import Any

from ...common.program import Settings
from . import internals
from . import settings as spark_settings
from .gateway import read_gateway, read_request, write_request
from .settings import OF_ONE_RUN, OF_THE_JOB, Conf, Room, SparkSettingsError, refusal

POLL_SECONDS = 0.2
EXECUTORS_SECONDS = 60
# With these, the new application may have fewer executors than the last.
OF_THEIR_NUMBER = ("spark.executor.cores", "spark.cores.max", "spark.dynamicAllocation.enabled")


def _global_views(session: Any) -> Any:
    """Asking for them in the usual way would start the catalog, and make a warehouse folder."""
    shared = internals.java_session(session).sharedState()
    field = shared.getClass().getDeclaredField("globalTempViewManager")
    field.setAccessible(True)
    return field.get(shared)


def clear(context: Any, session: Any) -> None:
    """Leaves the application as a new one would be, but for its executors."""
    for query in session.streams.active:
        query.stop()
    context.cancelAllJobs()
    internals.java_session(session).sharedState().cacheManager().clearCache()
    if (views := _global_views(session)) is not None:
        views.clear()
    for rdd in internals.java_context(context).getPersistentRDDs().values():
        rdd.unpersist()


def _work_in(context: Any, session: Any) -> list[str]:
    """What a new application would not have."""
    java = internals.java_session(session)
    shared_views = _global_views(session)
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
    def __init__(self, settings: Settings) -> None:
        import pyspark.sql

        self._session_class: Any = pyspark.sql.SparkSession
        self._home = settings["home"]
        # With none, as on YARN, the application cannot be started anew.
        self._room = Room(**settings["room"]) if settings.get("room") else None
        self._submit_arguments = os.environ.get("PYSPARK_SUBMIT_ARGS")
        self._gateway: Settings = {}
        self._told: set[str] = set()
        # From `SparkContext.setSystemProperty`.
        self.properties: Conf = {}

    def begin(self) -> None:
        """A new kernel has the profile's settings, whatever the last one asked for."""
        self.connect()
        if self._gateway["request"].get("conf"):
            self._start_anew({})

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
        self._gateway = gateway

    def held(self) -> Any:
        """The JVM's own SparkContext."""
        return internals.jvm().org.apache.spark.SparkContext.getOrCreate()

    def configure(self, asked: Conf) -> Conf:
        """Brings the settings about, or raises. Gives those that the session is to take."""
        self.connect()
        arguments = os.environ.get("PYSPARK_SUBMIT_ARGS")
        is_changed = arguments and arguments != self._submit_arguments
        earlier = spark_settings.from_submit_arguments(arguments or "") if is_changed else {}
        wanted = self._without_place({**earlier, **self.properties, **asked})
        changed = {
            key: value
            for key, value in wanted.items()
            if not self._is_in_effect(key, value) and self._is_read_at_start(key)
        }
        if changed:
            self._replace(changed, wanted)
        self._submit_arguments, self.properties = arguments, {}
        return wanted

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

    def _without_place(self, asked: Conf) -> Conf:
        """Tutorials name a master for one machine. The user has chosen a cluster by the tile."""
        place = {
            k: asked[k] for k in OF_THE_JOB if k in asked and not self._is_in_effect(k, asked[k])
        }
        running = self._gateway["conf"]["spark.master"]
        if not place.get("spark.master", "local").startswith("local"):
            raise SparkSettingsError(
                f"This kernel's Spark runs on {running}, and not on {place['spark.master']}. "
                'Remove the master, or use a profile with "engine: none".'
            )
        given = ", ".join(f"{key}={value}" for key, value in place.items())
        if place and given not in self._told:
            self._told.add(given)
            print(
                f"Tether: Spark runs on the job's cluster ({running}), and not with {given}. "
                'For Spark on one machine, use a profile with "engine: none".'
            )
        return {k: v for k, v in asked.items() if k not in OF_THE_JOB and not OF_ONE_RUN.match(k)}

    def _replace(self, changed: Conf, wanted: Conf) -> None:
        if not self._room:
            raise refusal("Spark reads these settings only as this kernel's job starts.", changed)
        earlier = self._gateway["request"]["conf"]
        smaller = self._room.fit(self._gateway["conf"], changed, wanted)
        carried: Conf = {}
        if context := internals.active_context():
            session = internals.default_session()
            if not session or internals.is_stopped(session):
                session = self._session_class(context)
            if work := _work_in(context, session):
                reason = (
                    "These settings need a new Spark application, which would lose this one's "
                    f"{' and '.join(work)}. To give that up, call spark.stop() first."
                )
                raise refusal(reason, changed, "Or add")
            carried = self._session_settings(session)
        named = {key: value for key, value in wanted.items() if key == "spark.app.name"}
        self._start_anew({**earlier, **carried, **named, **changed, **smaller})
        if error := self._gateway["request"].get("error"):
            raise SparkSettingsError(
                f"Spark did not start with {', '.join(changed)}, so it runs with its earlier "
                f"settings again. The engine log has the rest of this:\n{error}"
            )
        for key, value in smaller.items():
            print(f"Tether: {key} is now {value}, so that these settings fit into the job.")

    def _session_settings(self, session: Any) -> Conf:
        """What the notebook has set with `spark.conf.set`."""
        java = internals.java_session(session).conf()
        pairs = java.getAll().iterator()
        conf = internals.as_dict(pairs.next() for _ in range(java.getAll().size()))
        return {
            key: value
            for key, value in conf.items()
            if not self._is_in_effect(key, value) and not self._is_read_at_start(key)
        }

    def _executor_count(self) -> int:
        return int(self.held().getExecutorIds().size())

    def _start_anew(self, conf: Conf) -> None:
        before = self._executor_count()
        self._disconnect()
        write_request(self._home, conf)
        self.connect()
        # The next cell sizes its work by the executors that it finds.
        expected = min(before, 1) if conf.keys() & set(OF_THEIR_NUMBER) else before
        deadline = time.monotonic() + EXECUTORS_SECONDS
        while self._executor_count() < expected and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)

    def _disconnect(self) -> None:
        internals.disconnect_from_jvm()
        self._gateway.pop("access", None)
