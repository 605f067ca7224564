"""A home that is slow, or hangs, holds up no cell and ends no kernel."""

import contextlib
import copy
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import faults
from support.server import Server
from support.slow_home import Mount
from support.user import User, leftovers, site, until

SMALL = {
    "scheduler": "slurm",
    "cores": 1,
    "memory": "400MiB",
    "environment": {"venv": site("bare")},
}
CHATTER = """
import os, sys, threading
lines, quiet, log = 0, threading.Event(), sys.stdout._original_stdstream_copy
def chatter():
    global lines
    while not quiet.wait(0.02):
        os.write(log, f"line {lines}\\n".encode())
        lines += 1
chatterer = threading.Thread(target=chatter, daemon=True)
chatterer.start()
"""
# A lease expires after 30 s.
HANG_SECONDS = 33
# Whatever waits for the hung home waits for ever, so this only bounds how long a failure takes.
PATIENCE = 20


@pytest.fixture(scope="module")
def desk():
    """A fast folder for what Jupyter itself would wait for: notebooks and its runtime folder."""
    desk = User()
    desk.run("mkdir", "notebooks")
    yield desk.home
    desk.leave()


@pytest.fixture(scope="module")
def user(desk):
    user = User(JUPYTER_RUNTIME_DIR=desk / "runtime")
    user.save_profile("small", **SMALL)
    user.run("true")
    user.mount = Mount(user.home)
    yield user
    try:
        user.leave()
    finally:
        user.mount.remove()


@pytest.fixture(scope="module")
def server(user, desk):
    server = Server(user, f"--ServerApp.root_dir={desk}/notebooks")
    yield server
    server.stop()


@pytest.fixture(scope="module")
def kernels(server):
    """The first writes to its log all the time."""
    kernels = [server.start("tether-small", f"{n}.ipynb") for n in range(4)]
    for kernel in kernels:
        kernel.run("x = 42")
        kernel.when(lambda view: view["notebook"])
        kernel.socket.settimeout(PATIENCE)
    kernels[0].run(CHATTER)
    return kernels


@pytest.fixture
def panel(server, kernels):
    """Asks what an open panel asks. It is content with any answer."""
    closed = threading.Event()

    def poll(path):
        while not closed.is_set():
            with contextlib.suppress(OSError):
                server.request("GET", f"/tether/api/{path}", timeout=PATIENCE)
            closed.wait(2)

    for path in ("screen", "overview", f"kernels/{kernels[0].id}/logs/kernel"):
        threading.Thread(target=poll, args=[path], daemon=True).start()
    yield
    closed.set()
    server.user.mount.become("fast")


@pytest.fixture
def neighbour(server):
    """A server on another login node, which has its own mount of the home."""
    user = copy.copy(server.user)
    user.host, user.mount = "login2", Mount(user.home)
    neighbour = Server(user, *server.options)
    neighbour.call("GET", "/tether/api/overview")
    yield neighbour
    user.mount.become("fast")
    neighbour.stop()
    user.kill_service()
    user.mount.remove()


def slowest_cell(kernels, seconds):
    """Runs cells in each kernel for this long. Gives the longest time that one took."""
    end, longest = time.monotonic() + seconds, 0
    while time.monotonic() < end:
        for kernel in kernels:
            asked_at = time.monotonic()
            assert kernel.run("print(x)") == "42\n"
            longest = max(longest, time.monotonic() - asked_at)
        time.sleep(0.2)
    return longest


def job_names():
    return set(re.findall(r"^job \S+ \w+ \S*(tether-\S+)", leftovers(), re.MULTILINE))


def test_no_cell_waits_for_a_home_that_takes_2_s_a_call(user, kernels, panel):
    user.mount.become("slow")
    assert slowest_cell(kernels, 6) < 2
    assert user.mount.said("delayed")


def test_a_home_that_hangs_holds_up_only_new_jobs(user, server, kernels, neighbour, panel):
    chatty, interrupted, restarted, _ = kernels
    mounts = [neighbour.user.mount, user.mount]
    names, jobs = job_names(), [kernel.view()["jobs"] for kernel in kernels]
    pool = ThreadPoolExecutor()

    def order(kernel, action):
        path = f"/api/kernels/{kernel.id}/{action}"
        status, answer = server.request("POST", path, {}, timeout=PATIENCE)
        assert status < 300, answer

    # All else can still be read and written, so only the name's absence can hold the job back.
    user.mount.become("no-names")
    launch = pool.submit(server.call, "POST", "/tether/api/start", {"profile": "small"})
    [name] = until(lambda: set(user.mount.said("held")) - names, PATIENCE)
    slowest_cell(kernels, 3)
    assert job_names() == names

    for mount in mounts:
        mount.become("hung")
    hung_at = time.monotonic()
    slowest_cell(kernels, 3)

    request = interrupted.begin("print('begun', flush=True); __import__('time').sleep(600)")
    interrupted.await_output(request)
    order(interrupted, "interrupt")
    assert interrupted.finish(request)[0]["ename"] == "KeyboardInterrupt"

    order(restarted, "restart")
    restarted.reconnect()
    restarted.socket.settimeout(PATIENCE)
    assert restarted.value("'x' in dir()") is False
    restarted.run("x = 42")

    slowest_cell(kernels, hung_at + HANG_SECONDS - time.monotonic())
    assert job_names() == names

    # The other host wakes first, and so finds leases that have not been renewed.
    neighbour.user.mount.become("fast")
    adoption = pool.submit(neighbour.call, "POST", "/tether/api/adopt", {"path": "0.ipynb"})
    faults.lasting(2)()
    user.mount.become("fast")
    assert adoption.result(60) == {"kernelId": None, "isHeldElsewhere": True}

    late = launch.result(60)["id"]
    user.kernel_when(late, lambda view: view["state"] == "running")
    assert job_names() == names | {name}

    assert neighbour.kernel_ids() == []
    assert {kernel.id for kernel in kernels} <= set(server.kernel_ids())
    assert [kernel.value("x") for kernel in kernels] == [42] * 4
    views = [kernel.view() for kernel in kernels]
    assert [(view["state"], view["jobs"]) for view in views] == [("running", j) for j in jobs]
    # A service that has lost a kernel would say whose it is now.
    assert [view["message"] for view in views] == [None] * 4

    chatty.run("quiet.set(); chatterer.join()")
    expected = [f"line {n}" for n in range(chatty.value("lines"))]

    def logged():
        log = user.tether("logs", chatty.id, "--source", "kernel")["kernel"]
        return expected[-1] in log and re.findall(r"^line \d+$", log, re.MULTILINE)

    assert until(logged, 60) == expected


def test_a_job_can_be_stopped_while_the_home_hangs(user, server, panel):
    user.save_profile("held", **SMALL, options=["--begin=now+3600"])
    names = job_names()
    queued = server.call("POST", "/tether/api/start", {"profile": "held"})["id"]
    user.kernel_when(queued, lambda view: view["jobs"])
    assert len(job_names() - names) == 1

    user.mount.become("hung")
    server.request("DELETE", f"/tether/api/kernels/{queued}", timeout=PATIENCE)
    until(lambda: job_names() == names, PATIENCE)
