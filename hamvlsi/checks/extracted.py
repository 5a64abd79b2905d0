"""The result of extraction can be inspected, or written as a post-layout SPICE netlist."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hamvlsi.checks.circuit import RESISTOR, TRANSISTOR, Element
from hamvlsi.checks.resistance import NetResistance
from hamvlsi.errors import InputError
from hamvlsi.pdk.devices import MICROMETRE_NM
from hamvlsi.pdk.process import Process

MIN_COUPLING_FARADS = 1e-17  # A smaller coupling is written as two capacitors to ground.
MAX_JOINT_OHMS = 50


@dataclass(frozen=True, eq=False)
class Extraction:
    """An extraction is a layout's devices and parasitics, under its schematic's names."""

    name: str
    ports: tuple[str, ...]
    nets: tuple[str, ...]  # as ngspice names them inside the schematic's top
    ground: str  # the net that the substrate is tied to
    devices: tuple[Element, ...]  # each placed at the centroid of its fingers
    capacitances: Mapping[tuple[str, str], float]  # farads, by two nets in alphabetical order
    wires: Mapping[str, NetResistance]  # the resistance of the internal nets
    supplies: Mapping[str, NetResistance]  # and of the supplies, from their pins to each region
    drops_ohms: Mapping[str, float]  # each port's worst IR drop, if its fingers share one ampere
    process: Process

    def between(self, one: str, other: str) -> float:
        """Returns the wiring's capacitance between two nets, in farads."""
        if unknown := {one, other}.difference(self.nets):
            raise InputError(f"{self.name} has no net {unknown.pop()}")
        return self.capacitances.get((min(one, other), max(one, other)), 0.0)

    @property
    def delays_seconds(self) -> dict[str, float]:
        """Each internal net's RC delay is at most this."""
        totals: dict[str, float] = defaultdict(float)
        for pair, farads in self.capacitances.items():
            for net in pair:
                totals[net] += farads
        parasitics = self.process.physical.parasitics
        return {
            net: wire.delay_seconds(self.devices, totals[net], parasitics)
            for net, wire in self.wires.items()
        }

    def netlist(
        self,
        capacitance_scale: float = 1.0,
        *,
        resistance: bool = False,
        min_coupling_farads: float = MIN_COUPLING_FARADS,
    ) -> str:
        """Writes one flat subcircuit that takes the place of the schematic's top.

        The supplies and the internal nodes of series stacks always have their resistance, since it
        shifts a current. With `resistance`, all internal nets do, but for the joints of a
        serpentine. Such a net keeps its name at its pin or its first terminal, and its other nodes
        are NET.1, NET.2 and so on.
        """
        if not 0 < capacitance_scale < float("inf"):
            raise InputError(f"the capacitance's scale must be positive, not {capacitance_scale}")
        nodes = [[self.nets[net] for net in device.nets] for device in self.devices]
        resistors = []
        wires = {
            net: wire
            for net, wire in self.wires.items()
            if self._in_a_stack(wire) or (resistance and not self._is_joint(wire))
        }
        for net, wire in {**self.supplies, **wires}.items():
            names = [f"{net}.{rank}" if rank else net for rank in range(len(wire.nodes))]
            for name, terminals in zip(names, wire.nodes, strict=True):
                for device, position in terminals:
                    nodes[device][position] = name
            resistors += [f"{names[a]} {names[b]} {ohms:.9g}" for a, b, ohms in wire.resistors()]
        capacitors = self._capacitors(capacitance_scale, min_coupling_farads)
        return "\n".join(
            [
                f"* Extracted by hamvlsi from the layout of {self.name}. "
                f"Sizes are in {self.process.unit_name}.",
                f".subckt {self.name} {' '.join(self.ports)}",
                *map(self._instance, self.devices, nodes),
                *(f"C{k} {text}" for k, text in enumerate(capacitors)),
                *(f"R{k} {text}" for k, text in enumerate(resistors)),
                f".ends {self.name}\n",
            ]
        )

    def _in_a_stack(self, wire: NetResistance) -> bool:
        """A series stack's internal node joins just the channels of two transistors on one gate."""
        ends = [(self.devices[index], position) for [(index, position)] in wire.nodes]
        channels = all(each.terminals == TRANSISTOR and position != 1 for each, position in ends)
        return channels and len(ends) == 2 and ends[0][0].nets[1] == ends[1][0].nets[1]

    def _is_joint(self, wire: NetResistance) -> bool:
        """A joint is a short strap between two resistors, which is not worth a node of its own."""
        ends = [self.devices[index].terminals for [(index, _)] in wire.nodes]
        return ends == [RESISTOR, RESISTOR] and wire.ohms.max() < MAX_JOINT_OHMS

    def _capacitors(self, scale: float, min_coupling_farads: float) -> Iterator[str]:
        lumped: dict[tuple[str, str], float] = defaultdict(float)
        for pair, farads in self.capacitances.items():
            if farads >= min_coupling_farads and self.ground not in pair:
                lumped[pair] += farads
            else:
                for net in set(pair) - {self.ground}:
                    lumped[net, self.ground] += farads
        for (one, other), farads in sorted(lumped.items()):
            yield f"{one} {other} {farads * scale:.6g}"

    def _instance(self, device: Element, nodes: list[str]) -> str:
        [kind] = (each for each in self.process.devices if each.name == device.kind)
        dialect, um = kind.dialect, MICROMETRE_NM / kind.dialect.unit_nm
        values = dialect.sizes(device.width_nm, device.length_nm)
        for key, total in zip(("ad", "pd", "as", "ps"), device.junctions, strict=False):
            values[key] = total / device.fingers * (um**2 if key.startswith("a") else um)
        values |= dialect.multiples(device.fingers)
        sizes = (f"{key}={value:.7g}" for key, value in values.items())
        return " ".join([device.name, *nodes, kind.model, *sizes])
