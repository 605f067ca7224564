"""No job is lost sight of, and none outlasts both Jupyter and the service for long."""

import signal

from support.cluster import cluster_full, jobs
from support.user import leftovers, site, until

PLAIN = {"scheduler": "slurm", "environment": {"venv": site("bare")}}
DASK = {"scheduler": "slurm", "engine": "dask", "environment": {"venv": site("engines")}}


def test_a_queued_kernel_is_adopted(own_server):
    with cluster_full():
        kernel = own_server.launch("waiting", **PLAIN)
        before = kernel.when(lambda view: view["wait"] and view["notebook"])["jobs"]
        own_server.end(signal.SIGKILL)
        own_server.user.kill_service()
        own_server.begin()
        kernel.resume()
        request = kernel.begin("print(6 * 7)")
    assert kernel.finish(request)[1] == "42\n"
    assert kernel.shut_down()["jobs"] == before


def test_with_jupyter_and_the_service_killed_running_and_queued_jobs_end(own_server):
    user = own_server.user
    workers = {"count": 2, "cores": 2, "memory": "1GiB"}
    running = own_server.launch("running", workers=workers, detached_timeout="5s", **DASK)
    running.run("client.wait_for_workers(2)")
    queued = own_server.launch(
        "queued", nodes=3, options=["--exclusive"], detached_timeout="5s", **PLAIN
    )
    queued.when(lambda view: view["wait"])
    assert sorted(state for _, state in jobs()) == ["PENDING", "RUNNING", "RUNNING"]
    own_server.end(signal.SIGKILL)
    user.await_no_watchdog()
    user.kill_service()
    until(lambda: leftovers() == "")
    assert user.service_pid() == 0
    assert [user.ended(kernel.id)["cause"] for kernel in (running, queued)] == [
        "released",
        "network",
    ]
