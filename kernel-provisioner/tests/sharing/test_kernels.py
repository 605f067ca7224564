"""Several kernels with no engine in one job, and how jobs are named."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.cluster import cluster_full, jobs
from support.faults import black_hole, endpoint_of
from support.sharing import WAIT, failure_of, join
from support.user import is_alive, leftovers, site, until

PLAIN = {"scheduler": "slurm", "cores": 1, "environment": {"venv": site("bare")}}

pytestmark = pytest.mark.usefixtures("no_kernel_is_left")


def test_two_clicks_at_once_on_a_shared_tile_make_one_job(server, user):
    user.save_profile("together", shared=True, **PLAIN)
    (user.home / "other folder").mkdir()
    with cluster_full() as release, ThreadPoolExecutor() as pool:
        paths = ["a.ipynb", "other folder/b.ipynb"]
        first, second = pool.map(lambda path: server.start("tether-together", path), paths)
        waiting = [each.begin("import os; print(os.getcwd())") for each in (first, second)]
        until(jobs)
        [allocation] = server.call("GET", "/tether/api/overview")["allocations"]
        assert (allocation["state"], set(allocation["kernels"])) == (
            "queued",
            {first.id, second.id},
        )
        assert re.search(r"PENDING together-tether-\w+$", leftovers(), re.MULTILINE)
        release()
    folders = [each.finish(cell)[1] for each, cell in zip((first, second), waiting)]
    assert folders == [f"{user.home}\n", f"{user.home}/other folder\n"]
    assert len(jobs()) == 1
    assert {each["allocation"] for each in user.tether("ls")} == {allocation["id"]}

    first.run("x = 1")
    assert failure_of(second, "x").startswith("NameError")
    pid = first.value("os.getpid()")
    assert first.shut_down()["cause"] == "released"
    assert not is_alive(pid)
    assert second.value("6 * 7") == 42
    assert "x = 1" in [each["code"] for each in user.tether("outputs", first.id)]
    third = server.start("tether-together")
    assert third.value("6 * 7") == 42 and len(jobs()) == 1
    second.shut_down()
    third.shut_down()
    assert not jobs()


def test_an_interrupt_a_restart_and_a_crash_leave_the_other_kernel_alone(server, user):
    first = server.launch("plain", **PLAIN)
    second = join(first)
    running = first.begin(f"{WAIT}print('began', flush=True); wait('go'); print('ended')")
    first.await_output(running)
    stopped = second.begin(f"{WAIT}print('began', flush=True); wait('never')")
    second.await_output(stopped)
    second.interrupt()
    assert second.finish(stopped)[0]["ename"] == "KeyboardInterrupt"
    second.restart()
    second.begin("import ctypes; ctypes.string_at(0)")
    assert "SIGSEGV" in second.when(lambda view: view["trouble"])["trouble"]["summary"]
    assert first.view()["trouble"] is None
    (user.home / "go").touch()
    assert first.finish(running)[1] == "began\nended\n"

    user.tether("stop", "--job", second.id)
    assert [user.kernel(each.id)["cause"] for each in (first, second)] == ["released"] * 2
    assert not jobs()


def test_both_come_back_after_jupyter_and_the_service_are_killed(own_server):
    user = own_server.user
    first = own_server.launch("plain", **PLAIN)
    kernels = [first, join(first), join(first)]
    for number, kernel in enumerate(kernels):
        kernel.run(f"{WAIT}x = {number}")
        kernel.when(lambda view: view["notebook"])
    # The kernel that the allocation is named for is gone by then.
    kernels.pop(0).shut_down()
    for kernel in kernels:
        kernel.await_output(kernel.begin("print('a', flush=True); wait('go'); print(x)"))
    own_server.end(signal.SIGKILL)
    user.kill_service()
    (user.home / "go").touch()
    own_server.begin()
    for number, kernel in enumerate(kernels, 1):
        kernel.resume()
        assert kernel.value("x") == number
        assert user.tether("outputs", kernel.id)[-1]["outputs"][0]["text"] == f"a\n{number}\n"
    for kernel in kernels:
        kernel.shut_down()
    assert not jobs()


def test_each_journal_is_kept_when_the_job_ends_with_the_link_cut(server, user):
    first = server.launch("plain", **PLAIN)
    kernels = [first, join(first)]
    for number, kernel in enumerate(kernels):
        code = f"{WAIT}print('a', flush=True); wait('cut'); print({number}); wait('never')"
        kernel.await_output(kernel.begin(code))
    view = first.view()
    with black_hole(view["host"], endpoint_of(first)["port"]):
        (user.home / "cut").touch()
        until(lambda: len(list(user.folder_of(first.id).glob("journal-from-node.jsonl*"))) == 2)
        user.run("scancel", view["jobs"][0]["id"])
        ended = [user.ended(kernel.id) for kernel in kernels]
    assert [each["cause"] for each in ended] == ["cancelled"] * 2
    for number, kernel in enumerate(kernels):
        assert user.tether("outputs", kernel.id)[-1]["outputs"][0]["text"] == f"a\n{number}\n"


def test_a_tile_does_not_join_a_job_that_has_another_folders_environment(server, user):
    environment = {**PLAIN["environment"], "setup": "source ./variables.sh"}
    user.save_profile("near", **{**PLAIN, "shared": True, "environment": environment})
    for folder in "ab":
        (user.home / folder).mkdir()
        (user.home / folder / "variables.sh").write_text(f"export PROJECT={folder}")
    kernels = [server.start("tether-near", f"{f}/{n}.ipynb") for n, f in enumerate("aba")]
    assert [each.value("__import__('os').environ['PROJECT']") for each in kernels] == list("aba")
    assert len(jobs()) == 2


def test_a_job_that_has_ended_takes_no_kernel(server):
    kernel = server.launch("plain", **PLAIN)
    kernel.shut_down()
    status, answer = server.request(
        "POST", "/tether/api/start", {"profile": "plain", "allocation": kernel.id}
    )
    assert (status, answer["message"]) == (404, "This job has ended.")
