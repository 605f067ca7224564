"""Jobs that the last release started go on under this one. The tests follow on from each other."""

import subprocess
from types import SimpleNamespace

import pytest
from support.cluster import jobs
from support.scaling import await_count
from support.survival import BLOWS
from support.user import User, is_alive, leftovers, site, until

PLAIN = {"scheduler": "slurm", "cores": 1, "environment": {"venv": site("bare")}}
ENGINE = {"scheduler": "slurm", "environment": {"venv": site("engines")}}
WORKER = {"cores": 1, "memory": "700MiB"}
PROFILES = {
    "plain": PLAIN,
    # Two workers fit in the kernel's job, and the third has one of its own.
    "dask": {**ENGINE, "engine": "dask", "cores": 3, "workers": {**WORKER, "count": 3}},
    "spark": {**ENGINE, "engine": "spark", "cores": 2, "workers": {**WORKER, "count": 1}},
}
SUMS = {
    "plain": "sum([40, 2])",
    "dask": "client.submit(sum, [40, 2]).result()",
    "spark": "sc.parallelize([40, 2]).sum()",
}
# Each gives the jobs of the workers, from a task on every one of them.
JOBS_AT_WORK = {
    "dask": "set(client.run(os.getenv, 'SLURM_JOB_ID').values())",
    "spark": "set(sc.range({count}, numSlices={count}).barrier()"
    ".mapPartitions(lambda _: [os.getenv('SLURM_JOB_ID')]).collect())",
}
SAY = "import os, sys; _ = os.write(sys.stdout._original_stdstream_copy, b'said {}\\n')"
EXECUTORS = "sc._jsc.sc().getExecutorMemoryStatus().size() - 1"


@pytest.fixture(scope="module")
def user(installation):
    user = User(PATH=installation.path)
    yield user
    user.leave()


@pytest.fixture(scope="module")
def old(server, installation):
    """The release's kernels, and what it said of them just before it was upgraded."""
    user = server.user
    kernels = {name: server.launch(name, **settings) for name, settings in PROFILES.items()}
    queued = server.launch("queued", **PLAIN, options=["--begin=now+1hour"])
    ended = server.launch("ended", **PLAIN)
    for kernel in [*kernels.values(), ended]:
        kernel.run(f"{SAY.format('before')}; x = 42; pid = os.getpid()")
        until(lambda k=kernel: "said before" in user.tether("logs", k.id)["kernel"])
    await_count(kernels["dask"], 3)
    await_count(kernels["spark"], 1)
    kernels["dask"].run("future = client.submit(abs, -7); future.result()")
    user.run("scancel", ended.view()["jobs"][0]["id"])
    user.ended(ended.id)
    queued.when(lambda view: view["wait"])
    views = {view["id"]: view for view in user.tether("ls", "--all")}
    old = SimpleNamespace(
        kernels=kernels,
        queued=queued,
        ended=ended,
        views=views,
        logs={kernel_id: user.tether("logs", kernel_id) for kernel_id in views},
        diagnosis=user.tether("diagnose", ended.id),
        jobs=sorted(jobs()),
    )

    service = user.service_pid()
    installation.upgrade()
    until(lambda: not is_alive(service) and user.service_pid())
    return old


def standing(view):
    workers = [(worker["id"], worker["state"], worker["host"]) for worker in view["workers"]]
    keys = ("state", "cause", "jobs", "notebook", "host", "createdAt", "startedAt", "detached")
    return [view[key] for key in keys], workers


def is_as_before(old, kernel):
    before = standing(old.views[kernel.id])
    return kernel.when(lambda view: standing(view) == before)


def keeps_its_logs(old, kernel):
    logs = kernel.server.user.tether("logs", kernel.id)
    for source, text in old.logs[kernel.id].items():
        assert logs[source].startswith(text)
    return logs


def test_the_cluster_has_the_same_jobs(old):
    for kernel in [*old.kernels.values(), old.queued]:
        is_as_before(old, kernel)
    assert sorted(jobs()) == old.jobs


@pytest.mark.parametrize("name", PROFILES)
def test_a_kernel_has_its_variables_and_its_engine(old, name):
    assert old.kernels[name].value(f"(x, pid == os.getpid(), {SUMS[name]})") == (42, True, 42)
    if name == "dask":
        assert old.kernels[name].value("future.result()") == 7


def test_an_ended_kernel_has_its_entry_its_logs_and_its_diagnosis(old, user):
    [view] = [view for view in user.tether("ls", "--all") if view["id"] == old.ended.id]
    before = old.views[old.ended.id]
    assert {key: view[key] for key in before} == before
    assert user.tether("logs", old.ended.id) == old.logs[old.ended.id]
    assert user.tether("diagnose", old.ended.id) == old.diagnosis
    assert old.diagnosis["cause"] == "cancelled"


@pytest.mark.parametrize("name", PROFILES)
def test_the_jupyter_that_still_runs_restarts_a_kernel_in_its_job(old, name):
    kernel = old.kernels[name]
    kernel.restart()
    assert kernel.value(f"('x' in dir(), {SUMS[name]})") == (False, 42)
    assert kernel.view()["jobs"] == old.views[kernel.id]["jobs"]
    kernel.run("import os; x = 43")


def test_the_next_jupyter_adopts_them_all(old):
    BLOWS["the server stopped"](old.queued)
    for kernel in old.kernels.values():
        kernel.resume()
        assert kernel.value("x") == 43
    is_as_before(old, old.queued)


@pytest.mark.parametrize("name", ["dask", "spark"])
def test_a_new_worker_works_beside_the_old_ones(old, user, name):
    kernel = old.kernels[name]
    count = PROFILES[name]["workers"]["count"]
    before = kernel.value(JOBS_AT_WORK[name].format(count=count))
    user.tether("scale", kernel.id, str(count + 1))
    await_count(kernel, count + 1)
    if name == "spark":
        until(lambda: kernel.value(EXECUTORS) == count + 1)
    after = kernel.value(JOBS_AT_WORK[name].format(count=count + 1))
    assert before < after and len(after) == len(before) + 1


def test_an_old_agent_retires_a_worker_and_starts_another(old, user):
    kernel = old.kernels["dask"]
    held = len(jobs())
    user.tether("scale", kernel.id, "1")
    await_count(kernel, 1)
    until(lambda: len(jobs()) == held - 2)
    user.tether("scale", kernel.id, "2")
    await_count(kernel, 2)
    assert kernel.value(JOBS_AT_WORK["dask"]) == {old.views[kernel.id]["jobs"][0]["id"]}


@pytest.mark.parametrize("name", PROFILES)
def test_the_next_jupyter_restarts_it_too_and_its_logs_go_on(old, name):
    kernel = old.kernels[name]
    kernel.restart()
    assert kernel.value(f"('x' in dir(), {SUMS[name]})") == (False, 42)
    assert kernel.view()["jobs"][0] == old.views[kernel.id]["jobs"][0]
    kernel.run(SAY.format("after"))
    log = until(lambda: "said after" in (log := keeps_its_logs(old, kernel)["kernel"]) and log)
    assert (log.count("said before"), log.count("said after")) == (1, 1)


def test_the_queued_job_starts_and_works(old):
    kernel = old.queued
    [job] = old.views[kernel.id]["jobs"]
    waiting = kernel.begin("import os; print(os.environ['SLURM_JOB_ID'])")
    subprocess.run(["scontrol", "update", f"JobId={job['id']}", "StartTime=now"], check=True)
    assert kernel.finish(waiting)[1] == f"{job['id']}\n"
    kernel.restart()
    assert (kernel.value("'os' in dir()"), kernel.view()["jobs"]) == (False, [job])


def test_each_stops_and_leaves_nothing(old, user):
    assert user.tether("stop", old.kernels["dask"].id)["cause"] == "released"
    for kernel in (old.kernels["plain"], old.kernels["spark"], old.queued):
        assert kernel.shut_down()["cause"] == "released"
    for kernel in [*old.kernels.values(), old.queued]:
        keeps_its_logs(old, kernel)
    assert user.tether("ls") == []
    until(lambda: leftovers() == "", 60)
    assert list(user.home.glob(".local/**/secrets.json")) == []
