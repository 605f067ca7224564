"""What Slurm says, or fails to say, must end no job that can still do its work."""

import subprocess

import pytest
from support import faults
from support.cluster import cluster_full, jobs, path_with, program
from support.environments import ending_of
from support.server import Server
from support.user import site, until

PLAIN = {"scheduler": "slurm", "environment": {"venv": site("bare")}}
# The real squeue answers. While the file `cut` is there, only so many bytes of that get through.
SQUEUE = f"""#!/bin/bash
echo >>"$HOME/asked"
if [ -e "$HOME/cut" ]; then {program("squeue")} "$@" | head -c "$(cat "$HOME/cut")"; exit 0; fi
exec {program("squeue")} "$@"
"""


def test_an_empty_or_cut_list_ends_no_job(newcomer):
    home = newcomer.home
    (home / "squeue").write_text(SQUEUE)
    (home / "squeue").chmod(0o755)
    server = Server(newcomer, PATH=path_with(home))
    try:
        away = server.launch("away", **PLAIN)
        away.run("x = 42")
        with faults.reset(away.view()["host"], faults.endpoint_of(away)["port"]):
            queued = server.launch("queued", nodes=3, options=["--exclusive"], **PLAIN)
            queued.when(lambda view: view["wait"] and view["wait"]["code"] == "Resources")
            away.when(lambda view: view["state"] == "reconnecting")
            for size in (0, 9):
                (home / "cut").write_text(str(size))
                (home / "asked").write_text("")
                until(lambda: len((home / "asked").read_text()) >= 2 or not newcomer.tether("ls"))
            assert [each.view()["state"] for each in (away, queued)] == ["reconnecting", "queued"]
            assert sorted(state for _, state in jobs()) == ["PENDING", "RUNNING"]
        assert away.value("x") == 42
        # A job's real end is still seen, and so is the start of the next.
        newcomer.run("scancel", away.view()["jobs"][0]["id"])
        assert newcomer.ended(away.id)["cause"] == "cancelled"
        assert queued.value("6 * 7") == 42
    finally:
        server.stop()


def test_a_job_waits_while_its_partition_is_edited(server):
    def limit(time):
        subprocess.run(
            ["scontrol", "update", "PartitionName=normal", f"MaxTime={time}"], check=True
        )

    with cluster_full():
        kernel = server.launch("valid", walltime="2h", **PLAIN)
        kernel.when(lambda view: view["wait"] and view["wait"]["code"] == "Resources")
        # For its first 10 s, a job that is barred counts as one that never was possible.
        faults.lasting(11)()
        limit("1:00:00")
        try:
            view = kernel.when(lambda view: view["cause"] or "Partition" in view["wait"]["code"])
            assert view["cause"] is None and "keeps its place" in view["wait"]["text"]
            # A job that was never possible is given up meanwhile.
            assert (
                ending_of(server, "never", walltime="9h", **PLAIN)["cause"] == "request-too-large"
            )
            assert kernel.view()["state"] == "queued"
        finally:
            limit("8:00:00")
    assert kernel.value("6 * 7") == 42
    kernel.shut_down()


def test_polling_goes_on_after_the_end_of_a_job_whose_logs_cannot_be_listed(own_server):
    user = own_server.user
    with cluster_full():
        first, second = (own_server.launch("waiting", **PLAIN) for _ in range(2))
        ids = [each.when(lambda view: view["wait"])["jobs"][0]["id"] for each in (first, second)]
        logs = user.folder_of(first.id) / "logs"
        logs.chmod(0o300)
        user.run("scancel", ids[0])
        assert until(lambda: first.view()["cause"], 60) == "cancelled"
        logs.chmod(0o700)
        user.run("scancel", ids[1])
        assert until(lambda: second.view()["cause"], 60) == "cancelled"


@pytest.mark.parametrize("line", ["[[ $- == *i* ]] || exit", "exec sh"])
def test_a_start_up_file_that_ends_the_shell_is_named(own_server, line):
    home = own_server.user.home
    (home / ".bash_profile").write_text(". ~/.bashrc\n")
    (home / ".bashrc").write_text(f"export TOKEN=hush\n{line}\n")
    ended = ending_of(own_server, "derailed", **PLAIN)
    assert ended["cause"] == "env-not-found"
    assert f"{home}/.bashrc, line 2" in ended["message"]
    assert "hush" not in own_server.user.log_of(ended["id"], "job")
    # A local kernel has no login shell, and no use for the file.
    assert own_server.launch("near", scheduler="local").value("6 * 7") == 42


def test_a_start_up_file_that_reads_its_input_costs_no_node(own_server):
    home = own_server.user.home
    (home / ".bash_profile").write_text(". ~/.bashrc\n")
    (home / ".bashrc").write_text("read -r answer; cat >/dev/null; set -u; export READ=yes\n")
    size = {"nodes": 2, "cores": 2, "memory": "2GiB", "environment": {"venv": site("dask")}}
    kernel = own_server.launch("reading", scheduler="slurm", engine="dask", **size)
    assert kernel.value("list(client.run(__import__('os').getenv, 'READ').values())") == ["yes"] * 2
