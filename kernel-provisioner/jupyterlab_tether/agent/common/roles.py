from __future__ import annotations

import importlib
from typing import Any, Callable, cast

from .program import Settings

ROLES = {
    "agent": "daemon.agent:run",
    "ipykernel": "kernel.python_kernel:run",
    "kernelspec": "kernel.kernelspec:run",
    "dask-scheduler": "engines.dask.scheduler:run",
    "dask-worker": "engines.dask.worker:worker",
    "dask-client": "engines.dask.client:attach",
    "spark-master": "engines.spark.standalone:master",
    "spark-driver": "engines.spark.driver:driver",
    "spark-worker": "engines.spark.standalone:worker",
    "spark-yarn-driver": "engines.spark.yarn:driver",
    "spark-session": "engines.spark.session:attach",
    "spark-application": "engines.spark.driver:hold",
}


def load(role: str) -> Callable[[Settings], Any]:
    module, name = ROLES[role].split(":")
    loaded = importlib.import_module(f"..{module}", __package__)
    return cast("Callable[[Settings], Any]", getattr(loaded, name))
