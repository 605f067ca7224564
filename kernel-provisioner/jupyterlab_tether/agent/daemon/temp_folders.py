"""Restores the job's temporary files after a cleaner of /tmp has removed them."""

from __future__ import annotations

import contextlib
import os
import stat
import threading
import time

from ..common.program import PACKAGE_FOLDER, SETTINGS_SUFFIX, write_private

# The search for new folders stops once this many are known.
MAX_FOLDERS = 2000


def _make_private(folder: str) -> None:
    """Makes a private folder, and refuses one that another user has made under its name."""
    with contextlib.suppress(FileExistsError):
        os.mkdir(folder, 0o700)
    found = os.lstat(folder)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid():
        raise PermissionError(f"{folder} was removed, and now belongs to another user")


def refresh_times(folder: str) -> None:
    """Makes every file look new to a cleaner that goes by age."""
    for parent, _, names in os.walk(folder):
        for path in [parent, *(os.path.join(parent, name) for name in names)]:
            with contextlib.suppress(OSError):
                now = time.time_ns()
                # A new time would make Python compile the file again.
                changed = os.lstat(path).st_mtime_ns if path.endswith(".py") else now
                os.utime(path, ns=(now, changed), follow_symlinks=False)


class HomeFolder:
    """Restores the agent's folder: its source, and its programs' sockets and small files."""

    def __init__(self, home: str, package: str = PACKAGE_FOLDER) -> None:
        # Each folder comes after its parent. Python makes its own caches again.
        source = (folder for folder, _, _ in os.walk(package))
        self._folders = [home, *(each for each in source if not each.endswith("__pycache__"))]
        self._versions: dict[str, tuple[int, int]] = {}
        self._texts: dict[str, str] = {}
        self._sockets: dict[str, int] = {}
        self.keep()

    def keep(self) -> None:
        """Remembers new files and restores missing ones. It raises if a folder cannot be made."""
        present = set()
        for folder in self._folders:
            _make_private(folder)
            for entry in os.scandir(folder):
                present.add(entry.path)
                with contextlib.suppress(OSError, ValueError):
                    self._note(entry)
        for path in self._texts.keys() - present:
            write_private(path, self._texts[path])
        for path in self._sockets.keys() - present:
            # Only its program could bind it again, but an unlinked socket still accepts
            # connections.
            with contextlib.suppress(FileExistsError):
                os.symlink(f"/proc/{os.getpid()}/fd/{self._sockets[path]}", path)

    def remove(self, prefixes: tuple[str, ...]) -> None:
        """Removes for good the files and sockets whose paths start with one of these."""
        for path in [each for each in self._versions if each.startswith(prefixes)]:
            del self._versions[path]
            self._texts.pop(path, None)
            if path in self._sockets:
                os.close(self._sockets.pop(path))
            with contextlib.suppress(OSError):
                os.unlink(path)

    def _note(self, entry: os.DirEntry[str]) -> None:
        path = entry.path
        # Drafts end in a process id, and a program removes its settings once it has read them.
        if path.endswith(SETTINGS_SUFFIX) or path.rpartition(".")[2].isdigit():
            return
        found = entry.stat(follow_symlinks=False)
        version = (found.st_ino, found.st_mtime_ns)
        if self._versions.get(path) == version:
            return
        if stat.S_ISREG(found.st_mode):
            with open(path, encoding="utf-8") as file:
                self._texts[path] = file.read()
        elif stat.S_ISSOCK(found.st_mode) and hasattr(os, "O_PATH"):
            held = os.open(path, os.O_PATH)
            if path in self._sockets:
                os.close(self._sockets[path])
            self._sockets[path] = held
        self._versions[path] = version


class ScratchFolder:
    """Restores the folders in the scratch folder, since an engine makes them only once."""

    def __init__(self, scratch: str) -> None:
        self._scratch = scratch
        self._marker = write_private(f"{scratch}/.tether", "")
        self._changed_at: dict[str, int] = {scratch: 0}
        self._gone: set[str] = set()
        self._lock = threading.Lock()

    def restore(self) -> None:
        """Makes every known folder again, if a cleaner has taken the marker."""
        with self._lock:
            if not os.path.exists(self._marker):
                _make_private(self._scratch)
                for folder in list(self._changed_at):
                    os.makedirs(folder, 0o700, exist_ok=True)
                write_private(self._marker, "")

    def keep(self) -> None:
        """Restores the folders if needed, and updates the list of them.

        A folder that stays away while the marker is there was removed by its own program.
        """
        self.restore()
        waiting, gone = list(self._changed_at), set()
        for folder in waiting:
            try:
                waiting += self._new_folders_in(folder)
            except OSError:
                gone.add(folder)
        # A cleaner that is at work may not have come to the marker yet.
        for folder in gone & self._gone if os.path.exists(self._marker) else ():
            self._changed_at.pop(folder, None)
        self._gone = gone

    def _new_folders_in(self, folder: str) -> list[str]:
        before, self._changed_at[folder] = self._changed_at.get(folder), os.stat(folder).st_mtime_ns
        if before == self._changed_at[folder] or len(self._changed_at) > MAX_FOLDERS:
            return []
        inside = (entry.path for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False))
        return [path for path in inside if path not in self._changed_at]
