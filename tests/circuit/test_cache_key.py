"""The cells are measured again when code that they can depend on changes, and only then."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hamvlsi
from hamvlsi.cache import _package, code_digest, entry_for
from hamvlsi.cells.sigmoid import characterise
from hamvlsi.pdk.corners import as_corner
from hamvlsi.pdk.sky130.process import SKY130

LOAD_THE_CIRCUIT = """
import sys, hamvlsi.cells.sigmoid.library
print(*(name for name in sys.modules if name.startswith("hamvlsi.")))
"""


@pytest.fixture
def source(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "examples")
    return shutil.copytree(Path(hamvlsi.__file__).parent, tmp_path / "hamvlsi", ignore=ignored)


def renews(source, path, line="# changed"):
    before = code_digest.__wrapped__(source / "cells")
    _package.cache_clear()
    with path.open("a") as file:
        file.write(f"{line}\n")
    return code_digest.__wrapped__(source / "cells") != before


def test_an_entry_changes_with_each_input_and_with_the_code_that_they_name(monkeypatch):
    entry = entry_for("cells", characterise.characterise, SKY130.typical)
    assert entry == entry_for("cells", characterise.characterise, as_corner("tt", SKY130))
    assert entry != entry_for("cells", characterise.characterise, as_corner("85C", SKY130))
    for package in ("cells", "pdk"):
        monkeypatch.setattr(
            "hamvlsi.cache.code_digest", lambda x, p=package: code_digest(x)[x.name == p :]
        )
        assert entry != entry_for("cells", characterise.characterise, SKY130.typical)


def test_every_module_that_python_loads_for_the_cells_is_in_the_key(source):
    command = [sys.executable, "-c", LOAD_THE_CIRCUIT]
    names = subprocess.check_output(command, cwd=source.parent, text=True).split()
    assert "hamvlsi.cells.sigmoid.sizing" in names
    for name in names:
        path = source.parent.joinpath(*name.split("."))
        assert renews(source, path / "__init__.py" if path.is_dir() else path.with_suffix(".py"))


@pytest.mark.parametrize("package", ["cli", "flow", "report", "drawing", "targets"])
def test_other_code_keeps_the_cells(source, package):
    assert not renews(source, source / package / "__init__.py")


@pytest.mark.parametrize(
    "line",
    [
        "import hamvlsi.newcomer",
        "def later():\n    from hamvlsi.newcomer import thing",
        "from hamvlsi import errors, newcomer",
        "from hamvlsi import (\n    errors,\n    newcomer,\n)",
    ],
)
def test_a_new_module_joins_the_key_once_it_is_imported(source, line):
    assert not renews(source, source / "newcomer.py")
    assert renews(source, source / "spice" / "raw.py", line)
    assert renews(source, source / "newcomer.py")


def test_two_functions_of_one_name_have_entries_of_their_own():
    from hamvlsi.cells.linear.characterise import characterise as linear
    from hamvlsi.cells.sigmoid.characterise import characterise as sigmoid

    assert entry_for("cells", linear) != entry_for("cells", sigmoid)
