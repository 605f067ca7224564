"""What any notebook may expect: of its waiting cells, its folder, its signals and its debugger."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support import faults, notebooks
from support.cluster import cluster_full
from support.server import Server
from support.user import User, is_alive, site, until

PLAIN = {"scheduler": "slurm", "environment": {"venv": site("bare")}}
INITIALIZE = {"adapterID": "python", "pathFormat": "path", "linesStartAt1": True}
CALL_DEBUGGER = """
import itertools, json, socket, sys
request = {"seq": 1, "type": "request", "command": "initialize"}
body = json.dumps({**request, "arguments": {"adapterID": "x"}})
own = sys.argv[1]
ways = [("127.0.0.1", None), ("127.0.0.1", (own, 0)), ("::ffff:127.0.0.1", (f"::ffff:{own}", 0))]
for port, (address, source) in itertools.product(sys.argv[2:], ways):
    with socket.create_connection((address, int(port)), 5, source) as caller:
        try:
            caller.sendall(f"Content-Length: {len(body)}\\r\\n\\r\\n{body}".encode())
            if b"Content-Length" in caller.recv(99):
                # The debugger stops listening once a caller that it has answered hangs up.
                print("answered")
                break
        except OSError:
            pass
        print("closed")
"""


@pytest.mark.parametrize("action", ["interrupt", "restart"])
def test_cells_that_wait_in_the_queue_are_dropped_by(server, action):
    marker = server.user.home / f"ran after the {action}"
    with cluster_full():
        kernel = server.launch("waiting", **PLAIN)
        info = kernel.send("kernel_info_request", {})
        cells = [kernel.begin(f"open({str(marker)!r}, 'w')") for _ in range(3)]
        kernel.when(lambda view: view["wait"])
        server.call("POST", f"/api/kernels/{kernel.id}/{action}", {})
        kernel.socket.settimeout(30)
        assert [kernel.finish(cell)[0]["status"] for cell in cells] == ["aborted"] * 3
        if action == "restart":
            kernel.resume()
        later = kernel.begin("print(6 * 7)")
        # A page that opens now is not held up by the kernel that is still queued.
        assert server.call("GET", f"/api/kernels/{kernel.id}")["execution_state"] == "busy"
    assert kernel.finish(later)[1] == "42\n"
    if action == "interrupt":
        assert kernel.expect("kernel_info_reply", info)["content"]["status"] == "ok"
    assert not marker.exists()
    kernel.shut_down()


def test_a_kernel_that_starts_elsewhere_says_so_once(newcomer):
    hidden = Path(os.environ["SLURM_CONF"]).parent / f"login-only/{newcomer.home.name}"
    hidden.mkdir()
    hidden.chmod(0o777)
    server = Server(newcomer, f"--ServerApp.root_dir={hidden}")
    try:
        kernel = server.launch("elsewhere", **PLAIN)
        shown = notebooks.shown_by(kernel, "pass")
        assert f"works in {newcomer.home} on node" in shown and str(hidden) in shown
        assert notebooks.shown_by(kernel, "pass") == ""
    finally:
        server.stop()
        hidden.rmdir()


def test_the_warning_signal_runs_the_users_handler_and_the_job_lives(server):
    forms = {"USR1@600": "USR1", "B:USR1@600": "USR1", "B:SIGTERM@600": "TERM", "12@600": None}
    size = {"engine": "none", "cores": 1, "memory": "500MiB", "walltime": "1h"}
    kernels = {
        form: server.launch(f"warned-{index}", options=[f"--signal={form}"], **size, **PLAIN)
        for index, form in enumerate(forms)
    }
    for form, kernel in kernels.items():
        kernel.run("import signal, subprocess; caught = []")
        if forms[form]:
            kernel.run(f"signal.signal(signal.SIG{forms[form]}, lambda *_: caught.append(1))")
    step = "trap 'exit 7' USR1; sleep 600 & wait"
    kernels["USR1@600"].run(f"step = subprocess.Popen(['srun', 'bash', '-c', {step!r}])")
    # A shorter limit makes the warning due, and Slurm looks for such jobs every 30 s.
    for kernel in kernels.values():
        job = kernel.view()["jobs"][0]["id"]
        subprocess.run(["scontrol", "update", f"JobId={job}", "TimeLimit=10"], check=True)
    for form, kernel in kernels.items():
        until(lambda k=kernel: "has come for the kernel" in server.user.log_of(k.id, "job"), 150)
        if forms[form]:
            until(lambda k=kernel: k.value("caught") == [1], 10)
        assert (kernel.value("6 * 7"), kernel.view()["state"]) == (42, "running")
    assert kernels["USR1@600"].value("step.wait(30)") == 7
    for kernel in kernels.values():
        kernel.shut_down()


def test_the_debugger_works_and_answers_no_other_user(server):
    kernel = server.launch("debugged", **PLAIN)

    def debug(command, **arguments):
        request = {"type": "request", "seq": 1, "command": command, "arguments": arguments}
        reply = kernel.ask("debug", request, "control")
        assert reply["success"], reply
        return reply.get("body")

    code = "n = 6\nprint(n * 7)"
    kernel.run("pass")
    debug("initialize", **INITIALIZE)
    host = kernel.view()["host"]
    listening = [line for line in faults.on(host, "ss", "-Hltnp").splitlines() if "python" in line]
    ports = [line.split()[3].split(":")[1] for line in listening]

    def call_as(name):
        caller = User(name=name)
        caller.host = host
        try:
            return caller.run(
                "python3", "-c", CALL_DEBUGGER, faults.address_of(host), *ports
            ).stdout.split()
        finally:
            subprocess.run(["rm", "-r", caller.home], check=True)

    assert set(call_as("tether-stranger")) == {"closed"}
    debug("attach")
    source = {"path": debug("dumpCell", code=code)["sourcePath"]}
    debug("setBreakpoints", source=source, breakpoints=[{"line": 2}])
    request = kernel.begin(code)
    stop = kernel.expect("debug_event", holds=lambda event: event["event"] == "stopped")
    assert set(call_as("tether-stranger")) == {"closed"}
    debug("continue", threadId=stop["content"]["body"]["threadId"])
    assert kernel.finish(request)[1] == "42\n"
    # The same call from the owner shows that these ports are the debugger's.
    assert "answered" in call_as("")
    kernel.shut_down()


@pytest.mark.parametrize("end", ["shutdown", "scancel", "a killed agent"])
def test_a_child_that_has_left_its_session_ends_with_the_job(server, end):
    kernel = server.launch("parent", **PLAIN)
    script = "setsid nohup env -i sleep 600 >/dev/null 2>&1 & echo $!"
    printed = kernel.run(f"import os, subprocess; _ = subprocess.run({script!r}, shell=True)\n")
    pid = int(until(lambda: printed or server.user.log_of(kernel.id, "kernel")).split()[-1])
    try:
        assert is_alive(pid)
        if end == "shutdown":
            kernel.shut_down()
        elif end == "scancel":
            server.user.run("scancel", kernel.view()["jobs"][0]["id"])
        else:
            # Usage is measured in the same round in which orphans are found.
            kernel.run("ballast = b'x' * 200 * 2**20")
            kernel.when(lambda view: view["usage"] and view["usage"]["memory"] > 200)
            os.kill(kernel.value("os.getppid()"), 9)
        server.user.ended(kernel.id)
        until(lambda: not is_alive(pid), 20)
    finally:
        if is_alive(pid):
            os.kill(pid, 9)


@pytest.mark.parametrize("limit", ["job", "cgroup"])
def test_a_local_engine_is_sized_by_the_limit_that_jupyter_runs_under(newcomer, limit):
    newcomer.save_profile(
        "near", engine="dask", environment={"venv": site("dask")}, scheduler="local"
    )
    newcomer.tether("sync")
    size = "dask_worker.state.nthreads, dask_worker.memory_manager.memory_limit >> 20"
    cell = f"print(client.run(lambda dask_worker: ({size})))"
    newcomer.write_notebook("in.ipynb", "tether-near", cell)
    command = ["jupyter", "execute", "--inplace", "in.ipynb"]
    if limit == "job":
        newcomer.run("srun", "--cpus-per-task=1", "--mem=5000M", *command)
    else:
        with faults.memory_cgroup(5000 * 2**20) as enter:
            subprocess.run(newcomer.argv(*command), check=True, preexec_fn=enter)
    [(threads, memory)] = re.findall(r"\((\d+), (\d+)\)", newcomer.printed_in("in.ipynb"))
    # Half of the limit, less the kernel's share.
    assert (int(threads), int(memory)) == (1, 2500 - 1024)
