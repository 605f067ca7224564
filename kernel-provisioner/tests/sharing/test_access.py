"""Commands, terminals and web apps on a job's nodes, for their owner and for no one else."""

import contextlib
import os
import select
import shutil
import signal
import subprocess
import urllib.request
from pathlib import Path

import pexpect
import pytest
import websocket
from support import faults
from support.cluster import jobs
from support.server import fetch, status_of
from support.sharing import join
from support.user import User, is_alive, site, until

APP = Path(__file__).parent.parent / "support/web_app.py"


@pytest.fixture(scope="module")
def kernel(server, user):
    (user.home / "project").mkdir()
    shutil.copy(APP, user.home / "project")
    (user.home / ".bashrc").write_text("PS1='ready> '; PATH=/usr/bin:/bin; alias hi='echo hello'\n")
    environment = {"venv": site("dask"), "variables": {"FLAVOUR": "plum"}}
    size = {"nodes": 2, "cores": 2, "memory": "3GiB"}
    kernel = server.launch(
        "pair", "project/a.ipynb", scheduler="slurm", engine="dask", environment=environment, **size
    )
    kernel.run("import subprocess, sys")
    yield kernel
    kernel.shut_down()


@pytest.fixture(scope="module")
def stranger():
    stranger = User(name="tether-stranger")
    yield stranger
    shutil.rmtree(stranger.home)


def command(kernel, *words):
    return kernel.server.user.argv("jupyter-tether", "exec", kernel.id[:8], *words)


def shell(kernel, *options):
    first, *rest = map(str, kernel.server.user.argv("jupyter-tether", "shell", kernel.id, *options))
    terminal = pexpect.spawn(first, rest, encoding="utf-8", timeout=120, dimensions=(30, 100))
    terminal.expect("ready> ")
    return contextlib.closing(terminal)


def ports_of(server):
    return server.call("GET", "/tether/api/overview")["allocations"][-1]["ports"]


def test_exec_passes_on_input_output_and_the_status(kernel, user):
    data = os.urandom(20 * 2**20)
    script = 'cat; echo "$FLAVOUR $PWD $(command -v python) $1" >&2; exit 3'
    done = subprocess.run(
        command(kernel, "--", "sh", "-c", script, "sh", "$(two  words)"),
        input=data,
        capture_output=True,
    )
    assert (
        done.stderr.decode()
        == f"plum {user.home}/project {site('dask/bin/python')} $(two  words)\n"
    )
    assert (done.returncode, done.stdout == data) == (3, True)

    def run(*words):
        done = subprocess.run(
            command(kernel, *words), stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    assert run("--host", "node2", "--", "hostname") == (0, "node2\n")
    assert run("--", "sh", "-c", "kill -9 $$") == (137, "")
    assert run("--", "absent") == (127, "node1 cannot run absent: No such file or directory.\n")
    status, message = run("--host", "node3", "--", "hostname")
    assert status == 255 and "Choose one of: node1, node2" in message


def test_a_command_that_exits_before_its_input_ends_loses_no_output_or_status(kernel):
    argv = command(kernel, "--", "sh", "-c", "head -c 3000000; exit 4")
    for _ in range(5):
        with open("/dev/zero") as endless:
            done = subprocess.run(argv, stdin=endless, capture_output=True)
        assert (done.returncode, len(done.stdout), done.stderr) == (4, 3_000_000, b"")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_command_ends_with_its_caller(kernel, how):
    argv = command(kernel, "--", "sh", "-c", "echo $$; exec sleep infinity")
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as caller:
        pid = int(caller.stdout.readline())
        caller.send_signal(how)
        assert caller.wait(60) == (130 if how == signal.SIGINT else -how)
    until(lambda: not is_alive(pid))


def test_it_ends_with_its_caller_though_it_reads_no_input(kernel):
    argv = command(kernel, "--", "sh", "-c", "echo $$; exec sleep infinity")
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as caller:
        pid = int(caller.stdout.readline())
        os.set_blocking(caller.stdin.fileno(), False)
        while select.select([], [caller.stdin], [], 1)[1]:
            os.write(caller.stdin.fileno(), bytes(2**16))
        caller.kill()
    until(lambda: not is_alive(pid), 60)


def test_a_shell_is_a_terminal_that_survives_a_cut(kernel):
    with shell(kernel) as terminal:
        terminal.sendline("hi; stty size; command -v python")
        terminal.expect(rf"hello\s+30 100\s+{site('dask/bin/python')}")
        terminal.setwinsize(41, 132)
        terminal.sendline("until [ $(stty size | tr -d ' ') = 41132 ]; do sleep 0.1; done")
        terminal.sendline("sh -c 'echo $((6 * 7)); exec sleep infinity'")
        terminal.expect(r"42\s")
        terminal.sendintr()
        terminal.expect("ready> ")
        with faults.reset("node1", faults.endpoint_of(kernel)["port"]):
            kernel.when(lambda view: view["state"] == "reconnecting")
            terminal.sendline("echo status $?")
        terminal.expect("status 130")
        terminal.sendline("exit 5")
        terminal.expect(pexpect.EOF)
        assert terminal.wait() == 5


def test_a_terminal_keeps_the_job_after_its_last_kernel(server, user, kernel):
    own = server.launch("plain", scheduler="slurm", environment={"venv": site("bare")})
    other = join(own, "project")
    other.run("1")
    with shell(other) as terminal:
        own.shut_down()
        other.shut_down()
        terminal.sendline("pwd")
        terminal.expect(f"{user.home}/project")
        assert len(jobs()) == 2
    until(lambda: len(jobs()) == 1)


@pytest.mark.parametrize("address", ["127.0.0.1", "0.0.0.0", "::"])
def test_a_web_app_is_listed_and_reached_with_its_websocket(server, kernel, address):
    until(lambda: ports_of(server) == [])
    kernel.run(f"command = [sys.executable, 'web_app.py', {address!r}]")
    kernel.run("app = subprocess.Popen(command, stdout=subprocess.PIPE)")
    port = kernel.value("int(app.stdout.readline())")
    path = f"/tether/ports/{kernel.id}/{port}/"
    seen = server.call("PUT", path, "text")
    assert seen["body"] == '"text"' and server.token not in str(seen)
    login = {"Authorization": f"token {server.token}"}
    echo = websocket.create_connection(
        f"ws://{server.address}{path}echo", header=login, http_no_proxy=["*"]
    )
    echo.send("hello")
    assert echo.recv() == "hello from node1"
    echo.close()
    with fetch(
        urllib.request.Request(f"http://{server.address}{path[:-1]}", headers=login)
    ) as page:
        assert page.url.endswith(path) and b"Echo" in page.read()
    assert until(lambda: ports_of(server)) == [
        {"port": port, "program": "web_app.py", "host": "node1"}
    ]
    with fetch(f"http://{server.address}{path}") as page:
        assert "/login" in page.url and b"Echo" not in page.read()
    kernel.run("app.kill(); app.wait()")


def test_an_app_in_a_terminal_on_another_node_is_reached(server, kernel):
    with shell(kernel, "--host", "node2") as terminal:
        terminal.sendline("python web_app.py 127.0.0.1")
        [app] = until(lambda: [each for each in ports_of(server) if each["host"] == "node2"])
        assert server.call("PUT", f"/tether/ports/{kernel.id}/{app['port']}/", 1)["body"] == "1"


@pytest.mark.parametrize("owner", ["stranger", "user"])
def test_a_port_on_the_node_that_is_not_the_jobs_is_refused(server, kernel, request, owner):
    other = request.getfixturevalue(owner)
    shutil.copy(APP, other.home)
    other.host = "node1"
    argv = other.argv(site("bare/bin/python"), "web_app.py", "0.0.0.0")
    other.host = ""
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as app:
        try:
            port = int(app.stdout.readline())
            assert status_of(f"http://{faults.address_of('node1')}:{port}/") == 200
            asked = urllib.request.Request(
                f"http://{server.address}/tether/ports/{kernel.id}/{port}/",
                headers={"Authorization": f"token {server.token}"},
            )
            with fetch(asked) as page:
                assert page.status == 503 and b"No program of this job" in page.read()
        finally:
            app.kill()


def test_a_second_user_gets_no_terminal(server, user, kernel, stranger):
    user.home.chmod(0o755)
    theirs = {"JUPYTER_DATA_DIR": f"{user.home}/.local/share/jupyter"}
    for variables in ({}, theirs):
        done = stranger.run(
            "jupyter-tether", "exec", kernel.id, "--", "id", check=False, **variables
        )
        assert done.returncode and not done.stdout
    dial = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
    done = stranger.run("python3", "-c", dial, f"{user.socket_folder()}/api", check=False)
    assert "PermissionError" in done.stderr
    assert (
        server.request("POST", f"/tether/api/kernels/{kernel.id}/terminal", {}, token="wrong")[0]
        == 403
    )
