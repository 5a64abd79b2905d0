"""This module designs a chip in piecewise cells, and calibrates the nominal one."""

from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.cache import cached, cached_property
from hamvlsi.cells.library import Order
from hamvlsi.cells.linear.anchor import Anchor
from hamvlsi.cells.linear.bench import Converter, PinBench
from hamvlsi.cells.linear.characterise import characterise
from hamvlsi.cells.linear.design import LinearDesign, wired
from hamvlsi.cells.linear.deviations import Deviations
from hamvlsi.cells.linear.model import ChipModel
from hamvlsi.cells.linear.noise import ChipNoise
from hamvlsi.cells.piecewise.calibration import RunCalibrator
from hamvlsi.cells.piecewise.characterise import (
    Surroundings,
    comparator_model,
    measure_surroundings,
)
from hamvlsi.cells.piecewise.hardware import PiecewiseHardware
from hamvlsi.cells.piecewise.loss import unmodelled_loss, with_loss
from hamvlsi.cells.piecewise.model import RectifiedKirchhoff, RectifiedModel
from hamvlsi.cells.piecewise.model_bench import RectifiedBench
from hamvlsi.cells.piecewise.plan import MotionPlan
from hamvlsi.cells.piecewise.sizing import SlowSize, size_cells
from hamvlsi.circuit.deck import Deck
from hamvlsi.circuit.design import CHIP, Probe, Program
from hamvlsi.circuit.hardware import Nets, stems_of
from hamvlsi.dynamics.nonlinear_reference import NonlinearReference
from hamvlsi.errors import InputError
from hamvlsi.models.system import Floats
from hamvlsi.pdk.sky130.process import SKY130
from hamvlsi.spice import ngspice

SCALE = 4  # of the smallest linear neuron's conductances: the rectifiers' resistors are then short
MAX_SCALE, MAX_RECTIFIERS = 16, 400


@dataclass(frozen=True, eq=False)
class PiecewiseDesign(LinearDesign):
    hardware: PiecewiseHardware
    calibrator: RunCalibrator
    plan: MotionPlan

    # The trapezoidal rule needs no shorter step for a comparator's edge, at which no current flows.
    options = (
        "* The step stays as it is while a comparator switches.",
        ".option trtol=1e4",
    )

    @cached_property
    def model(self) -> RectifiedModel:
        anchor = with_loss(self.small_signal_anchor, _unmodelled_loss(self.nominal))
        return self.model_of(anchor, Deviations())

    @cached_property
    def surroundings(self) -> Surroundings:
        return _surroundings(self.nominal)

    def model_of(self, anchor: Anchor, deviations: Deviations) -> RectifiedModel:
        linear = vars(super().model_of(anchor, deviations).nominal)
        comparator = comparator_model(self.corner)
        nominal = RectifiedKirchhoff(
            **linear,
            surroundings=self.surroundings,
            comparator=comparator,
            frequency=self.plan.frequency,
        )
        return RectifiedModel(anchor, nominal, replace(nominal, deviations=deviations))

    def near_rest(self, chips: ChipModel) -> ChipModel:
        """No comparator switches, so the loss that the calibration trimmed out is absent."""
        return replace(chips, anchor=self.small_signal_anchor)

    def bench_of(
        self, model: ChipModel, converter: Converter | None = None, noise: ChipNoise | None = None
    ) -> PinBench:
        assert isinstance(model, RectifiedModel)
        return RectifiedBench(model, converter, noise)

    def known_slopes(self) -> dict[str, Floats]:
        """A comparator's devices each move its offset."""
        slopes, numbers = comparator_model(self.corner).slopes, range(len(self.hardware.rectifiers))
        return {f"xrectifier{k}.x{name}": x for k in numbers for name, x in slopes.items()}

    def other_probes(self) -> dict[str, Probe]:
        """The readouts show the user's own states. Their volts follow the supply, as all do."""
        if not (stems := self.hardware.readout_stems):
            return {}
        _, volts_a_unit, offsets = self.plan.with_readouts()
        volts_a_unit = volts_a_unit / np.diag(self.calibration.read_matrix[0]).mean()
        probes = (
            Probe(f"{stem}_p", f"{stem}_m", float(volts), float(offset))
            for stem, volts, offset in zip(stems, volts_a_unit, offsets, strict=True)
        )
        return dict(zip(self.system.labels_of(self.system.names), probes, strict=True))

    def first_guesses(self) -> dict[str, float]:
        return self.guesses_at(np.zeros(self.hardware.neuron_count))

    def guided(self, deck: Deck) -> Deck:
        """A deck that has its transient is a testbench, which begins with the start loaded."""
        if deck.analyses:
            inputs = self.plan.signal_volts * [x.signal(np.zeros(())) for x in self.system.drives]
            return replace(deck, guesses=self.guesses_at(self.plan.visited[0], inputs))
        # A preamplifier amplifies only close to its breakpoint. An AC sweep at rest would take
        # what its outputs couple into the wiring for a lead over the whole swing.
        numbers = range(len(self.hardware.rectifiers))
        nets = (f"xrectifier{k}.gained_{side}" for k in numbers for side in "pm")
        return super().guided(deck).adding(f"Rstill_{x} {CHIP}.{x} 0 1e18 ac=1" for x in nets)

    def delivered(self, deck: Deck) -> Deck:
        return replace(super().delivered(deck), nodesets=self.guided(deck).guesses)

    def guesses_at(self, volts: Floats, inputs: Floats | float = 0) -> dict[str, float]:
        """Newton's method fails if many comparators must switch, so each is guessed whole."""
        guesses, model = super().first_guesses(), comparator_model(self.corner)
        supply_volts = self.corner.supply_volts
        volts = volts * supply_volts / SKY130.supply_volts
        fed = np.r_[volts, inputs * supply_volts / SKY130.supply_volts + 0 * self.plan.signal_volts]
        hardware, stems = self.hardware, dict[str, float]()
        for nets, pin, each in zip(hardware.nets, hardware.output_stems, volts, strict=True):
            stems |= {f"{CHIP}.{nets.out}": each, pin: each, f"{CHIP}.x{nets.out}.bus": 0}
        stems |= {f"{CHIP}.{nets.sum}": 0 for nets in hardware.nodes}
        for stem, each in stems.items():
            plus, minus = (round(self.cells.common_volts + x * each / 2, 3) for x in (1, -1))
            guesses |= {f"{stem}_p": plus, f"{stem}_m": minus}
        for k, (sources, _, rectifier) in enumerate(self.hardware.rectifiers):
            tap_volts = rectifier.tap_volts([sign * fed[j] for j, sign in sources], supply_volts)
            inner = model.volts_at(tap_volts).items()
            guesses |= {f"{CHIP}.xrectifier{k}.{net}": each for net, each in inner}
        return guesses


@cached(ngspice.fingerprint)
def _surroundings(design: PiecewiseDesign) -> Surroundings:
    calibrator = design.calibrator
    files = design.files_with(design.netlist, design.models, calibrator.codes.middle_bits)
    return measure_surroundings(design, calibrator.size.rate, design.cells, files)


@cached(ngspice.fingerprint)
def _unmodelled_loss(design: PiecewiseDesign) -> float:
    """It is measured from one of the calibration's starts, which is of a middling size."""
    starts = design.calibrator.runs.starts
    start = starts[np.argsort(np.linalg.norm(starts, axis=1))[len(starts) // 2]]
    model = design.model_of(design.small_signal_anchor, Deviations())
    volts = start * design.corner.supply_volts / SKY130.supply_volts
    return unmodelled_loss(design, model, volts, design.guesses_at(start))


def design_chip(order: Order) -> PiecewiseDesign:
    ideal, settings, corner = order.ideal, order.settings, order.process.typical
    assert isinstance(ideal, NonlinearReference)
    system, plan = ideal.system, MotionPlan.of(ideal, settings.range)
    segments = plan.segments()
    if (count := sum(len(each.breakpoints) for each in segments)) > MAX_RECTIFIERS:
        raise InputError(
            f"The non-linear terms need {count:,} breakpoints over this motion, and the limit is "
            f"{MAX_RECTIFIERS}. Start nearer an equilibrium, or use fewer terms."
        )
    scale = min(max(1, round(SCALE * settings.sizing)) * settings.copies, MAX_SCALE)
    size, runs = SlowSize(order.process, scale, trimmed=True), plan.runs()
    flow, shown = plan.flow, []
    if system.exponentials:
        flow, shown = plan.with_readouts()[0], stems_of(system.labels_of(system.exponentials))
    sized = size_cells(flow, segments, runs, size)
    linear = wired(sized, order)
    nodes = (*linear.nodes, *(Nets(stem, stem, f"sum_{stem}", stem) for stem in shown))
    hardware = PiecewiseHardware(
        **vars(replace(linear, nodes=nodes)),
        rectifiers=sized.rectifiers,
        readout_feeds=sized.readout_feeds,
    )
    volts = tuple(plan.signal_volts.tolist())
    program = Program(system, plan.scaling, plan.rate, plan.rate / size.rate, (), volts)
    calibrator = RunCalibrator(hardware.trims, size, runs)
    return PiecewiseDesign(hardware, program, corner, calibrator, characterise(corner), plan)
