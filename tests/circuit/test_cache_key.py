"""The cells are measured again when code that they can depend on changes, and only then."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hamvlsi
from hamvlsi.circuit import characterise
from hamvlsi.sources import code_digest

LOAD_THE_CIRCUIT = """
import importlib, pkgutil, sys, hamvlsi.circuit as circuit
for module in pkgutil.iter_modules(circuit.__path__):
    importlib.import_module(f"hamvlsi.circuit.{module.name}")
print(*(name for name in sys.modules if name.startswith("hamvlsi.")))
"""


@pytest.fixture
def source(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "examples")
    return shutil.copytree(Path(hamvlsi.__file__).parent, tmp_path / "hamvlsi", ignore=ignored)


def renews(source, path, line="# changed"):
    before = code_digest(source / "circuit")
    with path.open("a") as file:
        file.write(f"{line}\n")
    return code_digest(source / "circuit") != before


def test_every_module_that_python_loads_for_the_circuit_is_in_the_key(source):
    assert code_digest(source / "circuit") == characterise.CODE
    command = [sys.executable, "-c", LOAD_THE_CIRCUIT]
    names = subprocess.check_output(command, cwd=source.parent, text=True).split()
    assert "hamvlsi.circuit.sizing" in names
    for name in names:
        path = source.parent.joinpath(*name.split("."))
        assert renews(source, path / "__init__.py" if path.is_dir() else path.with_suffix(".py"))


@pytest.mark.parametrize("package", ["cli", "flow", "report", "drawing", "variation"])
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
