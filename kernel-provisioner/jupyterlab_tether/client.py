"""Calls the service over its unix socket, and starts it when there is none."""

from __future__ import annotations

import asyncio
import contextlib
import http.client
import json
import os
import socket
import subprocess
from typing import Any
from urllib.parse import quote

from tornado import httputil
from tornado.http1connection import HTTP1Connection
from tornado.iostream import IOStream, StreamClosedError

from .node import TetherError, command

# A call may take any time, but meanwhile the service must answer the simplest of requests.
PROBE_AFTER_SECONDS = 5
PROBE_SECONDS = 15
# Once it has failed that, further calls fail quickly. A shutdown makes five in a row.
FROZEN_PROBE_SECONDS = 1


class ServiceError(TetherError):
    """The service has answered a request with an error, whose HTTP status is `status`."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ServiceFrozenError(TetherError):
    """The service's process exists, but it answers no request."""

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
    """Refuses a socket folder that another user has made after the service removed its own."""
    if os.lstat(os.path.dirname(socket_path)).st_uid != os.getuid():
        raise PermissionError(socket_path)


def _encode(body: object) -> bytes:
    return b"" if body is None else json.dumps(body).encode()


class _Response(httputil.HTTPMessageDelegate):
    """Collects the response that Tornado parses."""

    def __init__(self) -> None:
        self.status = 0
        self.content = bytearray()

    def headers_received(self, start_line: Any, headers: httputil.HTTPHeaders) -> None:
        self.status = start_line.code

    def data_received(self, chunk: bytes) -> None:
        self.content += chunk


async def _fetch(stream: IOStream, method: str, path: str, payload: bytes) -> _Response:
    """Makes one request on a stream that the caller owns.

    Tornado's `AsyncHTTPClient` keeps the connection of a cancelled request open. The service
    would then carry out a request that the user has been told has failed.
    """
    headers = {"Host": "localhost", "Connection": "close", "Content-Length": str(len(payload))}
    start_line = httputil.RequestStartLine(method, path, "HTTP/1.1")
    connection = HTTP1Connection(stream, is_client=True)
    connection.write_headers(start_line, httputil.HTTPHeaders(headers), payload)
    connection.finish()
    await connection.read_response(response := _Response())
    return response


def kernel_path(kernel_id: str, tail: str = "") -> str:
    """Returns the path of a kernel's route in the service's API."""
    return f"/kernels/{quote(kernel_id, safe='')}{tail}"


class Service:
    """A client of the service's JSON API."""

    def __init__(self) -> None:
        self._socket = ""
        self._is_frozen = False

    def send_blocking(self, method: str, path: str, body: object) -> http.client.HTTPConnection:
        """Sends a request with no event loop, and returns the connection for its response."""
        try:
            return self._send(method, path, body)
        except OSError:
            self._socket = _ensure_service()
            return self._send(method, path, body)

    def _send(self, method: str, path: str, body: object) -> http.client.HTTPConnection:
        _check_owner(self._socket)
        connection = http.client.HTTPConnection("localhost")
        with contextlib.ExitStack() as on_failure:
            connection.sock = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            connection.sock.settimeout(None)
            connection.sock.connect(self._socket)
            connection.request(method, path, _encode(body))
            on_failure.pop_all()
        return connection

    async def call(self, method: str, path: str, body: object = None) -> Any:
        """Makes a request and returns its JSON answer, however long that takes.

        It raises `ServiceFrozenError` if the service meanwhile stops answering altogether.
        """
        answer = asyncio.ensure_future(self._call(method, path, body))
        try:
            while True:
                quick = FROZEN_PROBE_SECONDS if self._is_frozen else None
                if (await asyncio.wait([answer], timeout=quick or PROBE_AFTER_SECONDS))[0]:
                    self._is_frozen = False
                    return answer.result()
                self._is_frozen = await self._is_silent_for(quick or PROBE_SECONDS)
                if self._is_frozen and not answer.done():
                    raise ServiceFrozenError
        finally:
            answer.cancel()

    async def _is_silent_for(self, seconds: float) -> bool:
        """Probes the service. It counts polls, so that a stall of Jupyter's own does not count."""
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
        """Opens a raw connection, for a request that is not JSON."""
        try:
            return await self._open()
        except OSError:
            self._socket = await asyncio.to_thread(_ensure_service)
            return await self._open()

    async def _open(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        _check_owner(self._socket)
        return await asyncio.open_unix_connection(self._socket)

    async def _exchange(self, method: str, path: str, body: object) -> Any:
        _check_owner(self._socket)
        payload = _encode(body)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.setblocking(False)
            await asyncio.get_running_loop().sock_connect(connection, self._socket)
            try:
                with contextlib.closing(IOStream(connection)) as stream:
                    response = await _fetch(stream, method, path, payload)
                answer = json.loads(response.content)
            except (StreamClosedError, ValueError) as error:
                raise ConnectionResetError("it hung up") from error
        if response.status != 200:
            raise ServiceError(response.status, answer["message"])
        return answer
