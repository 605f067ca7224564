"""How the program that watches over an engine gets the service's orders, and answers."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator

from ..common.program import EngineLoad, Settings, report
from ..common.protocol import Orders

ORDERS_FILE = "orders.json"
NO_LOAD: EngineLoad = {"done": 0, "failed": 0, "running": 0, "left": 0, "ready": 0, "holders": 0}


class Overseer:
    def __init__(self, settings: Settings) -> None:
        self.retire: list[str] = []
        self.wanted: int | None = None
        self._settings = settings
        self._cancel_at: float | None = None
        self._faults: set[str] = set()
        self._told: dict[str, object] = {}
        self.read()

    def read(self) -> bool:
        """Takes in the latest orders. Gives whether they newly cancel all unfinished tasks."""
        before = self._cancel_at
        path = f"{self._settings['home']}/{ORDERS_FILE}"
        with contextlib.suppress(OSError, ValueError), open(path, encoding="utf-8") as file:
            orders: Orders = json.load(file)
            self.retire, self.wanted = orders["retire"], orders["wanted"]
            self._cancel_at = orders["cancelAt"] or before
        return self._cancel_at != before

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        """What leans on an engine's private names must not end it. A fault is logged once."""
        try:
            yield
        except Exception as error:
            if (fault := repr(error)[:300]) not in self._faults:
                self._faults.add(fault)
                print(f"WARN Tether cannot scale or watch this engine: {fault}", flush=True)

    def tell(self, load: EngineLoad, **facts: object) -> bool:
        """Reports what has changed. Gives whether anything is going on."""
        news: dict[str, Settings] = {"load": {"load": load}, "facts": facts}
        changed = [said for kind, said in news.items() if self._told.get(kind) != said]
        for said in changed:
            report(self._settings, **said)
        self._told = dict(news)
        return bool(changed or self.retire or load["left"])
