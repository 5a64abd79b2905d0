"""Installed outside the checkout, with only what it declares.

HAMVLSI_TEST_PYTHONS may name other interpreters to try, separated as PATH is.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PYTHONS = os.environ.get("HAMVLSI_TEST_PYTHONS", sys.executable).split(os.pathsep)


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.slow
def test_a_wheel_and_a_git_url_install_the_same_files_and_build(tmp_path, python):
    def run(*command, cwd=tmp_path):
        clean = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        done = subprocess.run(command, cwd=cwd, env=clean, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def installed():
        (package,) = tmp_path.glob("venv/lib/python3.*[0-9][0-9]/site-packages/hamvlsi")
        files = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
        return {path.relative_to(package): path.read_bytes() for path in files if path.is_file()}

    source, pip, command = tmp_path / "source", "venv/bin/pip", "venv/bin/hamvlsi"
    for name in ("hamvlsi", "examples"):
        shutil.copytree(ROOT / name, source / name, True, shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    for step in ("init", "add .", "-c user.name=a -c user.email=a@example.org commit -m a"):
        run("git", "-c", "commit.gpgsign=false", *step.split(), cwd=source)
    run(python, "-m", "venv", "venv")
    run(pip, "wheel", "--no-deps", "./source")
    run(pip, "install", "--no-deps", *tmp_path.glob("*.whl"))
    from_wheel = installed()
    run(pip, "uninstall", "--yes", "hamvlsi")
    run(pip, "install", "--no-compile", f"git+{source.as_uri()}")
    assert installed() == from_wheel
    shutil.rmtree(source)

    run(command, "new", "oscillator")
    result = json.loads(run(command, "build", "oscillator.toml", "--quick", "--json"))
    assert result["failures"] == []
    page = (tmp_path / "out/oscillator" / result["datasheet"]).read_text("utf-8")
    assert "<title>oscillator: NOT JUDGED</title>" in page  # a quick build has no yield
    shutil.rmtree(tmp_path / "venv")  # most of a gigabyte
