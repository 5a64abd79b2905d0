"""A blueprint is all that decides a programmable chip's cells. It is what a saved chip holds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import networkx as nx
import numpy as np
from pydantic import Field

from hamvlsi.cells.linear.amplifier import Amplifier
from hamvlsi.cells.linear.sizing import PLATES, RANGE_VOLTS, RATE, NeuronSize, drive_for
from hamvlsi.cells.linear.trim import Trim, string_ohms
from hamvlsi.cells.programmable.hardware import CodedSite, ProgrammableHardware
from hamvlsi.cells.programmable.neuron import SelfLoadingIntegrator
from hamvlsi.cells.programmable.switched import code_table
from hamvlsi.cells.programmable.synapse import SwitchedSynapse
from hamvlsi.circuit.hardware import Frame, Nets
from hamvlsi.models.settings import Table
from hamvlsi.pdk.process import Process

MAX_PAIRS, MAX_SYNAPSES = 8, 72  # the work of a calibration grows as the square of each
MAX_WEIGHT = 1.15  # of a typical synapse: a program uses up to 1
DAMPING_BITS, LINK_BITS, START_BITS = 11, 10, 12
DAMPING_OUTPUT_WEIGHT, LINK_OUTPUT_WEIGHT = 0.7, 0.35  # what each adds to its neuron's noise
ARM_STRINGS = 2.4  # a bridge's input arm, in strings
START_REACH = 1.2  # of the range, on the shorter side: it leaves room for offset and mismatch
SYNAPSE_LAG_SECONDS = 45e-9  # of a middling code, halfway between the schematic and the layout

Count = Annotated[int, Field(ge=1, le=1_024)]


class Blueprint(Table):
    """States are numbered with all q before all p."""

    pairs: Annotated[int, Field(ge=1, le=MAX_PAIRS)]
    synapses: Annotated[tuple[tuple[int, int], ...], Field(max_length=MAX_SYNAPSES)]  # to, from
    plates: Count  # of each capacitor
    copies: Count  # of each amplifier's first stage


@dataclass(frozen=True)
class SlowedSize(NeuronSize):
    """Its resistors are those of the smallest neuron, so a larger capacitor slows the chip."""

    capacitor_plates: int

    @property
    def plates(self) -> int:
        return self.capacitor_plates

    @property
    def rate(self) -> float:
        return RATE * PLATES / self.plates


def size_of(hardware: ProgrammableHardware) -> SlowedSize:
    neuron = hardware.neurons[0]
    return SlowedSize(hardware.process, neuron.amplifier.copies, True, neuron.plates)


def blueprint_of(hardware: ProgrammableHardware) -> Blueprint:
    neuron, sites = hardware.neurons[0], (hardware.sites[k] for k in hardware.synapse_sites)
    return Blueprint(
        pairs=hardware.neuron_count // 2,
        synapses=tuple(sorted((each.target, each.source or 0) for each in sites)),
        plates=neuron.plates,
        copies=neuron.amplifier.copies,
    )


def hardware_of(blueprint: Blueprint, frame: Frame) -> ProgrammableHardware:
    process, pairs = frame.process, blueprint.pairs
    size = SlowedSize(process, blueprint.copies, True, blueprint.plates)
    cells = _Cells(process, 1 / size.unit_siemens)
    stems = [f"{group}{k}" for group in "qp" for k in range(pairs)]
    sites = [
        *(
            CodedSite(f"{stems[i]}_from_{stems[j]}", i, j, cells.synapse)
            for i, j in blueprint.synapses
        ),
        *(CodedSite(f"link_{stems[i]}_{stems[j]}", i, j, cells.link) for i, j in _links(blueprint)),
        *(CodedSite(f"damping_{stem}", k, k, cells.damping) for k, stem in enumerate(stems)),
        *(CodedSite(f"start_{stem}", k, None, cells.dac) for k, stem in enumerate(stems)),
    ]
    slots = frame.placement.slots
    sites.sort(key=lambda each: (slots[each.target % pairs], each.target))
    lead_ohms = size.neuron(1, size.lag_seconds + SYNAPSE_LAG_SECONDS).lead_ohms

    def with_drives(drives: list[int]) -> ProgrammableHardware:
        amplifiers = (Amplifier(process, blueprint.copies, drive) for drive in drives)
        buffered = not frame.periphery.addressed
        return ProgrammableHardware(
            **frame._asdict(),
            copies=1,
            nodes=tuple(Nets(stem, stem, f"sum_{stem}", f"load_{stem}") for stem in stems),
            neurons=tuple(
                SelfLoadingIntegrator(x, size.plates, lead_ohms, buffered, cells.return_ohms)
                for x in amplifiers
            ),
            connections=(),
            trims=(),
            sites=tuple(sites),
        )

    wanted = with_drives([1] * len(stems)).loads[0] / process.sizes.load_a_drive_siemens
    return with_drives([drive_for(max(each, 4 * blueprint.copies)) for each in wanted])


def _links(blueprint: Blueprint) -> list[tuple[int, int]]:
    """The ends of a trim along each branch of a tree that spans the pairs.

    Damping terms alone cannot tell apart two modes that differ only in their signs, as the fastest
    and the slowest of a chain do. A trim between neighbours can.
    """
    pairs, graph = blueprint.pairs, nx.Graph()
    for target, source in blueprint.synapses:
        ends = (target + pairs) % (2 * pairs), source  # their product is a term of H
        one, other = sorted(end % pairs for end in ends)
        graph.add_edge(one, other, weight=other - one, ends=ends)
    return sorted(x["ends"] for *_, x in nx.minimum_spanning_edges(graph))


@dataclass(frozen=True)
class _Cells:
    """These are the switched cells for a neuron on which this resistance is a weight of 1."""

    process: Process
    unit_ohms: float

    @cached_property
    def synapse(self) -> SwitchedSynapse:
        return SwitchedSynapse(self.process, round(self.unit_ohms / MAX_WEIGHT / 2, -3))

    @cached_property
    def damping(self) -> Trim:
        return self._bridge(DAMPING_BITS, DAMPING_OUTPUT_WEIGHT)

    @cached_property
    def link(self) -> Trim:
        return self._bridge(LINK_BITS, LINK_OUTPUT_WEIGHT)

    @cached_property
    def dac(self) -> Trim:
        """A trim across the supply, whose string is nearly all of its lower arm."""
        level = self.process.sizes.common_volts / self.process.supply_volts
        dac = Trim(self.process, START_BITS, 1, 1, level=level)
        input_ohms = round(1.17 * float(dac.middle_ohms) * (1 - level) / level, -4)
        return replace(dac, input_ohms=input_ohms, output_ohms=input_ohms / 10)

    @cached_property
    def return_ohms(self) -> float:
        amps = self.process.supply_volts * code_table(self.dac).siemens.max()
        return float(np.round(START_REACH * RANGE_VOLTS / amps, -4))

    def _bridge(self, bits: int, output_weight: float) -> Trim:
        """A longer string has longer arms, or its switches would see enough signal to distort."""
        input_ohms = round(ARM_STRINGS * string_ohms(self.process, bits), -4)
        return Trim(self.process, bits, input_ohms, round(self.unit_ohms / output_weight, -3))
