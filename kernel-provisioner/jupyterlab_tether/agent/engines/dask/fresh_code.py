"""Sees to it that the workers run the code that this kernel has, after a reload or a restart."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import uuid
from typing import Any

import distributed

from ...common.orders import other_kernels
from ...common.program import Settings
from ...reloads import ReloadWatch, forget_changed_modules, forget_modules, is_installed
from . import internals, kernels
from .folders import ShadowedModules, WorkInFolder, add_to_path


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
        arrival = kernels.Arrival(
            *client.run_on_scheduler(kernels.arrive, settings["name"], self._folder)
        )
        self._salt = None if arrival.is_first else uuid.uuid4().hex
        # A task's key comes from its function's name, so an old result would pass for a new one.
        self._change_keys = internals.token_patcher(self._token_for)
        if arrival.earlier_folders:
            client.run_on_scheduler(add_to_path, self._folder)
            internals.register_plugin(client, WorkInFolder(self._folder))
        if not arrival.is_first:
            self._change_keys()
            client.run_on_scheduler(forget_changed_modules, self._folder)
            found = client.run(forget_changed_modules, self._folder, on_error="ignore")
            self._old_packages = sorted({name for names in found.values() for name in names})
        ReloadWatch(self._take_reload, ShadowedModules(arrival.earlier_folders).take)

    def replace_old_packages(self) -> None:
        """Restarts workers that have a package which has been installed anew since."""
        if not self._old_packages:
            return
        names = ", ".join(self._old_packages)
        if _may_restart(self._client, self._settings, f"The workers have an older {names}. "):
            inspect.unwrap(distributed.Client.restart)(self._client)
        else:
            advice = "Call client.restart() when the other notebooks can spare their results."
            print(f"Tether: the workers keep their older {names}. {advice}", file=sys.stderr)

    def _token_for(self, value: object, token: object) -> object:
        if _is_users(value):
            return token, self._reloads, self._salt
        # Even a library's function may read a relative path, or have been installed anew.
        return (token, self._salt) if self._salt and inspect.isroutine(value) else token

    def _take_reload(self, names: list[str]) -> None:
        self._reloads += 1
        self._change_keys()
        # The notebook may have closed its own client.
        with distributed.Client(self._settings["scheduler"], set_as_default=False) as client:
            client.run_on_scheduler(forget_modules, names, self._folder)
            client.run(forget_modules, names, self._folder)
