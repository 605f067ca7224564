"""Runs one function of this package as a process: `python HOME ROLE SETTINGS_FILE`."""

from __future__ import annotations

import importlib.util
import json
import os
import sys
from collections.abc import Mapping
from typing import Any

from .protocol import Load, ProcessUsage

Settings = dict[str, Any]

SETTINGS_SUFFIX = ".settings"

# The engine serves its web pages on the unix socket of this name, in the agent's folder.
PAGES_SOCKET = "web"
PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__))


class EngineLoad(Load, total=False):
    """An engine's task counts. Only the agent reads `streams`, the number of streaming queries."""

    streams: int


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


def report(settings: Mapping[str, Any], **facts: object) -> None:
    """Tells the service about this process. The first report means that it is ready."""
    with open(settings["report_fd"], "w", closefd=False) as pipe:
        print(json.dumps(facts), file=pipe)


def report_usage(settings: Settings, usage: dict[str, ProcessUsage]) -> None:
    """For workers that no agent can measure."""
    report(settings, usage=usage)


def write_private(path: str, text: str) -> str:
    """Other processes may be reading an earlier copy, so the file is replaced whole."""
    draft = f"{path}.{os.getpid()}"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "w", encoding="utf-8") as file:
        file.write(text)
    os.replace(draft, path)
    return path
