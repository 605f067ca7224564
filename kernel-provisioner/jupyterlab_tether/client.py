"""Calls the service over its unix socket, and starts it when there is none."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import socket
import subprocess
from typing import Any
from urllib.parse import quote

from .node import TetherError, command

# A call may take any time, but meanwhile the service must answer the simplest of requests.
PROBE_AFTER_SECONDS = 5
PROBE_SECONDS = 15
# Once it has failed that, further calls fail quickly. A shutdown makes five in a row.
FROZEN_PROBE_SECONDS = 1


class Refusal(TetherError):
    """The service answered, and said no."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Frozen(TetherError):
    """The service is there, and answers nothing."""

    def __init__(self) -> None:
        super().__init__(
            "Tether's service does not answer: it is stopped, or waits for a file system. "
            "Your kernels go on. If that lasts, end it, and another starts by itself: "
            'pkill -KILL -u "$USER" -f "tether.cjs service run"'
        )


def _ensure_service() -> str:
    argv, environment = command("service", "ensure")
    done = subprocess.run(
        argv, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        raise TetherError(done.stderr.strip() or "Tether's service did not start.")
    return done.stdout.strip()


def _check_owner(socket_path: str) -> None:
    """Once the service has removed its folder, another user could make one of that name."""
    if os.lstat(os.path.dirname(socket_path)).st_uid != os.getuid():
        raise PermissionError(socket_path)


def _request(method: str, path: str, body: object) -> bytes:
    payload = b"" if body is None else json.dumps(body).encode()
    return f"{method} {path} HTTP/1.0\r\nContent-Length: {len(payload)}\r\n\r\n".encode() + payload


def kernel_path(kernel_id: str, tail: str = "") -> str:
    return f"/kernels/{quote(kernel_id, safe='')}{tail}"


class Service:
    def __init__(self) -> None:
        self._socket = ""
        self._is_frozen = False

    def connect(self, method: str, path: str, body: object) -> socket.socket:
        """Makes a request, and gives its connection. It blocks, and needs no event loop."""
        try:
            return self._send(_request(method, path, body))
        except OSError:
            self._socket = _ensure_service()
            return self._send(_request(method, path, body))

    def _send(self, request: bytes) -> socket.socket:
        _check_owner(self._socket)
        with contextlib.ExitStack() as on_failure:
            connection = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(None)
            connection.connect(self._socket)
            connection.sendall(request)
            on_failure.pop_all()
        return connection

    async def call(self, method: str, path: str, body: object = None) -> Any:
        """Raises `Frozen` if the service stands still meanwhile."""
        answer = asyncio.ensure_future(self._call(method, path, body))
        try:
            while True:
                quick = FROZEN_PROBE_SECONDS if self._is_frozen else None
                if (await asyncio.wait([answer], timeout=quick or PROBE_AFTER_SECONDS))[0]:
                    self._is_frozen = False
                    return answer.result()
                self._is_frozen = await self._is_silent_for(quick or PROBE_SECONDS)
                if self._is_frozen and not answer.done():
                    raise Frozen
        finally:
            answer.cancel()

    async def _is_silent_for(self, seconds: float) -> bool:
        """It counts turns, so that time in which Jupyter itself stood still does not count."""
        probe = asyncio.ensure_future(self._exchange("GET", "/", None))
        for _ in range(round(seconds * 4)):
            if (await asyncio.wait([probe], timeout=0.25))[0]:
                # With no socket to answer on, a service is being started.
                probe.exception()
                return False
        probe.cancel()
        return True

    async def _call(self, method: str, path: str, body: object) -> Any:
        try:
            return await self._exchange(method, path, body)
        except OSError:
            # It exits when idle, and may have been killed.
            self._socket = await asyncio.to_thread(_ensure_service)
        try:
            return await self._exchange(method, path, body)
        except OSError as error:
            raise TetherError(f"Tether's service does not answer ({error}). Try again.") from error

    async def open(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """A connection, for a request that is not JSON."""
        try:
            return await self._open()
        except OSError:
            self._socket = await asyncio.to_thread(_ensure_service)
            return await self._open()

    async def _open(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        _check_owner(self._socket)
        return await asyncio.open_unix_connection(self._socket)

    async def _exchange(self, method: str, path: str, body: object) -> Any:
        reader, writer = await self._open()
        with contextlib.closing(writer):
            writer.write(_request(method, path, body))
            status_and_headers, _, content = (await reader.read()).partition(b"\r\n\r\n")
        try:
            status, answer = int(status_and_headers[9:12]), json.loads(content)
        except ValueError as error:
            raise ConnectionResetError("it hung up") from error
        if status != 200:
            raise Refusal(status, answer["message"])
        return answer
