"""Refusing a network that does not fit its tile, as early as that can be known."""

import math

from hamvlsi.circuit.hardware import Hardware
from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.circuit.schematic import Cell
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.targets.tinytapeout import tile
from hamvlsi.targets.tinytapeout.floorplan import TilePlan, max_room_nm, min_size_nm


def require_room(
    network: Network, neuron: Cell, hints: LayoutHints, neurons: int, others: int, size: str
) -> None:
    """Refuses a chip whose neurons alone, at their smallest, are too large. It needs no ngspice."""
    slots = math.ceil((neurons + others) / 2)
    size_nm = min_size_nm(neuron, hints, slots, math.ceil(neurons / slots), size)
    caveat = f"It has {neurons} neurons, and this counts nothing else. "
    _require_within(network, size, size_nm, max_room_nm(size), caveat)


def require_fit(network: Network, hardware: Hardware, plan: TilePlan) -> None:
    """Refuses a chip that does not fit, by the very floorplan that `layout` draws."""
    # Linear cells have no tails to shrink, and a sizing of 1 is their smallest.
    shrinks = network.chip.sizing > (0 if hardware.sizing_enlarges("synapse tail") else 1)
    if hardware.tight_hints and "sizing" not in network.chip.model_fields_set:
        shrinks = False  # the lower sizings have been tried
    size_nm = plan.core.width_nm, plan.core.height_nm
    _require_within(network, plan.size, size_nm, plan.room_nm, shrinks=shrinks)


def _require_within(
    network: Network,
    size: str,
    size_nm: tuple[int, int],
    room_nm: tuple[int, int],
    caveat: str = "",
    shrinks: bool = False,
) -> None:
    for how, needed_nm, limit_nm in zip(("wide", "tall"), size_nm, room_nm, strict=True):
        if (over_nm := needed_nm - limit_nm) > 0:
            raise InputError(
                f"The network does not fit Tiny Tapeout's {size} tile. {caveat}It takes "
                f"{size_nm[0] / 1000:.0f} x {size_nm[1] / 1000:.0f} um, where there is room for "
                f"{room_nm[0] / 1000:.0f} x {room_nm[1] / 1000:.0f}: {over_nm / 1000:.1f} um too "
                f"{how} ({over_nm / limit_nm:.1%}). {_advice(network, size, shrinks)}"
            )


def _advice(network: Network, size: str, shrinks: bool) -> str:
    system, chip = network.system, network.chip
    *_, largest = tile.WIDTHS_NM
    advice = ["No tile is larger." if size == largest else "--tile auto tries the larger tiles."]
    if system.linear:
        advice.append("`hamvlsi reduce` can make a chain, or keep a few modes.")
        if chip.cells != "sigmoid":
            advice.append('With cells = "sigmoid" it may be smaller, but is far less accurate.')
    elif not system.paired and system.size > system.pairs:
        advice.append("Each weight that learns takes a neuron and multipliers.")
    if chip.copies > 1:
        advice.append("A lower --copies gives up some yield for room.")
    elif shrinks:
        advice.append("A lower --sizing gives up some yield for room.")
    return " ".join([*advice, "--target macro has no limit on area."])
