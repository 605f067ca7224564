"""Budgets, caps and submit limits, which only a Slurm with accounting has."""

import subprocess

import pytest
from support.cluster import configured, jobs
from support.environments import ending_of
from support.scaling import await_count
from support.user import site, until

PLAIN = {"scheduler": "slurm", "environment": {"venv": site("bare")}}
DASK = {"scheduler": "slurm", "engine": "dask", "environment": {"venv": site("dask")}}
SMALL = {"cores": 1, "memory": "600MiB"}

# Slurm queues each of these, and never starts it.
STUCK = {
    "budget": ({"account": "spent", "walltime": "1h"}, "bad-account", "left of the budget"),
    "qos-cap": ({"qos": "small", "cores": 4}, "request-too-large", "QOS small allows cpu=2"),
    "account-cap": (
        {"account": "narrow", "memory": "3GiB"},
        "request-too-large",
        "account narrow allows mem=2G",
    ),
    "wall": ({"qos": "brief", "walltime": "1h"}, "request-too-large", '"walltime"'),
    "least": ({"qos": "large", "cores": 1}, "bad-request", "smaller than its QOS allows"),
    "sentence": ({"queue": "special"}, "bad-account", "does not take its QOS"),
}


def test_a_job_that_can_never_start_says_so_within_a_minute(server, user):
    kernels = {name: server.launch(name, **PLAIN, **case[0]) for name, case in STUCK.items()}
    for name, (_, cause, words) in STUCK.items():
        ended = user.ended(kernels[name].id)
        assert (name, ended["cause"]) == (name, cause)
        assert words in ended["message"]
        # The promise is about Tether's own timers, which leave half of this to spare.
        assert ended["endedAt"] - ended["createdAt"] < 60_000
    assert jobs() == []


def test_a_job_that_waits_for_the_users_other_job_is_kept(server, user):
    first = server.launch("capped", qos="small", cores=2, **PLAIN)
    first.run("pass")
    second = server.start("tether-capped")
    view = second.when(lambda view: view["wait"] and "QOSMax" in view["wait"]["code"])
    assert not view["wait"]["blocked"]
    # A job that is above the same cap by itself is given up meanwhile.
    assert ending_of(server, "over", qos="small", cores=3, **PLAIN)["cause"] == "request-too-large"
    assert second.view()["state"] == "queued"
    first.shut_down()
    assert second.value("6 * 7") == 42


def test_a_job_that_waits_for_budget_that_a_running_job_has_booked_is_kept(server):
    subprocess.run(
        ["sacctmgr", "-i", "modify", "account", "spent", "set", "RawUsage=0"], check=True
    )
    first = server.launch("booked", account="spent", walltime=4, **PLAIN)
    first.run("pass")
    second = server.start("tether-booked")
    wait = second.when(lambda view: view["wait"] and "Minutes" in view["wait"]["code"])["wait"]
    assert "unless jobs that run now end early" in wait["text"]
    first.shut_down()
    assert second.value("6 * 7") == 42


@pytest.mark.parametrize(
    ("settings", "cause", "words"),
    [
        (
            {"qos": "staff"},
            "bad-account",
            "one of yours: normal, brief, few, large, small, special",
        ),
        ({"account": "$(touch x)\n#SBATCH --hold"}, "bad-account", '"account"'),
        ({"reservation": "absent"}, "bad-request", "scontrol show reservation"),
        ({"gpus": "h100:1"}, "gpu", "at most these GPUs: a100:2"),
        ({"gpus": 3}, "gpu", "at most these GPUs: a100:2"),
        (
            {"queue": "strict", "options": ["--comment=closed"]},
            "bad-request",
            "not allowed on Fridays",
        ),
    ],
)
def test_a_refusal_says_what_the_site_would_take(newcomer, settings, cause, words):
    newcomer.save_profile("refused", **PLAIN, **settings)
    done = newcomer.run("jupyter-tether", "start", "refused", check=False)
    assert done.returncode == 1 and words in done.stderr
    assert [kernel["cause"] for kernel in newcomer.kernels()] == [cause]
    assert not (newcomer.home / "x").exists()


def test_a_scale_up_takes_what_the_submit_limit_leaves_and_the_rest_later(server, user):
    other = server.launch("other", qos="few", **PLAIN)
    kernel = server.launch("few", qos="few", workers={"count": 1, **SMALL}, **DASK)
    await_count(kernel, 1)
    user.tether("scale", kernel.id, "3")
    view = kernel.when(
        lambda view: (
            (view["wait"] or {}).get("code") == "submit-limit"
            and [worker["state"] for worker in view["workers"]].count("running") == 2
        )
    )
    assert view["trouble"] is None and len(jobs()) == 3
    assert ending_of(server, "fourth", qos="few", **PLAIN)["cause"] == "submit-limit"

    other.shut_down()
    assert await_count(kernel, 3)["wait"] is None
    assert kernel.value("len(client.nthreads())") == 3


@pytest.mark.parametrize("largest", [2, 0])
def test_a_scale_up_is_split_to_fit_the_largest_array(server, user, largest):
    with configured(f"MaxArraySize={largest}"):
        kernel = server.launch("split", workers={"count": 4, **SMALL}, **DASK)
        view = await_count(kernel, 4)
        assert view["trouble"] is None and len(jobs()) == 4
        assert kernel.value("len(client.nthreads())") == 4
        kernel.shut_down()
        until(lambda: not jobs())
