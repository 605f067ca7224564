"""A further notebook in a running allocation, and what twenty of them cost the scheduler."""

import functools
import statistics
import time

from support.user import site, until

from .client import Client
from .scale import SETTLING_SECONDS, CountingStage
from .stage import PLAIN, Stage
from .starts import CELLS
from .table import Row, rounds, spoken

ALLOWED_SECONDS = {"none": 0.5, "dask": 1.5, "spark": 3}
ENGINE = {
    "cores": 4,
    "memory": "5GiB",
    "workers": {"count": 1, "cores": 2, "memory": "2GiB"},
    "environment": {"venv": site("engines")},
}
WATCH_SECONDS = 120


def first_result(stage, spec, cell):
    start = time.perf_counter()
    client = Client(stage.server, spec)
    client.run(cell)
    seconds = time.perf_counter() - start
    client.close()
    return seconds


def further_notebook(engine):
    cell = CELLS.get(engine, "1")
    with Stage() as stage:
        size = ENGINE if engine in CELLS else {}
        stage.tether("shared", shared=True, engine=engine, **size).run(cell)
        contenders = {
            "Tether": functools.partial(first_result, stage, "tether-shared", cell),
            "local": functools.partial(first_result, stage, "bare", "1"),
        }
        times = rounds(8, contenders)
    excess = [mine - local for mine, local in zip(times["Tether"], times["local"])]
    low, median, high = statistics.quantiles(excess, method="inclusive")
    return Row(
        f"A further notebook's first result, engine `{engine}`",
        f"≤ a local kernel + {ALLOWED_SECONDS[engine]} s",
        f"{median:+.2f} s ({low:+.2f} to {high:+.2f}); "
        f"{spoken(times['Tether'])} against {spoken(times['local'])}",
        median <= ALLOWED_SECONDS[engine],
    )


def scheduler_calls():
    """The twenty kernels start within the second period, so their starts count too."""
    with CountingStage() as stage:
        stage.tether("shared", shared=True, **{**PLAIN, "memory": "4GiB"})
        time.sleep(SETTLING_SECONDS)
        counts = []
        for further in (0, 19):
            # Each period begins just after a poll.
            before = stage.calls().total()
            until(lambda before=before: stage.calls().total() > before)
            time.sleep(1)
            before, end = stage.calls().total(), time.monotonic() + WATCH_SECONDS
            for _ in range(further):
                client = Client(stage.server, "tether-shared")
                stage.callback(client.close)
                client.run("1")
            time.sleep(end - time.monotonic())
            counts.append(stage.calls().total() - before)
    return Row(
        f"Scheduler calls in {WATCH_SECONDS} s with 20 kernels in one job",
        "≤ those with one",
        f"{counts[1]} against {counts[0]}",
        counts[1] <= counts[0],
    )


def measure():
    yield from map(further_notebook, ALLOWED_SECONDS)
    yield scheduler_calls()
