"""Runs one function of this package as a process: `python HOME ROLE SETTINGS_FILE`."""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import sys
from typing import Any, Callable, cast

Settings = dict[str, Any]

SETTINGS_SUFFIX = ".settings"

ROLES = {
    "agent": "agent:run",
    "ipykernel": "kernel:run",
    "kernelspec": "other_kernel:run",
    "dask-scheduler": "dask_scheduler:run",
    "dask-worker": "dask_cluster:worker",
    "dask-client": "dask_cluster:attach",
    "spark-master": "spark_cluster:master",
    "spark-driver": "spark_cluster:driver",
    "spark-worker": "spark_cluster:worker",
    "spark-yarn-driver": "spark_yarn:driver",
    "spark-session": "spark_kernel:attach",
    "spark-application": "spark_driver:hold",
}


class Failure(Exception):
    """A reason to give up that the service can name to the user."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(f"tether: [{cause}] {message}")
        self.cause = cause


def require(module: str, package: str) -> None:
    if not importlib.util.find_spec(module):
        python = sys.executable
        advice = f"Run: {python} -m pip install {package}"
        raise Failure("missing-package", f"{python} has no {module}. {advice}")


def report(settings: Settings, **facts: object) -> None:
    """Tells the service about this process. The first report means that it is ready."""
    with open(settings["report_fd"], "w", closefd=False) as pipe:
        print(json.dumps(facts), file=pipe)


def report_usage(settings: Settings, usage: dict[str, dict[str, float]]) -> None:
    """For workers that no agent can measure."""
    report(settings, usage=usage)


def write_private(path: str, text: str) -> str:
    """Other processes may be reading an earlier copy, so the file is replaced whole."""
    draft = f"{path}.{os.getpid()}"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "w", encoding="utf-8") as file:
        file.write(text)
    os.replace(draft, path)
    return path


def load(role: str) -> Callable[[Settings], Any]:
    module, name = ROLES[role].split(":")
    loaded = importlib.import_module(f".{module}", __package__)
    return cast("Callable[[Settings], Any]", getattr(loaded, name))


def _prepare(roles: list[str]) -> None:
    """The agent closes the input once it has written the settings."""
    for role in roles:
        load(role)
    if "ipykernel" in roles:
        importlib.import_module("ipykernel.kernelapp")
    sys.stdin.read()


def main() -> None:
    role, settings_file = sys.argv[1:3]
    settings: Settings = {}
    try:
        if not os.path.exists(settings_file):
            _prepare([role, *sys.argv[3:]])
        with open(settings_file, encoding="utf-8") as file:
            settings = json.load(file)
        os.unlink(settings_file)
        if "report_fd" in settings:
            os.set_inheritable(settings["report_fd"], False)
        load(role)(settings)
    except Failure as failure:
        print(failure, file=sys.stderr)
        sys.exit(settings.get("statuses", {}).get(failure.cause, 1))
