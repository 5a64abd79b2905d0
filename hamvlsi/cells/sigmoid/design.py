"""This module designs a network's chip in sigmoid cells."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.cells.library import Order
from hamvlsi.cells.sigmoid.bias import rest_guesses
from hamvlsi.cells.sigmoid.calibration import calibrated
from hamvlsi.cells.sigmoid.characterise import Characteristics, characterise
from hamvlsi.cells.sigmoid.connections import Sized, size_all
from hamvlsi.cells.sigmoid.hardware import SigmoidHardware
from hamvlsi.cells.sigmoid.neuron import matching
from hamvlsi.cells.sigmoid.products import readout_volts
from hamvlsi.cells.sigmoid.rest import Rest
from hamvlsi.cells.sigmoid.ringing import corrected_for_ringing
from hamvlsi.cells.sigmoid.sizing import least_drive, tail_areas
from hamvlsi.cells.sigmoid.synapse import MIN_WEIGHT
from hamvlsi.cells.sigmoid.terms import Lowered, lower
from hamvlsi.circuit.deck import Deck
from hamvlsi.circuit.design import CHIP, Design, DroppedWeight, Probe, Program
from hamvlsi.circuit.hardware import Nets, stems_of
from hamvlsi.circuit.testbench import auto_zeroing_chip
from hamvlsi.dynamics.scaling import Scaling
from hamvlsi.models.system import Floats, System
from hamvlsi.pdk.process import Corner
from hamvlsi.spice import ngspice
from hamvlsi.variation.instances import instances_of, nets_of

TILE_SIZINGS = 1.0, 0.5, 0.25  # below the last, no cell gets smaller


@dataclass(frozen=True, eq=False)
class SigmoidDesign(Design):
    """A design in sigmoid cells also holds what ngspice measured of those cells."""

    hardware: SigmoidHardware
    cells: Characteristics  # in its corner

    @property
    def unit_rate(self) -> float:
        return self.cells.unit_rate

    @property
    def doubtful_delay_seconds(self) -> float:
        return 1.1e-9  # the most that magic's extraction adds to ours

    @property
    def tied_nets(self) -> dict[str, bool]:
        """The nets of any register's bits, each with whether it is high."""
        return {}

    @property
    def min_weight(self) -> float:
        return MIN_WEIGHT

    @property
    def farads(self) -> float:
        return self.hardware.copies * self.cells.farads

    @property
    def full_scale_volts(self) -> float:
        return self.cells.sigmoid.full_scale_volts

    @property
    def output_gain(self) -> float:
        return self.cells.buffer_gain if self.hardware.periphery.addressed else 1.0

    @property
    def signal_volts(self) -> Floats:
        return self.cells.sigmoid.input_unit_volts / np.array(self.program.signal_full_scales)

    @property
    def signal_common_volts(self) -> float:
        return self.cells.sigmoid.load_common_volts[0]

    def exact_load_volts(self, outputs: Floats) -> tuple[Floats, Floats]:
        return self.cells.sigmoid.load_pins(outputs)

    def outputs_loaded_by(self, difference_volts: Floats) -> Floats:
        return self.cells.sigmoid.outputs_loaded_by(difference_volts)

    def at(self, corner: Corner) -> "SigmoidDesign":
        cells = calibrated(corner, self.hardware.periphery.addressed)
        return replace(self, corner=corner, cells=cells, on_bench=True)

    def other_probes(self) -> dict[str, Probe]:
        """Each neuron's input voltage, which is atanh of its output, and any readouts."""
        system, hardware, probes = self.system, self.hardware, {}
        if system.paired:
            for label, nets in zip(system.labels_of(system.potentials), hardware.nets, strict=True):
                probes[label] = Probe.inside(nets.u, self.cells.sigmoid.input_unit_volts)
        labels, nodes = system.labels_of(system.names), hardware.nodes[-system.size :]
        for label, nets, readout in zip(labels, nodes, hardware.readouts, strict=False):
            volts_per_unit = readout_volts(readout.fan_in, self.cells) / readout.unit
            probes[label] = Probe.inside(nets.out, volts_per_unit, readout.offset)
        return probes

    def first_guesses(self) -> dict[str, float]:
        hardware, volts = self.hardware, self.cells.rest_volts
        stems, sources = {nets.u: "u" for nets in hardware.nodes}, {}
        for nets, neuron in zip(hardware.nets, hardware.neurons, strict=True):
            inside = f"x{nets.out}"
            stems |= {nets.sum: "sum", f"{inside}.mid": "mid", f"{inside}.boost": "boost"}
            if neuron.zeroes:
                sources[f"{CHIP}.{inside}.zero_source"] = volts["source"]
            if hardware.periphery.addressed:
                stems |= {f"{inside}.plate": "sum", nets.out: "out", "bus": "out"}
        return rest_guesses(volts, CHIP, hardware.bias, stems) | sources

    def guided(self, deck: Deck) -> Deck:
        """A chip with activations converges only from a guess at every net, or by gmin stepping.

        That takes a thousand iterations, so after layout the schematic's voltages are the guesses,
        and in a corner the typical ones. A deck that has its transient begins with the start
        loaded, and any other with zeros.
        """
        found = dict[str, float]()
        if self.hardware.activations and self.extracted:
            schematic = replace(self, extracted=None)
            alike = deck if deck.analyses else auto_zeroing_chip(schematic)
            # A guess at a net that the netlist lacks would leave that net afloat.
            present = {f"{CHIP}.{word}" for word in self.extracted.split()}
            found = {net: x for net, x in _net_volts(schematic, alike).items() if net in present}
        elif self.hardware.activations and not (deck.analyses or self.corner.is_typical):
            typical = self.at(self.corner.process.typical)
            found = _net_volts(typical, auto_zeroing_chip(typical))
        return replace(deck, guesses=self.first_guesses() | found)


@cached(ngspice.fingerprint)
def _net_volts(schematic: SigmoidDesign, deck: Deck) -> dict[str, float]:
    """The schematic's operating point, in a deck of either of the chip's netlists."""
    include = f".include {schematic.netlist_file}"
    lines = tuple(include if x.startswith(".include") else x for x in deck.elements)
    deck = replace(deck, elements=lines, analyses=(".op",), saved=())
    found = schematic.run(schematic.guided(deck)).require("operating", 1)
    nets = (x for x in nets_of(instances_of(schematic)) if x.startswith(CHIP))
    return {net: round(float(found[f"v({net})"][0]), 3) for net in nets if f"v({net})" in found}


def design_chip(order: Order) -> SigmoidDesign:
    """A stated sizing stands. Otherwise a memory takes more in a macro, and less in a full tile."""
    lowered = lower(order.ideal)
    rest, sizing = Rest.of(order.ideal, lowered), order.settings.sizing
    sized = cache(partial(_design, order, lowered, rest))
    if rest and "sizing" not in order.settings.model_fields_set:
        if not order.periphery.addressed:
            return sized(rest.sizing)
        sizing = next((each for each in TILE_SIZINGS if order.fits(sized(each).hardware)), sizing)
    return sized(sizing)


def _design(order: Order, lowered: Lowered, rest: Rest | None, sizing: float) -> SigmoidDesign:
    """Time is scaled so that the fastest mode runs at the cells' own rate."""
    ideal, corner = order.ideal, order.process.typical
    system, scaling, cells = ideal.reduction.system, ideal.scaling, characterise(corner)
    areas = tail_areas(ideal, sizing)
    sized = size_all(lowered, system.size, ideal.rate, cells, areas, sizing)
    matched = matching(sizing) if sized.activations else 0
    neurons = [replace(x, zeroes=system.linear, matched=matched) for x in sized.neurons]
    learns = any(len(sources) > 1 for _, sources in lowered.weights)
    if matched and order.periphery.addressed and not learns:
        # A memory needs no speed, and with a tile's bus on it a faster neuron oscillates.
        neurons = [replace(x, drive=least_drive(x.fan_in)) for x in neurons]
    hardware = SigmoidHardware(
        name=order.name,
        process=order.process,
        periphery=order.periphery,
        placement=order.placement,
        copies=order.settings.copies,
        nodes=_nodes(system, sized),
        neurons=tuple(neurons),
        activations=sized.activations,
        readouts=sized.readouts,
        connections=sized.connections,
        paired=system.paired,
        drive_count=len(system.drives),
    )
    seconds_per_unit, signals = float(sized.rate / cells.unit_rate), lowered.signal_full_scales
    dropped = _dropped(system, scaling, sized, signals)
    program = Program(
        system, scaling, sized.rate, seconds_per_unit, dropped, signal_full_scales=tuple(signals)
    )
    design = SigmoidDesign(hardware, program, corner, cells)
    return corrected_for_ringing(design, rest, cells) if rest else design


def _nodes(system: System, sized: Sized) -> tuple[Nets, ...]:
    """Only a neuron has four different stems."""
    outs = stems_of(system.labels_of(system.groups))
    us = [f"u_{out}" for out in outs]
    if system.paired:
        us = stems_of(system.labels_of(system.potentials))
    neurons = (Nets(out, u, f"sum_{out}", f"load_{out}") for out, u in zip(outs, us, strict=True))
    others, seen = [], Counter[int]()
    for state, *_ in sized.activations:
        others.append(f"tanh{seen[state] or ''}_{outs[state]}")
        seen[state] += 1
    others += stems_of(system.labels_of(system.exponentials)) if sized.readouts else []
    return *neurons, *(Nets(stem, stem, stem, stem) for stem in others)


def _dropped(
    system: System, scaling: Scaling, sized: Sized, signal_full_scales: list[float]
) -> tuple[DroppedWeight, ...]:
    labels = system.labels
    labels += [f"tanh({labels[state]})" for state, *_ in sized.activations]
    labels += system.labels_of(system.names)[: len(sized.readouts)]
    labels += [each.signal.name for each in system.drives]
    units = [1.0] * len(sized.activations) + [each.unit for each in sized.readouts]
    full_scales = np.r_[scaling.full_scale, units, signal_full_scales]
    return tuple(
        DroppedWeight(
            target=labels[term.target],
            source=" ".join(labels[each] for each in term.sources) or None,
            weight=term.weight
            * sized.rate
            * full_scales[term.target]
            / full_scales[[*term.sources]].prod(),
            states=(term.target, *term.sources),
        )
        for term in sized.dropped
    )
