"""Rarer things that befall Jupyter, the service and their files."""

import os
import shutil
import signal
import socket
import subprocess

from support.faults import frozen
from support.kernel import Kernel
from support.survival import CELL, agent_of, let_the_cell_end, survives
from support.user import is_alive, until


def test_a_running_cell_goes_on_printing_under_the_next_server(own_server):
    kernel = own_server.start("tether-local")
    request = kernel.begin(CELL)
    kernel.expect("stream", request)
    own_server.restart()
    kernel.resume()
    assert kernel.ask("kernel_info", {}, "control")["status"] == "ok"
    let_the_cell_end(own_server.user)
    assert kernel.finish(request)[1] == "before\nmeanwhile\n"


def test_a_script_finishes_though_the_service_is_killed(newcomer):
    newcomer.tether("sync")
    newcomer.write_notebook("in.ipynb", "tether-local", "x = 42" + CELL, "print(x)")
    script = subprocess.Popen(newcomer.argv("papermill", "in.ipynb", "out.ipynb"))
    until((newcomer.home / "begun").exists)
    with frozen(script.pid):
        newcomer.kill_service()
        let_the_cell_end(newcomer)
    assert script.wait(120) == 0
    assert newcomer.printed_in("out.ipynb") == "before\nmeanwhile\n42\n"


def test_a_renamed_notebook_a_kernel_with_none_and_a_removed_profile(own_server):
    user = own_server.user
    (user.home / "project").mkdir()
    kernel = own_server.launch("gone", scheduler="local")
    bare = own_server.call("POST", "/api/kernels", {"name": "tether-local"})["id"]
    kernel.run("x = 42")
    [(session, _, _)] = own_server.sessions()
    own_server.call("PATCH", f"/api/sessions/{session}", {"path": "project/néw.ipynb"})
    (user.profiles / "gone.yaml").unlink()
    until(lambda: "tether-gone" not in own_server.kernelspecs())
    own_server.restart()
    assert own_server.sessions() == {(session, "project/néw.ipynb", kernel.id)}
    assert Kernel(own_server, bare).value("6 * 7") == 42

    own_server.options = ["--ServerApp.root_dir=project"]
    own_server.restart()
    assert own_server.sessions() == {(session, "néw.ipynb", kernel.id)}
    assert own_server.kernel_ids() == [kernel.id]
    kernel.resume()
    assert kernel.value("x") == 42


def test_with_no_service_an_agent_goes_by_the_same_rule(own_server):
    user = own_server.user
    idle, busy = (
        own_server.launch("brief", scheduler="local", detached_timeout="3s") for _ in "ab"
    )
    idle_agent, busy_agent = agent_of(idle), agent_of(busy)
    busy.expect("stream", busy.begin(CELL))
    user.await_no_watchdog()
    with frozen(user.service_pid()):
        own_server.end(signal.SIGKILL)
        os.kill(user.service_pid(), signal.SIGKILL)
    until(lambda: not is_alive(idle_agent))
    assert is_alive(busy_agent)
    let_the_cell_end(user)
    until(lambda: not is_alive(busy_agent))
    assert "could not reach Tether for 3 s" in user.ended(busy.id)["message"]
    assert user.tether("outputs", busy.id)[-1]["outputs"][0]["text"] == "before\nmeanwhile\n"


def test_the_kernel_of_a_killed_script_has_a_minute(newcomer):
    newcomer.tether("sync")
    newcomer.write_notebook("in.ipynb", "tether-local", CELL)
    script = subprocess.Popen(newcomer.argv("jupyter", "execute", "in.ipynb"))
    until((newcomer.home / "begun").exists)
    script.kill()
    script.wait()
    let_the_cell_end(newcomer)
    [view] = newcomer.tether("ls")
    assert newcomer.kernel_when(view["id"], lambda view: view["releaseAt"])["detached"]
    assert "once it has been idle for 1 min" in newcomer.log_of(view["id"], "job")


def test_a_cleaner_of_tmp_and_a_damaged_certificate_cost_no_kernel(own_server):
    def blow(kernel):
        user = own_server.user
        old = user.service_pid()
        next(user.home.glob(".local/**/tether/hosts/*.json")).write_text("{")
        shutil.rmtree(user.socket_folder(), ignore_errors=True)
        until(lambda: os.path.exists(f"{user.socket_folder()}/api"))
        assert user.service_pid() == old
        # Only the next service reads the certificate.
        user.kill_service()

    survives(own_server.start("tether-local"), blow)


def test_a_kernel_of_a_host_that_is_gone_can_be_written_off(own_server):
    user = own_server.user
    kernel = own_server.start("tether-local")
    agent = agent_of(kernel)
    own_server.end(signal.SIGKILL)
    user.await_no_watchdog()
    user.kill_service()
    record, lease = (user.folder_of(kernel.id) / name for name in ("allocation.json", "lease-1"))
    record.write_text(record.read_text().replace(f'"{socket.gethostname()}"', '"elsewhere"'))
    lease.write_text("elsewhere")
    done = user.run("jupyter-tether", "stop", kernel.id, check=False)
    assert "belongs to the Tether on elsewhere" in done.stderr
    os.utime(lease, (0, 0))
    assert "Tether on elsewhere is gone" in user.tether("stop", kernel.id)["message"]
    own_server.begin()
    own_server.start("tether-local").run("pass")
    until(lambda: not is_alive(agent))
