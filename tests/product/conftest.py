import shutil
from pathlib import Path

import pytest

import hamvlsi

NAME = 'Hückel <script>document.title="run"</script> & ../../x\n.control\nshell touch planted'


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """One real build in the default cells, whose name is no identifier in any language."""
    network = hamvlsi.mechanical(8, mass=2, q=0.1, name=NAME, duration=4)
    return hamvlsi.build(network, tmp_path_factory.mktemp("built") / "a földer")


@pytest.fixture
def impostor(tmp_path, monkeypatch):
    """Puts a script in ngspice's place. It tells the real one's version."""
    real = Path(shutil.which("ngspice"))

    def install(script):
        path = tmp_path / "bin/ngspice"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f'#!/bin/sh\n[ "$1" = --version ] && exec {real} "$@"\n{script}\n')
        path.chmod(0o755)
        monkeypatch.setenv("PATH", str(path.parent), prepend=":")

    return install
