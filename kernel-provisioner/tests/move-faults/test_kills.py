"""The service, the old job or the new one is killed at each stage of a move."""

import contextlib
import os
import signal
import subprocess

import pytest
from support.cluster import jobs
from support.faults import frozen
from support.moves import WORK, assert_has_the_work, begin_move, job_of, resume
from support.sharing import WAIT
from support.user import site, until

PLAIN = {"scheduler": "slurm", "cores": 1, "environment": {"venv": site("bare")}}
# It holds a save or a restore up for as long as a file of that name is there.
GATE = """
def stand_at(stage):
    os.makedirs(f"at-{stage}", exist_ok=True)
    while os.path.exists(stage): time.sleep(0.05)
class Gate:
    def __getstate__(self):
        if os.path.exists("saving"): stand_at("saving")
        return 1
    def __setstate__(self, _): stand_at("restoring")
gate, ran = Gate(), []
"""
STAGES = ("waiting", "saving", "restoring", "handing-over", "just-moved")


def processes_of(job):
    """Another suite's cluster may have a job with the same id."""
    own = {f"SLURM_JOB_ID={job}".encode(), f"SLURM_CONF={os.environ['SLURM_CONF']}".encode()}
    listed = subprocess.run(["pgrep", "-f", "/tmp/tether-"], capture_output=True, text=True).stdout
    for pid in map(int, listed.split()):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
            if own <= set(file.read().split(b"\0")):
                yield pid


def send(job, number):
    pids = list(processes_of(job))
    assert pids or number == signal.SIGCONT
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


@pytest.mark.parametrize("victim", ["service", "old", "new"])
@pytest.mark.parametrize("stage", STAGES)
def test_the_variables_are_in_a_kernel_or_a_save(own_server, stage, victim):
    user, home = own_server.user, own_server.user.home
    user.save_profile("held", **PLAIN, options=["--hold"])
    kernel = own_server.launch("plain", **PLAIN)
    kernel.run(WAIT + WORK + GATE)
    old = job_of(kernel)
    begin_move(kernel, "held")
    new = kernel.when(lambda view: "save" in view and view["move"]["job"])["move"]["job"]
    cell = None
    if stage != "waiting":
        gate = home / ("saving" if stage == "saving" else "restoring")
        gate.touch()
        subprocess.run(["scontrol", "release", new], check=True)
        until((home / f"at-{gate.name}").exists)
        cell = kernel.begin("ran.append(1)", "waits")
        until(lambda: user.tether("outputs", kernel.id)[-1]["cellId"] == "waits")
    if stage == "handing-over":
        send(old, signal.SIGSTOP)
        gate.unlink()
        until(lambda: "The next job has the variables" in user.log_of(kernel.id, "job"))
    elif stage == "just-moved":
        gate.unlink()
        record = user.folder_of(kernel.id) / "record.json"
        while '"isDone": true' not in record.read_text():
            pass

    if victim == "service":
        user.kill_service()
    elif stage == "waiting" and victim == "new":
        subprocess.run(["scancel", new], check=True)
    else:
        send(old if victim == "old" else new, signal.SIGKILL)
    send(old, signal.SIGCONT)
    for name in ("saving", "restoring"):
        (home / name).unlink(missing_ok=True)
    subprocess.run(["scontrol", "release", new], capture_output=True)

    def is_settled(view):
        has_moved = view["jobs"][0]["id"] == new and victim != "new" and "awaitsRestore" not in view
        has_stayed = view.get("move", {}).get("state") == "failed"
        return view["state"] == "ended" or (
            view["state"] == "running" and (has_moved or has_stayed)
        )

    view = kernel.when(is_settled)
    place = "old" if view["jobs"][0]["id"] == old else "new"
    print(f"\n{stage}, {victim} killed: {view['state']} in the {place} job")
    if view["state"] == "ended":
        assert victim == "new" and stage in ("handing-over", "just-moved")
        kernel, cell = resume(own_server, kernel.id, "--profile", "plain"), None
    assert_has_the_work(kernel, job_of(kernel) != old)
    if cell:
        [waited] = [each for each in user.tether("outputs", kernel.id) if each["cellId"] == "waits"]
        assert kernel.value("ran") == ([1] if waited["state"] == "ok" else [])
        assert waited["state"] == "ok" or victim == "old"
    until(lambda: jobs() == [(job_of(kernel), "RUNNING")])
    kernel.shut_down()
    until(lambda: not jobs())


def test_cells_that_ran_while_the_service_stood_still_are_answered_and_not_run_again(own_server):
    """As on a laptop that sleeps through the time limit, with two kernels in the job."""
    user = own_server.user
    first = own_server.launch("short", **PLAIN, walltime="1m", continuations=1, shared=True)
    second = own_server.start("tether-short")
    for kernel in (first, second):
        kernel.run(WAIT + WORK + "ran = []")
    old = job_of(first)
    codes = ["wait('go'); ran.append(1)", "ran.append(2)", "wait('never')", "ran.append(3)"]
    cells = [first.begin(code, f"cell{n}") for n, code in enumerate(codes)]
    until(lambda: len([each for each in user.tether("outputs", first.id) if each["cellId"]]) == 4)
    with frozen(user.service_pid()):
        (user.home / "go").touch()
        until(lambda: not jobs())
    replies = [first.finish(cell)[0] for cell in cells]
    assert [each["status"] for each in replies] == ["ok", "ok", "error", "aborted"]
    assert first.value("ran") == [1, 2]
    for kernel in (first, second):
        assert_has_the_work(kernel)
    assert job_of(first) == job_of(second) != old and len(jobs()) == 1
