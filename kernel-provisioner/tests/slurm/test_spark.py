import re
import subprocess

import pytest
from support.diagnosis import assert_healthy
from support.server import status_of
from support.user import site, until

AWKWARD = "two  words, 'single' \"double\" $(touch x) `touch x` \\ # é\nspark.injected=yes"

ENVIRONMENTS = {
    "4": {"venv": site("engines")},
    "3.5": {"venv": site("bare"), "modules": ["spark/3.5"]},
}

HELPERS = """
import os, socket
def on_executors(look):
    def task(_):
        from pyspark import BarrierTaskContext
        BarrierTaskContext.get().barrier()
        yield look()
    return sorted(set(sc.range(6, numSlices=6).barrier().mapPartitions(task).collect()))
def executors():
    listed = sc._jsc.sc().statusStore().executorList(True)
    return sorted((listed.apply(i).id(), listed.apply(i).hostPort()) for i in range(listed.size()))
"""


@pytest.fixture(scope="module", params=ENVIRONMENTS)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def kernel(server, version):
    kernel = server.launch(
        f"spark-{version}",
        scheduler="slurm",
        engine="spark",
        nodes=3,
        cores=4,
        memory="5GiB",
        workers={"count": 3, "cores": 2, "memory": "2GiB"},
        environment=ENVIRONMENTS[version],
        spark={
            "conf": {
                "spark.sql.shuffle.partitions": 7,
                "spark.sql.warehouse.dir": f"{server.user.home}/warehouse-{version}",
                "spark.custom.awkward": AWKWARD,
                "spark.executorEnv.AWKWARD": AWKWARD,
                "spark.driver.extraJavaOptions": "-Dspaced='a b' -Dplain=c",
            }
        },
    )
    kernel.run(HELPERS)
    yield kernel
    kernel.shut_down()
    assert_healthy(kernel)


def test_one_executor_on_each_node(kernel, version):
    assert kernel.value("spark.version").startswith(f"{version}.")
    assert kernel.value("on_executors(socket.gethostname)") == ["node1", "node2", "node3"]
    assert kernel.value("sc.getConf().get('spark.executor.memory')") == "2048m"
    view = kernel.view()
    assert len(view["jobs"]) == 1
    assert sorted(w["host"] for w in view["workers"] if w["state"] == "running") == [
        f"node{n}" for n in (1, 2, 3)
    ]


def test_spark_comes_from_where_the_profile_says(kernel, version):
    python = f"{ENVIRONMENTS[version]['venv']}/bin/python"
    has_pyspark = (
        subprocess.run([python, "-c", "import pyspark"], capture_output=True).returncode == 0
    )
    assert has_pyspark == (version == "4")
    source = site("engines" if has_pyspark else "spark-3.5")
    assert kernel.value("__import__('pyspark').__file__").startswith(source)


def test_tasks_can_use_a_module_beside_the_notebook_and_nothing_litters_it(kernel, version):
    home = kernel.server.user.home
    assert not (home / f"warehouse-{version}").exists()
    (home / "helpers.py").write_text("def double(n): return 2 * n")
    assert kernel.value("sc.range(101).map(__import__('helpers').double).sum()") == 10100


def test_settings_arrive_intact(kernel):
    assert kernel.value("spark.conf.get('spark.custom.awkward')") == AWKWARD
    assert kernel.value("spark.conf.get('spark.injected', None)") is None
    assert kernel.value("spark.conf.get('spark.sql.shuffle.partitions')") == "7"
    assert kernel.value("sc._jvm.System.getProperty('spaced')") == "a b"
    assert kernel.value("on_executors(lambda: os.environ['AWKWARD'])") == [AWKWARD]
    assert not list(kernel.server.user.home.rglob("x"))


def test_the_secret_is_in_no_command_line_and_no_log(kernel):
    assert kernel.value("sc.getConf().get('spark.authenticate')") == "true"
    secret = kernel.value("sc.getConf().get('spark.authenticate.secret')")
    processes = subprocess.check_output(["ps", "-eww", "-o", "args"], text=True)
    logs = kernel.server.user.tether("logs", kernel.id)
    assert "CoarseGrainedExecutorBackend" in processes
    assert "CoarseGrainedExecutorBackend" in logs["worker-1"]
    assert secret not in processes + str(logs)


def test_the_web_pages_refuse_everyone_but_jupyter(kernel):
    logs = kernel.server.user.tether("logs", kernel.id)
    pages = re.findall(r"Bound \w+WebUI .* at (http://10\.7\d\.0\.\d+:\d+)", "".join(logs.values()))
    assert len(pages) == 4
    assert {status_of(f"{page}/json/") for page in pages} <= {414, 431}
    assert status_of(kernel.value("sc._jsc.sc().uiWebUrl().get()")) in {414, 431}
    [application] = kernel.server.call("GET", kernel.value("sc.uiWebUrl") + "api/v1/applications")
    assert application["id"] == kernel.value("sc.applicationId")


def test_interrupt_cancels_the_job(kernel):
    marker = kernel.server.user.home / f"{kernel.id}.started"
    request = kernel.begin(
        "import pathlib, time\n"
        f"touch = pathlib.Path({str(marker)!r}).touch\n"
        "sc.range(6, numSlices=6).foreach(lambda n: (touch(), time.sleep(3600)))"
    )
    until(marker.exists)
    kernel.interrupt()
    assert kernel.finish(request)[0]["ename"] == "KeyboardInterrupt"
    until(lambda: kernel.value("list(sc.statusTracker().getActiveJobsIds())") == [])
    assert kernel.value("sc.range(101).sum()") == 5050


def test_stop_then_get_or_create(kernel):
    application = kernel.value("sc.applicationId")
    kernel.run(
        "from pyspark.sql import SparkSession\n"
        "spark.stop()\n"
        "spark = SparkSession.builder.config('spark.sql.shuffle.partitions', 3).getOrCreate()"
    )
    assert kernel.value("spark.conf.get('spark.sql.shuffle.partitions')") == "3"
    assert kernel.value("spark.range(101).groupBy().sum().first()[0]") == 5050
    assert kernel.value("sc.range(101).sum()") == 5050
    assert kernel.value("sc.applicationId") == application


def test_a_restart_keeps_the_executors_and_clears_the_rest(kernel):
    before = kernel.value("(sc.applicationId, executors())")
    jobs = kernel.view()["jobs"]
    kernel.run(
        "table = spark.range(10).cache()\n"
        "table.count()\n"
        "table.createTempView('own')\n"
        "table.createGlobalTempView('shared')\n"
        "spark.conf.set('spark.sql.shuffle.partitions', 11)"
    )
    assert kernel.value("len(sc._jsc.getPersistentRDDs())") == 1
    kernel.restart()
    kernel.run(HELPERS)
    assert kernel.value("(sc.applicationId, executors())") == before
    assert kernel.view()["jobs"] == jobs
    assert kernel.value("spark.catalog.listTables('global_temp')") == []
    assert kernel.value("len(sc._jsc.getPersistentRDDs())") == 0
    assert kernel.value("spark.conf.get('spark.sql.shuffle.partitions')") == "7"
    kernel.run("total = sc.accumulator(0); sc.range(101).foreach(total.add)")
    assert kernel.value("total.value") == 5050
