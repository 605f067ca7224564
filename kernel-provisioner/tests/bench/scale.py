"""The service and the panel with many workers, and with many kernels."""

import collections
import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from support.cluster import path_with
from support.user import site, until

from .gauge import cores_over, megabytes
from .stage import PLAIN, Stage
from .table import Row

COMMANDS = ["sbatch", "squeue", "scontrol", "sinfo", "sacct", "scancel"]
WORKERS = {"count": 0, "cores": 4, "memory": "2GiB"}
# Lines that differ in more than their numbers, so that the panel cannot fold them.
MILLION_LINES = """
import os, sys
with open(os.dup(sys.stdout._original_stdstream_copy), "w") as log:
    for n in range(10**6): log.write(f"{n} {('is read', 'is sorted', 'is sent')[n % 3]}\\n")
"""
# By then the scheduler is asked as seldom as it ever is.
SETTLING_SECONDS = 65


class CountingStage(Stage):
    """It counts the calls of Slurm's commands."""

    def serve(self, *options):
        folder = self.user.home / "counted"
        folder.mkdir()
        for name in COMMANDS:
            script = f'#!/bin/sh\necho {name} >> "$HOME/calls"\nexec {shutil.which(name)} "$@"\n'
            (folder / name).write_text(script)
            (folder / name).chmod(0o755)
        return super().serve(*options, PATH=path_with(folder))

    def calls(self):
        return collections.Counter((self.user.home / "calls").read_text().split())

    def spawn(self, *command, **options):
        process = self.enter_context(subprocess.Popen(command, text=True, **options))
        self.callback(process.terminate)
        return process

    def open_panel(self):
        """Gives the function that has the browser do one of its tasks."""
        place = {"TETHER_URL": f"http://{self.server.address}", "JUPYTER_TOKEN": self.server.token}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        script = Path(__file__).with_name("panel.mjs")
        browser = self.spawn("node", script, env={**os.environ, **place}, **pipes)

        def ask(task, argument=None):
            print(json.dumps([task, argument]), file=browser.stdin, flush=True)
            return json.loads(browser.stdout.readline())

        ask("watch", 3)
        return ask


def calm(title, seen):
    """The browser reports only tasks of 50 ms or more."""
    longest = f"{seen['longest']:.0f} ms" if seen["longest"] else "under 50 ms"
    return Row(title, "no task over 100 ms", longest, seen["longest"] <= 100)


def sent(seen, seconds):
    return f"{seen['bytes'] / seconds / 1000:.1f} kB/s"


@contextlib.contextmanager
def nodes_held():
    """The workers' real jobs then stay queued, and simulated agents take their places."""
    command = ["sbatch", "--parsable", "--nodelist=node[2-3]", "--exclusive", "--output=/dev/null"]
    job = subprocess.check_output([*command, "--wrap=exec sleep infinity"], text=True).strip()
    try:
        yield
    finally:
        subprocess.run(["scancel", job], check=True)


@contextlib.contextmanager
def shared_queue():
    """For more kernels than cores. Slurm takes this from its file, and not from `scontrol`."""
    file = Path(os.environ["SLURM_CONF"])

    def configure(text):
        file.write_text(text)
        subprocess.run(["scontrol", "reconfigure"], check=True)

    usual = file.read_text()
    configure(f"{usual}PartitionName=shared Nodes=ALL MaxTime=1:00:00 OverSubscribe=FORCE:8\n")
    try:
        yield
    finally:
        configure(usual)


def add_workers(stage, client, total):
    folder, before = stage.user.folder_of(client.id), stage.user.kernel(client.id)["workers"]
    stage.server.call("POST", f"/tether/api/kernels/{client.id}/scale", {"count": total})
    stage.user.kernel_when(client.id, lambda view: len(view["jobs"]) == total + 1)
    name = json.loads((folder / "allocation.json").read_text())["submissions"][-1]["name"]
    stage.spawn(sys.executable, "-m", "bench.crowd", folder, name, str(total - len(before)))
    start = time.monotonic()
    stage.user.kernel_when(
        client.id, lambda view: sum(w["state"] == "running" for w in view["workers"]) == total
    )
    return time.monotonic() - start


def lines_logged(folder):
    return sum(file.read_bytes().count(b"\n") for file in folder.glob("logs/worker-*.log"))


def many_workers(stage):
    dask = {"engine": "dask", "cores": 2, "environment": {"venv": site("dask")}}
    client = stage.tether("dask", workers=WORKERS, **dask)
    folder, service = stage.user.folder_of(client.id), stage.user.service_pid()
    ask = stage.open_panel()
    loads = {}
    for count in (0, 100, 1000):
        submitted = stage.calls()["sbatch"]
        joining = add_workers(stage, client, count) if count else 0
        # The work of joining is no part of the steady load.
        time.sleep(15)
        start, lines = time.monotonic(), lines_logged(folder)
        [cores] = cores_over(30, service)
        rate = (lines_logged(folder) - lines) / (time.monotonic() - start)
        assert rate >= 9 * count, f"Only {rate:.0f} lines a second were logged."
        loads[count] = (cores, megabytes(service))
        if count:
            yield Row(
                f"Service with {count:,} agents",
                "≤ 400 MB, ≤ 50% of a core",
                f"{loads[count][1]:.0f} MB, {cores:.0%}; all joined in {joining:.0f} s",
                loads[count][1] <= 400 and cores <= 0.5,
            )
            yield Row("… sent to the panel", "", sent(ask("watch", 10), 10))
    time_ratio, memory_ratio = (large / small for small, large in zip(loads[100], loads[1000]))
    growth = f"time {time_ratio:.1f} ×, memory {memory_ratio:.1f} ×"
    yield Row("… against 100 agents", "≤ 10 ×", growth, max(time_ratio, memory_ratio) <= 10)
    calls = stage.calls()["sbatch"] - submitted
    yield Row("`sbatch` calls for 900 more workers", "not one each", str(calls), calls == 1)

    seen = ask("scrollWorkers")
    assert seen["outcome"] == 1000, seen
    yield calm("Scrolling 1,000 workers", seen)
    client.run(MILLION_LINES)
    last = f"/tether/api/kernels/{client.id}/logs/kernel?limit=1024"
    until(lambda: "\n999999 " in stage.server.call("GET", last)["text"])
    seen = ask("scrollLog", "kernel")
    assert seen["outcome"] == 10**6, seen
    yield calm("Scrolling a million log lines", seen)
    requests = ask("hide", 30)["requests"]
    yield Row("Requests of a hidden tab in 30 s", "next to none", str(requests), requests <= 1)
    peak = megabytes(service, "VmHWM")
    yield Row("Service's peak through all this", "≤ 400 MB", f"{peak:.0f} MB", peak <= 400)


def many_kernels(stage):
    stage.user.save_profile("small", queue="shared", memory=300, **PLAIN)
    ask = stage.open_panel()
    queries = {}
    for count in (1, 50):
        for _ in range(count - len(stage.user.kernels())):
            assert stage.server.try_start("tether-small")[0] == 201
        until(lambda: all(view["state"] == "running" for view in stage.user.kernels()))
        time.sleep(SETTLING_SECONDS)
        before = stage.calls().total()
        [cores] = cores_over(61, stage.user.service_pid())
        queries[count] = stage.calls().total() - before
    measured = f"{queries[50]} against {queries[1]}"
    # A minute may take in one more beat.
    yield Row("Queries a minute, 50 kernels", "as for one", measured, queries[50] <= queries[1] + 1)
    memory, seen = megabytes(stage.user.service_pid()), ask("watch", 10)
    yield Row("… the service", "", f"{memory:.0f} MB, {cores:.0%} of a core")
    yield Row("… sent to the panel", "", sent(seen, 10))
    yield calm("… the panel", seen)
    for kernel in stage.server.kernel_ids():
        stage.server.call("DELETE", f"/tether/api/kernels/{kernel}")


def measure():
    with CountingStage() as stage:
        stage.enter_context(nodes_held())
        yield from many_workers(stage)
    with shared_queue(), CountingStage() as stage:
        yield from many_kernels(stage)
