"""The settings and the mutual TLS that Dask's scheduler, workers and clients share."""

from __future__ import annotations

import os
import sys
from typing import Any

from ...common.program import Settings, require, write_private
from ...common.tls import tolerate_abrupt_close

require("distributed", '"dask[distributed]"')

import dask.config  # noqa: E402
import distributed  # noqa: E402

# A worker's web server cannot be turned off and asks for no login, so it gets nothing to serve.
NO_WEB_PAGES: Settings = {"distributed.worker.http.routes": []}


class Security(distributed.Security):  # type: ignore[misc]
    """Dask's TLS settings, made to tolerate a peer that closes abruptly."""

    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _tolerant(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _tolerant(super().get_listen_args(role))


def _tolerant(arguments: dict[str, Any]) -> dict[str, Any]:
    tolerate_abrupt_close(arguments["ssl_context"])
    return arguments


def configure(settings: Settings) -> Security:
    """Applies the profile's Dask settings, writes the TLS files, and returns their settings."""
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


def server_options(settings: Settings) -> Settings:
    """Sets this process's settings and `sys.path`, and returns a Dask server's arguments."""
    # Tasks may use modules that lie beside the notebook.
    sys.path.append(os.getcwd())
    place = {"host": settings["address"], "protocol": "tls", "port": 0}
    return {**place, "dashboard_address": "127.0.0.1:0", "security": configure(settings)}
