"""Launches that go wrong half-way."""

import os
import subprocess

import pytest
from support.cluster import jobs, path_with, program
from support.server import Server
from support.user import User, site

PLAIN = {"scheduler": "slurm", "environment": {"venv": site("bare")}}


@pytest.mark.parametrize("mishap", ["time-out", "crash"])
def test_a_submission_with_no_answer_is_found_by_its_name(newcomer, mishap):
    """The real sbatch makes the job. A wrapper then keeps its answer back."""
    aftermath = {
        "time-out": "echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1",
        "crash": "kill -KILL $PPID",
    }
    wrapper = newcomer.home / "sbatch"
    wrapper.write_text(f'#!/bin/bash\n{program("sbatch")} "$@" >/dev/null\n{aftermath[mishap]}\n')
    wrapper.chmod(0o755)
    server = Server(newcomer, PATH=path_with(newcomer.home))
    try:
        kernel = server.launch("unsure", **PLAIN)
        job = kernel.value("__import__('os').environ['SLURM_JOB_ID']")
        assert jobs() == [(job, "RUNNING")]
        assert kernel.shut_down()["jobs"] == [{"id": job}]
    finally:
        server.stop()


def test_a_full_disk_is_named_and_ends_no_kernel():
    disk = site("small-disk")
    os.makedirs(disk, exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "none", disk], check=True)
    user = User(disk)
    server = Server(user)
    try:
        kernel = server.launch("plain", **PLAIN)
        kernel.run("import os; x = 42")
        kernel.when(lambda view: view["notebook"])
        subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler"], capture_output=True)
        status, answer = server.try_start("tether-plain")
        assert status == 500 and "No job was submitted. There is no room in" in answer["message"]

        user.kill_service()
        kernel.when(lambda view: view["state"] == "running")
        assert "There is no room in" in kernel.view()["message"]
        assert (kernel.value("x"), len(jobs())) == (42, 1)
        os.unlink(f"{disk}/filler")
        kernel.when(lambda view: view["message"] is None)
    finally:
        server.stop()
        user.leave()
        subprocess.run(["umount", "--lazy", disk], check=True)
