"""The shortest whole path through the installed wheel and a real Slurm."""

from support.user import leftovers, site, until


def test_a_kernel_runs_on_a_node_outlives_the_service_restarts_and_leaves_nothing(server):
    kernel = server.launch("plain", scheduler="slurm", environment={"venv": site("bare")})
    where = "(__import__('socket').gethostname(), __import__('os').environ['SLURM_JOB_ID'])"
    host, job = kernel.value(where)
    assert host in ("node1", "node2", "node3")
    assert f"job {job} RUNNING" in leftovers()

    kernel.run("x = 42")
    server.user.kill_service()
    kernel.when(lambda view: view["state"] == "running")
    assert kernel.value("x") == 42

    kernel.restart()
    assert kernel.value("'x' in dir()") is False
    assert tuple(kernel.value(where)) == (host, job)

    assert kernel.shut_down()["cause"] == "released"
    until(lambda: leftovers() == "")
