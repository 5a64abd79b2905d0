"""Results as HTML: `build`'s datasheet, and any result in a notebook. Nothing is fetched or run."""

import base64
import functools
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import jinja2

from hamvlsi.circuit.schematic import Cell
from hamvlsi.circuit.start_up import start_up
from hamvlsi.report import words
from hamvlsi.report.datasheet import operation, spreads, views
from hamvlsi.report.floorplan import floorplan
from hamvlsi.report.schematics.pictures import schematic
from hamvlsi.report.timing import timing_diagram
from hamvlsi.results.verification import with_unit

if TYPE_CHECKING:  # a notebook's view of one result must not load every stage
    from hamvlsi.results.analysis import Portrait
    from hamvlsi.results.build import Build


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
    functions = floorplan, schematic, start_up, timing_diagram, with_unit, _cells_of, _basins_png
    filters = words.counted, words.number, words.percent, words.si, words.signed_percent, _png
    templates.globals |= {"views": views, "operation": operation, "spreads": spreads}
    templates.globals |= {each.__name__.lstrip("_"): each for each in functions}
    templates.filters |= {each.__name__.lstrip("_"): each for each in filters}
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


def _png(picture: Path | bytes) -> str:
    data = picture.read_bytes() if isinstance(picture, Path) else picture
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"
