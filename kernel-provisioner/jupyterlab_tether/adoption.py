"""Carries kernels, and their sessions, from one Jupyter server to the next."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import posixpath
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import NoSuchKernel
from jupyter_core.paths import jupyter_data_dir

from .client import Service, kernel_path
from .node import TetherError
from .provisioner import ADOPT, TetherProvisioner

Adoptable = dict[str, Any]
RANDOM_NAME = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def may_be_kernels() -> bool:
    """Returns whether any kernel may be running, without the cost of starting the service.

    Only a live kernel has a secrets file.
    """
    return any(Path(jupyter_data_dir(), "tether", "kernels").glob("*/secrets.json"))


def _path_of(session: dict[str, Any]) -> str:
    """Returns the path of a session's notebook.

    JupyterLab starts a session under a random name and then renames it, unless the page has gone.
    """
    folder, name = posixpath.split(session["path"])
    is_unnamed = session["type"] == "notebook" and RANDOM_NAME.fullmatch(name)
    return str(posixpath.join(folder, session["name"]) if is_unnamed else session["path"])


class Adoption:
    """Registers running kernels with this Jupyter server, and leaves them running when it stops."""

    def __init__(self, serverapp: Any, service: Service) -> None:
        self._kernels = serverapp.kernel_manager
        self._sessions = serverapp.session_manager
        self._specs = serverapp.kernel_spec_manager
        self._root = os.path.realpath(serverapp.root_dir)
        self._log = serverapp.log
        self._service = service
        self._recorded: dict[str, object] = {}
        self._lock = asyncio.Lock()

    async def adopt_all(self, among: set[str] | None = None) -> set[str]:
        """Adopts the free kernels under this server's root. Returns the ids of the others."""
        held = set()
        async with self._lock:
            for kernel, path in await self._candidates():
                session = kernel["session"]
                if among is not None and kernel["id"] not in among:
                    continue
                if session and await self._sessions.session_exists(path):
                    continue
                if not await self._adopt(kernel):
                    held.add(kernel["id"])
                elif session:
                    # Under another id, a page that is still open would take its kernel for lost.
                    await self._sessions.save_session(
                        session["id"], path, session["name"], session["type"], kernel["id"]
                    )
        return held

    async def adopt_for_notebook(self, notebook: str) -> dict[str, object]:
        """Adopts a notebook's kernel, for a page that makes the session itself."""
        async with self._lock:
            for session in await self._sessions.list_sessions():
                if _path_of(session) == notebook and session["kernel"]["id"] in self._own():
                    await self._sessions.update_session(session["id"], path=notebook)
                    return {"kernelId": session["kernel"]["id"], "isHeldElsewhere": False}
            found = [k for k, path in await self._candidates() if k["session"] and path == notebook]
            for kernel in found:
                if await self._adopt(kernel):
                    return {"kernelId": kernel["id"], "isHeldElsewhere": False}
            return {"kernelId": None, "isHeldElsewhere": bool(found)}

    async def adopt_by_id(self, kernel_id: str) -> dict[str, object]:
        """Adopts a kernel that was started with no notebook, from whichever folder."""
        async with self._lock:
            found = [
                k for k in await self._service.call("GET", "/adoptable") if k["id"] == kernel_id
            ]
            if kernel_id in self._kernels or (found and await self._adopt(found[0])):
                return {"kernelId": kernel_id, "isHeldElsewhere": False}
            return {"kernelId": None, "isHeldElsewhere": bool(found)}

    async def record_sessions(self) -> None:
        """Tells the service of changed sessions. It must be polled, since Jupyter has no event."""
        own = self._own()
        self._recorded = {key: told for key, told in self._recorded.items() if key in own}
        for session in await self._sessions.list_sessions() if own else []:
            kernel_id = session["kernel"]["id"]
            # A console may share a notebook's kernel. The first session is the one that is kept.
            if own.pop(kernel_id, None):
                facts = {key: session[key] for key in ("id", "name", "type")}
                facts["file"] = os.path.join(self._root, _path_of(session).lstrip("/"))
                if facts != self._recorded.get(kernel_id):
                    await self._service.call("PUT", kernel_path(kernel_id, "/session"), facts)
                    self._recorded[kernel_id] = facts

    def detach_all(self) -> None:
        """Makes the server forget Tether's kernels. Call it before the server shuts down."""
        own = [p for p in self._own().values() if not p.parent.shutting_down]
        for provisioner in own:
            provisioner.detach()
        if own:
            self._log.info(
                "%d of Tether's kernels go on, for the next Jupyter. See: jupyter tether ls",
                len(own),
            )

    def _own(self) -> dict[str, Any]:
        managers = {key: self._kernels.get_kernel(key) for key in self._kernels.list_kernel_ids()}
        provisioners = {key: getattr(each, "provisioner", None) for key, each in managers.items()}
        return {
            key: provisioner
            for key, provisioner in provisioners.items()
            if isinstance(provisioner, TetherProvisioner) and provisioner.has_process
        }

    async def _candidates(self) -> list[tuple[Adoptable, str]]:
        """Returns the adoptable kernels, each with its path relative to this server's root."""
        found = []
        for kernel in await self._service.call("GET", "/adoptable"):
            if session := kernel["session"]:
                file = session["file"]
            else:
                file = await asyncio.to_thread(os.path.realpath, kernel["cwd"])
            path = os.path.relpath(file, self._root)
            if path.split(os.sep)[0] != os.pardir and kernel["id"] not in self._kernels:
                found.append((kernel, path))
        return found

    async def _adopt(self, kernel: Adoptable) -> bool:
        if not kernel["isFree"]:
            return False
        name = f"tether-{kernel['profile']}"
        try:
            with self._spec_for(name, kernel):
                await self._kernels.start_kernel(
                    kernel_id=kernel["id"], kernel_name=name, env={}, **{ADOPT: True}
                )
        except TetherError:
            return False
        self._log.info("Adopted kernel %s.", kernel["id"])
        return True

    @contextlib.contextmanager
    def _spec_for(self, name: str, kernel: Adoptable) -> Iterator[None]:
        """Supplies a temporary kernelspec if the kernel's profile has been removed or broken."""
        with contextlib.ExitStack() as stack:
            try:
                self._specs.get_kernel_spec(name)
            except NoSuchKernel:
                folder = stack.enter_context(tempfile.TemporaryDirectory())
                os.mkdir(os.path.join(folder, name))
                spec = Path(folder, name, "kernel.json")
                spec.write_text(json.dumps(kernel["spec"]), encoding="utf-8")
                self._specs.kernel_dirs.append(folder)
                stack.callback(self._specs.kernel_dirs.remove, folder)
            yield
