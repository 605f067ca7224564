"""A kernel in a job that the user has made with plain sbatch."""

import subprocess

import pytest
from support.cluster import jobs
from support.faults import processes_on_nodes
from support.server import Server
from support.user import leftovers, site, until

DASK = {"scheduler": "slurm", "engine": "dask", "environment": {"venv": site("dask")}}
HOSTS = "sorted(set(client.run(__import__('socket').gethostname).values()))"


@pytest.fixture
def job(newcomer):
    size = ["--nodes=2", "--cpus-per-task=2", "--mem=4G", "--time=30", "--job-name=mine"]
    job = newcomer.run("sbatch", "--parsable", *size, "--wrap=exec sleep infinity").stdout.strip()
    until(lambda: f"job {job} RUNNING" in leftovers())
    yield job
    subprocess.run(["scancel", job], check=True)


def assert_only_the_job_is_left(job):
    until(lambda: not processes_on_nodes("tether"))
    until(lambda: subprocess.getoutput("squeue -hs -o %i").split() == [f"{job}.batch"])
    assert subprocess.getoutput("squeue -h -o '%i %T'") == f"{job} RUNNING"


def test_it_hosts_dask_and_outlives_a_shutdown_and_a_crash_of_the_service(own_server, job):
    user = own_server.user
    kernel = own_server.launch("mine", job=int(job), **DASK)
    assert kernel.value(HOSTS) == ["node1", "node2"]
    view = kernel.when(lambda view: view["endsAt"])
    assert view["jobs"] == [{"id": job}] and not jobs()
    [allocation] = own_server.call("GET", "/tether/api/overview")["allocations"]
    assert [allocation[key] for key in ("nodes", "cores", "memory", "isBorrowed")] == [
        2,
        4,
        8192,
        True,
    ]
    assert kernel.run("!srun hostname | sort").split() == ["node1", "node2"]
    kernel.run("x = 42")
    user.kill_service()
    kernel.when(lambda view: view["state"] == "running")
    assert kernel.value("client.submit(abs, -x).result()") == 42
    kernel.shut_down()
    assert_only_the_job_is_left(job)

    kernel = own_server.start("tether-mine")
    assert kernel.value("client.submit(abs, -1).result()") == 1
    own_server.end()
    user.kill_service()
    user.tether("stop", "--job", kernel.id)
    assert_only_the_job_is_left(job)
    own_server.begin()


def test_the_dialog_offers_it_and_its_end_is_named(own_server, job):
    user = own_server.user
    user.save_profile("plain", scheduler="slurm", nodes=3, environment={"venv": site("bare")})
    [offered] = own_server.call("POST", "/tether/api/plan", {"profile": "plain"})["jobs"]
    assert offered["id"] == job and "mine: 2 nodes" in offered["text"]
    started = own_server.call(
        "POST", "/tether/api/start", {"profile": "plain", "changes": {"job": job}}
    )
    user.kernel_when(started["id"], lambda view: view["state"] == "running")
    user.run("scancel", job)
    assert user.ended(started["id"])["cause"] == "cancelled"
    user.save_profile("late", job=job, **DASK)
    status, answer = own_server.try_start("tether-late")
    assert status == 500 and f"Job {job} has ended" in answer["message"]


@pytest.mark.parametrize("size", ["--exclusive", "--ntasks=2 --gpus-per-task=1"])
def test_the_kernel_has_all_of_the_jobs_gpus(own_server, size):
    user = own_server.user
    submit = ["sbatch", "--parsable", "--nodes=1", "--time=30", *size.split()]
    job = user.run(*submit, "--wrap=exec sleep infinity").stdout.strip()
    try:
        until(lambda: f"job {job} RUNNING" in leftovers())
        kernel = own_server.launch(
            "gpus", job=job, scheduler="slurm", environment={"venv": site("bare")}
        )
        assert kernel.value("__import__('os').environ.get('CUDA_VISIBLE_DEVICES')") == "0,1"
        kernel.shut_down()
    finally:
        user.run("scancel", job)


def test_another_users_job_and_no_job_are_refused(own_server):
    submit = ["sbatch", "--parsable", "--output=/dev/null", "--wrap=exec sleep infinity"]
    theirs = subprocess.check_output(submit, text=True).strip()
    try:
        until(lambda: f"job {theirs} RUNNING" in leftovers())
        for job, words in [
            (theirs, "yours|not to you"),
            (99999, "has ended"),
            ("current", "does not run in"),
        ]:
            own_server.user.save_profile(f"job-{job}", job=job, **DASK)
            status, answer = own_server.try_start(f"tether-job-{job}")
            assert status == 500 and any(each in answer["message"] for each in words.split("|")), (
                answer
            )
        assert f"job {theirs} RUNNING" in leftovers()
    finally:
        subprocess.run(["scancel", theirs], check=True)


def test_a_jupyter_inside_a_job_gets_a_tile_for_it(newcomer, job):
    class InJob(type(newcomer)):
        """Its commands are steps of the job, as under salloc or Open OnDemand."""

        def argv(self, *command, **variables):
            step = [
                "srun",
                f"--jobid={job}",
                "--overlap",
                "--nodes=1",
                "--ntasks=1",
                "--nodelist=node1",
            ]
            return newcomer.argv(*step, *command, **variables)

    inside = InJob.__new__(InJob)
    inside.__dict__.update(vars(newcomer), host="node1")
    server, outside = Server(inside), Server(newcomer)
    try:
        kernel = server.start("tether-current-job")
        assert kernel.value("__import__('os').environ['SLURM_JOB_ID']") == job
        until(lambda: "tether-local" in outside.kernelspecs())
        assert "tether-current-job" not in outside.kernelspecs()
        server.call("DELETE", f"/api/kernels/{kernel.id}")
        assert newcomer.ended(kernel.id)["cause"] == "released"
        assert server.call("GET", "/api/status")["kernels"] == 0
        assert f"job {job} RUNNING" in leftovers() and not jobs()
    finally:
        server.stop()
        outside.stop()
