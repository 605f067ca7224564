"""Jupyter's side of Tether: it passes Jupyter's calls on to the service."""

from __future__ import annotations

from typing import Any


def _jupyter_labextension_paths() -> list[dict[str, str]]:
    return [{"src": "labextension", "dest": "jupyterlab-tether"}]


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    from .extension import TetherApp

    return [{"module": __name__, "app": TetherApp}]
