"""Results as HTML: `build`'s datasheet, and any result in a notebook. Nothing is fetched or run."""

import base64
import functools
import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import jinja2

from hamvlsi.circuit.schematic import Cell
from hamvlsi.pdk.process import BIAS_AMPS
from hamvlsi.report.datasheet import views
from hamvlsi.report.datasheet.schematic import schematic
from hamvlsi.results.verification import with_unit

if TYPE_CHECKING:  # a notebook's view of one result must not load every stage
    from hamvlsi.results.analysis import Portrait
    from hamvlsi.results.build import Build
    from hamvlsi.results.circuit import Circuit

PREFIXES = dict(zip(range(-5, 4), [*"fpn\N{MICRO SIGN}m", "", *"kMG"], strict=True))


def datasheet(build: "Build") -> str:
    return _templates().get_template("page.html").render(result=build)


def fragment(result: object) -> str:
    """The parts of a datasheet that tell of this result."""
    return _templates().get_template("result.html").render(result=result)


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"views": views, "schematic": schematic, "cells_of": _cells_of}
    templates.globals |= {"purpose": _purpose, "basins_png": _basins_png, "with_unit": with_unit}
    templates.tests["starting"] = str.startswith
    templates.filters |= {"percent": _percent, "si": _si, "number": _number, "png": _png}
    return templates


def _cells_of(top: Cell) -> dict[str, Cell]:
    """The first cell of each kind, by the name of its subcircuit, less the chip's."""
    return {name[1:]: cell for cell, name in top.inner_names("").items() if name.endswith("_0")}


def _basins_png(portrait: "Portrait") -> bytes:
    from hamvlsi.report.basins import draw_basins  # Matplotlib loads slowly

    assert portrait.basins
    with TemporaryDirectory() as folder:
        draw_basins(path := Path(folder, "basins.png"), portrait.network, portrait.basins)
        return path.read_bytes()


def _purpose(port: str, circuit: "Circuit") -> str:
    purposes = {
        "bias": f"bias: {BIAS_AMPS * 1e9:g} nA into the pin",
        **circuit.target.port_purposes,
        "vdd": f"supply: {circuit.design.corner.supply_volts:g} V",
        "vss": "ground",
        "reset": "high loads the initial state, and the motion begins when it falls",
        "zero_n": "low, with reset low, auto-zeroes the neurons: do so before each start",
        "hold": "high holds every state, so that a slow converter can read them",
        "scan_in": "the trim register's input",
        "scan_a": "the register's first clock: pulse it high, and then scan_b, for each bit",
        "scan_b": "the register's second clock, which must not overlap the first",
        "scan_out": "the register's last bit, for reading it back",
    }
    for each, lead in zip(circuit.inputs, circuit.design.signal_lead_seconds, strict=True):
        volts, common = (_si(each[key], "V") for key in ("volts_per_unit", "common_volts"))
        purposes[each["plus"]] = purposes[each["minus"]] = (
            f"the signal {each['signal']}: {volts} between the two pins for "
            f"each unit, about a common mode of {common}, from {_si(lead, 's')} before reset falls"
        )
    for label, probe in circuit.probes.items():
        if probe.plus.removesuffix("_p") in circuit.design.hardware.readout_stems:
            purposes[probe.plus] = purposes[probe.minus] = (
                f"the readout of {label}: {_si(probe.volts_per_unit, 'V')} between the two pins "
                f"for each unit above {probe.offset:.4g}. The chip error is not judged here"
            )
    return purposes.get(port, port.replace("address", "address bit "))


def _percent(fraction: float | None) -> str:
    if fraction is None or not math.isfinite(fraction):
        return "\N{EN DASH}"
    return f"{_number(100 * fraction, 3)}%"


def _number(value: Any, digits: int = 5) -> str:
    if isinstance(value, bool | None):
        return {True: "yes", False: "no", None: "\N{EN DASH}"}[value]
    if isinstance(value, int) or (isinstance(value, float) and 1_000 <= abs(value) < 1e7):
        return f"{float(f'{value:.{digits}g}') if isinstance(value, float) else value:,.0f}"
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def _si(value: float, unit: str) -> str:
    rounded = float(f"{value:.3g}")
    power = math.floor(math.log10(abs(rounded)) / 3) if 0 < abs(rounded) < math.inf else 0
    power = power if power in PREFIXES else 0
    return f"{rounded / 1000.0**power:.3g}\N{NO-BREAK SPACE}{PREFIXES[power]}{unit}"


def _png(picture: Path | bytes) -> str:
    data = picture.read_bytes() if isinstance(picture, Path) else picture
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"
