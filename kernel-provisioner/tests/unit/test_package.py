"""What must hold of the agent's package for it to travel to a node and stay there."""

import ast
import re
import shutil
from pathlib import Path

import pytest
from jupyterlab_tether.agent.common.program import PACKAGE_FOLDER
from jupyterlab_tether.agent.common.roles import ROLES, load_role
from jupyterlab_tether.agent.daemon.temp_folders import HomeFolder
from support.user import CHECKOUT

PACKAGE = Path(PACKAGE_FOLDER)


@pytest.mark.parametrize("role", ROLES)
def test_each_role_has_a_function_and_is_documented(role):
    assert callable(load_role(role))
    assert f"`{role}`" in (CHECKOUT / "docs/protocol.md").read_text()


def test_no_folder_imports_anything_or_has_over_20_files():
    for file in PACKAGE.rglob("__init__.py"):
        assert len(ast.parse(file.read_text()).body) == 1, file
        assert len(list(file.parent.glob("*.py"))) <= 20, file


@pytest.mark.parametrize("engine", ["dask", "spark"])
def test_an_engine_is_named_only_in_its_folder_and_the_list_of_roles(engine):
    files = (file for file in PACKAGE.rglob("*.py") if file.parent.name != engine)
    naming = [file.name for file in files if re.search(engine, file.read_text(), re.IGNORECASE)]
    assert naming == ["roles.py"]


def test_kernels_of_earlier_releases_find_what_they_call_on_workers():
    from jupyterlab_tether.agent.reloads import forget_modules

    forget_modules([], "/absent")


def test_the_source_is_restored_after_a_cleaner(tmp_path):
    home = tmp_path / "home"
    package = shutil.copytree(PACKAGE, home / "tether_agent")

    def sources():
        return {file: file.read_text() for file in home.rglob("*.py")}

    before, folder = sources(), HomeFolder(str(home), str(package))
    for removed in (package / "engines", home):
        shutil.rmtree(removed)
        folder.keep()
        assert sources() == before
