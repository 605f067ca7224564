"""From a request to a first result, a restart, and Jupyter's own start."""

import functools
import socket
import statistics
import subprocess
import time
from pathlib import Path

from support.user import leftovers, site, until

from .client import Client
from .stage import PLAIN, Stage, is_open
from .table import Row, against, rounds, spoken, timed

CELLS = {
    "dask": "assert client.submit(sum, client.map(abs, range(101))).result() == 5050",
    "spark": "assert spark.range(101).selectExpr('sum(id)').first()[0] == 5050",
}
CLUSTER = {
    "scheduler": "slurm",
    "nodes": 3,
    "cores": 4,
    "memory": "5GiB",
    "workers": {"count": 3, "cores": 2, "memory": "2GiB"},
    "environment": {"venv": site("engines")},
}
WITHOUT = "--ServerApp.jpserver_extensions=jupyterlab_tether=False"


def await_closely(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def on_idle_cluster():
    """Slurm starts jobs on a beat. A pause that differs each time keeps rounds off it."""
    until(lambda: not leftovers())
    time.sleep(1 + time.monotonic() * 7919 % 1)


def first_result(stage, spec, cell="1"):
    on_idle_cluster()
    start = time.perf_counter()
    client = Client(stage.server, spec)
    client.run(cell)
    seconds = time.perf_counter() - start
    client.close()
    return seconds


def job(stage, script, *arguments):
    """Until the script has made the file `done`."""
    on_idle_cluster()
    done = stage.user.home / "done"
    done.unlink(missing_ok=True)
    # Its own clock leaves out the time that it takes to become the user.
    submit = 'date +%s.%N; sbatch --parsable "$0" "$@"'
    (stage.user.home / "job.sh").write_text(script)
    start, job_id = stage.user.run("sh", "-c", submit, "job.sh", *arguments).stdout.split()
    await_closely(done.exists)
    seconds = time.time() - float(start)
    subprocess.run(["scancel", job_id], check=True)
    return seconds


def server_start(stage, *options):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    argv = stage.user.argv("jupyter", "lab", "--no-browser", f"--port={port}", *options)
    until(lambda: not any(stage.user.home.glob("**/*.sockets")) or not stage.user.service_pid())
    start = time.perf_counter()
    with subprocess.Popen(argv, stderr=subprocess.DEVNULL) as server:
        await_closely(lambda: is_open("127.0.0.1", port))
        with socket.create_connection(("127.0.0.1", port)) as caller:
            caller.sendall(b"GET /api HTTP/1.0\r\n\r\n")
            assert b" 200 " in caller.recv(100)
        seconds = time.perf_counter() - start
        if not options:
            until(lambda: any(stage.user.home.glob("**/*.sockets")) and stage.user.service_pid())
        server.terminate()
    if not options:
        stage.user.kill_service()
    return seconds


def plain_kernel(stage):
    stage.user.save_profile("plain", **PLAIN)
    until(lambda: "tether-plain" in stage.server.kernelspecs())
    times = rounds(
        10,
        {
            "Tether": lambda: first_result(stage, "tether-plain"),
            "local": lambda: first_result(stage, "bare"),
            "job": lambda: job(stage, "#!/bin/sh\ntouch done\n"),
        },
    )
    excess = [mine - local - bare for mine, local, bare in zip(*times.values())]
    low, median, high = statistics.quantiles(excess, method="inclusive")
    return Row(
        "Request to first result, engine `none`",
        "≤ a bare job + a local kernel + 1 s",
        f"{median:+.2f} s ({low:+.2f} to {high:+.2f}); {spoken(times['Tether'])} against "
        f"{spoken(times['job'])} + {spoken(times['local'])}",
        median <= 1,
    )


def measure():
    with Stage() as stage:
        yield plain_kernel(stage)
        for engine, cell in CELLS.items():
            stage.user.save_profile(engine, engine=engine, **CLUSTER)
            until(lambda name=f"tether-{engine}": name in stage.server.kernelspecs())
            script = (Path(__file__).parent / f"{engine}-job.sh").read_text()
            contenders = {
                "Tether": functools.partial(first_result, stage, f"tether-{engine}", cell),
                "a job script": functools.partial(job, stage, script, site("engines"), cell),
            }
            title = f"The same with {engine.title()} on 3 nodes"
            yield against(title, rounds(4, contenders), "Tether", "a job script", 1.1)
        clients = {"Tether": stage.tether(), "local": stage.local()}
        restarts = {name: functools.partial(timed, each.restart) for name, each in clients.items()}
        yield against("Kernel restart, engine `none`", rounds(10, restarts), "Tether", "local", 1.5)
    with Stage() as stage:
        stage.server.end()
        starts = {
            "with": lambda: server_start(stage),
            "without": lambda: server_start(stage, WITHOUT),
        }
        yield against("Jupyter's start-up with Tether", rounds(20, starts), "with", "without", 1.05)
