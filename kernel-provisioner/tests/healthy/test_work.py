"""A kernel that is at work, or that a notebook is to come back to, is not released."""

import os
import signal

from support import faults
from support.cluster import cluster_full, jobs
from support.user import is_alive, site, until

TIMEOUT = 8
SMALL = {
    "scheduler": "slurm",
    "cores": 1,
    "memory": "400MiB",
    "environment": {"venv": site("bare")},
}
ENGINE = {
    "scheduler": "slurm",
    "cores": 2,
    "workers": {"count": 1, "cores": 1, "memory": "512MiB"},
    "environment": {"venv": site("engines")},
}
# Each lasts until the file `done` is there, and uses next to no processor.
WAIT = """
import os, subprocess, threading, time
def wait(*_, done=os.path.abspath("done")):
    while not os.path.exists(done):
        time.sleep(0.5)
"""
STREAM = """
rows = spark.readStream.format("rate").load()
query = rows.writeStream.format("noop").trigger(processingTime="1 hour").start()
"""
LOOP = "until [ -e done ]; do sleep 0.5; done"
WORK = {
    "thread": (SMALL, "threading.Thread(target=wait, daemon=True).start()"),
    "child": (SMALL, f"subprocess.Popen({LOOP!r}, shell=True)"),
    "orphan": (SMALL, f"os.system('setsid sh -c \"{LOOP}\" &')"),
    "future": ({**ENGINE, "engine": "dask"}, "future = client.submit(wait)"),
    "stream": ({**ENGINE, "engine": "spark"}, STREAM),
}
# What merely waits is no work.
IDLE = """
import concurrent.futures, multiprocessing, threading
threads = concurrent.futures.ThreadPoolExecutor(); threads.submit(abs, 1).result()
threading.Thread(target=lambda: threading.Event().wait()).start()
sleeper = __import__('subprocess').Popen(['sleep', '600'])
own = __import__('distributed').LocalCluster(n_workers=1, dashboard_address=None)
finished = client.submit(abs, 1); finished.result()
"""


def test_work_keeps_a_detached_kernel(own_server):
    user = own_server.user
    timeout = {"detached_timeout": f"{TIMEOUT}s"}
    kernels = {name: own_server.launch(name, **size, **timeout) for name, (size, _) in WORK.items()}
    idle = own_server.launch("idle", engine="dask", **ENGINE, **timeout)
    idle.run(IDLE)
    for name, kernel in kernels.items():
        kernel.run(WAIT + WORK[name][1])
    kept = dict.fromkeys(kernels, "running")

    own_server.end()
    long_enough = faults.lasting(3 * TIMEOUT)
    assert user.ended(idle.id)["cause"] == "released"
    long_enough()
    assert {name: kernel.view()["state"] for name, kernel in kernels.items()} == kept

    # With no service, each agent must come to the same answer by itself.
    user.kill_service()
    faults.lasting(3 * TIMEOUT)()
    assert len(jobs()) == len(kernels)
    (user.home / "done").touch()
    until(lambda: len(jobs()) == 1)
    assert kernels["stream"].when(lambda view: view["state"] == "running")


def test_a_spark_job_in_the_background_keeps_it(own_server):
    kernel = own_server.launch("job", engine="spark", detached_timeout=f"{TIMEOUT}s", **ENGINE)
    kernel.run(f"{WAIT}job = sc.range(1, numSlices=1).map(wait)._jrdd.countAsync()")
    own_server.end()
    faults.lasting(3 * TIMEOUT)()
    assert kernel.view()["state"] == "running"
    (own_server.user.home / "done").touch()
    assert own_server.user.ended(kernel.id)["cause"] == "released"


def test_the_tasks_of_an_engine_that_has_died_do_not(own_server):
    kernel = own_server.launch("dead", engine="dask", detached_timeout=f"{TIMEOUT}s", **ENGINE)
    pid = kernel.value("client.run_on_scheduler(__import__('os').getpid)")
    kernel.begin(f"{WAIT}client.submit(wait).result()")
    kernel.when(lambda view: view["tasks"] and view["tasks"]["left"])
    os.kill(pid, signal.SIGKILL)
    kernel.interrupt()
    own_server.end()
    assert own_server.user.ended(kernel.id)["cause"] == "released"


def test_time_in_the_queue_does_not_count_as_idle(own_server):
    with cluster_full():
        kernel = own_server.launch("queued", detached_timeout="2s", **SMALL)
        kernel.begin("print('waiting')")
        own_server.end(signal.SIGKILL)
        kernel.when(lambda view: view["detached"] or view["cause"])
        faults.lasting(TIMEOUT)()
        assert kernel.view()["state"] == "queued"
    view = own_server.user.ended(kernel.id)
    assert view["cause"] == "released" and view["startedAt"]


def test_a_frozen_service_times_out_with_a_cause_and_ends_no_kernel(own_server):
    user = own_server.user
    near = own_server.launch("near", scheduler="local")
    far = own_server.launch("far", **SMALL)
    told = own_server.launch("told", detached_timeout=f"{TIMEOUT}s", **SMALL)
    pids = [kernel.value("(x := __import__('os').getpid())") for kernel in (near, far, told)]
    # A local agent's default is a minute, which starts after 25 s of silence.
    long_enough = faults.lasting(100)
    session = {"path": "late.ipynb", "type": "notebook", "kernel": {"name": "tether-far"}}
    with faults.frozen(user.service_pid()):
        status, answer = own_server.request("GET", "/tether/api/overview", timeout=40)
        assert status == 503 and "does not answer" in answer["message"]
        status, answer = own_server.request("POST", "/api/sessions", session, timeout=40)
        assert status == 500 and "does not answer" in answer["message"]
        assert (
            "does not answer"
            in user.run("timeout", "40", "jupyter-tether", "ls", check=False).stderr
        )
        long_enough()
        assert [is_alive(pid) for pid in pids] == [True, True, False]
    assert [kernel.value("x") for kernel in (near, far)] == pids[:2]
    # The launch that was given up has made no job since.
    assert len(user.kernels()) == 3
