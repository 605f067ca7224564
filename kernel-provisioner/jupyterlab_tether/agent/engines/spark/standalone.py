"""Runs the master and the workers of a standalone Spark cluster."""

from __future__ import annotations

import contextlib
import glob
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from typing import BinaryIO

from ...common.gpus import variables_for, worker_gpus
from ...common.program import Settings, report
from .properties import gpu_settings, prepare
from .tasks import GPU_VARIABLES

POLL_SECONDS = 0.25


def _daemon(settings: Settings, name: str, main: str, *arguments: str) -> subprocess.Popen[bytes]:
    gpus = worker_gpus(settings)
    conf = gpu_settings(settings, name, "worker", gpus)
    if gpus:
        conf["spark.worker.resource.gpu.amount"] = str(len(gpus))
        # The JVM goes on seeing them all, since its libraries choose one by Spark's address.
        os.environ[GPU_VARIABLES] = json.dumps(variables_for(gpus))
    home, properties = prepare(settings, name, conf)
    os.environ.setdefault("SPARK_DAEMON_MEMORY", "512m")
    java_options = os.environ.get("SPARK_DAEMON_JAVA_OPTS", "")
    # A daemon does little. These keep it small and quick to start.
    os.environ["SPARK_DAEMON_JAVA_OPTS"] = f"-XX:TieredStopAtLevel=1 -Xms32m {java_options}"
    command = [f"{home}/bin/spark-class", f"org.apache.spark.deploy.{main}"]
    place = ["--host", settings["address"], "--webui-port", "0", "--properties-file", properties]
    return subprocess.Popen([*command, *place, *arguments])


def master(settings: Settings) -> None:
    """Runs Spark's Master daemon, and reports its URL. This is the role `spark-master`."""
    address = settings["address"]
    with socket.socket() as probe:
        probe.bind((address, 0))
        port = probe.getsockname()[1]
    process = _daemon(settings, "master", "master.Master", "--port", str(port))
    while process.poll() is None:
        with contextlib.suppress(OSError), socket.create_connection((address, port)):
            report(settings, url=f"spark://{address}:{port}")
            break
        time.sleep(0.1)
    sys.exit(process.wait())


def worker(settings: Settings) -> None:
    """Runs a Worker daemon, and prints its executors' logs. This is the role `spark-worker`."""
    folder = tempfile.mkdtemp(prefix=f"{settings['id']}-", dir=settings["scratch"])
    # Tasks may use modules that lie beside the notebook.
    os.environ["PYTHONPATH"] = ":".join(filter(None, [os.environ.get("PYTHONPATH"), os.getcwd()]))
    os.environ["SPARK_EXECUTOR_ATTRIBUTE_TETHER_WORKER"] = settings["id"]
    size = ["--cores", str(settings["cores"]), "--memory", f"{settings['memory']}m"]
    arguments = ["--port", "0", "--work-dir", folder, *size, settings["master"]]
    process = _daemon(settings, settings["id"], "worker.Worker", *arguments)
    report(settings)
    _copy_executor_logs(folder, process)
    sys.exit(process.returncode)


def _copy_executor_logs(folder: str, process: subprocess.Popen[bytes]) -> None:
    """Prints the executors' logs until the daemon exits.

    Each file is kept open, so that it can still be read after a cleaner has removed it.
    """
    files: dict[str, BinaryIO] = {}
    # The daemon gets this signal too, and its executor's last lines are still to be copied.
    signal.signal(signal.SIGTERM, lambda *_: None)
    is_running = True
    while is_running:
        time.sleep(POLL_SECONDS)
        is_running = process.poll() is None
        for path in set(glob.glob(f"{glob.escape(folder)}/app-*/*/std[oe][ur][tr]")) - set(files):
            with contextlib.suppress(OSError):
                files[path] = open(path, "rb", buffering=0)  # noqa: SIM115
        for file in files.values():
            shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.buffer.flush()
