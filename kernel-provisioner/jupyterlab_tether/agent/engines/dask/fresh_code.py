"""Sees to it that the workers run the code that this kernel has, after a reload or a restart."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import uuid
from types import ModuleType
from typing import Any

import distributed

from ...common.orders import other_kernels
from ...common.program import Settings
from ...reloads import ReloadWatch, changed_modules, forget_modules, is_installed
from . import internals, kernels
from .folders import ShadowedModules, WorkInFolder, add_to_path, announce_folder, others_folders


def _is_users(value: object) -> bool:
    """Whether it is a function, a class or an instance from a cell or the user's own module."""
    owner = value if inspect.isroutine(value) or inspect.isclass(value) else type(value)
    name = str(getattr(owner, "__module__", ""))
    file = getattr(sys.modules.get(name), "__file__", None)
    return name == "__main__" or bool(file and not is_installed(file))


def _may_restart(client: Any, settings: Settings, why: str = "") -> bool:
    """Asks the user, if a restart of the workers would cost another notebook its results."""
    from IPython.core.error import StdinNotImplementedError

    if not other_kernels(settings) or not client.run_on_scheduler(
        kernels.have_others_results, settings["name"]
    ):
        return True
    question = "Restart this job's workers? Other notebooks would lose their tasks and results."
    try:
        return input(f"Tether: {why}{question} [y/N] ").strip().lower() in ("y", "yes")
    except StdinNotImplementedError:
        return False


def guard_restart(settings: Settings) -> None:
    """Makes `client.restart()` ask before it takes other notebooks' results."""
    restart = distributed.Client.restart

    @functools.wraps(restart)
    def ask_first(client: Any, *arguments: Any, **options: Any) -> Any:
        is_jobs = getattr(client.scheduler, "address", None) == settings["scheduler"]
        if is_jobs and not client.asynchronous and not _may_restart(client, settings):
            raise RuntimeError("The workers were not restarted, since other notebooks use them.")
        return restart(client, *arguments, **options)

    distributed.Client.restart = ask_first


class FreshCode:
    """Keeps one kernel process's tasks apart from the code and the results of any other."""

    def __init__(self, client: Any, settings: Settings) -> None:
        self._client = client
        self._settings = settings
        self._folder = os.getcwd()
        self._reloads = 0
        self._old_packages: list[str] = []
        # These have changed in another notebook's folder, and stay until this one imports them.
        self._old_modules: dict[str, str] = {}
        self._shadowed = ShadowedModules()
        is_first = client.run_on_scheduler(kernels.arrive, settings["name"], self._folder)
        self._salt = None if is_first else uuid.uuid4().hex
        # A task's key comes from its function's name, so an old result would pass for a new one.
        self._change_keys = internals.token_patcher(self._token_for)
        announce_folder(settings)
        if self._folder != settings["jobs_folder"]:
            client.run_on_scheduler(add_to_path, self._folder)
            internals.register_plugin(client, WorkInFolder(self._folder))
        if not is_first:
            self._change_keys()
            self._find_old_code()
        ReloadWatch(self._take_reload, self._take_import)

    def replace_old_packages(self) -> None:
        """Restarts workers that have a package which has been installed anew since."""
        if not self._old_packages:
            return
        names = ", ".join(self._old_packages)
        if _may_restart(self._client, self._settings, f"The workers have an older {names}. "):
            inspect.unwrap(distributed.Client.restart)(self._client)
        else:
            advice = "Call client.restart() when the other notebooks can spare their results."
            print(f"Tether: the workers keep their older {names}. {advice}")

    def _token_for(self, value: object, token: object) -> object:
        if _is_users(value):
            return token, self._reloads, self._salt
        # Even a library's function may read a relative path, or have been installed anew.
        return (token, self._salt) if self._salt and inspect.isroutine(value) else token

    def _find_old_code(self) -> None:
        on_workers = self._client.run(changed_modules, on_error="ignore").values()
        changed = {name: file for found in on_workers for name, file in found.items()}
        self._old_packages = sorted(name for name, file in changed.items() if is_installed(file))
        changed.update(self._client.run_on_scheduler(changed_modules))
        folders = [self._folder, *others_folders(self._settings, self._folder)]

        def is_anothers(file: str) -> bool:
            above = (folder for folder in folders if file.startswith(folder + os.sep))
            return max(above, key=len, default=self._folder) != self._folder

        users = {name: file for name, file in changed.items() if not is_installed(file)}
        self._old_modules = {name: file for name, file in users.items() if is_anothers(file)}
        if own := sorted(users.keys() - self._old_modules):
            self._forget(own)

    def _take_import(self, module: ModuleType) -> None:
        if self._old_modules.pop(module.__name__, "") == module.__file__:
            self._forget([module.__name__])
        self._shadowed.take(module, others_folders(self._settings, self._folder))

    def _take_reload(self, names: list[str]) -> None:
        self._reloads += 1
        self._change_keys()
        self._forget(names)

    def _forget(self, names: list[str]) -> None:
        # The notebook may have closed its own client.
        with distributed.Client(self._settings["scheduler"], set_as_default=False) as client:
            client.run_on_scheduler(forget_modules, names, self._folder)
            client.run(forget_modules, names, self._folder)
