"""The part that engines' controllers share: reading the service's orders, and reporting."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator

from ..common.program import EngineLoad, Settings, report
from ..common.protocol import Orders

ORDERS_FILE = "orders.json"
NO_LOAD: EngineLoad = {"done": 0, "failed": 0, "running": 0, "left": 0, "ready": 0, "holders": 0}


class EngineController:
    """Runs beside an engine's scheduler or driver, and reads the orders that the agent writes."""

    def __init__(self, settings: Settings) -> None:
        self.retire: list[str] = []
        self.wanted: int | None = None
        self._settings = settings
        self._cancel_at: float | None = None
        self._errors: set[str] = set()
        self._reported: dict[str, object] = {}
        self.read()

    def read(self) -> bool:
        """Reads the latest orders. Returns whether they newly cancel all unfinished tasks."""
        before = self._cancel_at
        path = f"{self._settings['home']}/{ORDERS_FILE}"
        with contextlib.suppress(OSError, ValueError), open(path, encoding="utf-8") as file:
            orders: Orders = json.load(file)
            self.retire, self.wanted = orders["retire"], orders["wanted"]
            self._cancel_at = orders["cancelAt"] or before
        return self._cancel_at != before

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
