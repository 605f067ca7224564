"""Puts a job's web pages behind Jupyter's login. The service decides what is passed on."""

from __future__ import annotations

import asyncio
import contextlib
import re
from typing import Any
from urllib.parse import urlsplit

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import JupyterHandler
from tornado import httputil, iostream, web

from .client import Service, kernel_path
from .node import TetherError

CHUNK_BYTES = 2**16
ANSWER_SECONDS = 60


class PagesHandler(JupyterHandler):
    """Proxies requests and websockets to an engine's web pages, through the service."""

    auth_resource = "kernels"
    _to_service: asyncio.StreamWriter | None = None

    def initialize(self, service: Service, **kwargs: Any) -> None:
        self.service = service

    def check_xsrf_cookie(self) -> None:
        """Skips the check, since the pages have no XSRF token. Their origin is checked instead."""

    def compute_etag(self) -> None:
        """Computes no ETag, since the engine's own is passed on."""

    def on_connection_close(self) -> None:
        if self._to_service:
            self._to_service.close()

    def _is_cross_origin(self) -> bool:
        """Returns whether another site caused the request. Even a GET can kill an engine's job."""
        headers = self.request.headers
        if site := headers.get("Sec-Fetch-Site"):
            return site not in ("same-origin", "none")
        # Over plain HTTP, a browser names only the page that asks, and a link can withhold that.
        source = urlsplit(headers.get("Origin") or headers.get("Referer") or "")
        if not source.geturl():
            is_plain = self.request.method == "GET" and not self.request.query
            return not (is_plain or self.token_authenticated)
        origin = f"{source.scheme}://{source.netloc}"
        is_allowed = origin == self.allow_origin or (
            self.allow_origin_pat and re.fullmatch(self.allow_origin_pat, origin)
        )
        return source.netloc != self.request.host and not is_allowed

    @web.authenticated
    @authorized
    async def get(self, kernel_id: str) -> None:
        await self._proxy(kernel_id, "")

    post = get

    async def _proxy(self, kernel_id: str, port: str) -> None:
        if self._is_cross_origin():
            raise web.HTTPError(403, "Open these pages from JupyterLab.")
        try:
            reader, writer = await self.service.open()
        except (OSError, TetherError) as error:
            raise web.HTTPError(503, "%s", str(error)) from error
        self._to_service = writer
        with contextlib.closing(writer), contextlib.suppress(OSError, iostream.StreamClosedError):
            writer.write(self._request_for(kernel_id, port))
            try:
                head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), ANSWER_SECONDS)
            except (OSError, asyncio.IncompleteReadError, asyncio.TimeoutError) as error:
                raise web.HTTPError(502, "The job's pages do not answer. Try again.") from error
            first, _, rest = head.decode("latin-1").partition("\r\n")
            self.set_status(*httputil.parse_response_start_line(first)[1:])
            if self.get_status() == 101:
                await self._tunnel(head, reader, writer)
                return
            for name, value in httputil.HTTPHeaders.parse(rest).get_all():
                self.set_header(name, value)
            self._allow_own_frames()
            while chunk := await reader.read(CHUNK_BYTES):
                self.write(chunk)
                await self.flush()

    def _allow_own_frames(self) -> None:
        """Lets JupyterLab show the page in a tab, which JupyterHub's default policy forbids.

        Only a job's answers get this, so a page that frames one must know the kernel's id.
        """
        policy = self.content_security_policy
        own = re.sub(r"frame-ancestors\s+'none'", "frame-ancestors 'self'", policy)
        self.set_header("Content-Security-Policy", own)

    def _request_for(self, kernel_id: str, port: str) -> bytes:
        request = self.request
        own = f"ports/{kernel_id}/{port}" if port else f"pages/{kernel_id}"
        prefix = f"{self.base_url}tether/{own}"
        target = (
            kernel_path(kernel_id, f"/ports/{port}" if port else "/pages")
            + str(request.uri)[len(prefix) :]
        )
        headers = {name.lower(): value for name, value in request.headers.get_all()}
        headers.pop("transfer-encoding", None)
        headers.update({"x-forwarded-context": prefix, "content-length": str(len(request.body))})
        lines = [f"{request.method} {target} HTTP/1.1", *map(": ".join, headers.items()), "", ""]
        return "\r\n".join(lines).encode("latin-1") + request.body

    async def _tunnel(
        self, head: bytes, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        browser = self.detach()

        async def upwards() -> None:
            with contextlib.suppress(OSError), contextlib.closing(writer):
                while True:
                    writer.write(await browser.read_bytes(CHUNK_BYTES, partial=True))
                    await writer.drain()

        feeding = asyncio.ensure_future(upwards())
        with contextlib.closing(browser):
            await browser.write(head)
            while chunk := await reader.read(CHUNK_BYTES):
                await browser.write(chunk)
        await feeding


class PortHandler(PagesHandler):
    """The same for a web app of the job's. Any request to one may run code."""

    @web.authenticated
    @authorized(action="execute")
    async def get(self, kernel_id: str, port: str) -> None:
        await self._proxy(kernel_id, port)

    post = put = patch = delete = head = get


class AddSlashHandler(JupyterHandler):
    """Redirects to a port's root with its slash, from which a page's relative links start."""

    @web.authenticated
    def get(self, kernel_id: str, port: str) -> None:
        query = self.request.query and f"?{self.request.query}"
        self.redirect(f"{self.base_url}tether/ports/{kernel_id}/{port}/{query}")
