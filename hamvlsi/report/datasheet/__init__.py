"""Results as HTML: `build`'s datasheet, and any result in a notebook. Nothing is fetched or run."""

import base64
import functools
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from hamvlsi.circuit.schematic import Cell
from hamvlsi.pdk.corners import Corner
from hamvlsi.report.datasheet import views
from hamvlsi.report.datasheet.schematic import schematic
from hamvlsi.report.tinytapeout import PURPOSES

if TYPE_CHECKING:
    from hamvlsi.flow.build import Build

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
    templates.globals["purpose"] = _purpose
    templates.tests["starting"] = str.startswith
    templates.filters |= {"percent": _percent, "si": _si, "number": _number, "png": _png}
    return templates


def _cells_of(top: Cell) -> dict[str, Cell]:
    """The first cell of each kind, by the name of its subcircuit, less the chip's."""
    return {name[1:]: cell for cell, name in top.inner_names("").items() if name.endswith("_0")}


def _purpose(port: str, corner: Corner) -> str:
    purposes = PURPOSES | {
        "vdd": f"supply: {corner.supply_volts:g} V",
        "vss": "ground",
        "reset": "high loads the start, and the motion begins when it falls",
        "zero_n": "low, with reset low, cancels the offsets: do so before each start",
    }
    return purposes.get(port, port.replace("address", "address bit "))


def _percent(share: float | None) -> str:
    if share is None or not math.isfinite(share):
        return "\N{EN DASH}"
    return f"{_number(100 * share, 3)}%"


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
