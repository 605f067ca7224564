"""Serves the driver's own UI on a private unix socket. Requests reach Jetty through no port."""

from __future__ import annotations

import contextlib
import http.client
import io
import os
import socket
import socketserver
import threading
import traceback
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from typing import Any

from ...common.program import PAGES_SOCKET, Settings
from . import internals

THREADS = 4
TIMEOUT_SECONDS = 120


class JettyConnector:
    """An in-memory connection to the Jetty server of Spark's UI."""

    def __init__(self, jvm: Any, ui: Any) -> None:
        self._jvm = jvm
        jetty = jvm.org.sparkproject.jetty.server
        server = ui.serverInfo().get().server()
        settings = jetty.HttpConfiguration()
        settings.addCustomizer(jetty.ForwardedRequestCustomizer())
        self._connector = jetty.LocalConnector(server, jetty.HttpConnectionFactory(settings))
        # Spark's handlers answer only a connector of this name.
        self._connector.setName("Spark")
        # Otherwise its thread would hold up the server's stop, and so the application's.
        server.addConnector(self._connector)
        self._connector.start()
        # On YARN, the pages are made for the ResourceManager's proxy, and expect to be asked by it.
        conf = internals.as_dict(ui.conf().getAll())
        hosts = [conf[key] for key in conf if key.endswith("AmIpFilter.param.PROXY_HOSTS")]
        self._proxy = socket.gethostbyname(hosts[0].split(",")[0]) if hosts else None
        self.proxy_base: str | None = jvm.System.getProperty(
            "spark.ui.proxyBase"
        ) or os.environ.get("APPLICATION_WEB_PROXY_BASE")

    def fetch(
        self, method: str, target: str, headers: dict[str, str], body: bytes
    ) -> http.client.HTTPResponse:
        """Hands Jetty one request, which it takes only as bytes. Header names are in lower case."""
        if self._proxy:
            headers = {**headers, "x-forwarded-for": self._proxy}
        head = [f"{method} {target} HTTP/1.0", *map(": ".join, headers.items()), "", ""]
        sent = self._jvm.java.nio.ByteBuffer.wrap("\r\n".join(head).encode("latin-1") + body)
        seconds = self._jvm.java.util.concurrent.TimeUnit.SECONDS
        received = self._connector.getResponse(sent, TIMEOUT_SECONDS, seconds)
        answer = bytes(self._jvm.org.sparkproject.jetty.util.BufferUtil.toArray(received))
        # HTTPResponse reads from a socket, of which it needs only this method.
        source: Any = SimpleNamespace(makefile=lambda _: io.BytesIO(answer))
        response = http.client.HTTPResponse(source, method=method)
        response.begin()
        return response


class _Handler(BaseHTTPRequestHandler):
    """Passes one request on to Jetty, and makes the links in the response lead through Jupyter."""

    server: _Server
    timeout = TIMEOUT_SECONDS

    def do_GET(self) -> None:
        try:
            status, headers, content = self._fetch()
        except Exception as error:
            status, headers, content = 502, [], str(error).encode()
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("connection", "content-length"):
                self.send_header(name, value)
        if content:
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Requests do not belong in the engine log."""

    def _fetch(self) -> tuple[int, list[tuple[str, str]], bytes]:
        sent = {name.lower(): value for name, value in self.headers.items()}
        # Links cannot be changed in a compressed page.
        sent.pop("accept-encoding", None)
        body = self.rfile.read(int(sent.get("content-length", 0)))
        response = self.server.jetty.fetch(self.command, self.path, sent, body)
        headers, content = response.getheaders(), response.read()
        if base := self.server.jetty.proxy_base:
            prefix = sent["x-forwarded-context"]
            headers = [(name, value.replace(base, prefix)) for name, value in headers]
            if "text/html" in response.getheader("Content-Type", ""):
                content = content.replace(base.encode(), prefix.encode())
        return response.status, headers, content


class _Server(socketserver.UnixStreamServer):
    request_queue_size = 64

    def __init__(self, path: str, jetty: JettyConnector) -> None:
        super().__init__(path, _Handler)
        self.jetty = jetty

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser may hang up at any time, which is not worth a line in the engine log."""

    def handle_requests(self) -> None:
        while True:
            self.handle_request()


def serve(settings: Settings, jvm: Any, context: Any) -> None:
    """Starts to serve the UI. A kernel is of use without it, so a failure is only logged."""
    try:
        if context.ui().isEmpty():
            return
        jetty = JettyConnector(jvm, context.ui().get())
        path = f"{settings['home']}/{PAGES_SOCKET}"
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        server = _Server(path, jetty)
    except Exception:
        print("WARN The Spark UI cannot be served:", traceback.format_exc(limit=1), flush=True)
        return
    # Each thread costs a connection to the JVM and a thread there, so they are few and are kept.
    for _ in range(THREADS):
        threading.Thread(target=server.handle_requests, daemon=True).start()
