"""Notices in the kernel that a module has been reloaded, so that workers can reload it too.

This module must keep its name. A kernel calls `forget_modules` on its workers by that name, and
workers that were added after an upgrade run a later agent than their kernel.
"""

from __future__ import annotations

import contextlib
import importlib
import inspect
import os
import sys
import time
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any, Callable

AUTORELOAD = "IPython.extensions.autoreload"
OWN_MODULES = ("__", "tether_agent")


def is_installed(file: str) -> bool:
    """Returns whether a source file is Python's own or a package's, and so not the user's."""
    library = os.path.dirname(os.__file__) + os.sep
    return file.startswith(library) or "/site-packages/" in file or "/dist-packages/" in file


def _file_of(module: object) -> str:
    """Asking a lazy module for an attribute in the usual way would load it."""
    return str(inspect.getattr_static(module, "__file__", ""))


def forget_modules(names: Sequence[str], folder: str, keep: Sequence[str] = ()) -> None:
    """Unloads modules on a worker, so that its next task imports them afresh.

    The other modules from the notebook's `folder` go too, since they may hold parts of those that
    are named. Modules whose names start with one of `keep` stay.
    """
    packages = {name.partition(".")[0] for name in names}
    for name, module in list(sys.modules.items()):
        file = _file_of(module)
        is_near = name.partition(".")[0] in packages or file.startswith(folder + os.sep)
        is_own = name.startswith((*OWN_MODULES, *keep))
        is_stale = name in names or (is_near and not is_installed(file))
        if is_stale and file.endswith(".py") and not is_own:
            del sys.modules[name]
            parent, _, child = name.rpartition(".")
            # Otherwise `from package import module` would still find it.
            getattr(sys.modules.get(parent), "__dict__", {}).pop(child, None)
    importlib.invalidate_caches()


class ImportTimes:
    """An import hook that notes when each module is imported, on a worker that outlives kernels."""

    def __init__(self) -> None:
        self._began_at = time.time()
        self._times: dict[str, float] = {}

    @classmethod
    def begin(cls) -> None:
        sys.meta_path.insert(0, cls())

    def find_spec(self, name: str, *_: object) -> None:
        self._times[name] = time.time()

    def changed_modules(self) -> Iterator[tuple[str, str]]:
        """Yields the name and the file of each module that has changed since its import."""
        for name, module in list(sys.modules.items()):
            file = _file_of(module)
            # Installing a package writes its first file anew, and a home may be slow to ask.
            is_inner = "." in name and is_installed(file)
            if os.path.isabs(file) and not is_inner and not name.startswith(OWN_MODULES):
                with contextlib.suppress(OSError):
                    if os.stat(file).st_ctime > self._times.get(name, self._began_at):
                        yield name, file


def changed_modules() -> dict[str, str]:
    """Returns the file of each module that has changed since this worker imported it."""
    importlib.invalidate_caches()
    watches = (each for each in sys.meta_path if isinstance(each, ImportTimes))
    return dict(module for watch in watches for module in watch.changed_modules())


class ReloadWatch:
    """An import hook that notices `importlib.reload`, `%autoreload` and a second import.

    It calls `changed` with the names of all modules that have been reloaded so far, and
    `imported` with each of the user's own modules.
    """

    def __init__(
        self,
        changed: Callable[[list[str]], None],
        imported: Callable[[ModuleType], None] = lambda _: None,
    ) -> None:
        self._changed = changed
        self._imported = imported
        self._started_at = time.time()
        self._loaded: set[str] = set()
        self._names: set[str] = set()
        self._is_due = False
        self._depth = 0
        # Here it comes after Python's built-in modules, and before every file.
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        loader = spec and spec.loader
        if isinstance(loader, SourceFileLoader):
            if target:
                self._loaded.add(name)
            if target or name == AUTORELOAD or not is_installed(loader.path):
                self._follow(loader)
        return spec

    def _follow(self, loader: Any) -> None:
        def execute(module: ModuleType) -> None:
            del loader.exec_module
            with self._batch():
                loader.exec_module(module)
                if loader.name == AUTORELOAD:
                    self._follow_autoreload(module.ModuleReloader)
                elif not is_installed(loader.path):
                    self._imported(module)
                if loader.name in self._loaded:
                    self._note(loader.name, loader.path)
                self._loaded.add(loader.name)

        loader.exec_module = execute

    def _follow_autoreload(self, reloader_class: Any) -> None:
        """Watches `%autoreload`, which may change a module's functions in place with no import."""
        check = reloader_class.check

        def check_and_note(reloader: Any, *arguments: Any, **options: Any) -> None:
            before = dict(reloader.modules_mtimes)
            with self._batch():
                check(reloader, *arguments, **options)
                for name, changed_at in reloader.modules_mtimes.items():
                    if before.get(name, changed_at) != changed_at and name in sys.modules:
                        self._note(name, str(sys.modules[name].__file__))

        reloader_class.check = check_and_note

    def _note(self, name: str, file: str) -> None:
        """Records a reload, but not of an unchanged library, since few survive a second import."""
        if not is_installed(file) or os.stat(file).st_ctime > self._started_at:
            self._names.add(name)
            self._is_due = True

    @contextlib.contextmanager
    def _batch(self) -> Iterator[None]:
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            if self._is_due and not self._depth:
                self._is_due = False
                self._changed(sorted(self._names))
