"""PySpark notebooks that were not written for Tether."""

import os
import re
import subprocess
import zipfile

import pytest
from support import notebooks
from support.faults import processes_on_nodes
from support.notebooks import failure_of
from support.user import site, until

ENVIRONMENTS = {
    "4": ({"venv": site("engines")}, "engines/lib/python*/site-packages"),
    "3.5": ({"venv": site("bare"), "modules": ["spark/3.5"]}, "spark-3.5"),
}
SOURCES = {
    "Extension": """package own;
        import org.apache.spark.sql.SparkSessionExtensions;
        import scala.runtime.BoxedUnit;
        public class Extension implements scala.Function1<SparkSessionExtensions, BoxedUnit> {
            public BoxedUnit apply(SparkSessionExtensions given) {
                System.setProperty("extended", "yes");
                return BoxedUnit.UNIT;
            }
        }""",
    "Twice": """package own;
        public class Twice implements org.apache.spark.sql.api.java.UDF1<Long, Long> {
            public Long call(Long n) { return 2 * n; }
        }""",
}
# Ivy looks in this folder alone, so that nothing leaves the cluster.
IVY = """<ivysettings><settings defaultResolver="own"/><resolvers><filesystem name="own">
    <artifact pattern="{home}/[artifact].[ext]"/></filesystem></resolvers></ivysettings>"""
BUILDER = "from pyspark.sql import SparkSession\nSparkSession.builder"
IN_A_TASK = "sc.range(4, numSlices=4).map(lambda _: {}).distinct().collect()"

# Counts the packets between nodes, and those of them that hold the text.
SNIFF = """
import socket, sys, select
tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
tap.setsockopt(socket.SOL_SOCKET, 33, 2**26)
tap.bind(("eth0", 0))
print("ready", flush=True)
size = found = 0
while tap in select.select([tap, sys.stdin], [], [])[0]:
    packet = tap.recv(2**16)
    size, found = size + len(packet), found + (b"confidential" in packet)
print(size, found)
"""


@pytest.fixture(scope="module", params=ENVIRONMENTS)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def folder(user, version):
    folder = user.home / f"project {version}"
    folder.mkdir()
    return folder


@pytest.fixture(scope="module")
def kernel(server, version, folder):
    server.user.run("true")
    kernel = server.launch(
        f"spark-{version}",
        f"{folder.name}/a.ipynb",
        scheduler="slurm",
        engine="spark",
        nodes=2,
        cores=3,
        memory="5GiB",
        workers={"count": 2, "cores": 2, "memory": "1GiB"},
        environment=ENVIRONMENTS[version][0],
    )
    yield kernel
    kernel.shut_down()


@pytest.fixture(scope="module")
def jars(user, version):
    home = user.home / f"jars-{version}"
    home.mkdir()
    for name, source in SOURCES.items():
        (home / f"{name}.java").write_text(source)
    spark = f"$(echo {site(ENVIRONMENTS[version][1])})/pyspark"
    build = f'javac -nowarn -proc:none -cp "{spark}/jars/*" -d . *.java'
    subprocess.run(build, shell=True, cwd=home, check=True)
    for name in SOURCES:
        with zipfile.ZipFile(home / f"{name.lower()}.jar", "w") as jar:
            jar.write(home / f"own/{name}.class", f"own/{name}.class")
    (home / "ivy.xml").write_text(IVY.format(home=home))
    return home


def heaps():
    executors = processes_on_nodes("CoarseGrainedExecutorBackend")
    return [heap for _, command in executors for heap in re.findall(r"-Xmx\d+M", command)]


def test_a_task_opens_a_relative_path_in_the_notebooks_folder(kernel, folder, user):
    (folder / "beside.txt").write_text("beside")
    (user.home / "sent.txt").write_text("sent")
    (user.home / "sent_module.py").write_text("WORD = 'imported'")
    kernel.run("import pyspark; sc.addFile('../sent.txt'); sc.addPyFile('../sent_module.py')")
    reads = "open('beside.txt').read(), open(pyspark.SparkFiles.get('sent.txt')).read()"
    for _ in ("a new Python worker", "one that is used again"):
        seen = kernel.value(IN_A_TASK.format(f"({reads}, __import__('sent_module').WORD)"))
        assert seen == [("beside", "sent", "imported")]
    kernel.run("read = pyspark.sql.functions.udf(lambda _: open('beside.txt').read())")
    assert kernel.value("spark.range(1).select(read('id')).first()[0]") == "beside"


def test_tasks_run_the_new_code_after_a_restart_or_a_reload(kernel, folder):
    notebooks.runs_new_code_after_a_restart_or_a_reload(kernel, "spark", folder)
    # The earlier kernel's daemons have gone, and each executor has one.
    until(lambda: len({group for group, _ in processes_on_nodes("pyspark.daemon")}) == 2, 30)


def test_a_plan_from_before_a_reload_runs_the_new_code(kernel, folder):
    notebooks.write_helper(folder, 7)
    kernel.run(
        "import helper, importlib, pyspark; importlib.reload(helper)\n"
        "version = pyspark.sql.functions.udf(lambda n: helper.version(n), 'long')\n"
        "plan = spark.range(8, numPartitions=8).select(version('id')).rdd.map(lambda row: row[0])"
    )
    assert kernel.value("set(plan.collect())") == {7}
    notebooks.write_helper(folder, 8)
    kernel.run("importlib.reload(helper)")
    assert kernel.value("set(plan.collect())") == {8}


def test_what_a_task_prints_shows_at_once(kernel):
    assert notebooks.logs_what_a_task_prints(kernel, "spark").startswith("worker-")


def test_the_traffic_between_nodes_is_encrypted(kernel):
    namespace = [
        "ip",
        "netns",
        "exec",
        f"{os.environ['TETHER_NAMESPACES']}-{kernel.view()['host']}",
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*namespace, "python3", "-c", SNIFF], **pipes) as sniffer:
        sniffer.stdout.readline()
        kernel.run(
            "rows = sc.parallelize([f'confidential {n}' for n in range(20000)], 8).collect()"
        )
        size, found = map(int, sniffer.communicate("")[0].split())
    assert size > 100_000
    assert found == 0


@pytest.mark.parametrize(
    ("cell", "note"),
    [
        (f"{BUILDER}.appName('lesson').getOrCreate()", ""),
        (f"{BUILDER}.master('local[*]').getOrCreate()", "not with spark.master=local[*]"),
        (f"{BUILDER}.config('spark.executor.memory', '1g').getOrCreate()", ""),
        ("from pyspark import SparkContext\nsc = SparkContext('local', 'first')", "master=local."),
        ("from pyspark import *\nsc = SparkContext(conf=SparkConf().setAppName('x'))", ""),
        (f"spark.stop()\n{BUILDER}.getOrCreate()", ""),
        ("sc.stop()\nimport pyspark; pyspark.SparkContext.getOrCreate()", ""),
    ],
)
def test_the_usual_first_cells_lead_to_the_running_application(kernel, cell, note):
    application = kernel.value("sc.applicationId")
    printed = kernel.run(cell)
    assert note in printed if note else printed == ""
    assert kernel.value("(sc.applicationId, sc.range(101).sum())") == (application, 5050)
    assert kernel.value("spark.range(101).groupBy().sum().first()[0]") == 5050
    assert kernel.value("spark.conf.get('spark.master')").startswith("spark://")


def test_settings_that_cannot_take_effect_fail_the_cell_and_lose_nothing(kernel):
    kernel.run("kept = spark.range(10).cache(); kept.count()")
    words = failure_of(kernel, f"{BUILDER}.config('spark.executor.memory', '9g').getOrCreate()")
    assert "do not fit" in words and 'spark:\n  conf:\n    spark.executor.memory: "9g"' in words
    secret = "config('spark.hadoop.fs.s3a.secret.key', 'hush')"
    words = failure_of(kernel, f"{BUILDER}.enableHiveSupport().{secret}.getOrCreate()")
    assert "cached data" in words and 'spark.sql.catalogImplementation: "hive"' in words
    assert "hush" not in words
    assert kernel.value("spark.conf.get('spark.executor.memory')") == "1024m"
    assert kernel.value("(kept.is_cached, kept.count())") == (True, 10)
    kernel.run("kept.unpersist(True)")


def test_the_builders_settings_take_effect_until_a_restart(kernel, jars):
    jobs = kernel.view()["jobs"]
    conf = {
        "spark.executor.memory": "1500m",
        "spark.driver.memory": "1200m",
        "spark.jars": (jars / "extension.jar").as_uri(),
        "spark.jars.packages": "own:twice:1",
        "spark.jars.ivySettings": (jars / "ivy.xml").as_uri(),
        "spark.sql.extensions": "own.Extension",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.executorEnv.WORDS": "two  words: #é\\",
    }
    kernel.run("old = spark.range(3); spark.conf.set('spark.sql.session.timeZone', 'Asia/Tokyo')")
    cell = f"{BUILDER}.config(map={conf!r}).enableHiveSupport().getOrCreate()"
    kernel.run(cell)
    assert heaps() == ["-Xmx1500M"] * 2
    assert kernel.value("sc._jvm.Runtime.getRuntime().maxMemory()") > 1100 * 2**20
    assert kernel.value("sc._jvm.System.getProperty('extended')") == "yes"
    kernel.run("grouped = sc._jsc.parallelize([1]).zipWithIndex().groupByKey().rdd()")
    shuffle = "grouped.dependencies().head().rdd().dependencies().head()"
    assert "Kryo" in kernel.value(f"{shuffle}.serializer().toString()")
    assert "Hive" in kernel.value("spark._jsparkSession.sessionState().catalog().toString()")
    assert kernel.value("spark.conf.get('spark.sql.session.timeZone')") == "Asia/Tokyo"
    words = kernel.value(IN_A_TASK.format("__import__('os').environ['WORDS']"))
    assert words == [conf["spark.executorEnv.WORDS"]]
    kernel.run("spark.udf.registerJavaFunction('twice', 'own.Twice', 'long')")
    assert kernel.value("spark.sql('select sum(twice(id)) from range(101)').first()[0]") == 10100
    assert "Run its cell again" in failure_of(kernel, "old.count()")

    application = kernel.value("sc.applicationId")
    kernel.run(cell)
    assert kernel.value("sc.applicationId") == application
    [shown] = kernel.server.call("GET", kernel.value("sc.uiWebUrl") + "api/v1/applications")
    assert shown["id"] == application

    kernel.restart()
    assert kernel.value("spark.conf.get('spark.serializer', None)") != conf["spark.serializer"]
    assert heaps() == ["-Xmx1024M"] * 2
    view = kernel.when(lambda view: {w["state"] for w in view["workers"]} == {"running"})
    assert (view["jobs"], view["trouble"]) == (jobs, None)


def test_settings_that_spark_refuses_leave_the_earlier_ones(kernel):
    words = failure_of(kernel, f"{BUILDER}.config('spark.serializer', 'no.Such').getOrCreate()")
    assert "no.Such" in words
    assert kernel.value("(sc.range(101).sum(), spark.range(5).count())") == (5050, 5)
    assert kernel.view()["trouble"] is None


def test_submit_arguments_take_effect_too(kernel):
    arguments = "--executor-cores 1 --conf spark.executor.memory=600m pyspark-shell"
    kernel.run(f"import os; os.environ['PYSPARK_SUBMIT_ARGS'] = {arguments!r}")
    kernel.run(f"{BUILDER}.getOrCreate()")
    until(lambda: heaps() == ["-Xmx600M"] * 4, 60)
    assert kernel.value("sc.range(101).sum()") == 5050
