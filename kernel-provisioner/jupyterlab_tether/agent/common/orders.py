"""The service's latest orders, which the agent keeps in a file for its programs."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from typing import Any, cast

from .protocol import Orders

ORDERS_FILE = "orders.json"


def read_orders(home: str) -> Orders | None:
    """Returns the orders, or None if they cannot be read at present."""
    with contextlib.suppress(OSError, ValueError), open(f"{home}/{ORDERS_FILE}", "rb") as file:
        return cast(Orders, json.load(file))
    return None


def other_kernels(settings: Mapping[str, Any]) -> list[str]:
    """Names the kernels that share the job with the one that has these settings."""
    orders = read_orders(settings["home"])
    return [name for name in orders["kernels"] if name != settings["name"]] if orders else []
