"""This module adds the rectifiers, and any readouts, to the top cell of a chip of linear cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from hamvlsi.cells.linear.hardware import LinearHardware, SynapseSite, signed
from hamvlsi.cells.linear.neuron import (
    output_stage,
)
from hamvlsi.cells.piecewise.rectifier import Rectifier
from hamvlsi.circuit.hardware import Facing
from hamvlsi.circuit.schematic import Cell, Part, differential
from hamvlsi.models.system import Floats
from hamvlsi.pdk.sky130.process import SKY130

# A readout is a buffer that is fed as a neuron is, and has no part in loading a start.
_STAGE = output_stage(SKY130)
READOUT = Cell("readout", _STAGE.ports, (_STAGE.wired("buffer"),))

Signed = tuple[tuple[int, int], ...]  # the number of each node, with 1 or -1


class RectifierSite(NamedTuple):
    """A rectifier site is a rectifier with the nodes that feed it, and those that it feeds.

    Among its sources, the drives' pins are numbered after the neurons.
    """

    sources: Signed
    targets: Signed
    rectifier: Rectifier


@dataclass(frozen=True, eq=False)
class PiecewiseHardware(LinearHardware):
    """Its nodes are the neurons, and then the readouts, which show functions of the states."""

    rectifiers: tuple[RectifierSite, ...]
    readout_feeds: tuple[SynapseSite, ...]

    library = "piecewise"

    @property
    def synapse_count(self) -> int:
        return len(self.connections) + sum(len(each.targets) for each in self.rectifiers)

    @property
    def facing(self) -> list[Facing]:
        """Nodes that are not q-p pairs stand two to a slot."""
        if self.neuron_count > len(self.placement.order):
            return super().facing
        stems = [self.nets[node].out for node in self.placement.order]
        return list(zip_longest(stems[::2], stems[1::2]))

    @property
    def readout_stems(self) -> list[str]:
        return [nets.out for nets in self.nodes[self.neuron_count :]]

    @property
    def input_stems(self) -> list[str]:
        drives = {each.source for each in self.inputs}
        drives |= {k - self.neuron_count for each in self.rectifiers for k, _ in each.sources}
        return [f"drive{k}" for k in sorted(k for k in drives if k is not None and k >= 0)]

    @property
    def amplifier_paths(self) -> list[str]:
        return super().amplifier_paths + [f"x{stem}.xbuffer" for stem in self.readout_stems]

    @property
    def loads(self) -> tuple[Floats, Floats]:
        return with_rectifiers(super().loads, self.rectifiers)

    def _top(self) -> Cell:
        linear, parts = super()._top(), list[Part]()
        stems = [*(nets.out for nets in self.nets), *self.input_stems]
        for number, (sources, targets, rectifier) in enumerate(self.rectifiers):
            wires = dict[str, str]()
            for k, (node, sign) in enumerate(sources):
                wires |= signed(f"in{k}", stems[node], sign)
            for k, (node, sign) in enumerate(targets):
                wires |= signed(f"sum{k}", self.nodes[node].sum, sign)
            parts.append(rectifier.cell.wired(f"rectifier{number}", **wires))
        for each in self.readout_feeds:
            wires = self._between(each.target, each.source, each.sign)
            parts.append(each.synapse.cell.wired(self.synapse_name(each), **wires))
        for nets in self.nodes[self.neuron_count :]:
            parts.append(READOUT.wired(nets.out, **differential(bus=nets.sum, pin=nets.out)))
        pins = differential(**dict.fromkeys(self.readout_stems, ""))
        return Cell("top", (*linear.ports, *pins), (*linear.parts, *parts))


def with_rectifiers(
    loads: tuple[Floats, Floats], rectifiers: Sequence[RectifierSite]
) -> tuple[Floats, Floats]:
    """The neurons' `loads`, with those of the rectifiers added."""
    driven, summed = (each.copy() for each in loads)
    for sources, targets, rectifier in rectifiers:
        for (source, _), load in zip(sources, rectifier.input_loads, strict=True):
            if source < len(driven):
                driven[source] += load
        for (target, _), load in zip(targets, rectifier.output_loads, strict=True):
            if target < len(summed):
                summed[target] += load
    return driven, summed
