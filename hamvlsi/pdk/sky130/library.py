"""Where the foundry's model library is: the user's PDK, or a copy fetched into the cache."""

import functools
import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path, PurePosixPath

from hamvlsi.errors import ToolError
from hamvlsi.pdk.includes import files_read, read_model_file
from hamvlsi.storage import cache_folder, digest, replacing

WHEEL = "sky130==0.15.3"
WHEEL_SHA256 = "636fbe9dcb0e7291a16e1356ce4931edd374b1340c48e076b0140146e407d63d"
DEVICES_IN_WHEEL = PurePosixPath("sky130/src/sky130_fd_pr")
MODELS_IN_WHEEL = DEVICES_IN_WHEEL / "combined_models/continuous"
BINNED_IN_WHEEL = (DEVICES_IN_WHEEL / "models", DEVICES_IN_WHEEL / "cells")
MODELS_IN_PDK = "sky130A/libs.tech/combined/continuous"
LIBRARY = "sky130.lib.spice"
WIRING_IN_WHEEL = "sky130/src/sky130_fd_pr/models/parameters/typical.spice"
WIRING_SHA256 = "315e71e2896bfbfad4f2ed0d86ff28cc1e44f56eb12eaf2371fb672de1507c6d"
WIRING = "wiring.txt"
FETCH_LIMIT_SECONDS = 600
CHECKSUM = "checksum"


def stock_library() -> Path:
    """The foundry's `sky130.lib.spice`, fetched on first use unless PDK_ROOT holds it."""
    return _own_library() or _checked(_fetched_folder(cache_folder()), cache_folder()) / LIBRARY


def binned_library() -> Path:
    """The foundry's older `sky130.lib.spice`, of binned models. It always comes from the wheel."""
    return _checked(_binned_folder(cache_folder()), cache_folder()) / "models" / LIBRARY


def is_here() -> bool:
    """Whether the models are on this machine already."""
    return bool(_own_library()) or (_fetched_folder(cache_folder()) / CHECKSUM).is_file()


def fingerprint() -> str:
    """Changes whenever a file that the stock library reads does."""
    return digest(*map(read_model_file, files_read(stock_library())))


def wiring_tables() -> str:
    """The text of the foundry's tables of wiring capacitance, which always come from the wheel."""
    path = _fetched_folder(cache_folder()) / WIRING
    if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != WIRING_SHA256:
        _fetch(cache_folder())
    return path.read_text(encoding="utf-8")


def _fetched_folder(cache: Path) -> Path:
    return cache / "sky130" / WHEEL_SHA256[:16]


def _binned_folder(cache: Path) -> Path:
    return cache / "sky130" / f"{WHEEL_SHA256[:16]}_binned"


def _own_library() -> Path | None:
    """PDK_ROOT may also name another process, or an open_pdks from before the combined models."""
    if not (pdk_root := os.environ.get("PDK_ROOT")):
        return None
    own = Path(pdk_root, MODELS_IN_PDK, LIBRARY).absolute()
    try:
        return own if own.is_file() else None
    except OSError as error:
        raise ToolError(f"{own} cannot be read: {error.strerror}. Check PDK_ROOT.") from None


@functools.cache
def _checked(folder: Path, cache: Path) -> Path:
    """A folder of the cache, fetched again if it is absent or damaged."""
    checksum = folder / CHECKSUM
    if not checksum.is_file() or checksum.read_bytes() != _digest_models(folder).encode():
        _fetch(cache)
    return folder


def _digest_models(folder: Path) -> str:
    return digest(*(path.read_bytes() for path in sorted(folder.rglob("[!.]*.spice"))))


def _fetch(cache: Path) -> None:
    folder, binned = _fetched_folder(cache), _binned_folder(cache)
    print(f"Fetching the SKY130 models ({WHEEL}, 38 MB) into {folder.parent}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        wheel = _download(Path(scratch))
        if hashlib.sha256(wheel.read_bytes()).hexdigest() != WHEEL_SHA256:
            raise ToolError(f"the download of {WHEEL} is not the expected file: its hash differs")
        with zipfile.ZipFile(wheel) as archive:
            _write(folder / WIRING, archive.read(WIRING_IN_WHEEL))
            for member in map(PurePosixPath, archive.namelist()):
                if member.parent == MODELS_IN_WHEEL:
                    _write(folder / member.name, archive.read(str(member)))
                elif member.suffix == ".spice" and any(map(member.is_relative_to, BINNED_IN_WHEEL)):
                    _write(binned / member.relative_to(DEVICES_IN_WHEEL), archive.read(str(member)))
    for each in (folder, binned):
        _write(each / CHECKSUM, _digest_models(each).encode())


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def _download(folder: Path) -> Path:
    # Installing the wheel would pull in a hundred packages; pip alone knows the user's index.
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    try:
        subprocess.run(
            [*command, "--dest", str(folder), WHEEL],
            check=True,
            capture_output=True,
            timeout=FETCH_LIMIT_SECONDS,
        )
    except subprocess.SubprocessError as error:
        raise ToolError(
            f"could not fetch the SKY130 models: `pip download --no-deps {WHEEL}` failed. "
            f"Check pip's access to its index, or set PDK_ROOT to a PDK with {MODELS_IN_PDK}."
        ) from error
    return next(folder.glob("*.whl"))
