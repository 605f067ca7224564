"""Runs a kernelspec of the job's environment, on the sockets of Tether's own kernel."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from string import Template
from typing import Any

from jupyter_client.blocking.client import BlockingKernelClient
from jupyter_client.kernelspec import KernelSpecManager, NoSuchKernel

from ..common.kernel_ports import PORTS, socket_prefix
from ..common.program import Failure, report
from .connection import KernelProgramSettings, enter_folder, folder_notice, write_connection


def _find(name: str) -> Any:
    manager = KernelSpecManager()
    names = sorted(each for each in manager.find_kernel_specs() if not each.startswith("tether-"))
    with contextlib.suppress(NoSuchKernel):
        if name.lower() in names:
            return manager.get_kernel_spec(name)
    message = f"{socket.gethostname()} has no kernelspec {name}. It has: {', '.join(names)}."
    raise Failure("missing-package", f'{message} Install it there, or change "kernel".')


def _start(spec: Any, connection_file: str) -> subprocess.Popen[bytes]:
    values = {"connection_file": connection_file, "resource_dir": spec.resource_dir}
    argv = list(spec.argv)
    for key, value in {**values, "prefix": sys.prefix}.items():
        argv = [word.replace(f"{{{key}}}", value) for word in argv]
    if argv[0] in ("python", "python3"):
        argv[0] = sys.executable
    variables = {
        name: Template(text).safe_substitute(os.environ) for name, text in spec.env.items()
    }
    try:
        # In a group of its own, it gets only the signals that are passed on.
        return subprocess.Popen(argv, env={**os.environ, **variables}, preexec_fn=os.setpgrp)
    except OSError as error:
        message = f"{socket.gethostname()} cannot run {argv[0]}: {error.strerror}."
        advice = 'Load it with "environment.modules", or name its environment.'
        raise Failure("env-not-found", f"{message} {advice}") from error


def _is_listening(prefix: str, port: int) -> bool:
    """Returns whether a socket accepts connections. Its file may be an earlier kernel's."""
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(f"{prefix}-{port}") == 0


def run(settings: KernelProgramSettings) -> None:
    """Runs the kernel as a child, passes signals on, and exits as it does.

    This is the role `kernelspec`.
    """
    enter_folder(settings)
    spec = _find(settings["spec"])
    file = write_connection(settings)
    kernel = _start(spec, file)
    client = BlockingKernelClient(connection_file=file)
    client.load_connection_file()

    def pass_on(number: int, _: object) -> None:
        if number == signal.SIGINT and spec.interrupt_mode == "message":
            client.control_channel.send(client.session.msg("interrupt_request", {}))
        else:
            with contextlib.suppress(OSError):
                os.killpg(kernel.pid, number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, pass_on)
    prefix = socket_prefix(settings["home"], settings["name"])
    while kernel.poll() is None:
        if all(_is_listening(prefix, port) for port in PORTS.values()):
            # Other languages have handlers of their own for a warning signal. R's ends it.
            python_pid = kernel.pid if spec.language == "python" else None
            report(settings, remark=folder_notice(settings), pid=kernel.pid, python_pid=python_pid)
            break
        time.sleep(0.05)
    code = kernel.wait()
    if code < 0:
        with contextlib.suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)
