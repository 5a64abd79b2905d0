"""What it takes to get the same result again."""

import platform
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hamvlsi.models.network import Network
from hamvlsi.pdk import library
from hamvlsi.spice import ngspice
from hamvlsi.storage import sha256
from hamvlsi.variation.jobs import source_digest

LIBRARIES = ("numpy", "scipy", "numba", "klayout", "gdstk")


@dataclass(frozen=True)
class Provenance:
    versions: dict[str, str]
    settings: dict[str, Any]  # flags included
    sha256: dict[str, str]  # of the input files, the netlist and the GDS


def versions() -> dict[str, str]:
    return {
        "hamvlsi": f"{version('hamvlsi')}, source {source_digest()}",
        "ngspice": ngspice.version(),
        "SKY130 models": library.fingerprint(),
        "Python": platform.python_version(),
        "libraries": ", ".join(f"{name} {version(name)}" for name in LIBRARIES),
    }


def settings_of(network: Network) -> dict[str, Any]:
    return {f"[chip] {key}": value for key, value in network.chip if value is not None}


def hashes(paths: Iterable[Path]) -> dict[str, str]:
    return {path.name: sha256(path) for path in paths if path.exists()}
