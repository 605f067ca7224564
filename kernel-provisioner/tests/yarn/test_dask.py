"""One Dask kernel on YARN, from an environment that is then moved away."""

import pytest
from support import hadoop
from support.environments import ONLY_SHIPPED, look_from_a_worker, private_venv
from support.survival import BLOWS, move_to, survives
from support.user import leftovers, until

AWKWARD = "two  words, 'single' \"double\" $(touch x) `touch x` $HOME {{PWD}} \\ # é"


@pytest.fixture(scope="module")
def venv(user):
    return private_venv(user, "engines")


@pytest.fixture(scope="module")
def kernel(server, venv):
    kernel = server.launch(
        "dask",
        display_name=AWKWARD,
        scheduler="yarn",
        engine="dask",
        options=["--priority=3"],
        workers={"count": 2, "cores": 3, "memory": "1GiB"},
        environment={"venv": str(venv), "variables": {"AWKWARD": AWKWARD}},
    )
    hadoop.application_of(kernel)
    venv.rename(f"{venv}-away")
    hadoop.await_workers(kernel, 2)
    return kernel


def test_each_worker_is_a_container_of_one_application(kernel):
    application = hadoop.application_of(kernel)
    assert len(kernel.view()["jobs"]) == 1
    assert [application[key] for key in ("runningContainers", "priority", "name")] == [
        3,
        3,
        AWKWARD,
    ]
    assert (application["allocatedMB"], application["allocatedVCores"]) == (2048 + 2 * 1280, 7)
    assert sorted(worker["host"] for worker in kernel.view()["workers"]) == ["node1", "node2"]
    assert kernel.value("list(client.nthreads().values())") == [3, 3]


def test_workers_import_what_only_the_shipped_environment_has(kernel, venv):
    look = look_from_a_worker(venv.parent)
    assert kernel.value(f"list(client.run({look}).values())") == [(42, False)] * 2


def test_variables_stay_text(kernel):
    look = "lambda: __import__('os').environ['AWKWARD']"
    assert kernel.value(f"[({look})(), *client.run({look}).values()]") == [AWKWARD] * 3


def test_a_restart_keeps_the_application_and_the_workers(kernel):
    container = "__import__('os').getenv, 'CONTAINER_ID'"
    identity = f"client.run_on_scheduler({container}), sorted(client.run({container}).values())"
    before = kernel.value(f"({identity})"), kernel.view()["jobs"]
    kernel.run("kept = 1")
    kernel.restart()
    assert kernel.value("'kept' in dir()") is False
    assert (kernel.value(f"({identity})"), kernel.view()["jobs"]) == before


@pytest.mark.parametrize("blow", BLOWS)
def test_x_survives(kernel, blow):
    survives(kernel, BLOWS[blow])


def test_the_kernel_and_its_workers_find_another_edge_node_through_hdfs(kernel):
    survives(kernel, move_to("login2"))
    assert kernel.value("client.submit(sum, [40, 2]).result()") == 42


def test_logs_arrive(kernel):
    kernel.run("client.run(lambda: print('said on a worker', flush=True))")
    hadoop.log_with(kernel, "worker-2", "said on a worker")


def test_shutdown_leaves_nothing(kernel):
    assert kernel.shut_down()["cause"] == "released"
    assert hadoop.application_of(kernel)["finalStatus"] == "SUCCEEDED"
    assert hadoop.files("/user/tether-test/.tether/staging") == {}
    until(lambda: leftovers() == "")


def test_the_second_launch_packs_and_uploads_nothing(kernel, server, venv):
    venv.with_name(f"{venv.name}-away").rename(venv)
    (venv / "pyvenv.cfg").touch()
    first = hadoop.log_with(kernel, "job", "Uploading the environment")
    assert "Packing" in first
    before = hadoop.files(hadoop.CACHE)

    second = server.launch("plain", scheduler="yarn", environment={"venv": str(venv)})
    assert second.value(f"__import__('{ONLY_SHIPPED}').ANSWER") == 42
    log = hadoop.log_with(second, "job", "The cluster has the environment already.")
    assert "Packing" not in log and "Uploading" not in log
    assert hadoop.files(hadoop.CACHE) == before
    second.shut_down()
