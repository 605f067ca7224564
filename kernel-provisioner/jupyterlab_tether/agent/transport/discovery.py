"""Finds the service's address, which changes if it restarts on another port or host."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import subprocess
import time
from typing import Any

from ..common.program import Settings

FIRST_LOOKUP_SECONDS = 5
LONGEST_LOOKUP_SECONDS = 60
LOOKUP_TIMEOUT_SECONDS = 120


class ServiceDiscovery:
    """Reads the endpoint file that each service writes when it takes a kernel over."""

    def __init__(self, settings: Settings) -> None:
        self._endpoint: dict[str, Any] = settings["endpoint"]
        self._file: str = os.path.expanduser(settings["endpointFile"])
        # This command prints the file, for a node that cannot read it. It may be costly.
        self._command = os.environ.pop("TETHER_LOOKUP", "")
        self._lookup: asyncio.Future[None] | None = None
        self._pause = 0.0
        self._due = 0.0
        self.confirm()

    def confirm(self) -> None:
        """Resets the back-off of look-ups, since the service has answered."""
        self._pause, self._due = FIRST_LOOKUP_SECONDS, 0

    def current(self) -> dict[str, Any]:
        """Returns the service's last known addresses, port and certificate."""
        try:
            with open(self._file, "rb") as file:
                # On a node that does not share the folder, anyone may have made a file there.
                if os.fstat(file.fileno()).st_uid != os.getuid():
                    raise PermissionError(self._file)
                self._take(file.read())
        except OSError:
            self._look_up_when_due()
        return self._endpoint

    def _take(self, text: bytes) -> None:
        with contextlib.suppress(ValueError, LookupError, TypeError):
            found = json.loads(text)
            self._endpoint = {key: found[key] for key in ("addresses", "port", "certificate")}

    def _look_up_when_due(self) -> None:
        now = time.monotonic()
        self._due = self._due or now + self._pause
        if self._command and now >= self._due and (not self._lookup or self._lookup.done()):
            self._pause = min(2 * self._pause, LONGEST_LOOKUP_SECONDS)
            self._due = now + self._pause
            self._lookup = asyncio.ensure_future(self._look_up())

    async def _look_up(self) -> None:
        with contextlib.suppress(OSError, asyncio.TimeoutError):
            process = await asyncio.create_subprocess_exec(
                *("bash", "-c", f"exec {self._command}"),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            try:
                printed, _ = await asyncio.wait_for(process.communicate(), LOOKUP_TIMEOUT_SECONDS)
            finally:
                if process.returncode is None:
                    process.kill()
            # A site's logging may print lines of its own.
            for line in printed.splitlines():
                self._take(line)
