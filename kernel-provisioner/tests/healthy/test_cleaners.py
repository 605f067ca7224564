"""Files that a site removes under a running service and its jobs."""

import contextlib
import shutil
import subprocess
from pathlib import Path

import pytest
from support.user import site

PLAIN = {"scheduler": "slurm", "environment": {"venv": site("bare")}}
SUMS = {
    "dask": "client.submit(sum, range(101)).result()",
    "spark": "sc.range(101, numSlices=8).repartition(4).sum()",
}
SCRATCH = {"dask": "__import__('dask').config.get('temporary-directory')", "spark": "sc._temp_dir"}


def services_of(user):
    pids = subprocess.run(["pgrep", "-f", "tether.cjs service run"], capture_output=True, text=True)
    found = []
    for pid in pids.stdout.split():
        # Another suite's service may exit meanwhile.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if f"HOME={user.home}\0".encode() in Path(f"/proc/{pid}/environ").read_bytes():
                found.append(pid)
    return found


@pytest.mark.parametrize("purged", ["runtime", "runtime and sockets"])
def test_one_service_goes_on_after_a_purge_of(own_server, purged):
    user = own_server.user
    old = own_server.launch("plain", **PLAIN)
    old.run("x = 42")
    before, sockets = services_of(user), user.socket_folder()
    shutil.rmtree(user.home / ".local/share/jupyter/runtime/tether")
    if "sockets" in purged:
        shutil.rmtree(sockets)
    assert [kernel["id"] for kernel in user.tether("ls")] == [old.id]
    new = own_server.launch("plain", **PLAIN)
    assert services_of(user) == before
    assert (new.value("6 * 7"), old.value("x")) == (42, 42)


def test_the_sockets_on_jupyters_host_are_made_again(own_server):
    kernel = own_server.launch("plain", **PLAIN)
    kernel.run("x = 42")
    for file in Path(own_server.user.socket_folder()).glob("tether-*"):
        file.unlink()
    kernel.reconnect()
    kernel.socket.settimeout(60)
    assert kernel.value("x") == 42


@pytest.mark.parametrize("engine", SUMS)
def test_the_files_on_the_node_are_made_again(own_server, engine):
    workers = {"count": 1, "cores": 1, "memory": "600MiB"}
    environment = {"venv": site("engines")}
    kernel = own_server.launch(
        engine, scheduler="slurm", engine=engine, workers=workers, environment=environment
    )
    assert kernel.value(SUMS[engine]) == 5050
    kernel.run("import sys; x = 42")
    folders = [Path(kernel.value(each)) for each in ("sys.argv[2]", SCRATCH[engine])]
    jobs = kernel.view()["jobs"]
    # A cleaner takes only what has been there for some time.
    kernel.run("ballast = b'x' * 300 * 2**20")
    kernel.when(lambda view: view["usage"] and view["usage"]["memory"] > 300)
    for folder in folders:
        assert folder.parts[1] == "tmp" and folder.parts[2].startswith("tether-")
        shutil.rmtree(Path(*folder.parts[:3]), ignore_errors=True)

    kernel.reconnect()
    kernel.socket.settimeout(90)
    assert kernel.value("x") == 42
    kernel.restart()
    assert kernel.value(SUMS[engine]) == 5050
    page = {"dask": "json/counts.json", "spark": "api/v1/applications"}[engine]
    assert own_server.call("GET", f"/tether/pages/{kernel.id}/{page}")
    assert kernel.view()["jobs"] == jobs
