"""Lists the ports that the job's processes listen on, and connects to those and to no other."""

from __future__ import annotations

import asyncio
import contextlib
import ipaddress
import os
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..common.protocol import ListeningPort
from ..process.process_tree import ProcessInfo, process_table, process_trees

LISTENING = "0A"
MOST_LISTED = 50


class Listener(NamedTuple):
    """A listening TCP socket, as Linux's tables have it."""

    address: str
    port: int
    inode: str


def _listeners() -> Iterator[Listener]:
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(FileNotFoundError), open(f"/proc/net/{table}") as rows:
            for row in (row for row in map(str.split, rows) if row[3] == LISTENING):
                host, port = row[1].split(":")
                words = (int(host[at : at + 8], 16) for at in range(0, len(host), 8))
                address = ipaddress.ip_address(b"".join(struct.pack("=I", each) for each in words))
                plain = getattr(address, "ipv4_mapped", None) or address
                yield Listener(str(plain), int(port, 16), row[9])


def _sockets_of(pids: Iterable[int]) -> dict[str, int]:
    """Returns the inode of each socket that these processes have open, with one that has it."""
    found: dict[str, int] = {}
    for pid in pids:
        with contextlib.suppress(OSError):
            for descriptor in os.listdir(f"/proc/{pid}/fd"):
                with contextlib.suppress(OSError):
                    kind, _, inode = os.readlink(f"/proc/{pid}/fd/{descriptor}").partition(":[")
                    if kind == "socket":
                        found.setdefault(inode.rstrip("]"), pid)
    return found


def _pids_under(leaders: Iterable[int], table: list[ProcessInfo] | None = None) -> list[int]:
    return [member.pid for tree in process_trees(leaders, table).values() for member in tree]


def _command_of(pid: int) -> list[str]:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline", errors="replace") as file:
        return file.read().rstrip("\0").split("\0")
    return [""]


def _program_in(command: list[str]) -> str:
    """Returns a program's name, which for Python is that of its module or script."""
    names = [os.path.basename(word) for word in command if not word.startswith("-")] or [""]
    if not names[0].startswith("python") or len(names) == 1 or "-c" in command[:3]:
        return names[0][:40]
    # A kernel's script is the agent's folder, and its role comes next.
    return (names[2] if names[1].startswith("tether-") and names[2:] else names[1])[:40]


class Ports:
    """Knows the listening sockets of the agent's descendants by their inodes."""

    def __init__(self) -> None:
        self._hidden: set[str] = set()
        self._own: set[str] = set()

    def hide_present(self, pid: int) -> None:
        """Leaves out of the list what a kernel has opened before its first cell."""
        self._hidden = self._hidden.union(_sockets_of([pid]))

    def list_open(self, leaders: list[int], table: list[ProcessInfo]) -> list[ListeningPort]:
        """Returns the ports of these process trees. It reads many files, so use a thread."""
        sockets = _sockets_of(_pids_under(leaders, table))
        programs = {}
        for _, port, inode in _listeners() if sockets else ():
            if inode in sockets and inode not in self._hidden:
                command = _command_of(sockets[inode])
                # The debugger's adapter speaks no HTTP.
                if "--for-server" not in command:
                    programs[port] = _program_in(command)
        return [
            {"port": port, "program": programs[port]} for port in sorted(programs)[:MOST_LISTED]
        ]

    async def connect(self, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """Connects to a port of the job's own, and raises an `OSError` for any other."""
        for listener in await asyncio.to_thread(self._own_listeners, port):
            with contextlib.suppress(OSError):
                reader, writer = await asyncio.open_connection(listener.address, port)
                # Had it closed meanwhile, a stranger could have taken its place.
                if listener.inode in await asyncio.to_thread(
                    lambda: {e.inode for e in _listeners()}
                ):
                    return reader, writer
                writer.close()
        raise ConnectionRefusedError(port)

    def _own_listeners(self, port: int) -> list[Listener]:
        """Returns the job's listeners on this port, each with an address that only it can have."""
        found = [each for each in _listeners() if each.port == port]
        if not self._own.issuperset(each.inode for each in found):
            # The agent's session may hold the job's other programs, which are not Tether's.
            children = [m.pid for m in process_table() if m.parent == os.getpid()]
            self._own = set(_sockets_of(_pids_under(children)))
        own = [each for each in found if each.inode in self._own]
        # A socket on IPv6's wildcard may leave IPv4 to another, or be the only way in by IPv4.
        loopback = {"0.0.0.0": ["127.0.0.1"], "::": ["::1", "127.0.0.1"][: 1 + (own == found)]}
        return [
            each._replace(address=address)
            for each in own
            for address in loopback.get(each.address, [each.address])
        ]
