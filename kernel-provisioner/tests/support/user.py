"""A user of the test site, with a home of their own."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

SCRIPTS = Path(__file__).parent.parent / "site"
CHECKOUT = Path(__file__).parents[3]


def site(*parts):
    return str(Path(os.environ["TETHER_SITE"], *parts))


def until(condition, seconds=180):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still {value!r} after {seconds} s"
        time.sleep(0.2)
    return value


def leftovers():
    return subprocess.check_output(["bash", SCRIPTS / "leftovers.sh"], text=True)


class User:
    def __init__(self, **variables):
        self.home = Path(tempfile.mkdtemp(prefix="tether home ", dir="/tmp"))
        self.profiles = self.home / ".jupyter/tether/profiles"
        self.profiles.mkdir(parents=True)
        self.variables = variables

    def argv(self, *command, **variables):
        settings = [f"{name}={value}" for name, value in {**self.variables, **variables}.items()]
        return ["bash", SCRIPTS / "as-user.sh", self.home, *settings, *command]

    def run(self, *command, check=True, **variables):
        done = subprocess.run(self.argv(*command, **variables), capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def tether(self, *arguments):
        return json.loads(self.run("jupyter-tether", *arguments, "--json").stdout)

    def save_profile(self, name, **settings):
        (self.profiles / f"{name}.yaml").write_text(json.dumps(settings, indent=2))

    def kernel(self, kernel_id):
        return next(k for k in self.tether("ls", "--all") if k["id"] == kernel_id)

    def kernel_when(self, kernel_id, holds):
        return until(lambda: holds(kernel := self.kernel(kernel_id)) and kernel)

    def ended(self, kernel_id):
        return self.kernel_when(kernel_id, lambda kernel: kernel["state"] == "ended")

    def write_notebook(self, name, kernel, *sources):
        cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
        spec = {"name": kernel, "display_name": kernel, "language": "python"}
        cells = [{**cell, "id": f"cell{i}", "source": source} for i, source in enumerate(sources)]
        notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": spec}}
        (self.home / name).write_text(json.dumps({**notebook, "cells": cells}))

    def printed_in(self, name):
        cells = json.loads((self.home / name).read_text())["cells"]
        return "".join("".join(out.get("text", "")) for cell in cells for out in cell["outputs"])

    def service_log(self):
        return "".join(
            file.read_text() for file in self.home.glob(".local/**/runtime/tether/*.log")
        )

    def leave(self):
        """Stops what is left. The logs are printed, for pytest to show beside a failure."""
        with contextlib.suppress(AssertionError):
            for kernel in self.tether("ls"):
                self.tether("stop", kernel["id"])
        for file in sorted(self.home.glob(".local/**/logs/*.log")):
            print(f"--- {file}\n{file.read_text(errors='replace')[-2500:]}")
        errors = self.service_log()
        shutil.rmtree(self.home, ignore_errors=True)
        assert '"level":50' not in errors, errors
