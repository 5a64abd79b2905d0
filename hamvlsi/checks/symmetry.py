"""Marks let netgen tell the two halves of a differential circuit apart.

netgen pairs symmetric nets by chance, and then rejects halves that differ only in size. A mark is
one more instance that must match, so a wrong one can fail a layout but never pass it.
"""

import re
from collections.abc import Iterable

from hamvlsi.checks.pairing import pair_nets
from hamvlsi.checks.spice_reader import read_schematic
from hamvlsi.pdk.process import Process

MARK = "hamvlsi_plus"
SUBCIRCUIT = re.compile(r"(?ims)^(\.subckt[^\n]*\n)(.*?)^(?=\.ends)")


def schematic_names(
    drawn: str, drawn_top: str, schematic: str, top_cell: str, process: Process
) -> dict[str, str]:
    """Maps the nets of another tool's flat netlist to their names in the schematic."""
    theirs = read_schematic(drawn, drawn_top, process)
    ours = read_schematic(schematic, top_cell, process)
    pins = {k: ours.names.index(net) for k, net in enumerate(theirs.names) if net in ours.ports}
    pairs = pair_nets(theirs.circuit, ours.circuit, pins)
    return {theirs.names[one]: ours.names[other] for one, other in pairs.items()}


def marked(
    drawn: str, drawn_top: str, schematic: str, top_cell: str, process: Process
) -> tuple[str, str]:
    """Returns both netlists, with a mark on each net of an inner cell whose name ends in _p."""
    names = schematic_names(drawn, drawn_top, schematic, top_cell, process)
    plus = [net for net, name in names.items() if "." in name and name.endswith("_p")]

    def mark_own_nets(found: re.Match[str]) -> str:
        _, name, *ports = found[1].lower().split()
        lines = (
            [word for word in line.split() if "=" not in word] for line in found[2].split("\n")
        )
        nets = {net.lower() for words in lines if words[1:] for net in words[1:-1]} - set(ports)
        own = (net for net in sorted(nets) if net.endswith("_p") and name != top_cell.lower())
        return found[0] + _marks(own)

    definition = f"\n.subckt {MARK} net\n.ends\n"
    return (
        definition + SUBCIRCUIT.sub(lambda found: found[0] + _marks(plus), drawn),
        definition + SUBCIRCUIT.sub(mark_own_nets, schematic.replace("\n+", " ")),
    )


def _marks(nets: Iterable[str]) -> str:
    return "".join(f"X{MARK}{rank} {net} {MARK}\n" for rank, net in enumerate(nets))
