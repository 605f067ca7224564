"""Closes the debugger's ports to the node's other users. debugpy asks no one for a password."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import runpy
import socket
import struct
import subprocess
import sys
from typing import Any

MAPPED = "::ffff:"
START_ADAPTER = (
    f"import sys; sys.path[0] = sys.argv.pop(1); from {__name__} import run_adapter; run_adapter()"
)

_accept = socket.socket.accept


def _as_in_table(host: str, port: int) -> str:
    packed = ipaddress.ip_address(host).packed
    words = "".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", packed))
    return f"{words}:{port:04X}"


def _owners(table: str, *ends: tuple[str, int]) -> set[str]:
    wanted = [_as_in_table(*end) for end in ends]
    with contextlib.suppress(FileNotFoundError), open(f"/proc/net/{table}") as rows:
        return {row[7] for row in map(str.split, rows) if row[1:3] == wanted}
    return set()


def _is_own(connection: socket.socket, peer: tuple[Any, ...]) -> bool:
    """Returns whether a connection comes from this user, by Linux's table of sockets.

    A connection from another host is accepted, since only the user can open a port beyond loopback.
    """
    ends = [(end[0].removeprefix(MAPPED), end[1]) for end in (peer, connection.getsockname())]
    # An IPv6 socket can call an IPv4 address, and is then listed in the other table.
    as_six = [(host if ":" in host else MAPPED + host, port) for host, port in ends]
    owners = _owners("tcp", *ends) | _owners("tcp6", *as_six)
    if owners or any(ipaddress.ip_address(host).is_loopback for host, _ in ends):
        return owners == {str(os.getuid())}
    return True


def _accept_own(listener: socket.socket) -> tuple[socket.socket, Any]:
    while True:
        connection, peer = _accept(listener)
        with contextlib.suppress(OSError):
            if listener.family == socket.AF_UNIX or _is_own(connection, peer):
                return connection, peer
        connection.close()


def run_adapter() -> None:
    """Runs debugpy's adapter, the process that listens, so that it accepts only this user."""
    socket.socket.accept = _accept_own  # type: ignore[method-assign, assignment]
    del sys.argv[1]
    runpy.run_module("debugpy.adapter", run_name="__main__", alter_sys=True)


def guard_debugger(home: str) -> None:
    """Makes `debugpy.listen` refuse other users. Call it once ipykernel has imported debugpy."""
    debugpy: Any = sys.modules.get("debugpy")
    if not debugpy or sys.platform != "linux":
        return
    listen, spawn = debugpy.listen, subprocess.Popen

    def spawn_guarded(argv: Any, *more: Any, **options: Any) -> Any:
        if "--for-server" in argv:
            argv = [argv[0], "-c", START_ADAPTER, home, *argv[1:]]
        return spawn(argv, *more, **options)

    def listen_guarded(*arguments: Any, **options: Any) -> Any:
        from unittest.mock import patch

        # The kernel listens too, until the adapter has said where it is.
        guard = patch.object(socket.socket, "accept", _accept_own)
        with guard, patch.object(subprocess, "Popen", spawn_guarded):
            return listen(*arguments, **options)

    debugpy.listen = listen_guarded
