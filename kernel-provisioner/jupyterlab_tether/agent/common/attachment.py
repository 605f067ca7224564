from __future__ import annotations

import os
from typing import Any, Callable, NamedTuple

from .program import Settings


class Attachment(NamedTuple):
    variables: dict[str, Any]
    before_each_cell: Callable[[], None] | None = None


def is_in_notebook_folder(settings: Settings) -> bool:
    folder = settings["folder"]
    return os.path.isdir(folder) and os.path.samefile(folder, ".")
