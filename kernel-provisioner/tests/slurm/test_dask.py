import urllib.request

import pytest
from support.diagnosis import assert_healthy
from support.faults import address_of
from support.server import fetch
from support.user import site

AWKWARD = "two  words, 'single' \"double\" $(touch x) `touch x` \\ \n next line"

ECHO = """
def add_echo(dask_scheduler):
    from tornado import web
    class Echo(web.RequestHandler):
        def get(self):
            self.set_cookie("theirs", "1")
            self.write(f"{self.request.uri} {self.request.headers}")
    dask_scheduler.http_application.add_handlers(".*", [("/echo", Echo)])
client.run_on_scheduler(add_echo)
"""


@pytest.fixture(scope="module")
def kernel(server):
    kernel = server.launch(
        "dask",
        display_name=AWKWARD,
        scheduler="slurm",
        engine="dask",
        account="research",
        qos="normal",
        options=[f"--comment={AWKWARD}\n#SBATCH --hold"],
        nodes=3,
        cores=4,
        memory="5GiB",
        interface="eth0",
        scratch="~/scratch/$SLURMD_NODENAME",
        environment={
            "venv": site("engines"),
            "modules": ["greeting/1.0"],
            "variables": {"AWKWARD": AWKWARD},
            "setup": "export SET_UP_ON=$(hostname)",
        },
        dask={
            "config": {"custom.awkward": AWKWARD, "distributed": {"comm": {"retry": {"count": 3}}}}
        },
    )
    kernel.run("import dask, os, socket\non_workers = lambda f: list(client.run(f).values())")
    yield kernel
    kernel.shut_down()
    assert_healthy(kernel)


def test_workers_fill_every_node_less_the_kernels_share(kernel):
    view = kernel.view()
    sizes = {w["host"]: (w["cores"], w["memory"]) for w in view["workers"]}
    assert sizes.pop(view["host"]) == (3, 4096)
    assert list(sizes.values()) == [(4, 4992), (4, 4992)]
    assert sorted(kernel.value("list(client.nthreads().values())")) == [3, 4, 4]
    assert sorted(kernel.value("on_workers(socket.gethostname)")) == ["node1", "node2", "node3"]


def test_modules_setup_and_scratch_apply_on_every_node(kernel):
    kernel.run(
        "def look(dask_worker):\n"
        "    names = 'GREETING', 'SET_UP_ON', 'VIRTUAL_ENV'\n"
        "    return socket.gethostname(), dask_worker.local_directory, *map(os.getenv, names)"
    )
    seen = kernel.value("on_workers(look)")
    assert len(seen) == 3
    for host, folder, *variables in seen:
        assert variables == ["from a module", host, site("engines")]
        assert folder.startswith(f"{kernel.server.user.home}/scratch/{host}/")


def test_users_text_stays_text(kernel):
    user = kernel.server.user
    assert kernel.value("on_workers(lambda: os.environ['AWKWARD'])") == [AWKWARD] * 3
    assert kernel.value("on_workers(lambda: dask.config.get('custom.awkward'))") == [AWKWARD] * 3
    assert kernel.value("dask.config.get('distributed.comm.retry.count')") == 3
    job = user.run("scontrol", "show", "job", kernel.view()["jobs"][0]["id"]).stdout
    assert f"Comment={AWKWARD}\n#SBATCH --hold" in job
    assert not list(user.home.rglob("x"))
    assert kernel.server.kernelspecs()["tether-dask"]["spec"]["display_name"] == AWKWARD


def test_tasks_can_use_a_module_beside_the_notebook(kernel):
    (kernel.server.user.home / "helpers.py").write_text("def double(n): return 2 * n")
    assert kernel.value("client.submit(__import__('helpers').double, 21).result()") == 42


def test_the_cluster_speaks_mutual_tls(kernel):
    assert kernel.value("client.scheduler.address").startswith(
        f"tls://{address_of(kernel.view()['host'])}:"
    )
    kernel.run(
        "import ssl\n"
        "from distributed.comm import connect\n"
        "dial = lambda tls: client.sync(connect, client.scheduler.address, 3, ssl_context=tls)\n"
        "dial(client.security.get_connection_args('client')['ssl_context']).abort()"
    )
    reply, _ = kernel.finish(kernel.begin("dial(ssl._create_unverified_context())"))
    assert "SSL" in str(reply.get("traceback"))


def test_jupyters_token_and_cookies_do_not_reach_the_dashboard(kernel):
    kernel.run(ECHO)
    server = kernel.server
    url = f"http://{server.address}/tether/pages/{kernel.id}/echo?a=1&token={server.token}"
    headers = {"Authorization": f"token {server.token}", "Cookie": "mine=crumb", "Referer": url}
    with fetch(urllib.request.Request(url, headers=headers)) as response:
        seen = response.read().decode()
        assert "theirs" not in str(response.headers)
    assert "/echo?a=1 " in seen
    assert server.token not in seen and "crumb" not in seen


def test_a_restart_keeps_the_job_and_the_workers(kernel):
    jobs = kernel.view()["jobs"]
    before = kernel.value("sorted(client.run(lambda dask_worker: dask_worker.name).values())")
    kernel.restart()
    assert kernel.value("'on_workers' in globals()") is False
    assert (
        kernel.value("sorted(client.run(lambda dask_worker: dask_worker.name).values())") == before
    )
    assert kernel.value("client.submit(sum, [40, 2]).result()") == 42
    view = kernel.view()
    assert view["jobs"] == jobs
    assert [worker["state"] for worker in view["workers"]] == ["running"] * 3


def test_a_worker_that_ends_is_shown_and_a_restart_brings_it_back(kernel):
    kernel.run("client.retire_workers(names=['worker-2'], close_workers=True)")
    view = kernel.when(lambda view: view["workers"][1]["state"] == "ended")
    assert (view["state"], view["workers"][1]["cause"]) == ("running", "released")
    assert view["trouble"] is None
    kernel.restart()
    view = kernel.when(lambda view: view["workers"][1]["state"] == "running")
    assert view["message"] is None
