import contextlib
import os
import re
import subprocess
from pathlib import Path

from .faults import control
from .user import leftovers, site, until


def program(name):
    """The path of one of the test cluster's Slurm commands."""
    return Path(os.environ["SLURM_CONF"]).parent / "bin" / name


def path_with(folder):
    """A user's usual PATH, after this folder."""
    return f"{folder}:{site('jupyter/bin')}:{site('bin')}:{program('')}:/usr/bin"


@contextlib.contextmanager
def configured(setting):
    """Slurm's controller runs with one more line in its configuration."""
    file = Path(os.environ["SLURM_CONF"])
    before = file.read_text()

    def restart_with(text):
        control("stop-ctld")
        file.write_text(text)
        control("start-ctld")
        until(lambda: subprocess.getoutput("sinfo -hN -p normal -o %T").split() == ["idle"] * 3)

    restart_with(f"{before}{setting}\n")
    try:
        yield
    finally:
        restart_with(before)


def jobs():
    return re.findall(r"^job (\S+) (\w+) \S*tether-", leftovers(), re.MULTILINE)


@contextlib.contextmanager
def cluster_full():
    """Another user's job holds every node, until the end or until the function given is called."""
    command = ["sbatch", "--parsable", "--nodes=3", "--exclusive", "--output=/dev/null"]
    job = subprocess.check_output([*command, "--wrap=exec sleep infinity"], text=True).strip()

    def release():
        subprocess.run(["scancel", job], check=True)

    try:
        until(lambda: f"job {job} RUNNING" in leftovers())
        yield release
    finally:
        release()
