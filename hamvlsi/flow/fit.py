"""Refusing a network that does not fit its tile, as early as that can be known."""

import math

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.neuron import TRIM_RANGE_NM, Neuron
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.system import System
from hamvlsi.pdk import tinytapeout as tile

SMALLEST_NEURON = Neuron(fan_in=0.1, drive=1, trim_nm=TRIM_RANGE_NM[0], holds=True)


def require_room(network: Network, built: System, activations: int, copies: int) -> None:
    """Needs no ngspice: it refuses a chip whose neurons alone, at their smallest, are too large."""
    from hamvlsi.drawing.tile import least_size_nm, room_nm

    neuron = SMALLEST_NEURON.cell.times(copies)
    slots = math.ceil((built.size + activations) / 2)
    least_nm = least_size_nm(neuron, slots, stacked=math.ceil(built.size / slots))
    caveat = f"It has {built.size} neurons, and this counts nothing else. "
    _require_within(network, least_nm, room_nm(), caveat)


def require_fit(network: Network, design: Design) -> None:
    """The exact check, by the floorplan that `layout` draws."""
    from hamvlsi.drawing.floorplan import facing_neurons
    from hamvlsi.drawing.tile import size_and_room_nm

    sizes_nm = size_and_room_nm(design.top, facing_neurons(design), design.pins)
    _require_within(network, *sizes_nm)


def _require_within(
    network: Network, size_nm: tuple[int, int], room_nm: tuple[int, int], caveat: str = ""
) -> None:
    for how, needed_nm, limit_nm in zip(("wide", "tall"), size_nm, room_nm, strict=True):
        if (over_nm := needed_nm - limit_nm) > 0:
            raise InputError(
                f"The network does not fit Tiny Tapeout's {tile.TILES} tile. {caveat}It takes "
                f"{size_nm[0] / 1000:.0f} x {size_nm[1] / 1000:.0f} um, where there is room for "
                f"{room_nm[0] / 1000:.0f} x {room_nm[1] / 1000:.0f}: {over_nm / 1000:.1f} um too "
                f"{how} ({over_nm / limit_nm:.1%}). {_advice(network, how)}"
            )


def _advice(network: Network, how: str) -> str:
    system, chip = network.system, network.chip
    if system.linear:
        advice = [
            "The tile holds 4 degrees of freedom in a chain: `hamvlsi reduce` can make a chain, "
            "or keep a few modes."
        ]
    elif system.paired:
        advice = ["The tile holds at most 4 pairs of states, with few couplings between them."]
    else:
        advice = ["The tile holds at most 4 nodes."]
        if system.size > system.pairs:
            advice.append("Each weight that learns takes a neuron and multipliers as well.")
    if how == "tall" and chip.copies > 1:
        advice.append("A lower --copies gives up some yield for room.")
    elif how == "tall" and chip.sizing > 0:
        advice.append("A lower --sizing gives up some yield for room.")
    return " ".join([*advice, "--target macro has no limit on area."])
