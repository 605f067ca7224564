"""Runs Spark's driver on a standalone cluster, and restarts it when the kernel asks."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from typing import Any

from ...common.program import SETTINGS_SUFFIX, Settings, write_private
from . import internals, pages
from .controller import SparkController
from .gateway import publish_gateway, read_gateway, read_request
from .properties import gpu_settings, prepare

POLL_SECONDS = 0.2
STOP_SECONDS = 30
TAIL_BYTES = 65536
THROWN = re.compile(r"(Exception in thread|Caused by|Error:|[\w.$]+(Exception|Error)\b)")


class _Application:
    """One run of the driver, in its own process, since a JVM's memory and jars are fixed."""

    def __init__(self, settings: Settings, request: Settings) -> None:
        self.request = request
        self.tail = b""
        home = self._home = settings["home"]
        text = json.dumps({**settings, "request": request})
        file = write_private(f"{home}/application{SETTINGS_SUFFIX}", text)
        self.process = subprocess.Popen(
            [sys.executable, home, "spark-application", file],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[settings["report_fd"]],
            preexec_fn=os.setpgrp,
        )
        self._copier = threading.Thread(target=self._copy_output, daemon=True)
        self._copier.start()

    @property
    def has_started(self) -> bool:
        return bool(read_gateway(self._home).get("request") == self.request)

    def stop(self) -> None:
        """Ends the process, and waits for the end of its output, which the JVM shares."""
        for number in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(OSError):
                os.killpg(self.process.pid, number)
            self._copier.join(STOP_SECONDS)
        self.process.wait()

    def _copy_output(self) -> None:
        assert self.process.stdout
        while output := os.read(self.process.stdout.fileno(), TAIL_BYTES):
            self.tail = (self.tail + output)[-TAIL_BYTES:]
            sys.stdout.buffer.write(output)
            sys.stdout.buffer.flush()


def _reason_in(output: bytes) -> str:
    """Returns Java's first error and its last cause. Python's stack says only that Java is gone."""
    lines = output.decode(errors="replace").splitlines()
    errors = [line for line in lines if THROWN.match(line)]
    causes = [line for line in errors if line.startswith("Caused by")]
    return "\n".join(errors[:1] + causes[-1:] or lines[-3:])[:2000]


def driver(settings: Settings) -> None:
    """Keeps an application running with the settings last asked for, or the last that worked.

    This is the role `spark-driver`.
    """
    home = settings["home"]
    working: dict[str, str] = {}
    request: Settings = {"id": read_request(home).get("id"), "conf": working, "pid": os.getpid()}
    while True:
        application = _Application(settings, request)
        while application.process.poll() is None:
            if (asked := read_request(home)) and asked["id"] != request["id"]:
                break
            time.sleep(POLL_SECONDS)
        code = application.process.poll()
        application.stop()
        working = request["conf"] if application.has_started else working
        if code is None:
            print("Starting the Spark application anew, with the notebook's settings.", flush=True)
            request = asked
        elif request["conf"] != working:
            request = {**request, "conf": working, "error": _reason_in(application.tail)}
        else:
            sys.exit(code if code > 0 else 128 - code)


def hold_context(settings: Settings) -> None:
    """Holds the SparkContext, so that executors outlive any one kernel.

    This is the role `spark-application`.
    """
    conf = settings["request"]["conf"]
    gpus = gpu_settings(settings, "driver", "driver", settings["gpu_ids"])
    _, properties = prepare(settings, "driver", {**gpus, **conf})
    users = os.environ.get("PYSPARK_SUBMIT_ARGS", "pyspark-shell")
    os.environ["PYSPARK_SUBMIT_ARGS"] = f"--properties-file {shlex.quote(properties)} {users}"
    from pyspark import SparkContext

    holder: Any = SparkContext()
    context = internals.java_context(holder).sc()
    registry = publish_gateway(settings["home"], internals.gateway(), context, settings["request"])
    pages.serve(settings, internals.jvm(), context)
    controller = SparkController(settings, internals.jvm(), context, registry)
    first: dict[str, set[str]] = {}
    facts: dict[str, list[str]] = {"executors": [], "drained": []}
    while not context.isStopped():
        with controller.logging_errors():
            facts = _drain_workers(controller, first)
        controller.finish_round(**facts)
    sys.exit("Error: the Spark application has stopped.")


def _drain_workers(controller: SparkController, first: dict[str, set[str]]) -> dict[str, list[str]]:
    """Decommissions the executors of retiring workers, and returns the facts to report.

    `first` keeps the executors that each worker had when it was told to retire.
    """
    executors = controller.executors(True)
    worker_of = {e["id"]: e["attributes"].get("TETHER_WORKER", "") for e in executors}
    going = [executor for executor in executors if worker_of[executor["id"]] in controller.retire]
    idle = controller.decommission(going, len(going) < len(executors))
    needed = {executor["id"] for executor in going if executor not in idle}
    for name in controller.retire:
        # The master gives a worker a new executor as soon as the last has left.
        first.setdefault(name, {each for each, worker in worker_of.items() if worker == name})
    drained = [name for name in controller.retire if not first[name] & needed]
    return {"executors": sorted(set(worker_of.values())), "drained": drained}
