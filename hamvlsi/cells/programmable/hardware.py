"""This module wires a programmable chip, and says where each code lies in its register."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from hamvlsi.cells.linear.hardware import LinearHardware, signed
from hamvlsi.cells.linear.hints import HINTS
from hamvlsi.cells.linear.logic import SCAN_PORTS, control, scan_ends
from hamvlsi.cells.linear.neuron import output_stage, selector
from hamvlsi.cells.linear.trim import Trim
from hamvlsi.cells.programmable.neuron import SelfLoadingIntegrator
from hamvlsi.cells.programmable.switched import Switched, code_table
from hamvlsi.cells.programmable.synapse import SHUNTS, STEPS, SwitchedSynapse
from hamvlsi.circuit.periphery import address_bits
from hamvlsi.circuit.schematic import Cell, Part, differential
from hamvlsi.models.system import Floats, Ints


class CodedSite(NamedTuple):
    """A coded site is a cell with a code in the register. Without a source, it sets a start."""

    name: str
    target: int
    source: int | None
    cell: Switched


@dataclass(frozen=True, eq=False)
class ProgrammableHardware(LinearHardware):
    """It has no fixed synapse, and no load pin. Its sites are in the order of the scan chain."""

    neurons: tuple[SelfLoadingIntegrator, ...]
    sites: tuple[CodedSite, ...]

    programmable = True
    tied_cells = ("bit",)
    code_meanings: ClassVar[Mapping[str, str]] = {
        **LinearHardware.code_meanings,
        "weight": "Its highest bit makes it negative and the next positive; with neither it is "
        f"off. Of the rest, the {SHUNTS} highest each divide it further, as an exponent, and the "
        f"{STEPS} lowest each raise it, as a mantissa.",
    }
    layout_hints = replace(
        HINTS,
        logic_nets=rf"{HINTS.logic_nets}|reset",
        logic_cells=(*HINTS.logic_cells, "weight"),
        dense_cells=("weight", "trim"),
        covered_cells=(*HINTS.covered_cells, "weight"),
    )

    @cached_property
    def weight_sites(self) -> list[int]:
        """The numbers of the sites that join two neurons, or damp one."""
        return [k for k, each in enumerate(self.sites) if each.source is not None]

    @cached_property
    def synapse_sites(self) -> list[int]:
        return [k for k, each in enumerate(self.sites) if isinstance(each.cell, SwitchedSynapse)]

    @cached_property
    def start_sites(self) -> list[int]:
        """The number of each state's DAC."""
        found = {each.target: k for k, each in enumerate(self.sites) if each.source is None}
        return [found[state] for state in range(self.neuron_count)]

    @property
    def synapse_count(self) -> int:
        return len(self.synapse_sites)

    @property
    def dac(self) -> Trim:
        cell = self.sites[self.start_sites[0]].cell
        assert isinstance(cell, Trim)
        return cell

    @property
    def start_volts_a_siemens(self) -> float:
        """The typical start for each siemens of its DAC's transfer conductance."""
        return self.process.supply_volts * self.neurons[0].returned[0].ohms

    @property
    def load_ohms(self) -> float:
        return self.neurons[0].return_ohms

    @property
    def register_stems(self) -> list[str]:
        return [
            f"scan{k + 1}" if bit == cell.bits - 1 else f"x{name}.{cell.bit_net(bit)}"
            for k, (name, *_, cell) in enumerate(self.sites)
            for bit in range(cell.bits)
        ]

    def bits_of(self, codes: Ints) -> Floats:
        """The register's bits. The last axis of `codes` runs over the sites."""
        sites, places = self._bit_places
        return (codes[..., sites] >> places & 1).astype(float)

    def codes_of(self, bits: Floats) -> Ints:
        _, places = self._bit_places
        return np.add.reduceat(bits.astype(int) << places, np.flatnonzero(places == 0), axis=-1)

    def start_codes(self, volts: Floats) -> Ints:
        """A bench names each code of a DAC by the volts that it loads into a typical chip."""
        return code_table(self.dac).nearest(volts / self.start_volts_a_siemens)

    def typical_start_volts(self, codes: Ints) -> Floats:
        return self.start_volts_a_siemens * code_table(self.dac).siemens[codes]

    def with_start(self, bits: Floats, volts: Floats) -> Floats:
        codes = self.codes_of(bits)
        codes[..., self.start_sites] = self.start_codes(volts)
        return self.bits_of(codes)

    def loads_at(self, codes: Ints) -> tuple[Floats, Floats]:
        """The `loads` of the switched cells with these codes, by chip and neuron."""
        driven, summed = np.zeros((2, len(codes), self.neuron_count))
        for k in self.weight_sites:
            _, target, source, cell = self.sites[k]
            driven[:, source] += code_table(cell).driven[codes[:, k]]
            summed[:, target] += code_table(cell).summed[codes[:, k]]
        return driven, summed

    @property
    def loads(self) -> tuple[Floats, Floats]:
        """The most that any program gives."""
        driven, summed = super().loads
        driven += 1 / self.load_ohms
        for k in self.weight_sites:
            _, target, source, cell = self.sites[k]
            table = code_table(cell)
            driven[source] += table.driven.max()
            summed[target] += table.summed.max()
        return driven, summed

    @cached_property
    def _bit_places(self) -> Ints:
        """For each bit, its site and its place in that site's code."""
        sizes = (each.cell.bits for each in self.sites)
        return np.transpose([(k, bit) for k, size in enumerate(sizes) for bit in range(size)])

    def _top(self) -> Cell:
        process, size, addressed = self.process, self.neuron_count, self.periphery.addressed
        groups = {nets.out: self._neuron_parts(state) for state, nets in enumerate(self.nets)}
        for k, (name, target, source, cell) in enumerate(self.sites):
            wires = self._between(target, source) | differential(d=f"scan{k}", q=f"scan{k + 1}")
            if source is None:
                wires |= signed("sum", self.nets[target].load, 1)
            groups[self.nets[target].out].append(cell.cell.wired(name, **wires))
        last = f"scan{len(self.sites)}_m"
        shared = [
            self.bias.wired("bias"),
            control(process, size, addressed, resets=True).wired("control"),
            scan_ends(process).wired("scan", **differential(d="scan0"), last_m=last),
        ]
        controls = ["reset", "hold", *SCAN_PORTS]
        if addressed:
            shared.append(output_stage(process).wired("buffer", **differential(pin="pad")))
            controls += [f"address{bit}" for bit in range(address_bits(size))]
        signals = differential(**dict.fromkeys(self.output_stems, ""))
        parts = [part for slot in self.facing for name in slot if name for part in groups[name]]
        return Cell("top", ("vdd", "vss", *controls, *signals), (*shared, *parts))

    def _neuron_parts(self, state: int) -> list[Part]:
        nets, cell = self.nets[state], self.neurons[state].cell
        wires = differential(sum=nets.sum, out=nets.out, load=nets.load)
        if not self.periphery.addressed:
            return [cell.wired(nets.out, **wires, **differential(pin=self.output_stems[state]))]
        chooses = selector(self.process, address_bits(self.neuron_count), loads=False)
        lines = self._selector_lines(state)
        return [cell.wired(nets.out, **wires), chooses.wired(f"select_{nets.out}", **lines)]
