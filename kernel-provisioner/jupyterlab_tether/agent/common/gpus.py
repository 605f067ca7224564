"""The GPUs that the job has on this node, and a worker's share of them."""

from __future__ import annotations

import os

from .program import Settings

# Each maker's library reads its own. A scheduler sets those that the node needs.
VARIABLES = (
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
    "GPU_DEVICE_ORDINAL",
)


def job_gpus(count: int) -> list[str]:
    """Returns the ids of the job's GPUs. With no variable, the job is taken to see only its own."""
    for name in VARIABLES:
        if name in os.environ:
            return [each for each in os.environ[name].split(",") if each not in ("", "-1")][:count]
    return [str(index) for index in range(count)]


def worker_gpus(settings: Settings) -> list[str]:
    """Returns the ids of the GPUs that the service has given this worker."""
    first = settings.get("firstGpu", 0)
    return list(settings["gpu_ids"][first : first + settings.get("gpus", 0)])


def variables_for(gpus: list[str]) -> dict[str, str]:
    """Returns the variables with which a process sees only these GPUs. With none, it sees all."""
    names = [name for name in VARIABLES if name in os.environ] or VARIABLES[:1]
    return dict.fromkeys(names, ",".join(gpus)) if gpus else {}
