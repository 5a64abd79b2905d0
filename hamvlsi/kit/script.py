"""The driver as one tile's folder has it, and as the host sends it to the board."""

import inspect
import math
import re
from typing import Any

from hamvlsi.cells.linear.design import LinearDesign
from hamvlsi.cells.linear.sequence import READ_SECONDS
from hamvlsi.circuit.design import Design
from hamvlsi.errors import InputError
from hamvlsi.kit import driver

DRIVER_FILE = "bench/driver.py"
LOAD_MARGIN = 2  # the board has time to spare, and a load may follow a run that ran away
SCRIPT = '''\
# Written by hamvlsi, which writes over any edit.
{source}

def connect() -> TileDriver:
    """Selects and powers the tile whose design has the hash {hash}."""
    names = {names}
    return TileDriver(BoardPins({project!r}, names), {settings})
'''


def has_kit(design: Design) -> bool:
    return isinstance(design, LinearDesign) and design.hardware.periphery.addressed


def require_kit(design: Design) -> LinearDesign:
    if not isinstance(design, LinearDesign):
        raise InputError(
            f"A chip in {design.hardware.library} cells has no calibration: follow its bench "
            "sheet, and judge its captures with `verify --waveforms`."
        )
    if not has_kit(design):
        raise InputError(
            "The bench kit drives a tile on the Tiny Tapeout demo board, and this chip is a macro. "
            "Give --target tinytapeout."
        )
    return design


def chip_seconds(design: LinearDesign) -> tuple[float, float]:
    """How long the chip needs to load a state, and to show another one."""
    return design.sequencer().load_seconds, READ_SECONDS


def driver_settings(design: LinearDesign) -> dict[str, Any]:
    return {
        "states": design.hardware.neuron_count,
        "load_us": math.ceil(LOAD_MARGIN * chip_seconds(design)[0] * 1e6),
        "common_volts": round(design.cells.common_volts, 3),
    }


def firmware_names(design: Design) -> dict[str, str]:
    """By port, each digital pin as the board's firmware names it: `uio_in[0]` is `uio0`."""
    pins = design.hardware.pins.items()
    names = {port: re.sub(r"(?<=uio)_in|[][]", "", pin) for port, pin in pins}
    return {port: name for port, name in names.items() if name.startswith(("ui", "uo"))}


def driver_script(design: LinearDesign) -> str:
    return SCRIPT.format(
        source=inspect.getsource(driver),
        hash=design.hash,
        names=firmware_names(design),
        project=design.name,
        settings=", ".join(f"{key}={each}" for key, each in driver_settings(design).items()),
    )
