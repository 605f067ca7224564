"""Long outages, which a kernel outlives."""

import re
import signal
import subprocess

from support import faults
from support.survival import survives
from support.user import site, until

PLAIN = {"scheduler": "slurm", "environment": {"venv": site("bare")}}
DASK = {"scheduler": "slurm", "engine": "dask", "environment": {"venv": site("engines")}}
FLOOD = """
import os, time
print("begun", flush=True)
while not os.path.exists("go"): time.sleep(0.05)
for n in range(300):
    display({"text/plain": str(n), "image/png": "A" * 2**20}, raw=True)
open("done", "w").close()
"""


def test_a_suspension_and_the_failure_of_a_workers_node(own_server):
    kernel = own_server.launch("three", nodes=3, detached_timeout="15s", **DASK)
    kernel.run("x = 42")
    view = kernel.view()
    with faults.suspended(view["jobs"][0]["id"]):
        wait_it_out = faults.lasting(30)
        kernel.when(lambda view: "suspended" in (view["message"] or ""))
        request = kernel.begin("print(client.submit(sum, [x, 1]).result())")
        wait_it_out()
    assert kernel.finish(request)[1] == "43\n"

    victim = next(worker["host"] for worker in view["workers"] if worker["host"] != view["host"])
    faults.control("stop-node", victim[-1])
    try:
        view = kernel.when(lambda view: "node-failure" in [w["cause"] for w in view["workers"]])
        assert f"{victim} has failed" in view["message"]
        # A fourth one is its replacement.
        states = sorted(w["state"] for w in view["workers"][:3])
        assert states == ["ended", "running", "running"]
        assert kernel.value("sum(client.gather(client.map(abs, range(x))))") == 861
        kernel.shut_down()
    finally:
        faults.control("start-node", victim[-1])
    command = ["sinfo", "-h", "-N", "-p", "normal", "-o", "%T"]
    until(lambda: subprocess.check_output(command, text=True).split() == ["idle"] * 3)


def test_two_minutes_without_the_controller_a_dead_login_host_and_a_full_spool(own_server):
    """The last two need no controller, so they fill the time without it."""
    user = own_server.user
    kernel, doomed = (own_server.launch("plain", **PLAIN) for _ in "ab")
    doomed.run("pass")

    def lose_the_login_host(kernel):
        # Both die at once, so the record still names a holder, and the lease must run out.
        user.await_no_watchdog()
        with faults.frozen(user.service_pid()):
            own_server.end(signal.SIGKILL)
            user.kill_service()
        user.host = "login2"
        own_server.begin()
        kernel.resume()

    survives(kernel, lose_the_login_host)
    doomed.resume()
    faults.control("stop-ctld")
    try:
        wait_it_out = faults.lasting(120)
        own_server.request("DELETE", f"/api/kernels/{doomed.id}")
        overflow_the_spool(kernel)
        kernel.when(lambda view: "does not answer" in (view["message"] or ""))
        wait_it_out()
        assert (kernel.value("x"), kernel.view()["state"]) == (42, "running")
        assert doomed.view()["state"] == "stopping"
    finally:
        faults.control("start-ctld")
    assert user.ended(doomed.id)["cause"] == "released"
    kernel.when(lambda view: view["message"] is None)
    assert len(kernel.shut_down()["jobs"]) == 1


def overflow_the_spool(kernel):
    home = kernel.server.user.home
    request = kernel.begin(FLOOD)
    kernel.expect("stream", request)
    with faults.reset(kernel.view()["host"], faults.endpoint_of(kernel)["port"]):
        (home / "go").touch()
        until((home / "done").exists)
    reply, printed = kernel.finish(request)
    shown = [int(c["data"]["text/plain"]) for c in kernel.outputs(request, "display_data")]
    assert reply["status"] == "ok" and 256 <= len(shown) < 300 and shown == sorted(set(shown))
    assert shown[:256] == list(range(256))
    assert re.fullmatch("Tether: Over 256 MiB of output was waiting .*\n", printed)
    assert "256 MiB" in kernel.view()["remark"]
    kernel.unread.clear()
