"""Notebooks that share one Spark application."""

import pytest
from support.sharing import WAIT, assert_progress_is_apart, failure_of, join
from support.user import site, until

ENVIRONMENTS = {
    "4": {"venv": site("engines")},
    "3.5": {"venv": site("dask"), "variables": {"SPARK_HOME": site("spark-3.5/pyspark")}},
}
KEEP = """
frame = spark.range(10).cache(); frame.count()
frame.createOrReplaceTempView("own"); frame.createOrReplaceGlobalTempView("everywhere")
numbers = sc.range(5).cache(); numbers.count()
"""
KEPT = """(frame.storageLevel.useMemory, spark.table("own").count(),
    spark.table("global_temp.everywhere").count())"""
CACHED = "sc._jsc.getPersistentRDDs().size()"


@pytest.fixture(scope="module", params=ENVIRONMENTS)
def first(request, server):
    kernel = server.launch(
        f"spark-{request.param[0]}",
        scheduler="slurm",
        engine="spark",
        cores=4,
        memory="5500MiB",
        workers={"count": 1, "cores": 2, "memory": "2GiB"},
        environment=ENVIRONMENTS[request.param],
    )
    kernel.run(WAIT + KEEP)
    yield kernel
    kernel.shut_down()


def test_a_restart_a_stop_and_an_end_free_only_their_own(first):
    second = join(first)
    assert "TABLE_OR_VIEW_NOT_FOUND" in failure_of(second, "spark.table('own')")
    second.run(KEEP + "spark.conf.set('spark.sql.shuffle.partitions', 7)")
    assert first.value(f"({CACHED}, spark.conf.get('spark.sql.shuffle.partitions'))") == (4, "200")
    second.restart()
    assert second.value(CACHED) == 2
    second.run(KEEP + "spark.stop()")
    assert first.value(f"({KEPT}, {CACHED})") == ((True, 10, 10), 2)
    builder = "from pyspark.sql import SparkSession\nspark = SparkSession.builder{}.getOrCreate()\n"
    assert "other notebooks use" in failure_of(
        second, builder.format(".config('spark.executor.memory', '600m')")
    )
    second.run(
        builder.format("")
        + KEEP
        + "spark.readStream.format('rate').load().writeStream.format('noop').start()"
    )
    second.shut_down()
    until(lambda: first.value(CACHED) == 2)
    assert first.value(KEPT) == (True, 10, 10)


def test_progress_and_an_interrupt_are_each_notebooks_own(user, first):
    second = join(first)
    (user.home / "go").unlink(missing_ok=True)
    # A thread of the notebook's has a thread of its own in the JVM.
    mine = first.begin("""from concurrent.futures import ThreadPoolExecutor
held = sc.range(1, numSlices=1).map(lambda _: wait("go"))
print(ThreadPoolExecutor().submit(held.count).result())""")
    first.when(lambda view: view["tasks"] and view["tasks"]["running"])
    theirs = second.begin(
        "import time; sc.range(900, numSlices=900).map(lambda _: time.sleep(0.2)).count()"
    )
    assert_progress_is_apart(first, second)
    second.interrupt()
    assert second.finish(theirs)[0]["ename"] == "KeyboardInterrupt"
    until(lambda: second.value("len(sc.statusTracker().getActiveJobsIds())") == 1)
    second.run("sc.cancelAllJobs()")
    second.shut_down()
    (user.home / "go").touch()
    assert first.finish(mine)[1] == "1\n"


def test_relative_paths_start_in_each_notebooks_folder(user, first):
    for folder in ("", "elsewhere"):
        user.run("mkdir", "-p", user.home / folder)
        (user.home / folder / "data.csv").write_text(f"{len(folder)}\n")
        (user.home / folder / "utils.py").write_text(f"def where(_): return {folder!r}")
    second = join(first, "elsewhere")
    cell = """print(spark.read.csv("data.csv").first()[0],
    spark.read.option("path", "data.csv").format("csv").load().first()[0],
    sc.textFile("data.csv").first(),
    sc.range(1).map(lambda _: open("data.csv").read().strip()).first())"""
    assert [each.run(cell) for each in (second, first)] == ["9 9 9 9\n", "0 0 0 0\n"]
    first.run("sc.addPyFile('utils.py')")
    own = "sc.range(1).map(__import__('utils').where).first()"
    assert [each.value(own) for each in (first, second)] == ["", "elsewhere"]
    second.run("spark.range(3).write.mode('overwrite').parquet('written')")
    assert (user.home / "elsewhere/written/_SUCCESS").exists()
    assert f"{user.home}/elsewhere/data.csv" in failure_of(
        second, "spark.sql('SELECT * FROM csv.`data.csv`')"
    )
    assert (
        second.value("spark.sql(\"SELECT concat('path', 'x'), 'location' AS a\").first()[0]")
        == "pathx"
    )
    second.shut_down()


def test_a_table_in_hive_is_there_for_both(user, first):
    # Each version of Spark has a metastore of its own format.
    user.run("rm", "-rf", "metastore_db", "spark-warehouse")
    hive = f"""from pyspark.sql import SparkSession
builder = SparkSession.builder.config("spark.sql.warehouse.dir", "{user.home}/spark-warehouse")
builder.enableHiveSupport().getOrCreate()"""
    first.run("spark.stop(); spark = spark.builder.getOrCreate()")
    first.run("spark.conf.set('spark.sql.shuffle.partitions', 7)")
    first.run(f"{hive}\nspark.range(3).write.mode('overwrite').saveAsTable('kept')")
    second = join(first)
    assert second.run(f"{hive}\nprint(spark.table('kept').count())") == "3\n"
    setting = "spark.conf.get('spark.sql.shuffle.partitions')"
    assert [each.value(setting) for each in (first, second)] == ["7", "200"]
    second.shut_down()
