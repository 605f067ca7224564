"""Stands in for a kernel process, so that Jupyter can treat a job as one."""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from jupyter_client.connect import KernelConnectionInfo
from jupyter_client.provisioning.provisioner_base import KernelProvisionerBase
from traitlets import Unicode

from .agent.kernel import PORTS
from .client import Service
from .node import TetherError, describe_jupyter
from .server_queue import QueueDisguise

# Long enough to catch a refusal. JupyterLab drops cells that are run before the launch returns.
SUBMIT_SECONDS = 3
RELEASE_SECONDS = 5

Process = dict[str, Any]


class TetherProvisioner(KernelProvisionerBase):
    profile = Unicode(config=True, help="The name of the Tether profile to launch.")

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._service = Service()
        self._manager: Any = self.parent
        self._disguise = QueueDisguise(self._manager) if QueueDisguise.fits(self._manager) else None
        self._has_job = False
        self._has_process = False
        self._shutdown: asyncio.Future[None] | None = None

    @property
    def has_process(self) -> bool:
        return self._has_process

    async def pre_launch(self, **kwargs: Any) -> dict[str, Any]:
        return {**await super().pre_launch(**kwargs), "cmd": []}

    async def launch_kernel(self, cmd: list[str], **kwargs: Any) -> KernelConnectionInfo:
        is_restart = self._has_job
        try:
            prefix = await self._launch(kwargs["env"], kwargs.get("cwd"))
            process = await self._await_start()
            if process["ending"] and not (is_restart and self._disguise):
                raise TetherError(process["ending"])
        except BaseException:
            if not is_restart:
                await self._abandon()
            raise
        self._has_process = True
        session = self._manager.session
        self.connection_info = {
            **PORTS,  # type: ignore[typeddict-item]
            "transport": "ipc",
            "ip": prefix,
            "key": session.key,
            "signature_scheme": session.signature_scheme,
        }
        return self.connection_info

    async def post_launch(self, **kwargs: Any) -> None:
        self._manager.remove_restart_callback(self._release_given_up, "dead")
        self._manager.add_restart_callback(self._release_given_up, "dead")
        if self._disguise and not (await self._call("GET", "/process"))["ready"]:
            self._disguise.put_on()

    async def poll(self) -> int | None:
        """Anything but None makes a server restart the kernel, so not knowing gives None."""
        if not self._has_process:
            return 0
        try:
            process: Process = await self._call("GET", "/process")
        except TetherError as error:
            self.log.warning("Cannot ask about kernel %s: %s", self.kernel_id, error)
            return None
        if process["ending"]:
            return self._end_for_good(process["ending"])
        if self._disguise and process["ready"] and not process["busy"]:
            self._disguise.take_off_if_quiet()
        exit_code: int | None = process["exit"]
        return exit_code

    async def wait(self) -> int | None:
        while (exit_code := await self.poll()) is None:
            await asyncio.sleep(0.1)
        self._has_process = False
        return exit_code

    async def send_signal(self, signum: int) -> None:
        try:
            await self._call("POST", f"/{signal.Signals(signum).name}")
        except TetherError as error:
            self.log.warning("Cannot signal kernel %s: %s", self.kernel_id, error)

    async def kill(self, restart: bool = False) -> None:
        await self.send_signal(signal.SIGKILL)
        self._has_process = False

    async def terminate(self, restart: bool = False) -> None:
        await self.send_signal(signal.SIGTERM)

    async def shutdown_requested(self, restart: bool = False) -> None:
        """A kernel that is not up cannot hear the request."""
        with contextlib.suppress(TetherError):
            if not (await self._call("GET", "/process"))["opened"]:
                await self.kill()

    async def cleanup(self, restart: bool = False) -> None:
        """`kill` and `terminate` are told restart=False even in a restart. Only this call knows."""
        if restart or not self._has_job:
            return
        self._has_job = self._has_process = False
        try:
            await self._call("DELETE")
            await self._until(lambda process: process["state"] == "ended", RELEASE_SECONDS)
        except TetherError as error:
            self.log.error("Cannot release kernel %s: %s", self.kernel_id, error)

    async def _launch(self, environment: dict[str, str], cwd: object) -> str:
        request = {
            "profile": self.profile,
            "restart": self._has_job,
            "jupyter": describe_jupyter(),
            "environment": {k: v for k, v in environment.items() if k != "JPY_PARENT_PID"},
            "cwd": os.path.abspath(str(cwd or ".")),
            "notebook": environment.get("JPY_SESSION_NAME"),
            "key": self._manager.session.key.decode(),
        }
        prefix: str = (await self._call("PUT", body=request))["prefix"]
        self._has_job = True
        return prefix

    async def _await_start(self) -> Process:
        """A server must not be held up. A script must, or it gives up on a queued kernel."""
        if self._disguise:
            return await self._until(lambda process: process["submitted"], SUBMIT_SECONDS)
        return await self._until(lambda process: process["ready"] or process["ending"])

    async def _abandon(self) -> None:
        """A failed launch gets no cleanup. Left pending, it keeps a server from exiting."""
        await self.cleanup()
        getattr(self._manager.parent, "_pending_kernels", {}).pop(self.kernel_id, None)

    def _release_given_up(self) -> None:
        """A server drops a kernel that keeps crashing, and calls no cleanup."""
        self._shutdown = asyncio.ensure_future(self._call("POST", "/given-up"))

    def _end_for_good(self, reason: str) -> int | None:
        """The job is gone. A server would answer an exit code with restart after restart."""
        kernels = self._manager.parent
        if not self._disguise or self._manager.shutting_down or self.kernel_id not in kernels:
            return 1
        if self._shutdown is None:
            self.log.warning("Kernel %s has ended: %s", self.kernel_id, reason)
            self._shutdown = asyncio.ensure_future(
                kernels.shutdown_kernel(self.kernel_id, now=True)
            )
        return None

    async def _until(self, holds: Callable[[Process], object], seconds: float = 1e9) -> Process:
        deadline = time.monotonic() + seconds
        pause = 0.02
        while True:
            process: Process = await self._call("GET", "/process")
            if holds(process) or time.monotonic() > deadline:
                return process
            await asyncio.sleep(pause := min(pause * 1.2, 0.25))

    async def _call(self, method: str, tail: str = "", body: object = None) -> Any:
        path = f"/kernels/{quote(self.kernel_id or '', safe='')}{tail}"
        return await self._service.call(method, path, body)
