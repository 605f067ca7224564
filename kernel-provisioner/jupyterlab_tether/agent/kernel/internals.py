"""What Tether relies on in ipykernel that it does not publish. test_internals.py checks it."""

from typing import Any


def status_topic(kernel: Any) -> str:
    """Returns the iopub topic under which a kernel says that it is busy or idle."""
    return f"kernel.{kernel.ident}.status"
