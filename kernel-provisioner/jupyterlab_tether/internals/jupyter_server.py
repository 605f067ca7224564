"""Every use of jupyter_server's private names.

It imports nothing of jupyter_server at the top, since a script that starts a kernel needs none.
"""

from __future__ import annotations

from concurrent.futures import Future
from typing import Any


class UntrackedActivity:
    """A mixin for an `APIHandler` whose requests must not keep an idle server from being culled."""

    _track_activity = False


def can_skip_kernel_info() -> bool:
    """Returns whether this version of the server is one on which `skip_kernel_info` works."""
    from jupyter_server.services.kernels.connection.channels import ZMQChannelsWebsocketConnection

    return hasattr(ZMQChannelsWebsocketConnection, "_kernel_info_future")


def skip_kernel_info(manager: Any) -> None:
    """Makes the server open a kernel's websockets without waiting for a `kernel_info_reply`."""
    answered: Future[dict[str, Any]] = Future()
    answered.set_result({})
    manager._kernel_info_future = answered
