"""What each version of Spark must do on YARN. A test module adds the fixture `kernel`."""

import subprocess
import zipfile

from . import hadoop, notebooks
from .environments import ONLY_SHIPPED, private_venv
from .survival import move_to
from .user import leftovers, until

AWKWARD = "two  words, 'single' \"double\" $(touch x) `touch x` $HOME \\ # é\nspark.injected=yes"

SHUFFLE_MANAGER = """
package plugin;
public class Shuffle extends org.apache.spark.shuffle.sort.SortShuffleManager {
    public Shuffle(org.apache.spark.SparkConf conf) {
        super(conf);
        System.out.println("Custom shuffle, with " + System.getProperty("java.library.path"));
    }
}"""

# Its first tasks wait until the kernel closes a socket, so it lasts until the workers have come.
SORT = """
import concurrent.futures, contextlib, socket
from pyspark.sql import functions as F
gate = socket.create_server(("", 0))
place = socket.gethostname(), gate.getsockname()[1]
def held(part):
    with contextlib.suppress(OSError):
        socket.create_connection(place).recv(1)
    return part
def summarise(part):
    values = [row.n for row in part]
    yield values[0], values[-1], len(values), values == sorted(values)
def sort():
    starts = spark.range(10, numPartitions=10).select(F.udf(held, "long")("id").alias("part"))
    rows = starts.selectExpr("explode(sequence(part * 100000, part * 100000 + 99999)) AS i")
    shuffled = rows.selectExpr("i * 7919 % 1000000 AS n").orderBy("n")
    return shuffled.rdd.mapPartitions(summarise).collect()
sorting = concurrent.futures.ThreadPoolExecutor().submit(sort)
"""


def build_plugin(home, spark_home):
    (home / "Shuffle.java").write_text(SHUFFLE_MANAGER)
    command = ["javac", "-nowarn", "-proc:none", "-cp", f"{spark_home}/jars/*", "-d", home]
    subprocess.run([*command, home / "Shuffle.java"], check=True)
    with zipfile.ZipFile(home / "plugin.jar", "w") as jar:
        jar.write(home / "plugin/Shuffle.class", "plugin/Shuffle.class")


def launch(server, spark_home, modules=(), **variables):
    user = server.user
    venv = private_venv(user, "bare")
    build_plugin(user.home, spark_home)
    (user.home / "table.txt").write_text("sent along")
    on_both = {"extraClassPath": "plugin.jar", "extraJavaOptions": "-Djava.library.path=/opt/fast"}
    kernel = server.launch(
        "spark",
        scheduler="yarn",
        engine="spark",
        workers={"cores": 1, "memory": "600MiB"},
        options=["--jars plugin.jar", "--files=table.txt"],
        environment={
            "venv": str(venv),
            "modules": modules,
            "variables": {"AWKWARD": AWKWARD, **variables},
        },
        spark={
            "conf": {
                "spark.dynamicAllocation.enabled": True,
                "spark.dynamicAllocation.maxExecutors": 2,
                "spark.dynamicAllocation.executorIdleTimeout": "5s",
                "spark.dynamicAllocation.shuffleTracking.timeout": "5s",
                "spark.sql.shuffle.partitions": 6,
                "spark.sql.adaptive.enabled": False,
                "spark.shuffle.manager": "plugin.Shuffle",
                "spark.custom.awkward": AWKWARD,
                **{
                    f"spark.{role}.{k}": v
                    for role in ("driver", "executor")
                    for k, v in on_both.items()
                },
            }
        },
    )
    hadoop.application_of(kernel)
    venv.rename(f"{venv}-away")
    kernel.when(lambda view: view["state"] == "running" or view["cause"])
    assert kernel.view()["cause"] is None, kernel.view()["message"]
    assert "and not in the notebook's folder" in notebooks.shown_by(kernel, "pass")
    return kernel


def containers(kernel):
    return hadoop.application_of(kernel)["runningContainers"]


def test_a_sort_makes_the_workers_rise_and_fall(kernel):
    assert (kernel.view()["workers"], containers(kernel)) == ([], 1)
    kernel.run(SORT)
    workers = hadoop.await_workers(kernel, 2)
    assert [(worker["cores"], worker["memory"]) for worker in workers] == [(1, 984)] * 2
    assert containers(kernel) == 3
    kernel.run("gate.close()")
    parts = kernel.value("sorting.result()")
    assert len(parts) == 6 and all(is_sorted for *_, is_sorted in parts)
    assert [first for first, *_ in parts] == [0, *(last + 1 for _, last, *_ in parts[:-1])]
    assert sum(length for *_, length, _ in parts) == 1_000_000

    hadoop.await_workers(kernel, 0)
    assert {worker["cause"] for worker in kernel.view()["workers"]} == {"released"}
    until(lambda: containers(kernel) == 1)


def test_settings_jars_and_files_reach_the_driver_and_the_executors(kernel):
    assert kernel.value("spark.conf.get('spark.custom.awkward')") == AWKWARD
    assert kernel.value("spark.conf.get('spark.injected', None)") is None
    hadoop.log_with(kernel, "job", "Custom shuffle, with /opt/fast")
    hadoop.log_with(kernel, "worker-1", "Custom shuffle, with /opt/fast")
    kernel.run(f"import os, {ONLY_SHIPPED}")
    look = f"{ONLY_SHIPPED}.ANSWER, os.environ['AWKWARD'], open('table.txt').read()"
    seen = kernel.value(f"sc.range(1).map(lambda _: ({look})).first()")
    assert seen == (42, AWKWARD, "sent along")


def test_a_python_function_in_sql_finds_the_shipped_environment(kernel):
    function = f"F.udf(lambda n: n + __import__('{ONLY_SHIPPED}').ANSWER, 'long')"
    assert kernel.value(f"spark.range(1, 2).select({function}('id')).first()[0]") == 43


def test_settings_for_the_start_fail_the_cell_with_the_profiles_lines(kernel):
    builder = "from pyspark.sql import SparkSession\nSparkSession.builder.master('yarn')"
    words = notebooks.failure_of(
        kernel, f"{builder}.config('spark.executor.memory', '2g').getOrCreate()"
    )
    assert 'spark:\n  conf:\n    spark.executor.memory: "2g"' in words
    assert kernel.value("spark.conf.get('spark.executor.memory')") == "600m"
    kernel.run(f"spark.stop()\n{builder}.config('spark.executor.memory', '600m').getOrCreate()")
    assert kernel.value("(sc.range(101).sum(), spark.range(5).count())") == (5050, 5)
    assert kernel.value("sc.getConf().get('spark.network.crypto.enabled')") == "true"


def test_what_a_task_prints_is_in_its_executors_log(kernel):
    assert notebooks.logs_what_a_task_prints(kernel, "spark").startswith("worker-")


def test_the_ui_shows_no_secret(kernel):
    application = hadoop.application_of(kernel)
    page = hadoop.control(
        "proxy", f"{application['id']}/api/v1/applications/{application['id']}/environment"
    )
    assert "plugin.Shuffle" in page
    path = f"{kernel.value('sc.uiWebUrl')}api/v1/applications/{application['id']}/environment"
    linked = str(kernel.server.call("GET", path))
    assert "plugin.Shuffle" in linked
    assert hadoop.leaks(kernel, {"Spark UI": page, "through Jupyter": linked}) == []


def test_a_restart_keeps_the_application(kernel):
    [job] = kernel.view()["jobs"]
    kernel.run("spark.range(3).createTempView('before'); spark.stop()")
    kernel.restart()
    assert kernel.value("sc.applicationId") == job["id"]
    assert kernel.value("spark.catalog.tableExists('before')") is False
    assert kernel.value("sc.range(101).sum()") == 5050


def test_the_driver_finds_another_edge_node_through_hdfs(kernel):
    kernel.run("x = 42")
    move_to("login2")(kernel)
    assert kernel.value("spark.range(x).count()") == 42


def test_shutdown_leaves_nothing_but_the_logs(kernel):
    ended = kernel.shut_down()
    assert hadoop.application_of(kernel)["finalStatus"] == "SUCCEEDED"
    assert hadoop.files("/user/tether-test/.tether/staging") == {}
    until(lambda: leftovers() == "")
    until(lambda: hadoop.application_of(kernel)["logAggregationStatus"] == "SUCCEEDED")
    hadoop.log_with(kernel, ended["workers"][-1]["id"], "Custom shuffle")
    hadoop.log_with(kernel, "engine", "Final app status: SUCCEEDED")
