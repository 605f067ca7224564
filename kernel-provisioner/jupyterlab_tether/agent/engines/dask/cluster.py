"""The object behind `client.cluster`, through which a notebook sets the number of workers."""

from __future__ import annotations

import html
import math
from numbers import Real
from typing import Any, Callable

import dask
import distributed
from distributed.core import Status

from ...common.program import Settings, report
from ...common.protocol import ScaleMessage
from . import internals

MOST_WORKERS = 1000


class TetherCluster:
    """The job's Dask cluster, with the methods of dask-jobqueue's. A job there is a worker here."""

    status = Status.running

    def __init__(self, settings: Settings, dashboard_link: str) -> None:
        self.scheduler_address: str = settings["scheduler"]
        self.dashboard_link = dashboard_link
        self._settings = settings

    def scale(
        self,
        n: int | None = None,
        jobs: int | None = None,
        memory: str | int | None = None,
        cores: int | None = None,
    ) -> None:
        """Asks for `n` workers, or for as many as have this `memory` and these `cores` in all.

        It returns at once. `client.wait_for_workers(n)` waits until they are there.
        """
        count = max(self._counts(n, jobs, memory, cores, math.ceil), default=0)
        self._ask(count, count, False)

    def adapt(
        self,
        minimum: int | None = None,
        maximum: float | None = None,
        minimum_jobs: int | None = None,
        maximum_jobs: int | None = None,
        minimum_memory: str | int | None = None,
        maximum_memory: str | int | None = None,
        minimum_cores: int | None = None,
        maximum_cores: int | None = None,
        **tuning: object,
    ) -> None:
        """Lets the number of workers follow the load, between these bounds."""
        lower = self._counts(minimum, minimum_jobs, minimum_memory, minimum_cores, math.ceil)
        maximum = None if maximum == math.inf else maximum
        upper = self._counts(maximum, maximum_jobs, maximum_memory, maximum_cores, math.floor)
        least = max(lower, default=0)
        most = min(upper, default=max(least, self._settings.get("mostWorkers") or MOST_WORKERS))
        if least > most:
            raise ValueError(f"The minimum of {least} workers is above the maximum of {most}.")
        self._ask(least, most, True)
        if tuning:
            print(
                f"Tether: the workers follow the load at its own pace, with no {', '.join(tuning)}."
            )

    @property
    def scheduler_info(self) -> dict[str, Any]:
        """What the scheduler says of itself and of its workers."""
        with self.get_client(set_as_default=False) as client:
            return dict(client.run_on_scheduler(internals.describe_cluster))

    @property
    def workers(self) -> dict[str, Any]:
        """The workers that have connected, by name."""
        return {each["name"]: each for each in self.scheduler_info["workers"].values()}

    def get_client(self, **options: Any) -> Any:
        """Returns a new client of this cluster."""
        return distributed.Client(self, **options)

    def wait_for_workers(self, n_workers: int, timeout: float | None = None) -> None:
        """Returns once so many workers have connected."""
        with self.get_client(set_as_default=False) as client:
            client.cluster = None
            client.wait_for_workers(n_workers, timeout)

    def close(self) -> None:
        """Does nothing. The cluster belongs to the job, which ends with its last kernel."""

    def __enter__(self) -> TetherCluster:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"TetherCluster({self.scheduler_address!r})"

    def _repr_html_(self) -> str:
        with self.get_client(set_as_default=False) as client:
            count, threads, memory = client.run_on_scheduler(internals.cluster_size)
        link = html.escape(self.dashboard_link)
        size = f"Workers: {count}. Threads: {threads}. Memory: {dask.utils.format_bytes(memory)}."
        return f'<p>{size} <a href="{link}" target="_blank">Dashboard</a></p>'

    def _counts(
        self, count: Any, jobs: Any, memory: Any, cores: Any, rounded: Callable[[float], int]
    ) -> list[int]:
        """Returns the number of workers that each of the given amounts stands for."""
        for given in (count, jobs):
            if given is not None and (not isinstance(given, Real) or given % 1):
                raise TypeError(f"The number of workers must be a whole number, not {given!r}.")
        size = self._settings["workerSize"]
        counts = [int(each) for each in (count, jobs) if each is not None]
        if memory is not None:
            counts.append(rounded(dask.utils.parse_bytes(memory) / 2**20 / size["memory"]))
        if cores is not None:
            counts.append(rounded(cores / size["cores"]))
        return counts

    def _ask(self, least: int, most: int, is_adaptive: bool) -> None:
        if least < 0 or most > MOST_WORKERS:
            raise ValueError(f"Give a number of workers from 0 to {MOST_WORKERS}.")
        wish: ScaleMessage = {
            "type": "scale",
            "least": least,
            "most": most,
            "isAdaptive": is_adaptive,
        }
        report(self._settings, scale=wish)
