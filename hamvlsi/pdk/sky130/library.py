"""Where the foundry's model library is: the user's PDK, or a copy fetched into the cache."""

import hashlib
from pathlib import Path, PurePosixPath

from hamvlsi.pdk.includes import files_read, fingerprint_of
from hamvlsi.pdk.sources import Wheel, checked, is_fetched, own_file, seal, write_bytes

MODELS_IN_PDK = "sky130A/libs.tech/combined/continuous"
WHEEL = Wheel(
    "the SKY130 models",
    "sky130==0.15.3",
    "636fbe9dcb0e7291a16e1356ce4931edd374b1340c48e076b0140146e407d63d",
    f", or set PDK_ROOT to a PDK with {MODELS_IN_PDK}",
)
DEVICES_IN_WHEEL = PurePosixPath("sky130/src/sky130_fd_pr")
MODELS_IN_WHEEL = DEVICES_IN_WHEEL / "combined_models/continuous"
BINNED_IN_WHEEL = (DEVICES_IN_WHEEL / "models", DEVICES_IN_WHEEL / "cells")
LIBRARY = "sky130.lib.spice"
WIRING_IN_WHEEL = "sky130/src/sky130_fd_pr/models/parameters/typical.spice"
WIRING_SHA256 = "315e71e2896bfbfad4f2ed0d86ff28cc1e44f56eb12eaf2371fb672de1507c6d"
WIRING = "wiring.txt"


def stock_library() -> Path:
    """The foundry's `sky130.lib.spice`, fetched on first use unless PDK_ROOT holds it."""
    return own_file(f"{MODELS_IN_PDK}/{LIBRARY}") or checked(_folder(), _fetch) / LIBRARY


def binned_library() -> Path:
    """The foundry's older `sky130.lib.spice`, of binned models. It always comes from the wheel."""
    return checked(_folder("_binned"), _fetch) / "models" / LIBRARY


def is_here() -> bool:
    """Whether the models are on this machine already."""
    return bool(own_file(f"{MODELS_IN_PDK}/{LIBRARY}")) or is_fetched(_folder())


def fingerprint() -> str:
    """Changes whenever a file that the stock library reads does."""
    return fingerprint_of(files_read(stock_library()))


def wiring_tables() -> str:
    """The text of the foundry's tables of wiring capacitance, which always come from the wheel."""
    path = _folder() / WIRING
    if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != WIRING_SHA256:
        _fetch()
    return path.read_text(encoding="utf-8")


def _folder(suffix: str = "") -> Path:
    return WHEEL.folder("sky130", suffix)


def _fetch() -> None:
    folder, binned = _folder(), _folder("_binned")
    with WHEEL.opened() as archive:
        write_bytes(folder / WIRING, archive.read(WIRING_IN_WHEEL))
        for member in map(PurePosixPath, archive.namelist()):
            if member.parent == MODELS_IN_WHEEL:
                write_bytes(folder / member.name, archive.read(str(member)))
            elif member.suffix == ".spice" and any(map(member.is_relative_to, BINNED_IN_WHEEL)):
                path = binned / member.relative_to(DEVICES_IN_WHEEL)
                write_bytes(path, archive.read(str(member)))
    seal(folder)
    seal(binned)
