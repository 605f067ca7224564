"""A second Unix user, on the login node and on the nodes, while Dask and Spark kernels run."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import faults
from support.user import User, site, until

PROBE = Path(__file__).parent.parent / "support/stranger.py"
SIZE = {"nodes": 2, "cores": 2, "memory": "2900MiB", "environment": {"venv": site("engines")}}


@pytest.fixture(scope="module")
def kernels(server):
    # Many homes can be read by all.
    server.user.home.chmod(0o755)
    workers = {"count": 1, "cores": 1, "memory": "600MiB"}
    started = {
        engine: server.launch(engine, scheduler="slurm", engine=engine, workers=workers, **SIZE)
        for engine in ("dask", "spark")
    }
    for kernel in started.values():
        kernel.run("import os, sys; os.write(1, b'private' + b' output')")
        until(lambda kernel=kernel: "private output" in server.user.log_of(kernel.id, "kernel"))
    started["dask"].run("client.submit(sum, [1]).result()")
    started["spark"].run("sc.range(2).sum()")
    yield started
    for kernel in started.values():
        kernel.shut_down()


@pytest.fixture(scope="module")
def stranger():
    stranger = User(name="tether-stranger")
    shutil.copy(PROBE, stranger.home)
    yield stranger
    shutil.rmtree(stranger.home)


@pytest.fixture(scope="module")
def secrets(kernels, user):
    found = ["private output", "3<<<", kernels["dask"].server.token]
    for kernel in kernels.values():
        kept = json.loads((user.folder_of(kernel.id) / "secrets.json").read_text())
        engine = kept["engine"].get("authentication") or kept["engine"]["key"].splitlines()[1]
        found += [kept["link"], kept["key"], engine]
    [identity] = user.home.glob(".local/**/tether/hosts/*.json")
    found.append(json.loads(identity.read_text())["certificate"]["key"].splitlines()[1])
    return [*found, kernels["spark"].value("sc._gateway.gateway_parameters.auth_token")]


def probe(user, host, *arguments):
    user.host = host
    try:
        return user.run(
            site("engines/bin/python"), "stranger.py", *map(str, arguments)
        ).stdout.strip()
    finally:
        user.host = ""


def home_on_the_node(kernel):
    return Path(kernel.value("sys.argv[2]")).parent


def test_no_secret_is_in_ps_scontrol_or_a_file(kernels, stranger, user, secrets):
    jobs = [kernel.view()["jobs"][0]["id"] for kernel in kernels.values()]
    commands = ["ps -eww e", "scontrol -dd show job", "scontrol show step", "squeue -o %all"]
    commands += [f"scontrol write batch_script {job} -" for job in jobs]
    commands += [
        f"sacct --allusers --jobs={job} --{what}"
        for job in jobs
        for what in ("batch-script", "env-vars")
    ]
    commands.append("cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ")
    folders = f"'{user.home}' /tmp/tether-* /tmp/*spark* /tmp/dask* /dev/shm /var/tmp/tether-slurm"
    # The server's own log is the test's file, and holds the token that the test gave it.
    files = "-name 'tether-browser-*' -prune -o -type f -size -20M ! -name 'server-*.log'"
    commands.append(f"find {folders} {files} -exec cat {{}} +")

    def seen_by(who):
        command = who.argv("bash", "-c", "; ".join(commands))
        shown = subprocess.run(command, capture_output=True).stdout
        assert f"JobId={jobs[0]}".encode() in shown
        return [secret for secret in secrets if secret.encode() in shown]

    assert seen_by(user) == secrets
    assert seen_by(stranger) == []


def test_the_sockets_of_the_service_and_the_kernel_are_closed(kernels, stranger, user):
    shutil.copy(PROBE, user.home)
    paths = [*Path(user.socket_folder()).iterdir(), *home_on_the_node(kernels["dask"]).glob("k-?")]
    assert len(paths) == 1 + 2 * 5 + 5
    assert probe(stranger, "", "unix", *paths).split() == ["PermissionError"] * len(paths)
    assert probe(user, "", "unix", *paths).split() == ["connected"] * len(paths)


@pytest.mark.parametrize("host", ["", "node3"])
def test_the_link_refuses_a_wrong_secret(kernels, stranger, host):
    kernel = kernels["dask"]
    job = kernel.view()["jobs"][0]["id"]
    name = stranger.run("squeue", "-h", "-j", job, "-o", "%j").stdout.strip()
    login = faults.address_of("node3").rpartition(".")[0] + ".1" if host else "127.0.0.1"
    place = f"{login}:{faults.endpoint_of(kernel)['port']}"
    answer = probe(stranger, host, "link", place, kernel.id, name)
    assert answer == '2 {"reason":"This service has no such kernel."} 404'
    assert kernel.value("client.submit(sum, [40, 2]).result()") == 42


def test_dask_refuses_a_client_without_the_certificate(kernels, stranger):
    kernel = kernels["dask"]
    addresses = kernel.value(
        "[client.scheduler.address, *client.nthreads(), *client.run(lambda: 0, nanny=True)]"
    )
    assert probe(stranger, "node3", "dask", *addresses).split() == ["refused"] * 2 * len(addresses)
    # The same probe, with what only the owner can read.
    shutil.copy(PROBE, kernel.server.user.home)
    home = home_on_the_node(kernel)
    assert probe(kernel.server.user, "node3", "dask_as_owner", addresses[0], home) == "Scheduler"


def test_the_spark_master_refuses_an_application_without_the_secret(kernels, stranger):
    master = kernels["spark"].value("sc.master")
    assert re.search("SaslMessage|challenge", probe(stranger, "node3", "spark", master))
    assert kernels["spark"].value("sc.range(10).sum()") == 45


def test_no_port_of_the_users_serves_a_page(kernels, stranger, user):
    uid = user.run("id", "-u").stdout.strip()
    statuses = []
    for host in ("node1", "node2", "node3"):
        listing = faults.on(host, "ss", "-Hltne").splitlines()
        places = [line.split()[3] for line in listing if f"uid:{uid} " in line]
        statuses += probe(stranger, host, "pages", *places).split()
    # Dask's web servers have no pages, and Spark's turn every request down.
    assert set(statuses) == {"404", "431", "none"}, statuses
