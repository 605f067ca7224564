"""What sites demand of a job, and what they keep or hide."""

import subprocess

import pytest
from support.cluster import cluster_full, configured, jobs
from support.environments import ending_of
from support.scaling import await_count
from support.server import Server
from support.user import site, until

PLAIN = {"scheduler": "slurm", "environment": {"venv": site("bare")}}
DASK = {"scheduler": "slurm", "engine": "dask", "environment": {"venv": site("dask")}}
TOKEN = "correct-horse-battery"


def slurm_variables(kernel, *names):
    return kernel.value(f"[__import__('os').getenv('SLURM_' + name) for name in {names}]")


def test_a_cause_that_rests_on_the_exit_status_is_named(server, user):
    """The node cannot write the job's log, so the status is all that Tether gets."""
    with cluster_full():
        kernel = server.launch("absent", scheduler="slurm", environment={"python": "/absent"})
        job = kernel.when(lambda view: view["jobs"])["jobs"][0]["id"]
        log = user.folder_of(kernel.id) / "job.out"
        log.unlink(missing_ok=True)
        log.symlink_to("/dev/null")
    ended = user.ended(kernel.id)
    listed = user.run("squeue", "-h", "--states=all", f"--jobs={job}", "--Format=exit_code").stdout
    assert listed.split() == ["82:0"]
    assert ended["cause"] == "env-not-found"
    assert "exit status 82" in ended["trouble"]["evidence"]


def test_a_filter_that_demands_ntasks_and_forbids_mem_takes_the_kernel_and_its_workers(server):
    workers = {"count": 2, "cores": 1, "memory": "800MiB"}
    kernel = server.launch(
        "strict", queue="strict", cores=2, memory="2GiB", workers=workers, **DASK
    )
    await_count(kernel, 2)
    assert len(jobs()) == 2
    assert slurm_variables(kernel, "MEM_PER_CPU", "MEM_PER_NODE") == ["1024", None]


def test_a_queue_that_caps_memory_per_core_gives_more_cores_and_they_are_used(server):
    kernel = server.launch("lean", queue="lean", nodes=2, cores=1, memory=2900, **DASK)
    view = await_count(kernel, 2)
    assert slurm_variables(kernel, "CPUS_ON_NODE") == ["3"]
    assert sorted(worker["cores"] for worker in view["workers"]) == [2, 3]


def test_a_queue_of_whole_nodes_has_all_of_each_node_used(server, user):
    kernel = server.launch("whole", queue="whole", nodes=2, cores=2, memory="all", **DASK)
    await_count(kernel, 4)
    user.tether("scale", kernel.id, "5")
    view = await_count(kernel, 5)
    held = {}
    for worker in view["workers"]:
        cores, gpus = held.get(worker["host"], (0, 0))
        held[worker["host"]] = cores + worker["cores"], gpus + len(worker["gpus"])
    assert held.pop(view["host"]) == (3, 2)
    assert list(held.values()) == [(4, 2), (4, 2)]


def test_a_reservation_a_qos_and_a_cluster_are_asked_for(server, user):
    reserve = ["Reservation=course", "Users=tether-test", "Nodes=node2", "StartTime=now"]
    subprocess.run(["scontrol", "create", *reserve, "Duration=60"], check=True)
    try:
        settings = {"queue": "special", "qos": "special", "reservation": "course"}
        kernel = server.launch("course", options=["-M testtether"], **settings, **PLAIN)
        names = "JOB_QOS", "JOB_RESERVATION", "JOB_NODELIST"
        assert slurm_variables(kernel, *names) == ["special", "course", "node2"]
        user.run("scancel", kernel.view()["jobs"][0]["id"])
        assert user.ended(kernel.id)["cause"] == "cancelled"
    finally:
        user.run("scancel", "--me")
        until(lambda: not subprocess.run(["scontrol", "delete", "Reservation=course"]).returncode)
    ended = ending_of(server, "elsewhere", options=["--clusters=absent"], **PLAIN)
    assert "absent" in ended["message"] and jobs() == []


def test_an_imported_script_asks_as_it_did(server, user):
    (user.home / "train.sh").write_text(
        "#SBATCH -p strict --qos=special -N 1 -n 1 -c 2 --mem-per-cpu=700 --gpus-per-node=a100:1\n"
        f"source {site('bare')}/bin/activate\n"
    )
    user.tether("import", "train.sh")
    kernel = server.start("tether-train")
    names = "JOB_QOS", "MEM_PER_CPU", "GPUS_PER_NODE", "GPUS_ON_NODE"
    assert slurm_variables(kernel, *names) == ["special", "700", "a100:1", "1"]


def test_the_sites_database_keeps_no_token(server, user):
    environment = {"venv": site("bare"), "variables": {"A": TOKEN}, "setup": f"export B={TOKEN}"}
    kernel = server.launch("private", scheduler="slurm", environment=environment)
    assert kernel.value("list(map(__import__('os').getenv, 'AB'))") == [TOKEN] * 2
    job = kernel.shut_down()["jobs"][0]["id"]

    def stored(what):
        return subprocess.check_output(["sacct", f"--jobs={job}", f"--{what}"], text=True)

    until(lambda: "#!/bin/bash" in stored("batch-script") and "PATH=" in stored("env-vars"))
    assert TOKEN not in stored("batch-script") + stored("env-vars")
    until(lambda: not list(user.folder_of(kernel.id).glob("*.sh")))


def test_a_job_opts_out_of_ending_a_step_for_one_process_that_runs_out_of_memory(server):
    """With cgroups of version 1, Slurm acts only once a task exits. So the option is what shows."""
    if "OOMKillStep" not in subprocess.getoutput("scontrol show config"):
        pytest.skip("This machine has no cgroups of version 1.")
    kernel = server.launch("tight", memory="400MiB", **PLAIN)
    kernel.run("import subprocess, sys; x = 42")
    hog = "subprocess.run([sys.executable, '-c', 'b\"x\" * 2**30']).returncode"
    assert kernel.value(hog) == -9
    assert slurm_variables(kernel, "OOM_KILL_STEP") == ["0"]
    assert kernel.value("x") == 42


def test_no_count_of_jobs_ahead_is_given_where_the_site_hides_them(server, user):
    def ahead():
        return server.call("POST", "/tether/api/outlook", {"profile": "hidden"})["ahead"]

    user.save_profile("hidden", **PLAIN)
    with configured("PrivateData=jobs"), cluster_full():
        assert ahead() is None
    with cluster_full():
        until(lambda: ahead() == 0)


def test_the_form_and_init_offer_the_users_qos_and_the_queues_gpus(own_server):
    user = own_server.user
    user.tether("init")
    written = (user.profiles / "slurm.yaml").read_text()
    assert "gpus: a100:2" in written and "#   special\n" in written and "staff" not in written
    changes = {"queue": "special", "qos": "small", "gpus": "h100:1"}
    plan = own_server.call("POST", "/tether/api/plan", {"profile": "slurm", "changes": changes})
    assert {problem["key"]: problem["message"] for problem in plan["problems"]} == {
        "gpus": "A node of the queue special has at most these GPUs: a100:2.",
        "qos": "In the queue special you may use: special.",
    }


def test_a_jupyter_that_requires_encrypted_kernels_starts_them(newcomer):
    server = Server(newcomer, "--MappingKernelManager.transport_encryption=required")
    try:
        kernel = server.launch("encrypted", **PLAIN)
        assert kernel.value("6 * 7") == 42
        kernel.restart()
        assert kernel.value("6 * 7") == 42
    finally:
        server.stop()
