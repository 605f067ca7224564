"""What every program on a node shares: its settings, its reports, and how it fails."""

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
    """An engine's task counts. Only the agent reads `streaming`, the kernels with a stream."""

    streaming: list[str]


class Failure(Exception):
    """An error that ends a program, with a cause that the service recognises and explains."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(f"tether: [{cause}] {message}")
        self.cause = cause


def require(module: str, package: str) -> None:
    """Raises a `Failure` that says what to install, unless `module` can be imported."""
    if not importlib.util.find_spec(module):
        python = sys.executable
        advice = f"Run: {python} -m pip install {package}"
        raise Failure("missing-package", f"{python} has no {module}. {advice}")


def report(settings: Mapping[str, Any], **facts: object) -> None:
    """Sends facts about this process to the agent. The first report means that it is ready."""
    with open(settings["report_fd"], "w", closefd=False) as pipe:
        print(json.dumps(facts), file=pipe)


def report_usage(settings: Settings, usage: dict[str, ProcessUsage]) -> None:
    """Reports the CPU and memory of workers that run without an agent to measure them."""
    report(settings, usage=usage)


def write_private(path: str, text: str) -> str:
    """Writes a file that only its owner can read, and returns its path.

    The file is replaced atomically, since other processes may be reading an earlier copy.
    """
    draft = f"{path}.{os.getpid()}"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "w", encoding="utf-8") as file:
        file.write(text)
    os.replace(draft, path)
    return path
