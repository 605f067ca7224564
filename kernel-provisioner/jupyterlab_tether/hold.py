"""Shows the service that a kernel's client is still there."""

from __future__ import annotations

import contextlib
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
        self._connection: socket.socket | None = None
        self._over = threading.Event()
        threading.Thread(target=self._keep, name="tether-hold", daemon=True).start()

    def let_go(self) -> None:
        self._over.set()
        if self._connection:
            with contextlib.suppress(OSError):
                self._connection.shutdown(socket.SHUT_RDWR)

    def _keep(self) -> None:
        pause = RETRY_SECONDS
        while not self._over.is_set():
            try:
                self._connection = self._service.connect(*self._request)
                with self._connection:
                    # 404 is for a kernel that has ended, which a script may never clean up.
                    if self._over.is_set() or self._connection.recv(4096)[9:12] == b"404":
                        return
                pause = RETRY_SECONDS
            except Exception:
                pause = min(2 * pause, LONGEST_RETRY_SECONDS)
            self._over.wait(pause)
