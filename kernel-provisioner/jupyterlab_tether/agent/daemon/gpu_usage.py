"""Reads the use and the memory of the job's GPUs with `nvidia-smi`."""

from __future__ import annotations

import csv
import subprocess

from ..common.protocol import GpuReading

COLUMNS = "index,uuid,name,utilization.gpu,memory.used,memory.total"
ANSWER_SECONDS = 20


def _number(text: str) -> float | None:
    """Returns None for the words, such as [N/A], with which a GPU withholds a figure."""
    return float(text) if text.replace(".", "", 1).isdigit() else None


def readings_in(table: str, ids: list[str]) -> list[GpuReading]:
    """Returns a reading for each id that the table has. An id is an index, or a UUID's start."""
    rows = [row for row in csv.reader(table.splitlines(), skipinitialspace=True) if len(row) == 6]
    readings: list[GpuReading] = []
    for position, wanted in enumerate(ids):
        for index, uuid, name, use, memory, total in rows:
            if wanted == index or (wanted.startswith("GPU-") and uuid.startswith(wanted)):
                percent = _number(use)
                readings.append(
                    {
                        "index": position,
                        "name": name,
                        "use": None if percent is None else percent / 100,
                        "memory": _number(memory),
                        "totalMemory": _number(total),
                    }
                )
    return readings


def read_gpus(ids: list[str]) -> list[GpuReading]:
    """Asks `nvidia-smi`, and returns nothing where that is missing or gives no answer."""
    command = ["nvidia-smi", f"--query-gpu={COLUMNS}", "--format=csv,noheader,nounits"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=ANSWER_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return readings_in(done.stdout, ids)
