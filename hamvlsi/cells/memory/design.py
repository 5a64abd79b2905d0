"""This module designs a programmable memory, and sets its register for a network."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from hamvlsi.cells.library import Order
from hamvlsi.cells.linear.logic import SCAN_CLOCKS
from hamvlsi.cells.linear.register import levels, without_latches
from hamvlsi.cells.memory.characterise import DacTables, measure_dacs
from hamvlsi.cells.memory.codes import Memory, MemoryCodes, codes_for
from hamvlsi.cells.memory.dac import WEIGHT, activation_with
from hamvlsi.cells.memory.hardware import MemoryHardware, MemoryInUse, memory_hardware
from hamvlsi.cells.sigmoid.activation import MAX_GAIN, STAGE_GAIN
from hamvlsi.cells.sigmoid.characterise import characterise
from hamvlsi.cells.sigmoid.design import SigmoidDesign
from hamvlsi.cells.sigmoid.terms import Term
from hamvlsi.circuit.deck import Deck
from hamvlsi.circuit.design import DroppedWeight, Program
from hamvlsi.circuit.hardware import Frame, Hardware
from hamvlsi.circuit.periphery import Stimulus
from hamvlsi.dynamics.reference import Reference
from hamvlsi.dynamics.scaling import MAX_DRIVE
from hamvlsi.errors import InputError
from hamvlsi.models.system import Floats

IDLE_PORTS = "load_", "address", "scan_in", *SCAN_CLOCKS  # by how their names begin


@dataclass(frozen=True, eq=False)
class MemoryDesign(SigmoidDesign):
    """A memory's design also holds the bits of its register, in the order of the scan chain."""

    hardware: MemoryInUse
    bits: tuple[int, ...]
    least_weight: float  # what the lowest bit of a synapse gives

    @property
    def min_weight(self) -> float:
        return self.least_weight

    @property
    def register(self) -> str:
        return "".join(map(str, reversed(self.bits)))

    @cached_property
    def tied_nets(self) -> dict[str, bool]:
        return dict(levels(self.hardware, np.array(self.bits)))

    def first_guesses(self) -> dict[str, float]:
        whole = SigmoidDesign(self.hardware.whole, self.program, self.corner, self.cells)
        return whole.first_guesses()

    def stimulus(
        self, outputs: Floats | None = None, run_seconds: float = 1, wait_seconds: float = 0
    ) -> Stimulus:
        """The scan pins stay low, and the pins that only idle nodes have stay at rest."""
        script, hardware = super().stimulus(outputs, run_seconds, wait_seconds), self.hardware
        (common_volts,), _ = self.load_volts(np.zeros(1))
        for port in hardware.top.ports:
            if port not in script.changes and port.startswith(IDLE_PORTS):
                script.changes[port] = [(0, common_volts if port.startswith("load") else 0)]
        return script

    def delivered(self, deck: Deck) -> Deck:
        initial = {net: self.corner.supply_volts * high for net, high in self.tied_nets.items()}
        return replace(deck, nodesets=self.first_guesses(), initial=initial)

    def files_with(self, netlist: str, models: str) -> dict[str, str]:
        files = super().files_with(netlist, models)
        lean = without_latches(files[self.netlist_file], self.hardware, np.array(self.bits))
        return files | {self.netlist_file: lean}


def design_chip(order: Order) -> MemoryDesign:
    """The chip's top gain is one stage's, or the next power of two that this network needs."""
    ideal, settings = order.ideal, order.settings
    memory, size = Memory.of(ideal.system), ideal.system.size
    needed = (memory.gains * ideal.scaling.range).max() / MAX_DRIVE
    top_gain = 2 ** math.ceil(math.log2(np.clip(needed, STAGE_GAIN, MAX_GAIN)))
    synapses = memory.synapses
    if settings.pattern != "own":
        reach = 1 if settings.pattern == "chain" else size
        synapses = [(i, j) for i, j in product(range(size), repeat=2) if abs(i - j) <= reach]
    frame = Frame(order.name, order.process, order.periphery, order.placement)
    return program(memory_hardware(frame, synapses, top_gain, settings.copies), ideal)


def program(chip: Hardware, ideal: Reference) -> MemoryDesign:
    """A smaller network takes the chip's first nodes, and the others stay at zero."""
    assert isinstance(chip, MemoryHardware)
    system, corner = ideal.system, chip.process.typical
    memory = Memory.of(system)
    _require_synapses(chip, memory)
    cells = characterise(corner)
    tables = measure_dacs(activation_with(chip.top_gain), chip.top_gain, cells)
    codes, scaling = codes_for(ideal, tables)
    labels = [*(f"tanh({label})" for label in system.labels), None]
    dropped = tuple(
        DroppedWeight(
            system.labels[target],
            labels[source],
            float(memory.speeds[target] * memory.weights[target, source]),
            (target, source) if labels[source] else (target,),
        )
        for target, source in np.argwhere((memory.weights != 0) & (codes.weights == 0)).tolist()
    )
    full_scales = ", ".join(f"{each:.4g}" for each in scaling.full_scale)
    note = f"It runs on {system.size} of the chip's {chip.neuron_count} nodes, with full scales of"
    seconds_per_unit, notes = codes.rate / cells.unit_rate, (f"{note} {full_scales}.",)
    mapping = Program(system, scaling, codes.rate, seconds_per_unit, dropped, notes=notes)
    in_use = MemoryInUse.of(chip, system.size, _terms(codes, tables))
    return MemoryDesign(in_use, mapping, corner, cells, _bits(chip, codes), tables.weights[1])


def _require_synapses(chip: MemoryHardware, memory: Memory) -> None:
    if (size := len(memory.gains)) > chip.neuron_count:
        raise InputError(f"The network has {size} nodes, and the chip only {chip.neuron_count}.")
    if missing := sorted({*memory.synapses} - {*chip.synapses}):
        raise InputError(
            f"The chip has no synapse for {len(missing)} of the network's weights, such as "
            f'T{list(missing[0])}. A chip with pattern = "dense" has one for every weight.'
        )


def _terms(codes: MemoryCodes, tables: DacTables) -> list[Term]:
    """The terms that the codes switch on, with the weights that they then have."""
    size, weights = len(codes.leaks), np.sign(codes.weights) * tables.weights[np.abs(codes.weights)]
    leaks = [Term(k, (k,), -leak) for k, leak in enumerate(tables.leaks[codes.leaks].tolist())]
    return leaks + [
        Term(target, (size + source,) if source < size else (), float(weights[target, source]))
        for target, source in np.argwhere(weights).tolist()
    ]


def _bits(chip: MemoryHardware, codes: MemoryCodes) -> tuple[int, ...]:
    """An idle node has no weights, and the leak of the first node, which keeps it at zero."""
    size, idle = chip.neuron_count, chip.neuron_count - len(codes.leaks)
    leaks, gains = (np.pad(x, (0, idle), constant_values=x[0]) for x in (codes.leaks, codes.gains))
    weights = np.pad(codes.weights[:, :-1], (0, idle))
    inputs = np.pad(codes.weights[:, -1], (0, idle))
    by_cell = dict(zip((nets.u for nets in chip.nodes[size:]), gains, strict=True))
    for term in chip.terms:
        target, sources = term.ends
        if sources == (target,):
            code = leaks[target]
        else:
            code = WEIGHT.code(weights[target, sources[0] - size] if sources else inputs[target])
        by_cell[chip.synapse_name(term)] = code
    return tuple(int(by_cell[name] >> bit & 1) for name, bits in chip.dacs for bit in range(bits))
