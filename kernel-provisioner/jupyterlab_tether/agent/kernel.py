"""An ordinary ipykernel on unix sockets, with the engine's variables defined."""

from __future__ import annotations

import json
import os
import socket
import sys
from typing import Any, Callable, NamedTuple

from .debugger import guard_debugger
from .program import Settings, load, report, write_private
from .work import report_threads

PORTS = {"shell_port": 1, "iopub_port": 2, "stdin_port": 3, "control_port": 4, "hb_port": 5}


class Attachment(NamedTuple):
    variables: dict[str, Any]
    before_each_cell: Callable[[], None] | None = None


def write_connection(settings: Settings) -> str:
    home = settings["home"]
    if settings["notebook"]:
        os.environ["JPY_SESSION_NAME"] = settings["notebook"]
    connection = {"transport": "ipc", "ip": f"{home}/k", "key": settings["key"], **PORTS}
    connection["signature_scheme"] = "hmac-sha256"
    return write_private(f"{home}/connection.json", json.dumps(connection))


def iopub_of(settings: Settings) -> str:
    return f"ipc://{settings['home']}/k-{PORTS['iopub_port']}"


def is_in_notebook_folder(settings: Settings) -> bool:
    folder = settings["folder"]
    return os.path.isdir(folder) and os.path.samefile(folder, ".")


def folder_notice(settings: Settings) -> str | None:
    if is_in_notebook_folder(settings):
        return None
    return (
        f"Tether: this kernel works in {os.getcwd()} on {socket.gethostname()}, and not in the "
        f"notebook's folder, {settings['folder']}. Relative paths and imports start there."
    )


def _show_in_first_cell(shell: Any, text: str) -> None:
    def show(cell: Any) -> None:
        # Extensions run code of their own, whose output no one sees.
        if cell.store_history and cell.raw_cell.strip():
            shell.events.unregister("pre_run_cell", show)
            shell.display_pub.publish({"text/plain": text})

    shell.events.register("pre_run_cell", show)


def run(settings: Settings) -> None:
    from ipykernel.kernelapp import IPKernelApp

    file = write_connection(settings)
    attachment = Attachment({})
    if program := settings["attachment"]:
        attachment = load(program["role"])({**settings, **program["settings"]})
    sys.path.remove(settings["home"])

    sys.argv = ["ipykernel_launcher", "-f", file]
    # With a parent to watch, it prints no advice meant for a terminal.
    app = IPKernelApp.instance(parent_handle=os.getppid())
    app.initialize(sys.argv[1:])
    app.shell.push(attachment.variables)
    if attachment.before_each_cell:
        app.shell.events.register("pre_execute", attachment.before_each_cell)
    if notice := folder_notice(settings):
        _show_in_first_cell(app.shell, notice)
    guard_debugger(settings["home"])
    report_threads(settings)
    report(settings, iopub=iopub_of(settings), topic=f"kernel.{app.kernel.ident}.status")
    app.start()
