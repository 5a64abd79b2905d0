"""This module designs a linear network's chip in linear cells, and calibrates the nominal one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import ClassVar, Self

import numpy as np

from hamvlsi.cache import cached, cached_property
from hamvlsi.cells.library import Order
from hamvlsi.cells.linear.amplifier import Amplifier
from hamvlsi.cells.linear.anchor import Anchor, measure_anchor
from hamvlsi.cells.linear.bench import Converter, PinBench
from hamvlsi.cells.linear.calibration import Calibration, Calibrator
from hamvlsi.cells.linear.characterise import AmplifierModel, LinearCharacteristics, characterise
from hamvlsi.cells.linear.deviations import Deviations
from hamvlsi.cells.linear.hardware import LinearHardware
from hamvlsi.cells.linear.modal import ModalBasis
from hamvlsi.cells.linear.modal_calibration import ModalCalibrator
from hamvlsi.cells.linear.model import ChipModel, Kirchhoff, Pins
from hamvlsi.cells.linear.model_bench import EXACT_STEP_VOLTS, ModelBench
from hamvlsi.cells.linear.noise import ChipNoise, NoiseOf
from hamvlsi.cells.linear.register import levels, without_latches
from hamvlsi.cells.linear.sequence import Sequencer
from hamvlsi.cells.linear.sizing import (
    MAX_STATED_SCALE,
    NeuronSize,
    SizedCells,
    doubtful_delay_seconds,
    mean_lag_seconds,
    plan_trims,
    quiet_scale,
    size_cells,
)
from hamvlsi.cells.linear.trim_plan import Need
from hamvlsi.cells.linear.units import FULL_SCALE_VOLTS, chip_units
from hamvlsi.circuit.deck import COARSE_CHARGE, MODELS_FILE, Deck
from hamvlsi.circuit.design import CHIP, SOURCE_STEP_VOLTS, Design, DroppedWeight, Probe, Program
from hamvlsi.circuit.hardware import Nets, stems_of
from hamvlsi.circuit.periphery import Periphery, Stimulus
from hamvlsi.dynamics.linear_reference import LinearReference, linear_reference
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.settings import Chip
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import Floats
from hamvlsi.pdk.process import Corner
from hamvlsi.registry import process_named
from hamvlsi.routing.register import TrimEnds, scan_order
from hamvlsi.spice import ngspice

AT_CENTRE = 1e-3  # of the full scale


@dataclass(frozen=True, eq=False)
class LinearDesign(Design):
    """A design in linear cells is calibrated on the netlist, and in the corner, that it has."""

    hardware: LinearHardware
    calibrator: Calibrator
    cells: LinearCharacteristics  # in its corner
    # One chip's own calibration, to run with in place of the nominal chip's.
    given: Calibration | None = field(default=None, kw_only=True)
    given_pins: Pins | None = field(default=None, kw_only=True)  # that chip's buffer, for `probes`

    probed = True
    power_up_seconds = 300e-6  # the check `power_up` holds it to this
    max_step_error = 0.0007
    reads_exponentials = False
    options: ClassVar[tuple[str, ...]] = COARSE_CHARGE

    @cached_property
    def model(self) -> ChipModel:
        """The nominal chip, anchored at about the bits that it needs."""
        return self.model_of(self.small_signal_anchor, Deviations())

    @property
    def small_signal_anchor(self) -> Anchor:
        return _anchor(self.nominal)

    @property
    def nominal(self) -> Self:
        """The design without any one chip's calibration, on an exact bench."""
        return replace(self, given=None, given_pins=None, on_bench=False)

    @cached_property
    def calibration(self) -> Calibration:
        return self.given or self.calibrator.calibrate(self.bench_of(self.model))

    def model_of(self, anchor: Anchor, deviations: Deviations) -> ChipModel:
        rate, volts = self.calibrator.size.rate, self.corner.supply_volts
        nominal = Kirchhoff(self.hardware, self.cells, volts, rate, Deviations())
        return ChipModel(anchor, nominal, replace(nominal, deviations=deviations))

    def bench_of(
        self, model: ChipModel, converter: Converter | None = None, noise: ChipNoise | None = None
    ) -> PinBench:
        """The bench on which the chips are this model."""
        return ModelBench(model, converter, noise)

    def noise(self, amplifiers: Mapping[Amplifier, AmplifierModel]) -> ChipNoise:
        """That of the nominal chip, whose amplifiers have these spectra."""
        motion, hardware = self.model.motion(self.calibration.bits), self.hardware
        noise_of = self._noise_of(amplifiers, self.model.anchor)
        return noise_of(hardware.loads[1], (motion.poles[0], motion.running_shapes[0]))

    def _noise_of(self, amplifiers: Mapping[Amplifier, AmplifierModel], anchor: Anchor) -> NoiseOf:
        celsius = self.corner.celsius
        return partial(ChipNoise.of, self.hardware, self.cells, amplifiers, celsius, anchor.farads)

    def known_slopes(self) -> dict[str, Floats]:
        """By path, the mismatch slopes of any devices that are not the linear cells' own."""
        return {}

    @property
    def unit_rate(self) -> float:
        return 1 / float(self.calibration.seconds_a_radian[0])

    @property
    def min_weight(self) -> float:
        return self.calibrator.size.min_weight

    @property
    def farads(self) -> float:
        return self.hardware.neurons[0].farads

    @property
    def full_scale_volts(self) -> float:
        return FULL_SCALE_VOLTS

    @property
    def output_gain(self) -> float:
        return 1.0

    @property
    def doubtful_delay_seconds(self) -> float:
        if self.hardware.trims:
            return 0.0
        return doubtful_delay_seconds(self.hardware.process, self.hardware.connections)

    @property
    def state_map(self) -> StateMap:
        calibration, centre = self.calibration, self.scaling.centre
        per_volt = 1 / self.volts_per_unit
        matrix = per_volt[:, None] * calibration.read_matrix[0] / per_volt
        return StateMap(matrix, centre - matrix @ (centre + per_volt * calibration.rest_volts[0]))

    @property
    def pin_delay_seconds(self) -> float:
        return float(self.calibration.delay_seconds[0])

    @property
    def probe_delay_seconds(self) -> float:
        """An addressed chip's probes are inside it, before the buffer."""
        if not self.hardware.periphery.addressed:
            return self.pin_delay_seconds
        radians = self.model.anchor.buffers[0, 1] - self._pins.lags.mean()
        return self.pin_delay_seconds + radians / self.calibrator.size.rate

    @property
    def _pins(self) -> Pins:
        return self.given_pins or self.model.chips.pins

    @property
    def signal_volts(self) -> Floats:
        return super().signal_volts * self.calibration.input_gains[0]

    @property
    def signal_lead_seconds(self) -> Floats:
        """Its synapses' typical lag, which follows the chip's time scale."""
        sites, drives = self.hardware.inputs, range(len(self.program.signal_volts))
        own = ([each for each in sites if each.source == k] for k in drives)
        farads_per_um = sum(self.hardware.process.sizes.resistor_farads_per_um) / 2
        lags = [mean_lag_seconds(each, farads_per_um) if each else 0 for each in own]
        return self.slowness * np.array(lags)

    @property
    def signal_common_volts(self) -> float:
        return self.cells.common_volts

    def has_model_at(self, outputs: Floats) -> bool:
        """Its small-signal model is measured at the chip's centre alone."""
        return self.system.linear or bool(np.abs(outputs).max() < AT_CENTRE)

    @property
    def loaded_bits(self) -> Floats:
        """What its register holds in its testbench."""
        return self.calibration.bits[0]

    @property
    def checked_bits(self) -> Floats:
        """What it holds while its stability and its power-up are checked.

        The trims hardly load the amplifiers, so those checks need not wait for the calibration.
        """
        return self.calibrator.codes.middle_bits

    @property
    def register(self) -> str:
        return "".join(str(int(bit)) for bit in self.loaded_bits[::-1])

    def probes(self) -> dict[str, Probe]:
        """On an addressed chip they read each neuron, scaled as the buffer would show it."""
        probes = super().probes()
        for k, label in enumerate(self.system.labels):
            probe = probes[label]
            if self.hardware.periphery.addressed:
                gain, volts = float(self._pins.gains[0, k]), float(self._pins.offsets[0, k])
                offset = probe.offset + volts / probe.volts_per_unit
                probes[label] = replace(
                    probe, volts_per_unit=probe.volts_per_unit / gain, offset=offset
                )
            else:
                pin = self.hardware.output_stems[k]
                probes[label] = replace(probe, plus=f"{pin}_p", minus=f"{pin}_m")
        return probes

    def at_pins(self, probes: list[Probe]) -> list[Probe]:
        if not self.hardware.periphery.addressed:
            return probes
        return super().at_pins(list(super().probes().values()))

    def other_probes(self) -> dict[str, Probe]:
        return {}

    def start_volts(self, outputs: Floats, step_volts: float = EXACT_STEP_VOLTS) -> Floats:
        """The differential voltage on each neuron's load pins that gives this start."""
        start = FULL_SCALE_VOLTS * outputs
        return self.calibrator.load_volts(self.calibration, start, step_volts)[0]

    def exact_load_volts(self, outputs: Floats) -> tuple[Floats, Floats]:
        half = self.start_volts(outputs) / 2
        return self.cells.common_volts + half, self.cells.common_volts - half

    def outputs_loaded_by(self, difference_volts: Floats) -> Floats:
        matrix, volts = self.calibration.load_matrix[0], self.calibration.load_volts[0]
        return np.linalg.solve(matrix, difference_volts - volts) / FULL_SCALE_VOLTS

    def outputs_loaded_for(self, outputs: Floats) -> Floats:
        """Each chip's own calibration chooses its load pins' volts, so the start stays exact."""
        return outputs

    def sequencer(self, wait_seconds: float = 0) -> Sequencer:
        script, high_volts = Stimulus(seconds=wait_seconds), self.corner.supply_volts
        sequencer = Sequencer(self.hardware, script, high_volts, self.cells.common_volts)
        sequencer.idle()
        return sequencer

    def stimulus(
        self, outputs: Floats | None = None, run_seconds: float = 1, wait_seconds: float = 0
    ) -> Stimulus:
        """The pads of an addressed chip show one state at a time, so it is run once for each."""
        bench, size = self.sequencer(wait_seconds), self.hardware.neuron_count
        step_volts = SOURCE_STEP_VOLTS if self.on_bench else EXACT_STEP_VOLTS
        volts = np.zeros(size) if outputs is None else self.start_volts(outputs, step_volts)
        runs = size if outputs is not None and self.hardware.periphery.addressed else 1
        for shown in range(runs):
            bench.load(volts)
            bench.run(run_seconds, shown)
        return bench.script

    def at(self, corner: Corner) -> "LinearDesign":
        return replace(self, corner=corner, cells=characterise(corner), on_bench=True)

    def first_guesses(self) -> dict[str, float]:
        hardware, bias, amplifier = self.hardware, self.cells.bias_volts, self.cells.amplifier_volts
        guesses = {
            net if net in hardware.bias.ports else f"xbias.{net}": x for net, x in bias.items()
        }
        cells = hardware.amplifier_paths
        inner = ("source", "mid_p", "mid_m", "cmfb", "cm_source", "cm_spare", "common")
        guesses |= {f"{cell}.{net}": amplifier[net] for cell in cells for net in inner}
        stems = [stem for nets in hardware.nets for stem in (nets.sum, nets.out, f"x{nets.out}.in")]
        guesses |= {f"{stem}_{side}": self.cells.common_volts for stem in stems for side in "pm"}
        return {f"{CHIP}.{net}": each for net, each in guesses.items()}

    def initial_volts(self) -> dict[str, float]:
        """An addressed chip begins with every neuron held, and so with its capacitors afloat."""
        held = self.hardware.nets if self.hardware.periphery.addressed else ()
        stems = [stem for nets in held for stem in (nets.out, f"x{nets.out}.in")]
        return {f"{CHIP}.{stem}_{side}": self.cells.common_volts for stem in stems for side in "pm"}

    def delivered(self, deck: Deck) -> Deck:
        bits, volts = self.loaded_bits, self.corner.supply_volts
        initial = {net: volts * high for net, high in levels(self.hardware, bits)}
        return replace(deck, nodesets=self.first_guesses(), initial={**deck.initial, **initial})

    def files_with(self, netlist: str, models: str, bits: Floats | None = None) -> dict[str, str]:
        """The register holds `bits`, or else `loaded_bits`, and its latches are left out."""
        process = self.corner.process
        plain = process.models.with_linear_resistors(models, process.sizes.common_volts)
        files = super().files_with(netlist, plain)
        bits = self.loaded_bits if bits is None else bits
        lean = without_latches(files[self.netlist_file], self.hardware, bits)
        return {self.netlist_file: lean, MODELS_FILE: plain}

    def near_rest(self, chips: ChipModel) -> ChipModel:
        """These chips' model for a small motion, if that differs from a large one's."""
        return chips

    def anchor_at(self, bits: Floats) -> Anchor:
        files = self.files_with(self.netlist, self.models, bits)
        return measure_anchor(self, bits, self.calibrator.size.rate, files)


@cached(ngspice.fingerprint)
def _anchor(design: LinearDesign) -> Anchor:
    """A trim has some lag that the model lacks, so it is measured again near its final bits."""
    anchor = design.anchor_at(design.calibrator.codes.middle_bits)
    if not design.hardware.trims:
        return anchor
    bench = design.bench_of(design.model_of(anchor, Deviations()))
    return design.anchor_at(design.calibrator.calibrate(bench).bits[0])


def design_chip(order: Order) -> LinearDesign:
    ideal, corner = order.ideal, order.process.typical
    assert isinstance(ideal, LinearReference)
    system, units = ideal.reduction.system, chip_units(ideal)
    scaling, rate, basis = units.scaling, units.rate, units.basis
    least = _least_size(basis, order.settings, order.periphery)
    basis, needs = plan_trims(basis, least)
    sized = _sized(basis, needs, least, order)
    hardware = wired(sized, order)
    weights, labels = system.weights.toarray(), system.labels
    faint = (basis.weights != 0) & (np.abs(basis.weights) < sized.size.min_weight)
    dropped = tuple(
        DroppedWeight(labels[i], labels[j], weights[i, j], (i, j))
        for i, j in np.argwhere(faint).tolist()
    )
    volts, radians = tuple(units.signal_volts.tolist()), ideal.duration * rate
    program = Program(system, scaling, rate, rate / sized.size.rate, dropped, volts)
    calibrator = ModalCalibrator(hardware.trims, sized.size, basis, radians, scaling.full_scale)
    return LinearDesign(hardware, program, corner, calibrator, characterise(corner))


def holds_zero_modes(chip: Chip) -> bool:
    """Only trims keep a zero mode from drifting."""
    return chip.weights != "fixed"


def trim_ends(network: Network, periphery: Periphery) -> list[TrimEnds]:
    """Any start gives the same trims. A network that loses a zero mode is not built as it is."""
    chip, start = network.chip.model_copy(update={"range": None}), np.ones(network.system.size)
    network = replace(network, further_starts=())
    if network.system.drives:  # its signals and its window set its units
        network = replace(network, chip=chip, start=0 * start)
    else:
        network = replace(network, chip=chip, start=start, duration=None)
    ideal = linear_reference(network, holds_zero_modes(chip))
    if ideal.reduction.removed:
        return []
    basis = chip_units(ideal).basis
    _, needs = plan_trims(basis, _least_size(basis, chip, periphery))
    return [(each.target, each.source) for each in needs]


def _least_size(basis: ModalBasis, settings: Chip, periphery: Periphery) -> NeuronSize:
    process, trimmed = process_named(settings.process), settings.weights != "fixed"
    # A tile may have no room for more than the smallest.
    scale = 1 if periphery.addressed else quiet_scale(process, basis, trimmed)
    scale = min(max(1, round(scale * settings.sizing)) * settings.copies, MAX_STATED_SCALE)
    return NeuronSize(process, scale, trimmed)


def _sized(basis: ModalBasis, needs: list[Need], least: NeuronSize, order: Order) -> SizedCells:
    """A tile's neurons grow into the room that it has to spare, as far as their noise asks."""
    sized = cache(lambda scale: size_cells(basis, needs, replace(least, scale=scale)))
    addressed = order.periphery.addressed
    most = quiet_scale(order.process, basis, least.trimmed) if addressed else least.scale
    scales = range(least.scale, max(least.scale, most) + 1)
    return sized(order.best_fitting(scales, lambda scale: wired(sized(scale), order)))


def wired(sized: SizedCells, order: Order) -> LinearHardware:
    for k, drive in enumerate(order.ideal.system.drives):
        if drive.operator is None and all(each.source != k for each in sized.inputs):
            raise InputError(f"{drive.signal.name} is too weak to build. Remove it.")
    stems = stems_of(order.ideal.reduction.system.labels)
    chain = scan_order([each.target for each in sized.trims], order.placement)
    trims = tuple(sized.trims[k] for k in chain)
    return LinearHardware(
        name=order.name,
        process=order.process,
        periphery=order.periphery,
        placement=order.placement,
        copies=1,  # its cells are sized larger instead
        nodes=tuple(Nets(stem, stem, f"sum_{stem}", f"load_{stem}") for stem in stems),
        neurons=tuple(replace(x, buffered=not order.periphery.addressed) for x in sized.neurons),
        connections=sized.connections,
        trims=trims,
        inputs=sized.inputs,
    )
