"""Gives the tasks of a kernel in another folder than the job's that folder, and its modules."""

from __future__ import annotations

import builtins
import ctypes
import os
import sys
import threading
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, Callable

import cloudpickle
import dask
import distributed
from distributed.threadpoolexecutor import ThreadPoolExecutor

from ...common.program import Settings, write_private
from ...reloads import is_installed
from . import internals
from .kernels import executor_name

CLONE_FS = 0x200

_thread = threading.local()
_import = builtins.__import__
# Dask has had it since 2023.5.
_get_annotations = getattr(dask, "get_annotations", dict)


def add_to_path(folder: str) -> None:
    """Lets this process import the modules in a notebook's folder."""
    if folder not in sys.path:
        sys.path.append(folder)


def _import_own(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    """Imports as usual, but refuses to give a task another notebook's module for its own."""
    module = _import(name, globals, locals, fromlist, level)
    if not level and (folder := getattr(_thread, "folder", None)):
        top = name.partition(".")[0]
        file = getattr(sys.modules.get(top), "__file__", None)
        own = file and not is_installed(file) and PathFinder.find_spec(top, [folder])
        if own and own.origin not in (None, file):
            raise ImportError(
                f"The workers of this shared job have {top} from {file}. Import it at the top of "
                "your notebook or module, and not inside the task, or rename it."
            )
    return module


def _run_in(folder: str, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    if not hasattr(_thread, "folder") and os.path.isdir(folder):
        # Linux lets a thread have a working folder of its own.
        unshare = getattr(ctypes.CDLL(None), "unshare", None)
        if not unshare or unshare(CLONE_FS):
            raise OSError(
                f"On this system, the job's workers cannot work in {folder} for one notebook "
                f"alone. Move the notebook to {os.getcwd()}, or give it a job of its own."
            )
        os.chdir(folder)
        _thread.folder = folder
    return function(*arguments, **options)


def _annotations_with_folder() -> dict[str, Any]:
    """The tasks that a task submits work in its folder too."""
    folder = getattr(_thread, "folder", None)
    return {**({"executor": executor_name(folder)} if folder else {}), **_get_annotations()}


# A worker knows an executor of threads by this part of its name.
class FolderThreadPoolExecutor(ThreadPoolExecutor):  # type: ignore[misc]
    """A worker's threads for the tasks of one folder."""

    folder = ""

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        return super().submit(_run_in, self.folder, function, *arguments, **options)


class WorkInFolder(distributed.WorkerPlugin):  # type: ignore[misc]
    """Gives each worker the executor that the scheduler names for this folder's tasks."""

    def __init__(self, folder: str) -> None:
        self.name = executor_name(folder)
        self.folder = folder

    def setup(self, worker: Any) -> None:
        add_to_path(self.folder)
        builtins.__import__, dask.get_annotations = _import_own, _annotations_with_folder
        if self.name not in worker.executors:
            worker.executors[self.name] = FolderThreadPoolExecutor(worker.state.nthreads)
            worker.executors[self.name].folder = self.folder


def announce_folder(settings: Settings) -> None:
    """Tells the job's other kernels, also later ones, where this one works."""
    write_private(f"{settings['home']}/folder@{settings['name']}", os.getcwd())


def others_folders(settings: Settings, own: str) -> list[str]:
    """Returns the folders, besides its `own`, from which the job's workers import modules."""
    files = Path(settings["home"]).glob("folder@*")
    return sorted({settings["jobs_folder"], *(file.read_text("utf-8") for file in files)} - {own})


class ShadowedModules:
    """Sends the kernel's modules along with its tasks, where workers could find another's first."""

    def __init__(self) -> None:
        self._names: list[bytes] = []

    def take(self, module: ModuleType, others: list[str]) -> None:
        """Call it with each of the user's modules as it is imported, and the others' folders."""
        top = module.__name__.partition(".")[0]
        found = filter(None, (PathFinder.find_spec(top, [folder]) for folder in others))
        if any(each.origin != getattr(sys.modules[top], "__file__", "") for each in found):
            if not self._names:
                internals.prefer_cloudpickle(self._names)
            self._names.append(top.encode())
            cloudpickle.register_pickle_by_value(sys.modules[top])
