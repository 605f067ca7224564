"""Waiting, refusals, and jobs that end."""

from pathlib import Path

import pytest
from support.cluster import cluster_full
from support.environments import ending_of
from support.server import Server
from support.user import leftovers, site, until

PLAIN = {"scheduler": "slurm", "environment": {"venv": site("bare")}}
HOG = "lambda: (b'x' * 2**30, __import__('time').sleep(600))"


def test_cells_wait_for_the_job_and_other_kernels_do_not(server):
    with cluster_full():
        queued = server.launch("waiting", **PLAIN)
        first, second = queued.begin("n = 6; print('first')"), queued.begin("print(n * 7)")
        view = queued.when(lambda view: view["wait"] and view["wait"]["code"] == "Resources")
        assert view["state"] == "queued"
        assert view["wait"]["text"] == "Waiting for enough nodes to be free."

        other = server.start("python3")
        assert other.value("1 + 1") == 2
    assert queued.finish(first)[1] == "first\n"
    assert queued.finish(second)[1] == "42\n"
    until(lambda: server.call("GET", f"/api/kernels/{queued.id}")["execution_state"] == "idle")
    queued.shut_down()


def test_shutting_down_while_queued_leaves_no_job(server):
    with cluster_full():
        kernel = server.launch("waiting", **PLAIN)
        job = kernel.when(lambda view: view["jobs"])["jobs"][0]["id"]
        assert f"job {job} PENDING" in leftovers()
        assert kernel.shut_down()["cause"] == "released"
        assert f"job {job} " not in leftovers()


def test_a_request_that_can_never_start_says_so(server):
    ended = ending_of(server, "endless", walltime="9h", **PLAIN)
    assert ended["cause"] == "request-too-large"
    assert 'Lower "walltime"' in ended["trouble"]["hint"]
    assert "with the reason Partition" in ended["trouble"]["evidence"]
    assert "job " not in leftovers()


def test_a_refusal_shows_slurms_words_and_the_server_can_still_exit(newcomer):
    newcomer.save_profile("astray", queue="nowhere", **PLAIN)
    server = Server(newcomer)
    try:
        status, answer = server.try_start("tether-astray")
        assert status == 500
        assert "Invalid partition name specified" in answer["message"]
        assert [kernel["cause"] for kernel in newcomer.tether("ls", "--all")] == ["bad-partition"]
    finally:
        server.stop()


@pytest.mark.parametrize("options", [[], ["--signal=TERM@60"]], ids=["plain", "warned by TERM"])
def test_a_cancelled_job_ends_the_kernel_and_is_not_submitted_again(server, options):
    kernel = server.launch(f"doomed-{len(options)}", options=options, walltime="1h", **PLAIN)
    folder = Path(kernel.value("__import__('tether_agent').__path__[0]"))
    assert folder.is_dir()
    server.user.run("scancel", kernel.view()["jobs"][0]["id"])
    assert server.user.ended(kernel.id)["cause"] == "cancelled"
    # An agent that Slurm has had to kill leaves this behind.
    assert not folder.exists()
    until(lambda: kernel.id not in server.kernel_ids())
    assert server.user.tether("ls") == []
    assert "job " not in leftovers()


def test_workers_that_do_not_fit_come_as_one_job_array_and_say_why_they_go(server):
    kernel = server.launch(
        "overflow",
        scheduler="slurm",
        engine="dask",
        workers={"count": 3, "cores": 2, "memory": "1GiB"},
        environment={"venv": site("engines")},
    )
    kernel.run("client.wait_for_workers(3)")
    view = kernel.when(lambda view: {w["state"] for w in view["workers"]} == {"running"})
    main, first, second = (job["id"] for job in view["jobs"])
    assert (first, second) == (f"{int(main) + 1}_0", f"{int(main) + 1}_1")

    server.user.run("scancel", second)
    view = kernel.when(lambda view: view["workers"][2]["cause"] == "cancelled")
    assert [worker["state"] for worker in view["workers"]] == ["running", "running", "ended"]
    assert kernel.value("client.submit(sum, [40, 2]).result()") == 42

    kernel.run(f"hog = client.submit({HOG}, workers=['worker-2'])")
    view = kernel.when(lambda view: view["trouble"]["cause"] == "out-of-memory")
    assert 'Raise "workers.memory" above 1GiB' in view["trouble"]["hint"]
    assert ("worker-2", "out-of-memory") in [(w["log"], w["cause"]) for w in view["workers"]]
    assert server.user.tether("diagnose", kernel.id)["cause"] == "out-of-memory"
    server.user.tether("stop", kernel.id)
    assert "job " not in leftovers()


@pytest.mark.parametrize(
    ("settings", "cause", "words"),
    [
        ({"environment": {"modules": ["absent/1"]}}, "module-not-found", "absent/1"),
        ({"environment": {"venv": "~/$(touch x)"}}, "env-not-found", "/$(touch x)"),
        ({"engine": "dask"}, "missing-package", 'pip install "dask[distributed]"'),
        ({"memory": "1TiB"}, "request-too-large", "Requested node configuration is not available"),
    ],
)
def test_a_script_gets_the_reason_for_a_failed_start(newcomer, settings, cause, words):
    newcomer.save_profile("failing", **{**PLAIN, **settings})
    newcomer.tether("sync")
    newcomer.write_notebook("in.ipynb", "tether-failing", "1")
    done = newcomer.run("jupyter", "execute", "in.ipynb", check=False)
    assert done.returncode != 0
    assert words in done.stderr
    assert [(k["state"], k["cause"]) for k in newcomer.tether("ls", "--all")] == [("ended", cause)]
    assert not (newcomer.home / "x").exists()
