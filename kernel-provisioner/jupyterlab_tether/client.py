"""Calls the service over its unix socket, and starts it when there is none."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import subprocess
from typing import Any

from .node import TetherError, command


class Refusal(TetherError):
    """The service answered, and said no."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _ensure_service() -> str:
    argv, environment = command("service", "ensure")
    done = subprocess.run(
        argv, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        raise TetherError(done.stderr.strip() or "Tether's service did not start.")
    return done.stdout.strip()


class Service:
    def __init__(self) -> None:
        self._socket = ""

    async def call(self, method: str, path: str, body: object = None) -> Any:
        try:
            return await self._exchange(method, path, body)
        except OSError:
            # It exits when idle, and may have been killed.
            self._socket = await asyncio.to_thread(_ensure_service)
        try:
            return await self._exchange(method, path, body)
        except OSError as error:
            raise TetherError(f"Tether's service does not answer ({error}). Try again.") from error

    async def _exchange(self, method: str, path: str, body: object) -> Any:
        # Once the service has removed its folder, another user could make one of that name.
        if os.lstat(os.path.dirname(self._socket)).st_uid != os.getuid():
            raise PermissionError(self._socket)
        reader, writer = await asyncio.open_unix_connection(self._socket)
        with contextlib.closing(writer):
            payload = b"" if body is None else json.dumps(body).encode()
            head = f"{method} {path} HTTP/1.0\r\nContent-Length: {len(payload)}\r\n\r\n"
            writer.write(head.encode() + payload)
            status_and_headers, _, content = (await reader.read()).partition(b"\r\n\r\n")
        try:
            status, answer = int(status_and_headers[9:12]), json.loads(content)
        except ValueError as error:
            raise ConnectionResetError("it hung up") from error
        if status != 200:
            raise Refusal(status, answer["message"])
        return answer
