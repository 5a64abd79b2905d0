"""What it takes to get the same result again."""

import platform
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hamvlsi.cache import source_digest
from hamvlsi.models.network import Network
from hamvlsi.pdk.process import Process
from hamvlsi.spice import ngspice
from hamvlsi.storage import sha256

LIBRARIES = ("numpy", "scipy", "numba", "klayout", "gdstk")


@dataclass(frozen=True)
class Provenance:
    """A build's provenance records the tools, the settings and the files that made it."""

    versions: dict[str, str]
    settings: dict[str, Any]  # the command line's flags are included
    sha256: dict[str, str]  # of the input files, the netlist and the GDS


def versions(process: Process) -> dict[str, str]:
    return {
        "hamvlsi": f"{version('hamvlsi')}, source {source_digest()}",
        "ngspice": ngspice.version(),
        f"{process.title} models": process.models.fingerprint(),
        "Python": platform.python_version(),
        "libraries": ", ".join(f"{name} {version(name)}" for name in LIBRARIES),
    }


def settings_of(network: Network) -> dict[str, Any]:
    return {f"[chip] {key}": value for key, value in network.chip if value is not None}


def hashes(paths: Iterable[Path]) -> dict[str, str]:
    return {path.name: sha256(path) for path in paths if path.exists()}
