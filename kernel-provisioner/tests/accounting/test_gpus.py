"""Slurm hands out dummy GPUs as it does real ones. `nvidia-smi` is a stand-in."""

import pytest
from support.scaling import await_count
from support.user import site, until

ENVIRONMENT = {"venv": site("engines"), "setup": f"PATH={site('nvidia')}:$PATH"}
SITE = {"scheduler": "slurm", "account": "research", "qos": "special", "environment": ENVIRONMENT}
LOOK = "import os, socket; look = lambda: (socket.gethostname(), os.getenv('CUDA_VISIBLE_DEVICES'))"
BOTH_OF_EACH = [(f"node{node}", gpu) for node in (1, 2) for gpu in "01"]


def booked(user):
    """The GPUs of each of the user's jobs, oldest first."""
    rows = user.run("squeue", "--me", "-h", "--sort=i", "--Format=tres-alloc:200").stdout.split()
    return [
        int(dict(pair.split("=") for pair in row.split(",")).get("gres/gpu", 0)) for row in rows
    ]


@pytest.mark.parametrize(
    "asked", [{"gpus": "a100:2"}, {"options": ["--gpus=4"]}], ids=["key", "total"]
)
def test_dask_has_a_worker_for_each_gpu(server, asked):
    asked = {**asked, "options": [*asked.get("options", []), "--nodelist=node[1-2]"]}
    kernel = server.launch("dask", engine="dask", nodes=2, cores=3, memory="4GiB", **asked, **SITE)
    await_count(kernel, 4)
    kernel.run(LOOK)
    assert sorted(kernel.value("list(client.run(look).values())")) == BOTH_OF_EACH
    assert kernel.value("client.submit(abs, -42, resources={'GPU': 1}).result()") == 42
    assert kernel.value("look()[1]") == "0,1"

    def readings(view):
        return sorted(
            (gpu["use"], gpu["memory"])
            for worker in view["workers"]
            for gpu in worker["gpus"]
            if gpu["name"]
        )

    view = kernel.when(lambda view: len(readings(view)) == 4)
    assert readings(view) == [(0, 0), (0, 0), (0.87, 30720), (0.87, 30720)]


def test_spark_has_an_executor_for_each_gpu(server):
    conf = {"spark.task.resource.gpu.amount": 1}
    kernel = server.launch(
        "spark", engine="spark", gpus=2, cores=3, memory=5800, spark={"conf": conf}, **SITE
    )
    await_count(kernel, 2)
    kernel.run(
        f"{LOOK}\nfrom pyspark import BarrierTaskContext\n"
        "def task(_):\n"
        "    BarrierTaskContext.get().barrier()\n"
        "    yield look()[1], BarrierTaskContext.get().resources()['gpu'].addresses\n"
    )
    seen = kernel.value("sc.range(2, numSlices=2).barrier().mapPartitions(task).collect()")
    assert sorted(seen) == [("0", ["0"]), ("1", ["1"])]

    too_many = "spark.builder.config('spark.executor.resource.gpu.amount', 2).getOrCreate()"
    reply, _ = kernel.finish(kernel.begin(too_many))
    assert "workers have 1 GPUs each" in reply["evalue"]


def test_a_kernel_with_no_gpu_has_gpu_workers_in_another_queue(server, user):
    workers = {"count": 2, "queue": "special", "qos": "special", "gpus": "a100:1", "cores": 1}
    kernel = server.launch("apart", engine="dask", workers=workers, **{**SITE, "qos": "normal"})
    await_count(kernel, 2)
    kernel.run(LOOK)
    assert booked(user) == [0, 1, 1]
    seen = kernel.value("set(client.run(look).values())")
    assert len(seen) == 2 and all(gpu in ("0", "1") for _, gpu in seen)


def test_an_added_worker_books_its_own_share_and_the_summary_counts_gpu_hours(server, user):
    kernel = server.launch("grown", engine="dask", gpus=2, **SITE)
    await_count(kernel, 2)
    user.tether("scale", kernel.id, "3")
    await_count(kernel, 3)
    assert booked(user) == [2, 1]
    until(lambda: all(worker["gpus"][0]["name"] for worker in kernel.view()["workers"]))
    record = user.folder_of(kernel.id) / "allocation.json"
    until(lambda: "usedGpuSeconds" in record.read_text())
    bill = kernel.shut_down()["bill"]
    assert 0 < bill["usedGpuSeconds"] < bill["heldGpuSeconds"] <= 3 * bill["seconds"]
