"""Keeps apart what each kernel has in the Spark application: jobs, caches, views and streams."""

from __future__ import annotations

from typing import Any

from . import internals

TAG_PREFIX = "tether-"


def kernel_of(job_tags: list[str]) -> str | None:
    """Returns the kernel that has started a job with these tags, if that can be told."""
    return next((t.removeprefix(TAG_PREFIX) for t in job_tags if t.startswith(TAG_PREFIX)), None)


def global_views(java_session: Any) -> Any:
    """Asking for them in the usual way would start the catalog, and make a warehouse folder."""
    shared = java_session.sharedState()
    field = shared.getClass().getDeclaredField("globalTempViewManager")
    field.setAccessible(True)
    return field.get(shared)


class KernelState:
    """One kernel's entry in the `registry`, a map in the JVM, where it outlasts the process."""

    def __init__(self, registry: Any, name: str, scala_context: Any) -> None:
        java = internals.jvm().java.util.concurrent
        registry.putIfAbsent(name, java.ConcurrentHashMap())
        self._entry = registry.get(name)
        self._entry.putIfAbsent("rdds", java.ConcurrentHashMap.newKeySet())
        self._tag = TAG_PREFIX + name
        self._context = scala_context

    @property
    def session(self) -> Any:
        """The JVM's session that is this kernel's default, or None. It has a cache of its own."""
        return self._entry.get("session")

    @session.setter
    def session(self, java_session: Any) -> None:
        self._entry.put("session", java_session)

    @property
    def streams(self) -> list[Any]:
        """The streaming queries of all of the kernel's sessions."""
        session = self.session
        queries = session.sharedState().activeStreamingQueries() if session else {}
        return list(filter(None, queries.values()))

    def tag_jobs(self) -> None:
        """Marks the jobs that the calling thread starts from now on as this kernel's."""
        # It is what `addJobTag` does, which Spark has only since 3.5.
        self._context.setLocalProperty("spark.job.tags", self._tag)

    def note_cached(self, rdd_id: int) -> None:
        self._entry.get("rdds").add(rdd_id)

    def cancel_jobs(self, is_alone: bool) -> None:
        if is_alone:
            self._context.cancelAllJobs()
        else:
            self._context.cancelJobsWithTag(self._tag)

    def clear(self, is_alone: bool) -> None:
        """Ends the kernel's jobs and streams, and drops its cached data and global views."""
        for query in self.streams:
            query.stop()
        self.cancel_jobs(is_alone)
        if session := self.session:
            session.sharedState().cacheManager().clearCache()
            if (views := global_views(session)) is not None:
                views.clear()
        own = self._entry.get("rdds")
        for rdd in internals.jvm().JavaSparkContext(self._context).getPersistentRDDs().values():
            if is_alone or own.contains(rdd.id()):
                rdd.unpersist()
        own.clear()
