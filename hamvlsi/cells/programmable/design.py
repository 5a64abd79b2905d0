"""This module designs a programmable chip, and programs the nominal one for a network."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.cache import cached, cached_property
from hamvlsi.cells.library import Order
from hamvlsi.cells.linear.amplifier import Amplifier
from hamvlsi.cells.linear.anchor import Anchor
from hamvlsi.cells.linear.bench import Converter, PinBench
from hamvlsi.cells.linear.calibration import Calibration
from hamvlsi.cells.linear.characterise import AmplifierModel, characterise
from hamvlsi.cells.linear.design import LinearDesign
from hamvlsi.cells.linear.deviations import Deviations
from hamvlsi.cells.linear.model import ChipModel
from hamvlsi.cells.linear.noise import ChipNoise
from hamvlsi.cells.linear.sequence import Sequencer
from hamvlsi.cells.programmable.blueprint import (
    MAX_PAIRS,
    MAX_SYNAPSES,
    Blueprint,
    hardware_of,
)
from hamvlsi.cells.programmable.calibration import ChipCalibration, ChipCalibrator
from hamvlsi.cells.programmable.equations import CodeModel
from hamvlsi.cells.programmable.hardware import ProgrammableHardware
from hamvlsi.cells.programmable.mapping import map_onto
from hamvlsi.cells.programmable.model import CodeTrend, ProgrammableModel, SwitchedKirchhoff
from hamvlsi.cells.programmable.model_bench import CodedBench, CodedNoise
from hamvlsi.cells.programmable.parasitics import CodedParasitics
from hamvlsi.cells.programmable.programming import Programmer
from hamvlsi.cells.programmable.sequence import ResetSequencer
from hamvlsi.circuit.design import CHIP, Program
from hamvlsi.circuit.hardware import Frame, Hardware
from hamvlsi.circuit.periphery import Stimulus
from hamvlsi.dynamics.linear_reference import LinearReference
from hamvlsi.dynamics.reference import Reference
from hamvlsi.errors import InputError
from hamvlsi.models.system import Floats, System
from hamvlsi.routing import place
from hamvlsi.spice import ngspice
from hamvlsi.variation.jobs import run_jobs

MIN_WEIGHT = 0.006
ANCHORS = 8  # of the calibration's networks, with which ngspice measures the nominal chip
MACRO_PLATES, MACRO_COPIES = 16, 4  # the chip then runs at 4 kHz
# It takes the most that its tile holds. With fewer than these, the codes' lags spoil the losses.
TILE_PLATES = 4, 6, 8
MAX_GROWTH = 8  # that `sizing` and `copies` can ask for


@dataclass(frozen=True, eq=False)
class ProgrammedDesign(LinearDesign):
    hardware: ProgrammableHardware
    calibrator: Programmer
    ideal: LinearReference  # in the chip's own states, and from the start that it has loaded

    def reference(self, ideal: Reference) -> Reference:
        return self.ideal

    def starting(self, ideal: Reference) -> "ProgrammedDesign":
        assert isinstance(ideal, LinearReference)
        return replace(self, ideal=ideal)

    @cached_property
    def calibration(self) -> Calibration:
        return self.given or self.calibrator.programmed(_calibration(_Unprogrammed(self)))

    @cached_property
    def trend(self) -> CodeTrend:
        return CodeTrend.of(self._kirchhoff, _anchors(_Unprogrammed(self)))

    @property
    def small_signal_anchor(self) -> Anchor:
        return _anchor(_Unprogrammed(self), self.nominal.calibration.bits[0])

    @cached_property
    def _kirchhoff(self) -> SwitchedKirchhoff:
        rate, corner = self.calibrator.size.rate, self.corner
        common = self.hardware, self.cells, corner.supply_volts, rate, Deviations()
        wiring = CodedParasitics.of(self.hardware, self.extracted or "")
        return SwitchedKirchhoff(*common, wiring)

    def model_of(self, anchor: Anchor, deviations: Deviations) -> ProgrammableModel:
        chips = replace(self._kirchhoff, deviations=deviations)
        return ProgrammableModel(anchor, self._kirchhoff, chips, self.trend)

    def bench_of(
        self, model: ChipModel, converter: Converter | None = None, noise: ChipNoise | None = None
    ) -> PinBench:
        assert isinstance(model, ProgrammableModel)
        return CodedBench(model.unprogrammed, converter, noise)

    def noise(self, amplifiers: Mapping[Amplifier, AmplifierModel]) -> ChipNoise:
        anchor, model = self.trend.anchors[0], self.calibrator.chip.model
        rate = model.size.rate * model.size.farads / anchor.farads.mean() / self.cells.resistance
        noise_of = self._noise_of(amplifiers, anchor)
        return CodedNoise.at(self.calibration.bits[0], noise_of, model, float(rate))

    @property
    def min_weight(self) -> float:
        return MIN_WEIGHT

    @property
    def doubtful_delay_seconds(self) -> float:
        return 0.0

    @property
    def loaded_bits(self) -> Floats:
        volts = self.start_volts(self.scaling.to_sigmoid(self.ideal.start))
        return self.hardware.with_start(self.calibration.bits[0], volts)

    @property
    def checked_bits(self) -> Floats:
        return self.calibration.bits[0]

    def sequencer(self, wait_seconds: float = 0) -> Sequencer:
        script, high_volts = Stimulus(seconds=wait_seconds), self.corner.supply_volts
        sequencer = ResetSequencer(self.hardware, script, high_volts, self.cells.common_volts)
        sequencer.idle()
        return sequencer

    def first_guesses(self) -> dict[str, float]:
        nets = (f"{CHIP}.{each.load}_{side}" for each in self.hardware.nets for side in "pm")
        return super().first_guesses() | dict.fromkeys(nets, self.cells.common_volts)

    def initial_volts(self) -> dict[str, float]:
        return {}


@dataclass(frozen=True)
class _Unprogrammed:
    """What is measured of this design's chip serves every program, and is cached for them all."""

    design: ProgrammedDesign

    @property
    def cache_key(self) -> tuple[Any, ...]:
        return self.design.hardware, self.design.corner, self.design.extracted


@cached(ngspice.fingerprint)
def _anchor(chip: _Unprogrammed, bits: Floats) -> Anchor:
    return chip.design.anchor_at(bits)


@cached(ngspice.fingerprint)
def _anchors(chip: _Unprogrammed) -> list[Anchor]:
    design = chip.design
    networks = design.calibrator.chip.networks[:ANCHORS]
    return run_jobs(design.anchor_at, [design.hardware.bits_of(each.codes) for each in networks])


@cached(ngspice.fingerprint)
def _calibration(chip: _Unprogrammed) -> ChipCalibration:
    design = chip.design
    model = design.model_of(design.trend.anchors[0], Deviations())
    return design.calibrator.chip.calibrate(design.bench_of(model))


def program_chip(hardware: Hardware, ideal: Reference) -> ProgrammedDesign:
    assert isinstance(hardware, ProgrammableHardware) and isinstance(ideal, LinearReference)
    mapped, chip = map_onto(hardware, ideal), ChipCalibrator(CodeModel(hardware))
    ideal, size, corner = mapped.ideal, chip.model.size, hardware.process.typical
    seconds_per_unit = mapped.rate / size.rate
    program = Program(
        ideal.reduction.system, ideal.scaling, mapped.rate, seconds_per_unit, (), (), mapped.notes
    )
    programmer = Programmer((), size, chip, mapped.basis)
    return ProgrammedDesign(hardware, program, corner, programmer, characterise(corner), ideal)


def design_chip(order: Order) -> ProgrammedDesign:
    settings, built = order.settings, order.ideal.reduction.system
    own = settings.pattern == "own"
    joined = _pattern(built if own else order.ideal.system.independent, settings.pattern)
    pairs, synapses = len(joined) // 2, tuple((i, j) for i, j in np.argwhere(joined).tolist())
    if pairs > MAX_PAIRS or len(synapses) > MAX_SYNAPSES:
        raise InputError(
            f"This programmable chip would have {pairs} pairs and {len(synapses)} synapses. The "
            f'limits are {MAX_PAIRS} and {MAX_SYNAPSES}. A chip with pattern = "chain" has few '
            "synapses, and still runs any network of as many pairs."
        )
    placement = place(System(csr_array(1.0 * joined), np.zeros(2 * pairs)), settings)
    frame = Frame(order.name, order.process, order.periphery, placement)
    growth = min(max(1, round(settings.sizing)) * settings.copies, MAX_GROWTH)
    sizes = [(MACRO_PLATES, MACRO_COPIES)]
    if order.periphery.addressed:
        sizes = [(plates, 1) for plates in TILE_PLATES]
    blueprints = [
        Blueprint(pairs=pairs, synapses=synapses, plates=growth * plates, copies=growth * copies)
        for plates, copies in sizes
    ]
    best = order.best_fitting(blueprints, lambda each: hardware_of(each, frame))
    return program_chip(hardware_of(best, frame), order.ideal)


def _pattern(system: System, name: str) -> np.ndarray:
    """Whether each state has a synapse from each other. Every q and its p can be an oscillator."""
    own, index = np.eye(system.pairs, dtype=bool), np.arange(system.pairs)
    springs = {"dense": own | ~own, "chain": np.abs(index - index[:, None]) <= 1}.get(name, own)
    joined = np.block([[own & ~own, springs if name == "dense" else own], [springs, own & ~own]])
    if name == "own":
        found = system.weights.toarray() != 0
        # A damping force has no mirror image, but the calibration's networks are Hamiltonian.
        joined |= found | np.roll(found.T, (system.pairs,) * 2, (0, 1))
    return joined & ~np.eye(system.size, dtype=bool)
