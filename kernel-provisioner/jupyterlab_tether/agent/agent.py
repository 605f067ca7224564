"""Starts what the service tells it to, carries streams, and reports."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import logging
import os
import shutil
import signal
import socket
from collections.abc import Coroutine
from typing import Any

from . import busy
from .child import Child, chunks
from .janitor import Janitor
from .link import Link
from .node import engine_address, make_scratch, memory_of
from .program import Failure, Settings
from .session import Session, Stream
from .usage import Meter

USAGE_SECONDS = 2
GRACE_SECONDS = 2


class Agent:
    def __init__(self, settings: Settings, scratch: str, janitor: Janitor) -> None:
        self._settings = settings
        self._node = {"home": settings["home"], "scratch": scratch}
        self._janitor = janitor
        self._session = Session(None, scratch, self._obey, self._accept)
        self._logs: dict[str, Stream] = {}
        self._children: dict[str, Child] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._busy = False
        self._busy_watch: asyncio.Task[None] | None = None
        self._leaving = asyncio.Event()

    async def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self._leave)
        link = asyncio.ensure_future(Link(self._settings, self._describe, self._renew).keep())
        link.add_done_callback(lambda _: self._leave())
        self._spawn(self._report_usage())
        await self._leaving.wait()
        await self._stop_children()
        if link.done():
            link.result()

    def _leave(self) -> None:
        self._leaving.set()
        self._session.send(type="leaving")

    async def _stop_children(self) -> None:
        for child in self._children.values():
            child.send_signal("SIGTERM")
        for _ in range(GRACE_SECONDS * 20):
            await asyncio.sleep(0.05)
            if all(child.exit for child in self._children.values()):
                break

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _describe(self, service_address: str) -> dict[str, Any]:
        settings = self._settings
        if "address" not in self._node:
            self._node["address"] = engine_address(settings["interface"], service_address)
        return {
            "host": socket.gethostname(),
            "address": self._node["address"],
            "job": settings["job"],
            "peers": int(settings["peers"]),
            "cores": int(settings["cores"]),
            "memory": memory_of(settings["memory"]),
        }

    def _renew(self, name: str) -> Session:
        """The service has no session for this agent, so it is told how things stand."""
        self._session.dispose()
        self._logs.clear()
        self._session = Session(name, self._node["scratch"], self._obey, self._accept)
        for child in self._children.values():
            self._announce(child)
        self._session.send(type="busy", busy=self._busy)
        return self._session

    def _obey(self, message: dict[str, Any]) -> None:
        child = self._children.get(message.get("name", ""))
        if message["type"] == "exit":
            self._leave()
        elif message["type"] == "signal" and child:
            child.send_signal(message["signal"])
        elif message["type"] == "start" and not (child and child.run == message["run"]):
            if child:
                child.send_signal("SIGKILL")
            self._start(message)

    def _start(self, order: dict[str, Any]) -> None:
        if self._leaving.is_set():
            return
        self._log_stream(order["log"])
        try:
            child = self._children[order["name"]] = Child(order, self._node, self._janitor)
        except OSError as error:
            exit = {"code": 1, "tail": f"{type(error).__name__}: {error}"}
            name, run = order["name"], order["run"]
            self._session.send(type="process", name=name, run=run, report=None, exit=exit)
            return
        self._spawn(child.follow(functools.partial(self._log, order["log"]), self._changed))

    def _log_stream(self, source: str) -> Stream:
        if source not in self._logs:
            self._logs[source] = self._session.open(f"log:{source}")
        return self._logs[source]

    async def _log(self, source: str, data: bytes) -> None:
        stream = self._log_stream(source)
        stream.write(data)
        await stream.drain()

    def _announce(self, child: Child) -> None:
        self._session.send(
            type="process", name=child.name, run=child.run, report=child.report, exit=child.exit
        )

    def _changed(self, child: Child) -> None:
        if self._children[child.name] is not child or self._leaving.is_set():
            return
        if child.report and "iopub" in child.report:
            if self._busy_watch:
                self._busy_watch.cancel()
            self._set_busy(False)
            if not child.exit:
                iopub, topic = child.report["iopub"], child.report["topic"]
                self._busy_watch = self._spawn(busy.watch(iopub, topic, self._set_busy))
        self._announce(child)

    def _set_busy(self, is_busy: bool) -> None:
        if is_busy != self._busy:
            self._busy = is_busy
            self._session.send(type="busy", busy=is_busy)

    async def _report_usage(self) -> None:
        meter = Meter()
        while True:
            await asyncio.sleep(USAGE_SECONDS)
            living = {name: child.pid for name, child in self._children.items() if not child.exit}
            if living and self._session.connected:
                usage = await asyncio.to_thread(meter.read, living)
                self._session.send(type="usage", processes=usage)

    def _accept(self, name: str, stream: Stream) -> None:
        file = os.path.basename(name.removeprefix("socket:"))
        self._spawn(self._bridge(os.path.join(self._node["home"], file), stream))

    async def _bridge(self, path: str, stream: Stream) -> None:
        """Reads the socket as fast as it comes: ZMQ drops output for a slow reader."""
        try:
            reader, writer = await asyncio.open_unix_connection(path, limit=2**20)
        except OSError:
            stream.close()
            return
        self._spawn(_feed(stream, writer))
        with contextlib.suppress(OSError):
            async for chunk in chunks(reader):
                stream.write(chunk)
                await stream.drain()
        stream.close()


async def _feed(stream: Stream, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await stream.read():
            writer.write(data)
            await writer.drain()


def run(settings: Settings) -> None:
    # Tornado logs each address that fails. Those failures are gathered and told once.
    logging.getLogger("tornado").setLevel(logging.CRITICAL)
    try:
        scratch = make_scratch(settings["scratch"])
    except Failure:
        shutil.rmtree(settings["home"])
        raise
    janitor = Janitor([scratch, settings["home"]])

    async def serve() -> None:
        await Agent(settings, scratch, janitor).run()

    try:
        asyncio.run(serve())
    finally:
        janitor.sweep()
