from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Callable, NamedTuple


class Attachment(NamedTuple):
    variables: dict[str, Any]
    before_each_cell: Callable[[], None] | None = None


def is_in_notebook_folder(settings: Mapping[str, Any]) -> bool:
    folder = settings["folder"]
    return os.path.isdir(folder) and os.path.samefile(folder, ".")
