from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from hamvlsi.cli.common import Outcome, Request
from hamvlsi.cli.netlist import describe_circuit

if TYPE_CHECKING:
    from hamvlsi.results.layout import Layout

MAX_SHOWN = 20


def layout(
    request: Request,
    signoff: Annotated[
        bool,
        typer.Option("--signoff", help="Also run magic, netgen and the shuttle's deck (PDK_ROOT)."),
    ] = False,
) -> Outcome:
    """GDS and its companion views, with DRC and LVS."""
    from hamvlsi.flow.layout import layout

    network = request.network()
    result = layout(network, request.folder(network), signoff=signoff)
    return Outcome(result, _summary(result), result.passed)


def describe_layout(result: "Layout") -> Iterator[str]:
    size = result.measures
    yield (
        f"{size.width_um:g} x {size.height_um:g} um, {size.area_um2:,.0f} um^2. Between the cells: "
        f"{size.wire_length_um:,.0f} um of signal wire and {size.vias:,} vias."
    )
    if (facts := result.to_json()).get("tile"):
        yield f"The tile is {facts['tile']}, with {facts['analog_pins']} analog pins."
    yield from _findings("DRC", "clean", result.violations)
    yield from _findings("LVS", "the layout matches the netlist", result.lvs.problems)
    if result.signed_off:
        yield "Those include the findings of magic, netgen and the shuttle's deck."
    yield f"Wrote {result.gds}, and its other views"
    yield "PASSED" if result.passed else "FAILED: do not tape this out."


def _summary(result: "Layout") -> Iterator[str]:
    yield from describe_circuit(result.circuit, result.folder)
    yield from describe_layout(result)


def _findings(check: str, clean: str, faults: Sequence[object]) -> Iterator[str]:
    yield f"{check}: {len(faults):,} found" if faults else f"{check}: {clean}."
    yield from (f"  {fault}" for fault in faults[:MAX_SHOWN])
    if len(faults) > MAX_SHOWN:
        yield f"  and {len(faults) - MAX_SHOWN:,} more, which --json lists"
