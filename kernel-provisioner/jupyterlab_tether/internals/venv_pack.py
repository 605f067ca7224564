"""Every use of the names that venv-pack does not publish. pyproject.toml pins its version."""

from __future__ import annotations

import contextlib
import tarfile
from collections.abc import Iterator
from typing import Any

from venv_pack import core


def read_environment(prefix: str) -> Any:
    """Lists the `files` of a virtual environment, even one with editable installs."""
    core.check_no_editable_packages = lambda context: None
    return core.Env(prefix)


def file_entry(source: str, target: str) -> Any:
    """Describes a further file to pack, like those in an environment's `files`."""
    return core.File(source, target)


class Archive:
    """An open archive of one environment."""

    def __init__(self, environment: Any, archive: Any) -> None:
        self._archive = archive
        self._packer = core.Packer(environment._context, archive, None)

    def add_files(self, files: list[Any]) -> None:
        """Adds the files, and prints a progress bar meanwhile."""
        with core.progressbar(files) as shown:
            for file in shown:
                self._packer.add(file)

    def add_symlink(self, name: str, target: str) -> None:
        """Adds a symbolic link that need not exist on the disk."""
        entry = self._archive.archive.tarinfo(name)
        entry.type, entry.linkname = tarfile.SYMTYPE, target
        self._archive.archive.addfile(entry)

    def add_bytes(self, source: str, content: bytes, name: str) -> None:
        """Adds a file with this content, and with the mode and times of `source`."""
        self._archive.add_bytes(source, content, name)


@contextlib.contextmanager
def open_archive(environment: Any, output: str, compression: int) -> Iterator[Archive]:
    """Writes a .tar.gz file."""
    with open(output, "wb") as file, core.archive(file, "tar.gz", compression) as archive:
        yield Archive(environment, archive)
