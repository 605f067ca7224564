"""Serves the driver's own UI on a private unix socket. Requests reach Jetty through no port."""

from __future__ import annotations

import contextlib
import os
import socket
import threading
import traceback
from typing import Any

from ...common.program import PAGES_SOCKET, Settings

THREADS = 4
PATIENCE_SECONDS = 120


class Pages:
    def __init__(self, jvm: Any, ui: Any) -> None:
        self._jvm = jvm
        jetty = jvm.org.sparkproject.jetty.server
        server = ui.serverInfo().get().server()
        settings = jetty.HttpConfiguration()
        settings.addCustomizer(jetty.ForwardedRequestCustomizer())
        self._connector = jetty.LocalConnector(server, jetty.HttpConnectionFactory(settings))
        # Spark's handlers answer only a connector of this name.
        self._connector.setName("Spark")
        # Or its thread would hold up the server's stop, and so the application's.
        server.addConnector(self._connector)
        self._connector.start()
        # On YARN, the pages are made for the ResourceManager's proxy, and expect to be asked by it.
        conf = ui.conf().getAll()
        hosts = [pair._2() for pair in conf if pair._1().endswith("AmIpFilter.param.PROXY_HOSTS")]
        self._proxy = socket.gethostbyname(hosts[0].split(",")[0]) if hosts else None
        self._base = jvm.System.getProperty("spark.ui.proxyBase") or os.environ.get(
            "APPLICATION_WEB_PROXY_BASE"
        )

    def serve(self, listener: socket.socket) -> None:
        while True:
            with contextlib.suppress(OSError), listener.accept()[0] as connection:
                connection.settimeout(PATIENCE_SECONDS)
                try:
                    connection.sendall(self._answer(connection))
                except Exception as error:
                    connection.sendall(f"HTTP/1.0 502 Bad Gateway\r\n\r\n{error}".encode())

    def _answer(self, connection: socket.socket) -> bytes:
        with connection.makefile("rb") as request:
            method, target, _ = request.readline().decode("latin-1").split()
            lines = iter(lambda: request.readline().decode("latin-1").strip(), "")
            headers = {name.lower(): value for name, _, value in (x.partition(": ") for x in lines)}
            body = request.read(int(headers.get("content-length", 0)))
        if self._proxy:
            headers["x-forwarded-for"] = self._proxy
        # In HTTP/1.0 and with no compression, the answer is plain enough to change its links.
        headers.pop("accept-encoding", None)
        head = [f"{method} {target} HTTP/1.0", *map(": ".join, headers.items()), "", ""]
        sent = self._jvm.java.nio.ByteBuffer.wrap("\r\n".join(head).encode("latin-1") + body)
        seconds = self._jvm.java.util.concurrent.TimeUnit.SECONDS
        received = self._connector.getResponse(sent, PATIENCE_SECONDS, seconds)
        answer = bytes(self._jvm.org.sparkproject.jetty.util.BufferUtil.toArray(received))
        start, gap, content = answer.partition(b"\r\n\r\n")
        if self._base:
            base, prefix = self._base.encode(), headers["x-forwarded-context"].encode()
            start = start.replace(base, prefix)
            if b"text/html" in start:
                start = start.replace(b"\nContent-Length:", b"\nX-Length:")
                content = content.replace(base, prefix)
        return start + gap + content


def serve(settings: Settings, jvm: Any, context: Any) -> None:
    """A kernel is of use without its pages, so their failure is only logged."""
    try:
        if context.ui().isEmpty():
            return
        served = Pages(jvm, context.ui().get())
        path = f"{settings['home']}/{PAGES_SOCKET}"
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(path)
        listener.listen(64)
    except Exception:
        print("WARN The Spark UI cannot be served:", traceback.format_exc(limit=1), flush=True)
        return
    for _ in range(THREADS):
        threading.Thread(target=served.serve, args=[listener], daemon=True).start()
