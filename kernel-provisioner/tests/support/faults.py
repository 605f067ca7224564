"""Faults on the test clusters. Those of the network are made inside a node's own namespace."""

import contextlib
import json
import os
import re
import secrets
import signal
import subprocess
import time
from pathlib import Path

from .user import CHECKOUT, until


def on(host, *command, **options):
    namespace = f"{os.environ['TETHER_NAMESPACES']}-{host}"
    return subprocess.check_output(
        ["ip", "netns", "exec", namespace, *command], text=True, **options
    )


def processes_on_nodes(pattern):
    """The group and the command of each process on a Slurm node whose command matches."""
    search = ["sh", "-c", 'pgrep --ns $$ --nslist net -u tether-test -f "$0" || true', pattern]
    pids = [pid for n in (1, 2, 3) for pid in on(f"node{n}", *search).split()]
    listing = ["ps", "-ww", "-o", "pgid=,args=", "-p", ",".join(pids)]
    rows = subprocess.run(listing, capture_output=True, text=True).stdout.splitlines()
    return [row.split(None, 1) for row in rows]


def address_of(host):
    return re.search(r"inet ([\d.]+)", on(host, "ip", "addr", "show", "eth0"))[1]


def control(action, *arguments):
    script = CHECKOUT / "scripts/cluster.sh"
    command = ["bash", script, action, os.environ["TETHER_CLUSTER"], *arguments]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)


def endpoint_of(kernel):
    return json.loads(
        (kernel.server.user.folder_of(kernel.view()["allocation"]) / "service.json").read_text()
    )


def lasting(seconds):
    """For a fault whose length is the point. Gives the function that waits out what is left."""
    end = time.monotonic() + seconds
    return lambda: until(lambda: time.monotonic() >= end, seconds + 60)


@contextlib.contextmanager
def filtered(host, outgoing="", incoming=""):
    table = f"inet fault_{secrets.token_hex(4)}"
    chains = "".join(
        f"chain {hook} {{ type filter hook {hook} priority 0\n{rule}\n}}\n"
        for hook, rule in (("output", outgoing), ("input", incoming))
    )
    on(host, "nft", "-f", "-", input=f"table {table} {{\n{chains}}}\n")
    try:
        yield
    finally:
        on(host, "nft", f"delete table {table}")


@contextlib.contextmanager
def reset(host, port):
    """Open connections are reset, and new ones refused."""
    with filtered(host, f"tcp dport {port} tcp flags == syn reject with tcp reset"):
        on(host, "ss", "--kill", "--tcp", f"dport = :{port}")
        yield


def black_hole(host, port):
    return filtered(host, f"tcp dport {port} drop", f"tcp sport {port} drop")


def deaf(host, port):
    """The node can send, and hears nothing."""
    return filtered(host, incoming=f"tcp sport {port} drop")


def dead_connection(host, port):
    """Open connections carry nothing more, as when a firewall forgets them. New ones work."""

    def own_ports():
        listing = on(host, "ss", "-Htn", "state", "established", f"dport = :{port}")
        return ", ".join(line.split()[2].rpartition(":")[2] for line in listing.splitlines())

    old = f"{{ {until(own_ports)} }}"
    return filtered(
        host, f"tcp dport {port} tcp sport {old} drop", f"tcp sport {port} tcp dport {old} drop"
    )


@contextlib.contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


@contextlib.contextmanager
def suspended(job):
    subprocess.run(["scontrol", "suspend", job], check=True)
    try:
        yield
    finally:
        subprocess.run(["scontrol", "resume", job], check=True)


@contextlib.contextmanager
def memory_cgroup(limit):
    """Gives the function that enters a cgroup below the one with the limit, as a job's tasks do."""
    groups = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().split())
    if "memory" in groups:
        parent, name = Path(f"/sys/fs/cgroup/memory{groups['memory']}"), "memory.limit_in_bytes"
    else:
        # In version 2, only a cgroup with no process of its own can limit those below it.
        parent, name = Path("/sys/fs/cgroup"), "memory.max"
    limited = parent / f"tether-test-{secrets.token_hex(4)}"
    (limited / "task").mkdir(parents=True)
    (limited / name).write_text(str(limit))
    try:
        yield lambda: (limited / "task/cgroup.procs").write_text("0")
    finally:
        until(lambda: not (limited / "task/cgroup.procs").read_text(), 60)
        (limited / "task").rmdir()
        limited.rmdir()
