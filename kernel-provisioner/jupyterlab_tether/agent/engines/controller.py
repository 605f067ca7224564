"""The part that engines' controllers share: reading the service's orders, and reporting."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ..common.orders import read_orders
from ..common.program import EngineLoad, Settings, report
from ..common.protocol import TaskCounts

NO_TASKS: TaskCounts = {"done": 0, "failed": 0, "running": 0, "left": 0}
NO_LOAD: EngineLoad = {"done": 0, "failed": 0, "running": 0, "left": 0, "ready": 0, "holders": 0}


class EngineController:
    """Runs beside an engine's scheduler or driver, and reads the orders that the agent writes."""

    def __init__(self, settings: Settings) -> None:
        self.retire: list[str] = []
        self.wanted: int | None = None
        # It is None until there are orders.
        self.kernels: list[str] | None = None
        self._settings = settings
        self._cancels: dict[str, float] = {}
        self._errors: set[str] = set()
        self._reported: dict[str, object] = {}
        self.read()

    def read(self) -> list[str]:
        """Reads the latest orders. Returns the kernels whose unfinished tasks they newly cancel."""
        before = self._cancels
        if orders := read_orders(self._settings["home"]):
            self.retire, self.wanted = orders["retire"], orders["wanted"]
            self.kernels, self._cancels = orders["kernels"], orders["cancels"]
        return [name for name, at in self._cancels.items() if at != before.get(name)]

    @contextlib.contextmanager
    def logging_errors(self) -> Iterator[None]:
        """Logs each error once and goes on, so that a changed private name ends no engine."""
        try:
            yield
        except Exception as error:
            if (text := repr(error)[:300]) not in self._errors:
                self._errors.add(text)
                print(f"WARN Tether cannot scale or watch this engine: {text}", flush=True)

    def report_changes(self, load: EngineLoad, **facts: object) -> bool:
        """Reports a changed load or changed facts. Returns whether the engine is busy."""
        news: dict[str, Settings] = {"load": {"load": load}, "facts": facts}
        changed = [said for kind, said in news.items() if self._reported.get(kind) != said]
        for said in changed:
            report(self._settings, **said)
        self._reported = dict(news)
        return bool(changed or self.retire or load["left"])
