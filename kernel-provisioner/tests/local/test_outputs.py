"""Every output is kept on the node, and comes back to a client, a terminal and a file."""

import json
import os
import signal
import time
from pathlib import Path

import pytest
from support import work
from support.faults import frozen
from support.server import Server
from support.survival import agent_of, own_copy_of_the_service
from support.user import is_alive, until

VALIDATE = "import nbformat, sys; nbformat.validate(nbformat.read(sys.argv[1], 4))"


def test_a_cell_that_never_says_that_it_began_gets_the_reason_for_its_kernels_death(own_server):
    user, kernel = own_server.user, own_server.start("tether-local")
    kernel.run("import os")
    pid = kernel.value("os.getpid()")
    with frozen(pid):
        request = kernel.begin("print('never')", cell="last")
        journal = user.folder_of(kernel.id) / "journal.jsonl"
        until(lambda: journal.exists() and request in journal.read_text())
        os.kill(pid, signal.SIGKILL)
    kernel.when(lambda view: view["trouble"])
    last = until(lambda: [e for e in user.tether("outputs", kernel.id) if e["outputs"]])[-1]
    assert (last["cellId"], last["state"]) == ("last", "error")
    assert "SIGKILL" in last["outputs"][0]["evalue"]
    kernel.shut_down()


@pytest.mark.parametrize("victim", ["server", "service"])
def test_a_kill_in_the_middle_of_a_cell_changes_no_output(own_server, victim):
    user = own_server.user
    kernel = own_server.start("tether-local")
    requests = work.run_all(kernel)
    work.await_midway(user)
    kernel.await_output(requests[1])
    if victim == "server":
        own_server.end(signal.SIGKILL)
        work.go_on(user)
        assert work.journal_of(user, kernel.id) == work.undisturbed()
        own_server.begin()
        kernel.resume(keeps_messages=True)
    else:
        with frozen(own_server.process.pid):
            user.kill_service()
            work.go_on(user)
    assert work.shown_by(kernel, requests) == work.undisturbed()
    assert work.journal_of(user, kernel.id) == work.undisturbed()


def test_cells_that_are_run_through_handovers_to_upgrades_all_run_once(newcomer):
    bundle = own_copy_of_the_service(newcomer)
    server = Server(newcomer)
    try:
        kernel = server.start("tether-local")
        kernel.run("ran = []")
        for turn in range(6):
            old, shell = newcomer.service_pid(), Path(f"{newcomer.socket_folder()}")
            [socket] = shell.glob("*-1")
            with bundle.open("a") as file:
                file.write("\n")
            # The old service lets go of this socket as its handover begins.
            deadline = time.monotonic() + 120
            while socket.exists() and is_alive(old):
                assert time.monotonic() < deadline
            requests = [kernel.begin(f"ran.append({2 * turn + n}); print(ran)") for n in (0, 1)]
            printed = [work.shown_by(kernel, [request])[0][1] for request in requests]
            assert [[output["text"] for output in each] for each in printed] == [
                [f"{list(range(2 * turn + n + 1))}\n"] for n in (0, 1)
            ]
            until(lambda old=old: not is_alive(old))
    finally:
        server.stop()


def test_the_terminal_gives_states_and_fills_a_notebook(server, user):
    user.write_notebook("filled.ipynb", "tether-local", *work.CELLS)
    kernel = server.start("tether-local", "filled.ipynb")
    requests = work.run_all(kernel)
    work.await_midway(user)
    until(lambda: work.states_of(user, kernel.id) == ["ok", "running", *["queued"] * 3])
    work.go_on(user)
    assert work.journal_of(user, kernel.id) == work.undisturbed()
    kernel.shut_down()

    listed = user.tether("outputs", kernel.id)
    assert [list(each) for each in listed] == [
        ["cellId", "code", "state", "executionCount", "outputs"]
    ] * 5
    assert [(each["cellId"], each["code"], each["state"]) for each in listed] == [
        (f"cell{n}", work.CELLS[n], state)
        for n, state in enumerate(["ok", "ok", "ok", "error", "aborted"])
    ]
    text = user.run("jupyter-tether", "outputs", kernel.id[:8]).stdout
    assert "line 199\n" in text and "In [4]: error" in text and "\x1b" not in text

    user.run("jupyter-tether", "outputs", kernel.id, "--into", "filled.ipynb")
    user.run("python", "-c", VALIDATE, "filled.ipynb")
    assert work.saved_in(user, "filled.ipynb") == work.undisturbed()

    notebook = json.loads((user.home / "filled.ipynb").read_text())
    newer, edited, *_ = notebook["cells"]
    newer["outputs"][0]["text"] = "newer\n"
    edited.update(source="edited = 1", outputs=[], execution_count=None)
    del notebook["cells"][2]
    (user.home / "filled.ipynb").write_text(json.dumps(notebook))
    user.run("jupyter-tether", "outputs", kernel.id, "--into", "filled.ipynb")
    user.run("python", "-c", VALIDATE, "filled.ipynb")
    first, (_, [note, *second]), *_, last = work.saved_in(user, "filled.ipynb")
    assert first[1][0]["text"] == "newer\n"
    assert "has been edited" in note["data"]["text/plain"] and second == work.undisturbed()[1][1]
    assert last == work.undisturbed()[2]

    marks = {"cleared": [requests[0]]}
    server.call("POST", f"/tether/api/kernels/{kernel.id}/marks", marks)
    user.write_notebook("filled.ipynb", "tether-local", *work.CELLS)
    user.run("jupyter-tether", "outputs", kernel.id, "--into", "filled.ipynb")
    assert work.saved_in(user, "filled.ipynb") == [(None, []), *work.undisturbed()[1:]]


def test_a_question_is_asked_again_and_its_answer_is_in_no_file(own_server):
    user = own_server.user
    kernel = own_server.start("tether-local")
    request = kernel.begin("import getpass; print(len(getpass.getpass('Key: ') + input('Who? ')))")
    kernel.expect("input_request", request)
    own_server.restart(signal.SIGKILL)
    kernel.resume()
    for prompt, answer in (("Key: ", "hunter-one"), ("Who? ", "hunter-two")):
        assert kernel.expect("input_request", request)["content"]["prompt"] == prompt
        kernel.send("input_reply", {"value": answer}, "stdin")
    assert kernel.finish(request)[1] == "20\n"
    kernel.shut_down()
    files = [file for file in user.home.rglob("*") if file.is_file()]
    assert [file for file in files if b"hunter" in file.read_bytes()] == []
    [journal] = user.folder_of(kernel.id).glob("journal*")
    assert b"Key: " in journal.read_bytes() and journal.stat().st_mode & 0o777 == 0o600


def test_a_restart_or_a_crash_ends_the_cells_that_wait_and_keeps_the_earlier_ones(own_server):
    user = own_server.user
    kernel = own_server.start("tether-local")
    pid = kernel.value("__import__('os').getpid()")
    waiting = "print('begun', flush=True); __import__('time').sleep(600)"
    kernel.await_output(work.run_all(kernel, [waiting, "print('never')"])[0])
    os.kill(pid, signal.SIGKILL)
    kernel.expect("status", None, lambda content: content["execution_state"] == "restarting")
    kernel.reconnect()
    kernel.await_output(work.run_all(kernel, [waiting, "print('never')"])[0])
    kernel.restart()
    kernel.run("print('after')")
    listed = user.tether("outputs", kernel.id)
    assert [[out["text"] for out in each["outputs"] if "text" in out] for each in listed] == [
        *[["begun\n"], []] * 2,
        ["after\n"],
    ]
    assert [each["state"] for each in listed[1::2]] == ["aborted", "aborted"]
    assert {each["state"] for each in listed[0:4:2]} <= {"error", "aborted"}


def test_no_cell_of_hundreds_runs_behind_one_that_fails_at_once(server):
    kernel = server.start("tether-local")
    kernel.run("import os; ran = 0")
    with frozen(kernel.value("os.getpid()")):
        requests = work.run_all(kernel, ["1 / 0", *["ran += 1"] * 400])
        until(lambda: len(work.states_of(server.user, kernel.id)) == 402)
    assert kernel.finish(requests[-1])[0]["status"] == "aborted"
    assert kernel.value("ran") == 0


def test_an_interrupt_drops_cells_that_are_on_their_way_over_a_stalled_link(server):
    kernel = server.start("tether-local")
    with frozen(agent_of(kernel)):
        requests = work.run_all(kernel, ["x = 1", "y = 2"])
        until(lambda: work.states_of(server.user, kernel.id) == ["queued"] * 2)
        kernel.interrupt()
    assert [kernel.finish(request)[0]["status"] for request in requests] == ["aborted"] * 2
    assert kernel.value("{'x', 'y'} & set(dir())") == set()


def test_a_cell_that_the_kernel_never_answers_holds_up_no_later_one(server):
    kernel = server.start("tether-local")
    assert kernel.finish(kernel.send("execute_request", {}))[0]["status"] == "aborted"
    assert kernel.run("print(6 * 7)") == "42\n"


def test_a_cell_that_awaits_a_widget_gets_its_message_though_cells_wait_behind_it(server):
    kernel = server.start("tether-local")
    awaiting = """import asyncio, comm
clicked = asyncio.Event()
comm.create_comm(target_name="button").on_msg(lambda _: clicked.set())
await clicked.wait()"""
    first, second = work.run_all(kernel, [awaiting, "print('next')"])
    button = kernel.expect("comm_open", first)["content"]["comm_id"]
    kernel.send("comm_msg", {"comm_id": button, "data": {}})
    assert kernel.finish(second)[1] == "next\n"


def test_clients_that_use_the_same_ids_in_turn_each_get_their_own_cell_and_output(newcomer):
    newcomer.tether("sync")
    script = """
import jupyter_client
manager, _ = jupyter_client.manager.start_new_kernel(kernel_name="tether-local")
_.stop_channels()
for turn in range(3):
    client = manager.client()
    client.start_channels()
    client.wait_for_ready()
    client.execute_interactive(f"import time; time.sleep({turn}); print({turn})", timeout=120)
    client.stop_channels()
manager.shutdown_kernel()
"""
    assert newcomer.run("python", "-c", script).stdout == "0\n1\n2\n"
    listed = newcomer.tether("outputs", newcomer.kernels()[0]["id"])
    assert [each["outputs"][0]["text"] for each in listed] == ["0\n", "1\n", "2\n"]
