"""The connection file and the working folder, which every kind of kernel needs."""

from __future__ import annotations

import json
import os
import socket

from ..common.attachment import is_in_notebook_folder
from ..common.kernel_ports import PORTS
from ..common.program import write_private
from ..common.protocol import KernelSettings


class KernelProgramSettings(KernelSettings):
    """The service's settings for a kernel, and the agent's folder, which the agent adds."""

    home: str


def write_connection(settings: KernelProgramSettings) -> str:
    """Writes Jupyter's connection file for unix sockets, and returns its path."""
    home = settings["home"]
    if settings["notebook"]:
        os.environ["JPY_SESSION_NAME"] = settings["notebook"]
    connection = {"transport": "ipc", "ip": f"{home}/k", "key": settings["key"], **PORTS}
    connection["signature_scheme"] = "hmac-sha256"
    return write_private(f"{home}/connection.json", json.dumps(connection))


def folder_notice(settings: KernelProgramSettings) -> str | None:
    """Returns a notice for the user if the kernel does not work in the notebook's folder."""
    if is_in_notebook_folder(settings):
        return None
    return (
        f"Tether: this kernel works in {os.getcwd()} on {socket.gethostname()}, and not in the "
        f"notebook's folder, {settings['folder']}. Relative paths and imports start there."
    )
