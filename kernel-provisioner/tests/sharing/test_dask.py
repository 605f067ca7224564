"""Notebooks that share one Dask cluster, and `client.cluster`."""

import pytest
from support.sharing import WAIT, assert_progress_is_apart, failure_of, join
from support.user import site, until

DASK = {"scheduler": "slurm", "engine": "dask", "cores": 3, "memory": "5GiB"}
WORKERS = {"count": 1, "cores": 2, "memory": "1GiB"}
WORKER_PIDS = "sorted(client.run(os.getpid).values())"


@pytest.fixture(scope="module")
def first(server, user):
    (user.home / "site-packages/shelved").mkdir(parents=True)
    (user.home / "site-packages/shelved/__init__.py").write_text("VERSION = 1")
    environment = {"venv": site("dask"), "variables": {"PYTHONPATH": f"{user.home}/site-packages"}}
    kernel = server.launch("dask", workers=WORKERS, environment=environment, **DASK)
    kernel.run(f"{WAIT}kept = client.submit(os.getpid); kept.result()")
    yield kernel
    kernel.shut_down()


@pytest.fixture
def second(first):
    kernel = join(first)
    kernel.run(WAIT)
    yield kernel
    kernel.shut_down()


def test_progress_and_cancel_are_each_notebooks_own(server, user, first, second):
    mine = first.begin("print(client.submit(wait, os.path.abspath('go')).result())")
    first.when(lambda view: view["tasks"] and view["tasks"]["running"])
    theirs = second.begin("client.gather(client.map(time.sleep, [0.2] * 500, pure=False))")
    assert_progress_is_apart(first, second)
    server.call("POST", f"/tether/api/kernels/{second.id}/cancel", {})
    assert second.finish(theirs)[0]["status"] == "error"
    until(lambda: second.value("sum(map(len, client.processing().values()))") == 1)
    (user.home / "go").touch()
    assert first.finish(mine)[1] == "None\n"


def test_a_restart_gives_fresh_code_and_keeps_the_others_results(user, first, second):
    tasks = """import helper
print(client.submit(helper.f).result(), client.submit(lambda: __import__("helper").f()).result())"""
    (user.home / "helper.py").write_text("def f(): return 'old'")
    assert second.run(tasks) == "old old\n"
    first.run("import helper; held = client.submit(helper.f); held.result()")
    (user.home / "helper.py").write_text("def f(): return 'newer'")
    second.restart()
    assert second.run(tasks) == "newer newer\n"
    assert first.value(f"([kept.result()] == {WORKER_PIDS}, held.result())") == (True, "old")


def test_tasks_have_their_own_notebooks_folder_and_modules(user, first):
    for folder in ("", "elsewhere"):
        (user.home / folder).mkdir(exist_ok=True)
        (user.home / folder / "data.csv").write_text(f"a\n{len(folder)}\n")
        (user.home / folder / "utils.py").write_text(f"def where(): return {folder!r}")
    (user.home / "elsewhere/only_here.py").write_text("def f(): return 3")
    second = join(first, "elsewhere")
    cell = """import utils, pandas as pd
futures = [client.submit(pd.read_csv, "data.csv"), client.submit(utils.where)]
print(futures[0].result().a[0], repr(futures[1].result()))"""
    assert [each.run(cell) for each in (first, second, first)] == [
        "0 ''\n",
        "9 'elsewhere'\n",
        "0 ''\n",
    ]
    nested = """def outer():
    with distributed.worker_client() as inner:
        return inner.submit(os.getcwd, pure=False).result()
import distributed, os
named = distributed.Client(name="mine", set_as_default=False)
print(named.submit(os.getcwd).result() == client.submit(outer).result() == os.getcwd())"""
    assert second.run(nested) == "True\n"
    (user.home / "utils.py").write_text("def where(): return 'edited'")
    second.restart()
    second.run("import pandas as pd")
    assert first.value("client.submit(utils.where, pure=False).result()") == ""
    assert second.run("import only_here; print(client.submit(only_here.f).result())") == "3\n"
    inside = "def f():\n    import utils\n    return utils.where()\nclient.submit(f).result()"
    assert "Import it at the top" in failure_of(second, inside)
    (user.home / "only_here.py").write_text("def f(): return 4")
    assert first.run("import only_here; print(client.submit(only_here.f).result())") == "4\n"
    shuffle = """import dask.dataframe as dd, dask.array as da
frame = dd.from_pandas(pd.DataFrame({"k": list("abcd") * 25, "v": range(100)}), npartitions=5)
frame = frame.map_partitions(lambda part: part).shuffle("k").persist()
array = da.arange(101, chunks=7).rechunk(20)
print(frame.groupby("k").v.sum().sum().compute(), array.sum().compute())"""
    assert second.run(shuffle) == "4950 5050\n"
    second.shut_down()


def test_it_asks_before_a_new_package_costs_another_notebook_its_results(user, first, second):
    version = "print(client.submit(lambda: __import__('shelved').VERSION).result())"
    assert second.run(version) == "1\n"
    (user.home / "site-packages/shelved/__init__.py").write_text("VERSION = 22")

    def answering(text, code):
        request = second.begin(code)
        question = second.expect("input_request", request)["content"]["prompt"]
        assert "Other notebooks would lose" in question
        second.send("input_reply", {"value": text}, "stdin")
        return second.finish(request)

    second.restart()
    printed = answering("", version)[1]
    assert "keep their older shelved" in printed and printed.endswith("1\n")
    assert answering("n", "client.restart()")[0]["ename"] == "RuntimeError"
    assert first.value("kept.status") == "finished"
    second.restart()
    assert answering("y", version)[1] == "22\n"
    assert first.value("client.submit(abs, -1).result()") == 1


def test_the_cluster_scales_and_adapts_from_code(first):
    def running(count):
        def holds(view):
            states = [each["state"] for each in view["workers"] if each["state"] != "ended"]
            return view["workersWanted"] == count and states == ["running"] * count

        return first.when(holds)

    first.run("client.cluster.scale(2); client.wait_for_workers(2)")
    running(2)
    assert first.value("len(client.cluster.workers)") == 2
    first.run("client.cluster.scale(cores=2)")
    running(1)
    first.run("client.cluster.adapt(minimum=1, maximum=3)")
    first.run("work = client.map(time.sleep, [0.5] * 600, pure=False)")
    running(3)
    first.run("client.cancel(work); client.cluster.adapt(maximum_jobs=1, minimum=1)")
    running(1)
    assert "from 0 to 1000" in failure_of(first, "client.cluster.scale(-1)")
    assert "whole number" in failure_of(first, "client.cluster.scale('2')")
    assert "above the maximum" in failure_of(first, "client.cluster.adapt(minimum=2, maximum=1)")


def test_a_shutdown_of_one_client_leaves_the_cluster(first, second):
    second.run("from distributed import Client; cluster = client.cluster; client.shutdown()")
    assert first.value("client.submit(abs, -2).result()") == 2
    assert second.value("Client(cluster).submit(abs, -3).result()") == 3
    assert f"/tether/pages/{first.id}/status" in first.value("client._repr_html_()")
