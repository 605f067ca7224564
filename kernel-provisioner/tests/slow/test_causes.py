"""Endings that Slurm brings about, and `doctor`. They fill the wait for a time limit."""

import subprocess

import pytest
from support.user import leftovers, site, until

PLAIN = {"scheduler": "slurm", "environment": {"venv": site("bare")}}
SECRET = "correct-horse-battery"


@pytest.fixture(scope="module", autouse=True)
def brief(server):
    kernel = server.launch("brief", walltime=1, options=["--nodelist=node1"], **PLAIN)
    kernel.run("pass")
    return kernel


def test_a_script_whose_kernel_is_killed_for_memory_gets_the_cause(newcomer):
    newcomer.save_profile("small", memory="300MiB", **PLAIN)
    newcomer.tether("sync")
    newcomer.write_notebook(
        "in.ipynb", "tether-small", "import time; x = b'x' * 2**29; time.sleep(600)"
    )
    done = newcomer.run("jupyter", "execute", "in.ipynb", check=False)
    exception = done.stderr.rpartition("DeadKernelError")[2]
    assert "ran out of memory" in exception
    assert 'Raise "memory" above 300MiB' in exception
    # With cgroups the job outlives the kernel, until the script releases it.
    [kernel] = newcomer.tether("ls", "--all")
    assert kernel["trouble"]["cause"] == "out-of-memory"


def test_a_preempted_kernel(server):
    kernel = server.launch("cheap", queue="preemptible", options=["--nodelist=node2"], **PLAIN)
    kernel.run("pass")
    urgent = ["--partition=urgent", "--nodelist=node2", "--exclusive", "--output=/dev/null"]
    subprocess.run(["sbatch", *urgent, "--wrap=true"], check=True)
    ended = server.user.ended(kernel.id)
    assert ended["cause"] == "preempted"
    assert '"queue" (now preemptible)' in ended["trouble"]["hint"]


def test_doctor_tries_a_profile_and_reports_no_secret(user):
    environment = {
        "venv": site("engines"),
        "variables": {"DATABASE": SECRET},
        "setup": "echo using $DATABASE",
    }
    user.save_profile("large", scheduler="slurm", engine="spark", nodes=2, environment=environment)
    checkup = user.tether("doctor", "large", "--report", "report.txt")
    assert {step["state"] for step in checkup["steps"]} == {"passed"}
    assert {"java", "versions", "computation"} < {step["id"] for step in checkup["steps"]}
    assert user.kernel(checkup["kernelId"])["cause"] == "released"
    assert SECRET in user.log_of(checkup["kernelId"], "job")
    report = (user.home / "report.txt").read_text()
    assert "using [removed]" in report
    assert SECRET not in report


def test_doctor_names_the_step_that_fails_and_queues_nothing(user):
    user.save_profile("astray", queue="nowhere", **PLAIN)
    done = user.run("jupyter-tether", "doctor", "astray", check=False)
    assert done.returncode == 1
    assert 'Set "queue" (now nowhere)' in done.stdout
    assert "astray" not in [kernel["profile"] for kernel in user.kernels()]


def test_the_time_limit_ends_the_kernel_for_good(server, brief):
    ended = server.user.ended(brief.id)
    assert ended["cause"] == "time-limit"
    assert 'Raise "walltime" above 1 min' in ended["trouble"]["hint"]
    until(lambda: brief.id not in server.kernel_ids())
    assert server.user.tether("ls") == []
    until(lambda: "job " not in leftovers())
