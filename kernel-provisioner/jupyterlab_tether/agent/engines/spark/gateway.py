"""The two files through which the kernel and the driver's program find each other."""

from __future__ import annotations

import json
import uuid
from typing import Any

from ...common.program import Settings, write_private
from . import internals

GATEWAY_FILE = "spark-gateway.json"
REQUEST_FILE = "spark-request.json"


def _read(path: str) -> Settings:
    try:
        with open(path, encoding="utf-8") as file:
            return dict(json.load(file))
    except FileNotFoundError:
        return {}


def publish_gateway(home: str, gateway: Any, context: Any, request: Settings) -> Any:
    """Writes how to reach the JVM, which settings it has, and which request it answers.

    Returns the registry of what each kernel has in the JVM, which the caller must hold on to.
    """
    registry = gateway.jvm.java.util.concurrent.ConcurrentHashMap()
    parameters = gateway.gateway_parameters
    access = {
        "PYSPARK_GATEWAY_PORT": str(parameters.port),
        "PYSPARK_GATEWAY_SECRET": parameters.auth_token,
    }
    # Spark adds to some settings as it starts. System properties have them as they were given.
    given = gateway.jvm.System.getProperty
    conf = internals.as_dict(context.getConf().getAll())
    submitted = {key: given(key) or value for key, value in conf.items() if "JavaOptions" in key}
    facts: Settings = {"access": access, "conf": conf, "submitted": submitted, "request": request}
    facts["registry"] = internals.reference_to(registry)
    write_private(f"{home}/{GATEWAY_FILE}", json.dumps(facts))
    return registry


def read_gateway(home: str) -> Settings:
    """Returns what the driver last published, or an empty dict."""
    return _read(f"{home}/{GATEWAY_FILE}")


def write_request(home: str, conf: dict[str, str]) -> None:
    """Asks for a new application, with these settings on top of the profile's."""
    write_private(f"{home}/{REQUEST_FILE}", json.dumps({"id": uuid.uuid4().hex, "conf": conf}))


def read_request(home: str) -> Settings:
    """Returns the kernel's last request for a new application, or an empty dict."""
    return _read(f"{home}/{REQUEST_FILE}")
