"""Starts one program as a child process, and follows its output, its reports and its exit."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import AsyncIterator
from typing import IO, Any, Callable

from ..common.program import SETTINGS_SUFFIX, EngineLoad, Settings, write_private
from ..common.protocol import PrepareMessage, ProcessExit, ProcessUsage, ScaleMessage, StartMessage
from .reaper import Reaper

TAIL_BYTES = 32768
# Logs are capped, so a flood would only cost the kernel and the login node their processors.
LOG_BYTES_PER_SECOND = 8 * 2**20


async def _reader(pipe: IO[bytes], limit: int) -> asyncio.StreamReader:
    reader = asyncio.StreamReader(limit=limit)
    protocol = asyncio.StreamReaderProtocol(reader)
    await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, pipe)
    return reader


async def chunks(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    """Yields a reader's bytes as they come, until its end."""
    while chunk := await reader.read(2**18):
        yield chunk


async def exit_of(process: subprocess.Popen[bytes]) -> int:
    """Waits for a child's exit status, in a thread that does not keep the agent from exiting."""
    loop = asyncio.get_running_loop()
    exited = asyncio.Event()

    def wait() -> None:
        process.wait()
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(exited.set)

    threading.Thread(target=wait, daemon=True).start()
    await exited.wait()
    return process.returncode


class Child:
    """The process of one program. It imports its role's modules at once, and waits for `start`."""

    def __init__(self, message: PrepareMessage | StartMessage, home: str, reaper: Reaper) -> None:
        self.name: str = message["name"]
        self.run = 0
        self.report: dict[str, Any] | None = None
        self.exit: ProcessExit | None = None
        self.others_usage: dict[str, ProcessUsage] = {}
        self.has_working_threads = False
        self.has_load = False
        self._reaper = reaper
        self._tail = b""
        self._reports, self._report_fd = os.pipe()
        self._file = f"{home}/{self.name}{SETTINGS_SUFFIX}"
        attachment = message.get("attachment") if message["type"] == "prepare" else None
        arguments = [message["role"], self._file, *filter(None, [attachment])]
        self._process = subprocess.Popen(
            # The debugger misses breakpoints in frozen modules, and says so at every start.
            [sys.executable, "-Xfrozen_modules=off", home, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[self._report_fd],
            start_new_session=True,
        )
        os.close(self._report_fd)
        self.pid = self._process.pid
        reaper.watch(self.pid)

    def start(self, run: int, settings: Settings) -> None:
        """Gives the process its settings, upon which it runs its role."""
        assert self._process.stdin
        self.run = run
        with self._process.stdin:
            write_private(self._file, json.dumps({**settings, "report_fd": self._report_fd}))

    def send_signal(self, name: str) -> None:
        """Signals the process group. SIGKILL goes to the whole process tree."""
        if name == "SIGKILL":
            self._reaper.end(self.pid)
        elif self._process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self.pid, signal.Signals[name])

    def warn(self, number: int) -> bool:
        """Sends a signal only if the program has a handler for it, since it would die otherwise."""
        pid = (self.report or {}).get("python_pid") or self.pid
        with contextlib.suppress(OSError), open(f"/proc/{pid}/status", "rb") as file:
            caught = next(int(line.split()[1], 16) for line in file if line.startswith(b"SigCgt"))
            if self._process.returncode is None and caught >> (number - 1) & 1:
                os.kill(pid, number)
                return True
        return False

    async def follow(
        self,
        log: Callable[[bytes], None],
        changed: Callable[[Child], None],
        loaded: Callable[[EngineLoad], None],
        scaled: Callable[[ScaleMessage], None],
    ) -> None:
        """Passes on output, reports, the engine's load, wishes for workers, and the exit."""
        readers = [
            asyncio.ensure_future(self._follow_output(log)),
            asyncio.ensure_future(self._follow_reports(changed, loaded, scaled)),
        ]
        await exit_of(self._process)
        self._reaper.end(self.pid)
        # A daemon that the user started may hold the pipes open for ever.
        await asyncio.wait(readers, timeout=1)
        self.exit = {"code": self._process.returncode, "tail": self._tail.decode(errors="replace")}
        changed(self)

    async def _follow_output(self, log: Callable[[bytes], None]) -> None:
        assert self._process.stdout
        async for chunk in chunks(await _reader(self._process.stdout, 2**15)):
            self._tail = (self._tail + chunk)[-TAIL_BYTES:]
            log(chunk)
            await asyncio.sleep(len(chunk) / LOG_BYTES_PER_SECOND)

    async def _follow_reports(
        self,
        changed: Callable[[Child], None],
        loaded: Callable[[EngineLoad], None],
        scaled: Callable[[ScaleMessage], None],
    ) -> None:
        async for line in await _reader(os.fdopen(self._reports, "rb"), 2**22):
            facts = json.loads(line)
            if "usage" in facts:
                self.others_usage = facts["usage"]
            elif "threads" in facts:
                self.has_working_threads = facts["threads"]
            elif "scale" in facts:
                scaled(facts["scale"])
            elif "load" in facts:
                self.has_load = True
                loaded(facts["load"])
            else:
                self.report = facts
                changed(self)
