"""Refusing a network that does not fit its tile, as early as that can be known."""

import math

from hamvlsi.circuit.hardware import Hardware
from hamvlsi.circuit.hints import LayoutHints
from hamvlsi.circuit.schematic import Cell
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.targets.tinytapeout import tile
from hamvlsi.targets.tinytapeout.drawing import MAX_ROOM_NM, min_size_nm, size_and_room_nm


def require_room(
    network: Network, neuron: Cell, hints: LayoutHints, neurons: int, others: int
) -> None:
    """Refuses a chip whose neurons alone, at their smallest, are too large. It needs no ngspice."""
    slots = math.ceil((neurons + others) / 2)
    size_nm = min_size_nm(neuron, hints, slots, stacked=math.ceil(neurons / slots))
    caveat = f"It has {neurons} neurons, and this counts nothing else. "
    _require_within(network, size_nm, MAX_ROOM_NM, caveat)


def require_fit(network: Network, hardware: Hardware) -> None:
    """Refuses a chip that does not fit, by the very floorplan that `layout` draws."""
    # Linear cells have no tails to shrink, and a sizing of 1 is their smallest.
    shrinks = network.chip.sizing > (0 if hardware.sizing_enlarges("synapse tail") else 1)
    _require_within(network, *size_and_room_nm(hardware), shrinks=shrinks)


def _require_within(
    network: Network,
    size_nm: tuple[int, int],
    room_nm: tuple[int, int],
    caveat: str = "",
    shrinks: bool = False,
) -> None:
    for how, needed_nm, limit_nm in zip(("wide", "tall"), size_nm, room_nm, strict=True):
        if (over_nm := needed_nm - limit_nm) > 0:
            raise InputError(
                f"The network does not fit Tiny Tapeout's {tile.TILES} tile. {caveat}It takes "
                f"{size_nm[0] / 1000:.0f} x {size_nm[1] / 1000:.0f} um, where there is room for "
                f"{room_nm[0] / 1000:.0f} x {room_nm[1] / 1000:.0f}: {over_nm / 1000:.1f} um too "
                f"{how} ({over_nm / limit_nm:.1%}). {_advice(network, how, shrinks)}"
            )


def _advice(network: Network, how: str, shrinks: bool) -> str:
    system, chip = network.system, network.chip
    if system.linear:
        advice = [
            "The tile holds 4 degrees of freedom in a chain: `hamvlsi reduce` can make a chain, "
            "or keep a few modes."
        ]
        if how == "tall" and chip.cells != "sigmoid":
            advice.append('With cells = "sigmoid" it may be smaller, but is far less accurate.')
    elif system.paired:
        advice = ["The tile holds at most 4 pairs of states, with few couplings between them."]
    else:
        advice = ["The tile holds at most 4 nodes."]
        if system.size > system.pairs:
            advice.append("Each weight that learns takes a neuron and multipliers as well.")
    if how == "tall" and chip.copies > 1:
        advice.append("A lower --copies gives up some yield for room.")
    elif how == "tall" and shrinks:
        advice.append("A lower --sizing gives up some yield for room.")
    return " ".join([*advice, "--target macro has no limit on area."])
