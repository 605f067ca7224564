"""conda, Python 3.9, Environment Modules, and a node's whole memory."""

import pytest
from support.user import site

CONDA = site("conda/envs/old-python")


def test_spark_on_python_3_9_from_conda_and_environment_modules(server):
    # A login shell reads this after /etc/profile, so its `module` replaces Lmod's.
    (server.user.home / ".bash_profile").write_text(
        f"unset BASH_ENV; unset -f module ml; PATH=$PATH:{site('bin')}\n"
        f"export MAMBA_ROOT_PREFIX={site('conda')}\n"
        f". {CONDA}/init/bash\n"
    )
    kernel = server.launch(
        "old",
        scheduler="slurm",
        engine="spark",
        nodes=2,
        cores=2,
        memory="all",
        environment={"conda": "old-python", "modules": ["spark/3.5", "greeting/1.0"]},
    )
    kernel.run(
        "import os, socket, sys\n"
        "def look(_):\n"
        "    from pyspark import BarrierTaskContext\n"
        "    BarrierTaskContext.get().barrier()\n"
        "    names = 'CONDA_PREFIX', 'GREETING', 'MODULES_CMD'\n"
        "    yield socket.gethostname(), sys.version_info[:2], *map(os.getenv, names)\n"
        "seen = set(sc.range(3, numSlices=3).barrier().mapPartitions(look).collect())"
    )
    seen = kernel.value("seen")
    assert len(seen) == 2
    for _, python, prefix, greeting, module_command in seen:
        assert (python, prefix, greeting) == ((3, 9), CONDA, "from a module")
        assert module_command.startswith(CONDA)
    # The second node's 6000 MiB, less 128, hold two workers. One more fits beside the kernel.
    assert [worker["memory"] for worker in kernel.view()["workers"]] == [2936] * 3
    kernel.restart()
    assert kernel.value("sc.range(101).sum()") == 5050
    kernel.shut_down()


@pytest.mark.parametrize("how", ["conda", "setup"])
def test_conda_while_another_environment_is_active(server, how):
    """conda then puts the new environment where the old one was on the PATH, which is not first."""
    home = server.user.home
    other = home / "other"
    (other / "conda-meta").mkdir(parents=True, exist_ok=True)
    (other / "conda-meta/history").touch()
    (home / ".bash_profile").write_text(
        f'. {CONDA}/etc/profile.d/conda.sh\nconda activate "$HOME/other"\n'
        f"PATH={site('jupyter/bin')}:$PATH\n"
    )
    environment = {"conda": {"conda": CONDA}, "setup": {"setup": f"conda activate {CONDA}"}}[how]
    kernel = server.launch("nested", scheduler="slurm", environment=environment)
    kernel.run("import shutil, sys")
    assert kernel.value("(sys.prefix, shutil.which('pip'))") == (CONDA, f"{CONDA}/bin/pip")
    kernel.shut_down()
