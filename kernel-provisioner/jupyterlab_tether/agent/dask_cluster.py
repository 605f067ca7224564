"""Dask's scheduler, its workers and the kernel's client, with mutual TLS between them."""

from __future__ import annotations

import asyncio
import os
import sys
from typing import Any

from .kernel import Attachment
from .program import Settings, report, require, write_private
from .tls import tolerate_abrupt_close

require("distributed", '"dask[distributed]"')

import dask.config  # noqa: E402
import distributed  # noqa: E402

# The web servers cannot be turned off and ask for no login, so they get nothing to serve.
NO_WEB_PAGES: Settings = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}
NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


class Security(distributed.Security):  # type: ignore[misc]
    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _tolerant(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _tolerant(super().get_listen_args(role))


def _tolerant(arguments: dict[str, Any]) -> dict[str, Any]:
    tolerate_abrupt_close(arguments["ssl_context"])
    return arguments


def _configure(settings: Settings) -> Security:
    defaults = {**NO_WEB_PAGES, "temporary-directory": settings["scratch"]}
    for key, value in [*defaults.items(), *settings["config"].items()]:
        # A nested map is merged. Setting it would drop the defaults beside it.
        for part in reversed(key.split(".")):
            value = {part: value}
        dask.config.update(dask.config.config, value)
    cert = write_private(f"{settings['home']}/dask.crt", settings["tls"]["cert"])
    key = write_private(f"{settings['home']}/dask.key", settings["tls"]["key"])
    roles = ("client", "scheduler", "worker")
    return Security(
        require_encryption=True,
        tls_ca_file=cert,
        **{f"tls_{role}_cert": cert for role in roles},
        **{f"tls_{role}_key": key for role in roles},
    )


def _serve(settings: Settings, kind: Any, *arguments: object, **options: object) -> None:
    async def serve() -> None:
        place = {"host": settings["address"], "protocol": "tls", "port": 0, **NO_DASHBOARD}
        async with kind(*arguments, security=_configure(settings), **place, **options) as server:
            report(settings, address=server.address)
            await server.finished()

    # Tasks may use modules that lie beside the notebook.
    sys.path.append(os.getcwd())
    asyncio.run(serve())


def scheduler(settings: Settings) -> None:
    _serve(settings, distributed.Scheduler)


def worker(settings: Settings) -> None:
    size = {"nthreads": settings["cores"], "memory_limit": settings["memory"] * 2**20}
    _serve(settings, distributed.Nanny, settings["scheduler"], name=settings["id"], **size)


def attach(settings: Settings) -> Attachment:
    client = distributed.Client(settings["scheduler"], security=_configure(settings))
    return Attachment({"client": client})
