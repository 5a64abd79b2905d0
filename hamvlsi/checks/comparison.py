"""Layout versus schematic (LVS) compares every pin and device, under one pairing of the nets."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hamvlsi.checks.circuit import Element
from hamvlsi.checks.layout_reader import DrawnCircuit, read_layout
from hamvlsi.checks.pairing import pair_nets
from hamvlsi.checks.results import LvsResult, where
from hamvlsi.checks.shapes import Shapes, or_default
from hamvlsi.checks.spice_reader import Schematic, read_schematic
from hamvlsi.pdk.process import Process

MAX_EXPLAINED = 50  # Further unmatched devices are only counted.


@dataclass(frozen=True)
class Correspondence:
    """A correspondence holds what matches between a layout and its netlist, and what does not."""

    problems: tuple[str, ...]
    pairs: dict[int, int]  # the schematic's net for a drawn one
    devices: tuple[Element, ...]  # those drawn right, with the schematic's names and nets


def lvs(
    gds_path: Path, top_cell: str, netlist_text: str, process: Process | None = None
) -> LvsResult:
    """Is `top_cell` the subcircuit of that name, finger for finger and pin for pin?"""
    process = or_default(process)
    schematic = read_schematic(netlist_text, top_cell, process)
    drawing = read_layout(Shapes(gds_path, top_cell, process.physical))
    return LvsResult(compare(drawing, schematic).problems)


def compare(drawing: DrawnCircuit, schematic: Schematic) -> Correspondence:
    pins, problems = _pins(drawing, schematic)
    problems += drawing.problems
    if not schematic.circuit.elements:
        problems.append("the netlist has no devices")
    if not drawing.circuit.elements:
        problems.append("the layout has no devices")
    pairs = pair_nets(drawing.circuit, schematic.circuit, pins)
    # A drawn net that has no partner takes a negative number, so that it equals no other net.
    renamed = (
        element._replace(nets=tuple(pairs.get(net, -1 - net) for net in element.nets))
        for element in drawing.circuit.elements
    )
    spare = {element.key: element for element in renamed}
    right, missing = [], []
    for wanted in schematic.circuit.elements:
        drawn = spare.get(wanted.key)
        if drawn and drawn.fingers == wanted.fingers:
            right.append(spare.pop(wanted.key).facing(wanted.nets)._replace(name=wanted.name))
        else:
            missing.append(wanted)
    problems += _explain(missing, list(spare.values()), schematic.names, set(pairs.values()))
    return Correspondence(tuple(dict.fromkeys(problems)), pairs, tuple(right))


def _pins(drawing: DrawnCircuit, schematic: Schematic) -> tuple[dict[int, int], list[str]]:
    """A label in the top cell binds its wire to the net of that name."""
    numbers = {name: number for number, name in enumerate(schematic.names)}
    used = {net for element in drawing.circuit.elements for net in element.nets}
    labelled = {label.text for label in drawing.labels}
    problems = [f"pin {port} has no label" for port in schematic.ports if port not in labelled]
    pins: dict[int, int] = {}
    wires: dict[str, int] = {}
    for label in drawing.labels:
        this = f"{label.text} at {where(label.place_um)}"
        if label.net is None:
            problems.append(f"the label {this} lies on no wire")
        elif label.text not in numbers:  # A spare pin may float, or be tied to ground.
            if label.net in used and label.net != drawing.ground:
                problems.append(f"pin {this} is not in the netlist, yet is wired to devices")
        elif wires.setdefault(label.text, label.net) != label.net:
            problems.append(f"open: {this} is not joined to the other label of that name")
        elif pins.setdefault(label.net, numbers[label.text]) != numbers[label.text]:
            problems.append(f"short: {this} is joined to {schematic.names[pins[label.net]]}")
    return pins, problems


def _explain(
    missing: list[Element], spare: list[Element], names: tuple[str, ...], paired: set[int]
) -> Iterator[str]:
    for wanted in missing[:MAX_EXPLAINED]:
        guesses = (
            (_likeness(drawn.facing(nets), wanted), index, nets)
            for index, drawn in enumerate(spare)
            if len(drawn.nets) == len(wanted.nets)
            for nets in (drawn.nets, drawn.swapped_nets)
        )
        likeness, index, nets = max(guesses, default=(0, 0, ()))
        if likeness > len(wanted.nets):
            yield from _differences(spare.pop(index).facing(nets), wanted, names, paired)
        else:
            yield f"missing: {wanted.name}, {_sizes(wanted)}, is not in the layout"
    if len(missing) > MAX_EXPLAINED:
        yield f"{len(missing) - MAX_EXPLAINED} more devices of the netlist are not matched"
        return
    for drawn in spare[:MAX_EXPLAINED]:
        on = " ".join(names[net] if net >= 0 else "?" for net in drawn.nets)
        yield f"extra: {_sizes(drawn)} at {where(drawn.place_um)}, on {on}, is not in the netlist"
    if len(spare) > MAX_EXPLAINED:
        yield f"{len(spare) - MAX_EXPLAINED} more devices of the layout are not matched"


def _likeness(drawn: Element, wanted: Element) -> int:
    """Scores a point for each terminal that agrees, one for the kind, and two for the size."""
    wiring = sum(ours == theirs for ours, theirs in zip(drawn.nets, wanted.nets, strict=True))
    return wiring + (drawn.kind == wanted.kind) + 2 * (drawn.key[1:3] == wanted.key[1:3])


def _differences(
    drawn: Element, wanted: Element, names: tuple[str, ...], paired: set[int]
) -> Iterator[str]:
    this = f"{wanted.name} at {where(drawn.place_um)}"
    if (drawn.key[:3], drawn.fingers) != (wanted.key[:3], wanted.fingers):
        yield f"wrong device: {this} is {_sizes(drawn)}, not {_sizes(wanted)}"
    for terminal, ours, theirs in zip(wanted.terminals, drawn.nets, wanted.nets, strict=True):
        if ours < 0:
            yield f"open: the {terminal} of {this} does not reach {names[theirs]}"
        elif ours != theirs:
            fault = "miswired" if theirs in paired else "short"
            yield f"{fault}: the {terminal} of {this} is on {names[ours]}, not {names[theirs]}"


def _sizes(element: Element) -> str:
    width, length = element.width_nm / 1000, element.length_nm / 1000
    return f"{element.fingers} x {element.kind} w={width:g} l={length:g}"
