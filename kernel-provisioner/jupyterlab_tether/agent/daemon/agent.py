"""The agent's main loop: it starts programs for the service, relays streams, and reports."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import json
import os
import shutil
import signal
import socket
import traceback
from collections.abc import Awaitable, Coroutine
from typing import Any, Callable

from ..common.gpus import job_gpus
from ..common.node import engine_address, make_scratch, memory_of
from ..common.program import PAGES_SOCKET, EngineLoad, Failure, Settings, write_private
from ..common.protocol import (
    AgentMessage,
    NodeFacts,
    PrepareMessage,
    ProcessExit,
    ServiceMessage,
    StartMessage,
)
from ..engines.controller import ORDERS_FILE
from ..process import orphans, process_tree
from ..process.child import Child
from ..process.memory_kills import MemoryKills
from ..process.reaper import Reaper
from ..transport.link import Link
from ..transport.session import Session, Stream
from . import byte_relay
from .gpu_usage import read_gpus
from .kernel_relay import IOPUB, SHELL, STDIN, KernelRelay
from .logs import Logs
from .orphan_timeout import AgentStatus, OrphanTimeout
from .temp_folders import HomeFolder, ScratchFolder, refresh_times
from .usage import UsageMeter

USAGE_SECONDS = 2
GPU_SECONDS = 5
REFRESH_SECONDS = 3600
POLL_SECONDS = 0.05
GRACE_SECONDS = 2
FLUSH_LOGS_SECONDS = 1
STORE_JOURNAL_SECONDS = 60


async def _wait_until(holds: Callable[[], bool], most_seconds: float) -> None:
    for _ in range(round(most_seconds / POLL_SECONDS)):
        if holds():
            return
        await asyncio.sleep(POLL_SECONDS)


async def _repeat(seconds: float, work: Callable[[], Awaitable[object]]) -> None:
    """Runs `work` at intervals. An error skips one run, and is printed only the first time."""
    errors = set()
    while True:
        await asyncio.sleep(seconds)
        try:
            await work()
        except Exception as error:
            if repr(error) not in errors:
                errors.add(repr(error))
                print(
                    "WARN Tether's agent goes on after:",
                    *traceback.format_exception_only(type(error), error),
                    end="",
                    flush=True,
                )


class Agent:
    """Runs one node's programs as the service's messages ask, and reports their state."""

    def __init__(self, settings: Settings, scratch: str, reaper: Reaper) -> None:
        self._settings = settings
        self._node = {"home": settings["home"], "scratch": scratch}
        self._gpus = job_gpus(int(settings["gpus"]))
        self._reaper = reaper
        self._home = HomeFolder(settings["home"])
        self._scratch = ScratchFolder(scratch)
        self._usage_meter = UsageMeter()
        self._hold = settings["hold"]
        self._started: set[int] = set()
        self._orphans: set[int] = set()
        self._is_working = False
        self._session = Session(None, scratch, self._handle_message, self._accept)
        self._logs = Logs(self._session)
        self._relay = KernelRelay(settings, scratch, self._set_busy, self._send_if_linked)
        self._memory_kills = MemoryKills()
        self._lifeline: str | None = None
        self._children: dict[str, Child] = {}
        self._prepared: dict[str, Child] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._busy = False
        self._load: EngineLoad | None = None
        self._sent_load: EngineLoad | None = None
        self._link = Link(settings, self._describe, self._renew)
        self._leaving = asyncio.Event()

    async def run(self) -> None:
        """Serves until a signal, the service or the orphan timeout tells the agent to exit."""
        # LSF ends a job at its time limit with SIGUSR2.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR2):
            asyncio.get_running_loop().add_signal_handler(number, self._leave)
        asyncio.get_running_loop().add_signal_handler(signal.SIGURG, self._warn_kernel)
        if signal.getsignal(signal.SIGUSR1) == signal.SIG_DFL:
            asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, lambda: None)
        reasons = [self._spawn(self._link.run()), self._spawn(self._enforce_orphan_timeout())]
        for reason in reasons:
            reason.add_done_callback(lambda _: self._leave())
        self._spawn(_repeat(USAGE_SECONDS, self._report_usage))
        self._spawn(_repeat(USAGE_SECONDS, self._restore_folders))
        self._spawn(_repeat(REFRESH_SECONDS, self._refresh_folders))
        if self._gpus:
            self._spawn(_repeat(GPU_SECONDS, self._report_gpus))
        await self._leaving.wait()
        if not self._session.connected:
            self._renew(None)
            self._logs.print_undelivered("kernel")
        journaling = self._relay.journaling
        journaling.catch_up()
        # The scheduler may not leave time for the programs to end.
        if not self._session.connected:
            journaling.stored_copy.store()
        await self._stop_children()
        self._relay.detach()
        await _wait_until(
            lambda: (
                (self._logs.are_delivered and journaling.link_copy.is_whole)
                or not self._session.connected
            ),
            FLUSH_LOGS_SECONDS,
        )
        for _ in range(2):
            journaling.stored_copy.store()
            await _wait_until(lambda: not journaling.stored_copy.is_at_work, STORE_JOURNAL_SECONDS)
        for reason in filter(asyncio.Task.done, reasons):
            reason.result()

    async def _enforce_orphan_timeout(self) -> None:
        orphan_timeout = OrphanTimeout(self._settings)
        while True:
            await asyncio.sleep(1)
            session = self._session
            linked = (session.connected, session.name is not None)
            is_busy = self._busy or self._is_working
            await orphan_timeout.tick(
                AgentStatus(*linked, is_busy, self._lifeline, self._link.last_error, self._hold)
            )

    def _warn_kernel(self) -> None:
        """Passes the profile's warning signal on. The job's script announces it with SIGURG."""
        name, kernel = os.environ.get("TETHER_WARNING_SIGNAL"), self._children.get("kernel")
        if name and kernel and not self._leaving.is_set():
            number = int(name) if name.isdigit() else signal.Signals[f"SIG{name}"]
            outcome = "has been passed on" if kernel.warn(number) else "has no handler there"
            print(f"The signal {name} has come for the kernel, and {outcome}.", flush=True)

    def _leave(self) -> None:
        self._leaving.set()
        self._session.send({"type": "leaving"})
        self._logs.flush()

    async def _stop_children(self) -> None:
        for child in self._children.values():
            child.send_signal("SIGTERM")
        # Even with no child to wait for, the `leaving` message needs time to be sent.
        await asyncio.sleep(POLL_SECONDS)
        await _wait_until(lambda: all(c.exit for c in self._children.values()), GRACE_SECONDS)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _describe(self, service_address: str) -> NodeFacts:
        settings = self._settings
        if "address" not in self._node:
            self._node["address"] = engine_address(settings["interface"], service_address)
        return {
            "host": os.environ.get("TETHER_HOST") or socket.gethostname(),
            "address": self._node["address"],
            "job": settings["job"],
            "peers": int(settings["peers"]),
            "cores": int(settings["cores"]),
            "memory": memory_of(settings["memory"]),
            "gpus": len(self._gpus),
        }

    def _renew(self, name: str | None) -> Session:
        """Starts a new session and reports the whole state, since the service knows none of it."""
        old = self._session
        self._session = Session(name, self._node["scratch"], self._handle_message, self._accept)
        self._logs.move_to(self._session)
        old.dispose()
        for child in self._children.values():
            self._announce(child)
        self._sent_load = None
        self._session.send({"type": "busy", "busy": self._busy})
        self._relay.forget_reports()
        return self._session

    def _send_if_linked(self, message: AgentMessage) -> bool:
        if self._session.connected:
            self._session.send(message)
        return self._session.connected

    async def _tick_relay(self) -> None:
        self._relay.tick()

    def _handle_message(self, message: ServiceMessage) -> None:
        if message["type"] == "exit":
            self._leave()
        elif message["type"] == "orders":
            self._hold = message["orders"]["hold"]
            with contextlib.suppress(OSError):
                write_private(f"{self._node['home']}/{ORDERS_FILE}", json.dumps(message["orders"]))
        elif message["type"] == "signal":
            if child := self._children.get(message["name"]):
                child.send_signal(message["signal"])
            if (message["name"], message["signal"]) == ("kernel", "SIGINT"):
                self._relay.drop()
        elif message["type"] == "client":
            self._relay.take_client(message)
        elif message["type"] == "drop":
            self._relay.drop(message["requests"])
        elif message["type"] == "copied":
            self._relay.journaling.link_copy.confirmed = (message["generation"], message["size"])
        elif message["type"] == "prepare":
            if message["name"] not in self._prepared:
                with contextlib.suppress(OSError):
                    self._prepared[message["name"]] = self._make_child(message)
        elif message["type"] == "start":
            child = self._children.get(message["name"])
            # A service that took over from an old record may ask for an earlier run.
            if child and child.run >= message["run"]:
                return
            if child:
                child.send_signal("SIGKILL")
            self._start(message)

    def _make_child(self, message: PrepareMessage | StartMessage) -> Child:
        self._home.keep()
        # A restarted kernel may use the engine before the next periodic check.
        self._scratch.restore()
        child = Child(message, self._node["home"], self._reaper)
        self._started.add(child.pid)
        return child

    def _start(self, message: StartMessage) -> None:
        if self._leaving.is_set():
            return
        self._logs.write(message["log"], b"")
        if message["name"] == "kernel":
            if not self._relay.is_started:
                self._spawn(_repeat(1, self._tick_relay))
            self._relay.expect_kernel(message["settings"]["key"])
        # On the kernel's node, only the kernel's being busy keeps the job alive.
        is_head = "kernel" in self._children or message["name"] == "kernel"
        self._link.is_urgent = is_head
        self._lifeline = None if is_head else message.get("lifeline")
        name, run = message["name"], message["run"]
        try:
            child = self._prepared.pop(name, None) or self._make_child(message)
            child.start(run, {**message["settings"], **self._node, "gpu_ids": self._gpus})
        except OSError as error:
            exit: ProcessExit = {"code": 1, "tail": f"{type(error).__name__}: {error}"}
            self._session.send(
                {"type": "process", "name": name, "run": run, "report": None, "exit": exit}
            )
            return
        self._children[name] = child
        log = functools.partial(self._log, message["log"])
        self._spawn(child.follow(log, self._changed, self._set_load))

    def _log(self, source: str, output: bytes) -> None:
        self._report_memory_kills()
        self._logs.write(source, output)

    def _report_memory_kills(self) -> None:
        """Reports out-of-memory kills. Call it before reporting an exit, which it may explain."""
        if self._memory_kills.has_risen():
            self._session.send({"type": "memory-kill"})

    def _announce(self, child: Child) -> None:
        self._session.send(
            {
                "type": "process",
                "name": child.name,
                "run": child.run,
                "report": child.report,
                "exit": child.exit,
            }
        )

    def _changed(self, child: Child) -> None:
        if child.exit:
            self._started.discard(child.pid)
            # An engine that has died has no tasks left.
            self._load = None if child.has_load else self._load
        if self._children[child.name] is not child or self._leaving.is_set():
            return
        self._report_memory_kills()
        with contextlib.suppress(OSError):
            self._home.keep()
        if child.report and child.report.get("remark") and not child.exit:
            self._session.send({"type": "remark", "text": child.report["remark"]})
        if child.name == "kernel":
            (self._relay.detach if child.exit else self._relay.attach)()
        self._announce(child)

    def _set_busy(self, is_busy: bool) -> None:
        if is_busy != self._busy:
            self._busy = is_busy
            self._session.send({"type": "busy", "busy": is_busy})

    def _set_load(self, load: EngineLoad | None) -> None:
        """Reports the engine's load if it has changed. During an outage only the latest is kept."""
        self._load = load
        # The service counts a cell's tasks from the load that it knew when the cell began.
        self._relay.journaling.catch_up()
        if load and load != self._sent_load and self._session.connected:
            self._sent_load = load
            self._session.send({"type": "load", "load": load})

    async def _report_usage(self) -> None:
        self._report_memory_kills()
        self._set_load(self._load)
        living = {name: child.pid for name, child in self._children.items() if not child.exit}
        table = await asyncio.to_thread(process_tree.process_table)
        self._follow_orphans(table)
        usage = self._usage_meter.read(living, table)
        self._is_working = "kernel" in living and (
            self._usage_meter.is_working(
                self._children["kernel"], usage["kernel"]["cpu"], self._orphans, table
            )
            or bool(self._load and (self._load["left"] or self._load.get("streams")))
        )
        if living and self._session.connected:
            for child in self._children.values():
                usage.update(child.others_usage)
            self._session.send({"type": "usage", "processes": usage, "working": self._is_working})

    async def _report_gpus(self) -> None:
        if readings := await asyncio.to_thread(read_gpus, self._gpus):
            self._send_if_linked({"type": "gpus", "readings": readings})

    def _follow_orphans(self, table: list[process_tree.ProcessInfo]) -> None:
        """Registers orphaned processes with the reaper, in case the agent is killed outright."""
        before, self._orphans = self._orphans, orphans.orphans_in(table, self._started)
        for pid in self._orphans - before:
            self._reaper.watch(pid)
        for pid in before - self._orphans:
            self._reaper.forget(pid)
        orphans.reap_orphans(self._started)

    async def _restore_folders(self) -> None:
        self._home.keep()
        await asyncio.to_thread(self._scratch.keep)

    async def _refresh_folders(self) -> None:
        for folder in self._settings["folders"]:
            await asyncio.to_thread(refresh_times, folder)

    def _accept(self, name: str, stream: Stream) -> None:
        with contextlib.suppress(OSError):
            self._home.keep()
        file = os.path.basename(name.removeprefix("socket:"))
        if name.startswith("journal:"):
            self._relay.journaling.serve(name, stream)
        elif file in (SHELL, STDIN, IOPUB):
            self._relay.accept(file, stream)
        else:
            stream.is_background = name == "web"
            path = os.path.join(self._node["home"], PAGES_SOCKET if name == "web" else file)
            self._spawn(byte_relay.relay(path, stream))


def run(settings: Settings) -> None:
    """Runs the agent, then ends its processes and removes its folders. This is the role `agent`."""
    try:
        scratch = make_scratch(settings["scratch"] or os.environ.get("TETHER_SCRATCH", ""))
    except Failure:
        shutil.rmtree(settings["home"])
        raise
    unpacked = os.environ.pop("TETHER_UNPACKED", None)
    settings["folders"] = [scratch, settings["home"], *([unpacked] if unpacked else [])]
    reaper = Reaper(settings["folders"])
    orphans.adopt_orphans()

    async def serve() -> None:
        await Agent(settings, scratch, reaper).run()

    try:
        asyncio.run(serve())
    finally:
        orphans.end_children()
        reaper.clean_up()
