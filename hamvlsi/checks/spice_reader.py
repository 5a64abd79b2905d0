"""The reader flattens a SPICE subcircuit of the foundry's devices, and names nets as ngspice does.

It refuses all that LVS cannot compare, because a line that is skipped could pass a wrong layout.
KLayout's NetlistSpiceReader is lenient: it skips `.if` with a warning and keeps the lines under it,
and takes any unknown model or parameter for a new subcircuit. A delegate that refused these and
restored ngspice's names would still need most of this module.
"""

import re
from dataclasses import dataclass, field

from hamvlsi.checks.circuit import Element, FlatCircuit, terminals_by_kind
from hamvlsi.errors import InputError
from hamvlsi.pdk.devices import JUNCTIONS, METRE_NM
from hamvlsi.pdk.process import Process


@dataclass
class _Subcircuit:
    ports: list[str]
    lines: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class Schematic:
    """A schematic is a netlist's top subcircuit, flattened."""

    circuit: FlatCircuit
    ports: tuple[str, ...]
    names: tuple[str, ...]  # of the circuit's nets, the ports first


def read_schematic(netlist_text: str, top_cell: str, process: Process) -> Schematic:
    subcircuits = _subcircuits(netlist_text)
    if top_cell.lower() not in subcircuits:
        raise InputError(f"the netlist has no subcircuit {top_cell}")
    top = subcircuits[top_cell.lower()]
    nets = {port: index for index, port in enumerate(top.ports)}
    elements: list[Element] = []

    def expand(cell: _Subcircuit, path: str, outer: list[int], within: tuple[str, ...]) -> None:
        bound = dict(zip(cell.ports, outer, strict=True))
        for line in cell.lines:
            name, *nodes, model = (word for word in line if "=" not in word)
            parameters = dict(word.split("=", 1) for word in line if "=" in word)
            if {"0", "gnd"} & {*nodes}:
                raise InputError(f"{path}{name} uses SPICE's global ground, which is no pin")
            wired = [
                bound[node] if node in bound else nets.setdefault(path + node, len(nets))
                for node in nodes
            ]
            if model not in subcircuits:
                elements.append(_device(path + name, model, wired, parameters, process))
            elif parameters or model in within or len(wired) != len(subcircuits[model].ports):
                raise InputError(f"{path}{name} must give {model} its ports, and nothing else")
            else:
                expand(subcircuits[model], f"{path}{name}.", wired, (*within, model))

    expand(top, "", [nets[port] for port in top.ports], ())
    return Schematic(FlatCircuit.of(len(nets), elements), tuple(top.ports), tuple(nets))


def _subcircuits(text: str) -> dict[str, _Subcircuit]:
    text = re.sub(r"^\s*\*.*$", "", text.lower(), flags=re.MULTILINE)
    text = re.sub(r"[ \t]*=[ \t]*", "=", re.sub(r"\n\s*\+", " ", text))
    subcircuits: dict[str, _Subcircuit] = {}
    current = None
    for words in filter(None, map(str.split, text.splitlines())):
        if words[0] == ".subckt" and not current and words[1:] and words[1] not in subcircuits:
            if len(set(words[2:])) < len(words[2:]):
                raise InputError(f"subcircuit {words[1]} names a port twice")
            current = subcircuits[words[1]] = _Subcircuit(words[2:])
        elif words[0] in (".ends", ".end"):
            current = None
        elif current and words[0].startswith("x") and words[1:] and "=" not in words[1]:
            current.lines.append(words)
        else:
            raise InputError(f"expected subcircuits of X instances, but got: {' '.join(words)}")
    return subcircuits


def _device(
    name: str, model: str, nets: list[int], parameters: dict[str, str], process: Process
) -> Element:
    kind = next((each for each in process.devices if each.model.lower() == model), None)
    terminals = terminals_by_kind(process.physical.recognition)[kind.name] if kind else ()
    if not kind or len(nets) != len(terminals):
        raise InputError(f"{name} is no device that can be drawn: {model} with {len(nets)} nets")
    unit_nm, width, length, counts = kind.dialect
    try:
        width_nm, length_nm = (_nm(parameters[x], unit_nm) for x in (width, length))
        count = int(parameters.get("m", "1"))
    except (KeyError, ValueError, OverflowError) as error:
        sizes = f"{width} and {length} in {process.unit_name}"
        raise InputError(f"{name} needs {sizes}, and a whole m") from error
    if count < 1:  # It would cancel a device in parallel, which the layout could then lack.
        raise InputError(f"{name} has m={count}, and a device needs at least one finger")
    # The junctions and the mismatch are not compared. Any other could change the device unseen.
    if unknown := parameters.keys() - {width, length, *counts, *JUNCTIONS}:
        raise InputError(f"{name} has {', '.join(sorted(unknown))}, which LVS cannot compare")
    return Element(kind.name, terminals, width_nm, length_nm, tuple(nets), count, name=name)


def _nm(size: str, unit_nm: int) -> int:
    """magic writes a size in metres as 1.5u."""
    return round(float(re.sub(r"u$", "e-6", size) if unit_nm == METRE_NM else size) * unit_nm)
