"""The addresses, memory and scratch folder of the node that the agent runs on."""

from __future__ import annotations

import contextlib
import fcntl
import os
import socket
import struct
import tempfile

from .program import Failure

SIOCGIFADDR = 0x8915


def source_address(destination: str) -> str:
    """Returns this host's address on the route to `destination`. Nothing is sent."""
    family = socket.AF_INET6 if ":" in destination else socket.AF_INET
    with socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect((destination, 9))
        return str(probe.getsockname()[0])


def interface_address(name: str) -> str:
    """Returns the IPv4 address of a network interface, or raises a `Failure`."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            answer = fcntl.ioctl(probe, SIOCGIFADDR, struct.pack("256s", name.encode()))
        except OSError as error:
            names = ", ".join(name for _, name in socket.if_nameindex())
            host = socket.gethostname()
            message = f"{host} has no IPv4 address on {name!r}. Set interface to one of: {names}."
            raise Failure("network", message) from error
    return socket.inet_ntoa(answer[20:24])


def engine_address(interface: str | None, service_address: str) -> str:
    """Returns the address at which other nodes can reach this one.

    Unless the profile names an interface, the address of the node's own name is preferred.
    """
    if interface:
        return interface_address(interface)
    if service_address != "127.0.0.1":
        with contextlib.suppress(OSError), socket.socket() as probe:
            named = socket.gethostbyname(socket.gethostname())
            probe.bind((named, 0))
            if not named.startswith("127."):
                return named
    return source_address(service_address)


def own_addresses(interface: str | None) -> list[str]:
    """Returns the addresses at which the service may reach this node, the likeliest first."""
    name = socket.gethostname()
    found = [interface_address(interface)] if interface else []
    with contextlib.suppress(OSError):
        found += [each for each in socket.gethostbyname_ex(name)[2] if not each.startswith("127.")]
    return list(dict.fromkeys([*found, name]))


def memory_of(stated: str) -> int:
    """Returns the job's memory in MiB, or the whole node's if the scheduler states none.

    A site that does not track memory states nothing, or Slurm's default of 1.
    """
    if stated.isdigit() and int(stated) > 1:
        return int(stated)
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20


def make_scratch(parent: str) -> str:
    """Makes a private scratch folder in `parent`, or in the system's temporary folder."""
    try:
        if parent:
            os.makedirs(parent, exist_ok=True)
        return os.path.abspath(tempfile.mkdtemp(prefix="tether-", dir=parent or None))
    except OSError as error:
        message = f"{socket.gethostname()} cannot write to the scratch folder: {error}."
        raise Failure("permission", f"{message} Change scratch in the profile.") from error
