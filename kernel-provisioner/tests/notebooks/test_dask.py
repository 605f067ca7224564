"""Dask notebooks that were not written for Tether."""

import pytest
from support import notebooks
from support.diagnosis import assert_healthy
from support.scaling import await_count
from support.user import site

SCRIPT = "from dask.distributed import Client; print(len(Client().nthreads()), 'workers')"


@pytest.fixture(scope="module")
def kernel(server):
    workers = {"count": 2, "cores": 2, "memory": "1GiB"}
    size = {"nodes": 2, "cores": 3, "memory": "3GiB", "workers": workers}
    environment = {"venv": site("engines")}
    kernel = server.launch(
        "dask", scheduler="slurm", engine="dask", environment=environment, **size
    )
    yield kernel
    kernel.shut_down()
    assert_healthy(kernel)


def test_the_first_cell_shows_nothing_of_tethers_in_the_notebooks_own_folder(kernel):
    assert notebooks.shown_by(kernel, "pass") == ""


def test_tasks_run_the_new_code_after_a_restart_or_a_reload(kernel, user):
    notebooks.runs_new_code_after_a_restart_or_a_reload(kernel, "dask", user.home)


def test_a_reload_keeps_the_data_and_reaches_the_scheduler_and_new_workers(kernel, user):
    notebooks.write_helper(user.home, 5)
    kernel.run(
        "import dask.dataframe as dd, helper, importlib, pandas\n"
        "table = dd.from_pandas(pandas.DataFrame({'n': range(101)}), 4).persist()\n"
        "client.submit(helper.version, 0).result()"
    )
    notebooks.write_helper(user.home, "6\ndef added(part):\n    return part * 2")
    kernel.run("importlib.reload(helper)")
    assert kernel.value("int(table.map_partitions(helper.added).n.sum().compute())") == 10100
    joined = "table.merge(table.map_partitions(helper.added), on='n').set_index('n')"
    assert kernel.value(f"len({joined}.compute())") == 51
    user.tether("scale", kernel.id, "3")
    await_count(kernel, 3)
    assert kernel.value("list(client.run(helper.version, 0).values())") == [6] * 3


def test_a_future_that_is_held_does_not_stand_for_a_reloaded_method(kernel, user):
    for version in (10, 11):
        notebooks.write_helper(
            user.home, f"0\nclass Model:\n    def predict(self): return {version}"
        )
        kernel.run(
            "import helper, importlib; importlib.reload(helper)\n"
            "bound = client.submit(helper.Model().predict)\n"
            "passed = client.submit(__import__('operator').methodcaller('predict'), helper.Model())"
        )
        assert kernel.value("client.gather([bound, passed])") == [version] * 2


def test_a_first_import_costs_the_workers_no_state(kernel, user):
    (user.home / "late.py").write_text("")
    kernel.run(
        "import importlib.util; client.run(lambda: setattr(__import__('helper'), 'kept', 1))"
    )
    kernel.run("importlib.util.find_spec('late'); import late")
    assert set(kernel.value("client.run(lambda: __import__('helper').kept)").values()) == {1}


def test_what_a_task_prints_shows_at_once_and_outlasts_its_worker(kernel, user):
    user.tether("scale", kernel.id, "3")
    last = await_count(kernel, 3)["workers"][-1]["id"]
    assert notebooks.logs_what_a_task_prints(kernel, "dask").startswith("worker-")
    kernel.run(f"client.submit(print, 'last words', end='', workers=[{last!r}]).result()")
    user.tether("scale", kernel.id, "2")
    await_count(kernel, 2)
    assert "last words" in user.log_of(kernel.id, last)


@pytest.mark.parametrize(
    "arguments",
    ["", "n_workers=4", "processes=False, threads_per_worker=4, memory_limit='2GB'", "address"],
)
def test_a_new_client_has_the_jobs_cluster(kernel, arguments):
    kernel.run("from dask.distributed import Client\naddress = client.scheduler.address")
    printed = kernel.run(f"client.close()\nclient = Client({arguments})")
    assert kernel.value("client.scheduler.address == address")
    hosts = kernel.value("client.run(__import__('socket').gethostname)").values()
    assert len(set(hosts)) == 2
    assert kernel.value("client.dashboard_link") == f"/tether/pages/{kernel.id}/status"
    assert f"/tether/pages/{kernel.id}/status" in kernel.value("client._repr_html_()")
    if "=" in arguments:
        [line] = printed.splitlines()
        assert f"(workers: 2, threads: 4, memory: 2.00 GiB), and not {arguments}." in line
    else:
        assert printed == ""


def test_a_script_that_the_notebook_runs_has_it_too(kernel):
    assert "2 workers" in kernel.run(f'!python -c "{SCRIPT}"')


def test_an_explicit_local_cluster_stays_local_with_its_own_link(kernel):
    kernel.run(
        "from dask.distributed import Client, LocalCluster\n"
        "own = LocalCluster(n_workers=1, dashboard_address='127.0.0.1:0')\n"
        "with own, Client(own) as near:\n"
        "    seen = len(near.nthreads()), near.dashboard_link, own.dashboard_link"
    )
    count, *links = kernel.value("seen")
    assert count == 1
    assert all(link.startswith("http://127.0.0.1:") for link in links), links
    assert kernel.value("len(client.nthreads())") == 2


def test_srun_runs_on_both_nodes(kernel):
    printed = kernel.run("!timeout 60 srun hostname")
    assert sorted(printed.split()) == sorted(
        {worker["host"] for worker in kernel.view()["workers"][:2]}
    )
