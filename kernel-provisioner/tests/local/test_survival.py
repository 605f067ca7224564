"""Kernels outlive Jupyter and the service, and no longer than they should."""

import json
import os
import signal

import pytest
from support.faults import frozen
from support.kernel import Kernel
from support.server import Server
from support.survival import (
    BLOWS,
    CELL,
    agent_of,
    let_the_cell_end,
    own_copy_of_the_service,
    survives,
)
from support.user import is_alive, until


def test_variables_survive_each_blow_and_a_restart_still_works(own_server):
    kernel = own_server.start("tether-local")
    for blow in BLOWS.values():
        survives(kernel, blow)
    jobs = kernel.view()["jobs"]
    kernel.restart()
    assert (kernel.value("'x' in dir()"), kernel.view()["jobs"]) == (False, jobs)
    assert kernel.shut_down()["stoppedByUser"]
    assert "Traceback" not in own_server.log.read_text()


def test_two_servers_do_not_fight(own_server):
    kernel = own_server.start("tether-local", "work.ipynb")
    kernel.run("x = 42")
    kernel.when(lambda view: view["notebook"].endswith("/work.ipynb"))
    second = Server(own_server.user)
    try:
        own_server.user.kill_service()
        answer = second.call("POST", "/tether/api/adopt", {"path": "work.ipynb"})
        assert answer == {"kernelId": None, "isHeldElsewhere": True}
        assert (second.kernel_ids(), kernel.value("x")) == ([], 42)
        own_server.end()
        answer = second.call("POST", "/tether/api/adopt", {"path": "work.ipynb"})
        assert answer["kernelId"] == kernel.id
        own_server.begin()
        assert (own_server.kernel_ids(), Kernel(second, kernel.id).value("x")) == ([], 42)
    finally:
        second.stop()


def test_a_detached_kernel_is_released_once_it_is_idle(own_server):
    user = own_server.user
    idle, busy = (
        own_server.launch("brief", scheduler="local", detached_timeout="2s") for _ in "ab"
    )
    agents = [agent_of(idle), agent_of(busy)]
    busy.expect("stream", busy.begin(CELL))
    own_server.end()
    view = user.ended(idle.id)
    assert (view["cause"], view["stoppedByUser"]) == ("released", False)
    assert "idle for 2 s with no Jupyter" in view["message"]
    assert [busy.view()[key] for key in ("state", "detached", "releaseAt")] == [
        "running",
        True,
        None,
    ]
    let_the_cell_end(user)
    assert user.ended(busy.id)["cause"] == "released"
    assert not any(map(is_alive, agents))


def test_an_upgrade_replaces_the_service_once_no_cell_runs(newcomer):
    bundle = own_copy_of_the_service(newcomer)
    server = Server(newcomer)
    try:
        kernel = server.start("tether-local")
        request = kernel.begin("x = 42" + CELL)
        kernel.when(lambda view: view["busy"])
        old = newcomer.service_pid()
        with bundle.open("a") as file:
            file.write("\nif (process.argv.includes('run')) console.error('The new one runs.');")
        let_the_cell_end(newcomer)
        assert kernel.finish(request)[1] == "before\nmeanwhile\n"
        until(lambda: "The new one runs." in newcomer.service_log())
        kernel.when(lambda view: view["state"] == "running")
        assert (is_alive(old), kernel.value("x")) == (False, 42)
    finally:
        server.stop()


@pytest.mark.parametrize(
    ("file", "text"), [("record.json", '{"version": 1}'), ("secrets.json", "")]
)
def test_a_damaged_file_is_named_and_harms_no_other_kernel(own_server, file, text):
    user = own_server.user
    harmed, other = own_server.start("tether-local"), own_server.start("tether-local")
    agent = agent_of(harmed)

    def blow(_):
        with frozen(user.service_pid()):
            (user.folder_of(harmed.id) / file).write_text(text)
            os.kill(old := user.service_pid(), signal.SIGKILL)
            until(lambda: not is_alive(old))

    survives(other, blow)
    message = harmed.view()["message"]
    assert f"{file} is damaged" in message and f"jupyter tether stop {harmed.id}" in message
    assert is_alive(agent)
    user.tether("stop", harmed.id)
    until(lambda: not is_alive(agent))


def test_a_kernel_goes_on_though_its_last_two_starts_were_never_saved(own_server):
    user = own_server.user
    kernel = own_server.start("tether-local")
    for _ in range(2):
        kernel.run("pass")
        kernel.restart()

    def blow(_):
        file = user.folder_of(kernel.id) / "record.json"
        with frozen(old := user.service_pid()):
            stale = {"process": None, "isReady": False, "lastRun": 1}
            file.write_text(json.dumps({**json.loads(file.read_text()), **stale}))
            os.kill(old, signal.SIGKILL)
            until(lambda: not is_alive(old))

    survives(kernel, blow)
