"""Shows the service that a kernel's client is still there."""

from __future__ import annotations

import contextlib
import http.client
import socket
import threading

from .client import Service, kernel_path

RETRY_SECONDS = 1
LONGEST_RETRY_SECONDS = 15


class Hold:
    """Keeps a request open, and starts the service again if that is cut.

    It is a thread, since a script's event loop may stand still between its calls.
    """

    def __init__(self, service: Service, kernel_id: str, holder: object) -> None:
        self._service = service
        self._request = ("POST", kernel_path(kernel_id, "/hold"), holder)
        self._socket: socket.socket | None = None
        self._released = threading.Event()
        threading.Thread(target=self._keep, name="tether-hold", daemon=True).start()

    def release(self) -> None:
        """Closes the request, which tells the service that this client has left."""
        self._released.set()
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _keep(self) -> None:
        pause = RETRY_SECONDS
        while not self._released.is_set():
            try:
                connection = self._service.send_blocking(*self._request)
                self._socket = connection.sock
                # A service that has exited is started again with no longer pause.
                hang_up = contextlib.suppress(http.client.RemoteDisconnected)
                with contextlib.closing(connection), hang_up:
                    # 404 is for a kernel that has ended, which a script may never clean up.
                    if self._released.is_set() or connection.getresponse().status == 404:
                        return
                pause = RETRY_SECONDS
            except Exception:
                pause = min(2 * pause, LONGEST_RETRY_SECONDS)
            self._released.wait(pause)
