"""Slurm 24.11, whose squeue writes an exit code as `status:signal`."""

import subprocess

import pytest
from support.user import SCRIPTS, site


@pytest.fixture
def user(newcomer):
    script = ["bash", SCRIPTS / "current-slurm.sh"]
    folder = subprocess.check_output([*script, "up"], text=True).strip()
    path = f"{folder}:{site('jupyter/bin')}:{site('bin')}:/usr/bin"
    newcomer.host = "login2"
    newcomer.variables = {"SLURM_CONF": f"{folder}/slurm.conf", "PATH": path}
    yield newcomer
    subprocess.run([*script, "down"], check=True)


def test_a_cause_that_rests_on_the_exit_status_is_named(user):
    """The node sees no home, so the status is all that Tether gets."""
    user.save_profile("absent", scheduler="slurm", environment={"python": "/absent/python"})
    ended = user.ended(user.tether("start", "absent")["id"])
    listed = user.run("squeue", "--noheader", "--states=all", "--Format=exit_code").stdout
    assert listed.split() == ["82:0"]
    assert ended["cause"] == "env-not-found"
    assert "exit status 82" in ended["trouble"]["evidence"]
