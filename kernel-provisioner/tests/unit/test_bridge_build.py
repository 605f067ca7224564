"""A build with no JDK leaves out only the YARN bridge."""

import shutil
import subprocess

import pytest
from support.user import CHECKOUT


@pytest.fixture
def build_without_jdk(tmp_path):
    for folder in ("bin", "scripts", "kernel-provisioner"):
        (tmp_path / folder).mkdir()
    for program in ("cat", "dirname", "rm"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    script = shutil.copy(CHECKOUT / "scripts/build-bridge.sh", tmp_path / "scripts")

    def build(**variables):
        environment = {"PATH": str(tmp_path / "bin"), **variables}
        command = [shutil.which("bash"), script]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return build


@pytest.mark.parametrize("variables", [{}, {"TETHER_WITHOUT_YARN": "1"}])
def test_it_succeeds_and_says_what_it_lacks(build_without_jdk, variables):
    done = build_without_jdk(**variables)
    assert done.returncode == 0
    assert "cannot run kernels on YARN" in done.stderr
