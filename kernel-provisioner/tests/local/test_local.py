"""The local scheduler, the service, and the REST routes."""

import json
import os
import signal
import socket
import time
from pathlib import Path

import pytest
from support.server import Server, status_of
from support.user import is_alive, site, until


def listening_addresses(pid):
    """In the kernel's hexadecimal, where 0100007F is 127.0.0.1."""
    sockets = {os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir() if fd.exists()}
    rows = [
        line.split()
        for table in Path("/proc/net").glob("tcp*")
        for line in table.read_text().splitlines()[1:]
    ]
    return {row[1][:-5] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets}


def test_with_local_kernels_nothing_listens_beyond_loopback(server):
    kernel = server.launch(
        "small", scheduler="local", engine="dask", cores=2, environment={"venv": site("engines")}
    )
    kernel.run("import os")
    pids = kernel.value("[client.run_on_scheduler(os.getpid), *client.run(os.getpid).values()]")
    for pid in [server.user.service_pid(), *pids]:
        assert listening_addresses(pid) == {"0100007F"}
    dashboard = kernel.value("client.scheduler_info()['services']['dashboard']")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", dashboard))
    ports = kernel.value("client.run(lambda dask_worker: dask_worker.http_server.port)")
    for port in ports.values():
        for page in ("status", "health", "metrics"):
            assert status_of(f"http://127.0.0.1:{port}/{page}") == 404
    kernel.shut_down()
    until(lambda: not any(map(is_alive, pids)))


def test_files_in_the_notebooks_folder_do_not_shadow_the_agents_imports(server):
    folder = server.user.home / "shadows"
    folder.mkdir()
    for name in ("tempfile", "base64", "session"):
        (folder / f"{name}.py").write_text("OWN = True")
    kernel = server.start("tether-local", "shadows/work.ipynb")
    assert kernel.value("__import__('session').OWN") is True
    kernel.shut_down()


def test_a_killed_agent_leaves_no_process_and_no_folder(server):
    kernel = server.start("tether-local")
    kernel.run("import os, subprocess, sys; child = subprocess.Popen(['sleep', '600'])")
    agent, own, child, file = kernel.value("(os.getppid(), os.getpid(), child.pid, sys.argv[2])")
    os.kill(agent, signal.SIGKILL)
    assert server.user.ended(kernel.id)["cause"] == "lost"
    until(lambda: not (is_alive(own) or is_alive(child) or Path(file).parent.exists()))


# It gives up its sockets first, as a worker has none whose closing would carry the lines along.
LAST_WORDS = """
import os, signal, sys
def say_goodbye(*_):
    os.dup2(sys.stdout.fileno(), 1)
    os.execlp("sh", "sh", "-c", "for n in $(seq 0 19); do sleep 0.01; echo last word $n; done")
signal.signal(signal.SIGTERM, say_goodbye)
"""


def test_what_a_program_logs_as_its_job_ends_is_kept(server):
    kernel = server.start("tether-local")
    kernel.run(LAST_WORDS)
    os.kill(kernel.value("os.getppid()"), signal.SIGTERM)
    server.user.ended(kernel.id)
    log = server.user.log_of(kernel.id, "kernel")
    assert log.splitlines()[-20:] == [f"last word {n}" for n in range(20)]


def test_a_process_that_aborts_as_it_exits_for_a_restart_is_no_trouble(server):
    kernel = server.start("tether-local")
    kernel.run("import atexit, os; atexit.register(os.abort)")
    kernel.restart()
    assert kernel.value("6 * 7") == 42
    assert kernel.view()["trouble"] is None
    kernel.shut_down()


def test_a_kernel_that_keeps_crashing_gives_its_job_back(server):
    kernel = server.start("tether-local")
    kernel.run("pass")
    startup = server.user.home / ".ipython/profile_default/startup/crash.py"
    startup.write_text("import os, threading; threading.Timer(2, os.abort).start()")
    try:
        kernel.begin("import os; os.abort()")
        assert "crashed again and again" in server.user.ended(kernel.id)["message"]
    finally:
        startup.unlink()


@pytest.mark.parametrize("delay", [0, 0.005, 0.01, 0.02, 0.04, 0.08])
def test_a_shutdown_in_the_middle_of_a_restart_ends_the_job(server, delay):
    kernel = server.start("tether-local")
    kernel.run("pass")
    kernel.begin("import os; os.abort()")
    kernel.expect("status", holds=lambda content: content["execution_state"] == "restarting")
    # Jupyter does not keep the two apart, and each delay meets another step of the restart.
    time.sleep(delay)
    assert server.request("DELETE", f"/api/kernels/{kernel.id}")[0] == 204
    assert server.user.ended(kernel.id)["cause"] == "released"
    assert kernel.id not in server.kernel_ids()


def test_a_kernel_can_be_stopped_when_the_service_cannot_write(newcomer):
    server = Server(newcomer)
    try:
        kernel = server.start("tether-local")
        pid = kernel.value("__import__('os').getpid()")
        service = newcomer.service_pid()
        newcomer.run("prlimit", f"--pid={service}", "--fsize=0")
        assert newcomer.tether("stop", kernel.id)["cause"] == "released"
        assert not is_alive(pid)
        assert newcomer.service_pid() == service
    finally:
        server.stop()


def test_tether_enforces_the_walltime(server):
    server.user.save_profile("brief", scheduler="local", walltime="3s")
    kernel_id = server.try_start("tether-brief")[1]["kernel"]["id"]
    assert server.user.ended(kernel_id)["cause"] == "time-limit"
    until(lambda: kernel_id not in server.kernel_ids())


@pytest.mark.parametrize(
    ("settings", "cause", "words"),
    [
        ({"environment": {"setup": "echo oops; false"}}, "unknown", "environment.setup failed"),
        ({"environment": {"python": "/absent/python"}}, "env-not-found", "/absent/python"),
        ({"environment": {"conda": "absent"}}, "env-not-found", "conda environment absent"),
        ({"interface": "absent0"}, "network", "Set interface to one of: lo"),
        ({"scratch": "/proc/absent"}, "permission", "scratch"),
        ({"engine": "spark"}, "missing-package", "pip install pyspark"),
        (
            {
                "engine": "spark",
                "environment": {"venv": site("engines"), "variables": {"JAVA_HOME": "/absent"}},
            },
            "java",
            "JAVA_HOME (/absent)",
        ),
    ],
)
def test_a_failed_start_has_a_cause_and_a_next_step(server, settings, cause, words):
    known = {kernel["id"] for kernel in server.user.tether("ls", "--all")}
    server.user.save_profile("failing", scheduler="local", **settings)
    server.try_start("tether-failing")
    (kernel,) = (k for k in server.user.tether("ls", "--all") if k["id"] not in known)
    view = server.user.ended(kernel["id"])
    assert (view["cause"], words in view["message"]) == (cause, True), view["message"]
    until(lambda: kernel["id"] not in server.kernel_ids())


def test_the_routes_need_a_login_and_give_no_secret(server):
    kernel = server.start("tether-local")
    kernel.run("pass")
    base = f"/tether/api/kernels/{kernel.id}"
    routes = [("GET", "/tether/api/overview"), ("GET", f"{base}/logs/job")]
    routes += [("GET", f"/tether/api/screen?kernel={kernel.id}&count=10")]
    routes += [("GET", f"{base}/search"), ("GET", f"{base}/diagnosis"), ("DELETE", base)]
    posts = [("POST", f"/tether/api/{name}") for name in ("plan", "outlook", "start", "save")]
    posts += [("POST", f"{base}/{name}") for name in ("scale", "cancel", "shrink")]
    posts += [("POST", f"/tether/api/{name}") for name in ("init", "import", "login", "answer")]
    checkup = [(method, "/tether/api/checkups/x") for method in ("POST", "GET", "DELETE")]
    for method, path in [
        *routes,
        *checkup,
        *posts,
        ("GET", f"{base}/outlook"),
        ("POST", "/tether/api/adopt"),
    ]:
        assert server.request(method, path, token="wrong")[0] == 403
    assert server.request("POST", "/tether/api/adopt", {"path": 1})[0] == 400
    assert server.request("GET", f"{base}/logs/absent")[0] == 404
    assert server.request("GET", f"{base}/logs/job?offset=-1")[0] == 400

    folder = server.user.folder_of(kernel.id)
    secrets = json.loads((folder / "secrets.json").read_text())
    answers = str([server.call(method, path) for method, path in routes])
    assert "The kernel is ready." in answers
    assert secrets["link"] not in answers and secrets["key"] not in answers
    assert folder.stat().st_mode & 0o077 == 0
    assert server.user.ended(kernel.id)["cause"] == "released"
    assert not (folder / "secrets.json").exists()


def test_an_unknown_id_gets_a_next_step(user):
    for command in ("logs", "stop"):
        done = user.run("jupyter", "tether", command, "absent", check=False)
        assert done.returncode == 1
        assert (
            done.stderr == 'There is no kernel "absent". List them with: jupyter tether ls --all\n'
        )
