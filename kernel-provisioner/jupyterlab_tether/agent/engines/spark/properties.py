"""Writes the properties file with which each JVM of a standalone cluster starts."""

from __future__ import annotations

import contextlib
import json
import os
import re

from ...common.program import Settings, write_private
from .installation import find_spark

# These would undo "one executor on each worker". A profile can still set them.
SITE_SIZING = re.compile(r"\s*spark\.(executor\.cores|cores\.max)\b")


def _escape(text: str) -> str:
    """Escapes a key or a value for Java's properties format."""
    return re.sub(r"[\\\s=:#!]", lambda found: f"\\u{ord(found[0]):04x}", text)


def gpu_settings(settings: Settings, name: str, role: str, gpus: list[str]) -> dict[str, str]:
    """Returns the setting that tells a worker or the driver of its GPUs, in place of a script."""
    if not gpus:
        return {}
    found = [{"id": {"componentName": f"spark.{role}", "resourceName": "gpu"}, "addresses": gpus}]
    file = write_private(f"{settings['home']}/{name}-gpus.json", json.dumps(found))
    return {f"spark.{role}.resourcesFile": file}


def prepare(settings: Settings, name: str, conf: dict[str, str]) -> tuple[str, str]:
    """Returns Spark's home and a new properties file, and sets Spark's environment variables.

    The file has the site's defaults, then the service's settings, then `conf`.
    """
    home = find_spark()
    os.environ["SPARK_LOCAL_IP"] = settings["address"]
    os.environ["SPARK_LOCAL_DIRS"] = (
        conf.get("spark.local.dir") or settings.get("spill") or settings["scratch"]
    )
    site: list[str] = []
    site_file = f"{os.environ.get('SPARK_CONF_DIR', f'{home}/conf')}/spark-defaults.conf"
    with contextlib.suppress(OSError), open(site_file, encoding="utf-8", errors="replace") as file:
        site = [line for line in file if not SITE_SIZING.match(line)]
    node = f"spark.driver.host={settings['address']}\n"
    own = (f"{_escape(key)}={_escape(value)}\n" for key, value in conf.items())
    text = "".join([*site, "\n\n", node, settings["properties"], *own])
    return home, write_private(f"{settings['home']}/{name}.properties", text)
