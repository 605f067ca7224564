"""GPUs that YARN counts but cannot confine, and a stand-in `nvidia-smi`."""

import glob

import pytest
from support import hadoop
from support.environments import ending_of, private_venv
from support.user import site

[SPARK_HOME] = glob.glob(site("engines/lib/python*/site-packages/pyspark"))
SPARK = {
    "scheduler": "yarn",
    "engine": "spark",
    "environment": {"venv": site("bare"), "variables": {"SPARK_HOME": SPARK_HOME}},
}
SMALL = {"count": 2, "cores": 1, "memory": "600MiB"}

pytestmark = pytest.mark.usefixtures("no_kernel_is_left")


def booked_gpus():
    used = hadoop.manager("metrics")["clusterMetrics"]["totalUsedResourcesAcrossPartition"]
    resources = used["resourceInformations"]["resourceInformation"]
    return sum(each["value"] for each in resources if each["name"] == "yarn.io/gpu")


def test_sparks_own_settings_need_no_discovery_script(server):
    conf = {"spark.executor.resource.gpu.amount": 1, "spark.task.resource.gpu.amount": 1}
    kernel = server.launch("own", workers=SMALL, spark={"conf": conf}, **SPARK)
    look = "lambda _: len(__import__('pyspark').TaskContext.get().resources()['gpu'].addresses)"
    assert kernel.value(f"sc.range(2, numSlices=2).map({look}).collect()") == [1, 1]
    hadoop.await_workers(kernel, 2)
    assert booked_gpus() == 2
    kernel.shut_down()


def test_the_driver_and_each_executor_get_the_profiles_gpus(server):
    kernel = server.launch("keys", gpus=1, workers=SMALL, **SPARK)
    assert kernel.value("(sc.range(4).sum(), list(sc.resources))") == (6, ["gpu"])
    hadoop.await_workers(kernel, 2)
    assert booked_gpus() == 3
    kernel.shut_down()


def test_dask_workers_have_gpus_and_the_kernel_none(server, user):
    environment = {"venv": str(private_venv(user, "engines"))}
    workers = {**SMALL, "gpus": 1}
    kernel = server.launch(
        "dask", scheduler="yarn", engine="dask", workers=workers, environment=environment
    )
    assert kernel.value("client.submit(abs, -42, resources={'GPU': 1}).result()") == 42
    hadoop.await_workers(kernel, 2)
    assert booked_gpus() == 2
    kernel.shut_down()


def test_more_gpus_than_a_container_can_have_are_named(server):
    ended = ending_of(server, "greedy", workers={"gpus": 3}, **SPARK)
    assert ended["cause"] == "gpu"
    assert 'at most 2. Lower "workers.gpus"' in ended["message"]


def test_a_node_with_no_nvidia_smi_is_named(server):
    conf = {"spark.executorEnv.PATH": "/usr/bin:/bin"}
    kernel = server.launch("blind", workers={**SMALL, "gpus": 1}, spark={"conf": conf}, **SPARK)
    trouble = kernel.when(lambda view: view["trouble"])["trouble"]
    assert trouble["cause"] == "gpu" and "nvidia-smi" in trouble["hint"]
    kernel.shut_down()
