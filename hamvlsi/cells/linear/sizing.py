"""This module sizes the linear cells for a network's weights.

It needs no simulation, since calibration corrects what its typical figures miss. A weight of 1 is
the frequency of the fastest mode.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hamvlsi.cells.linear.amplifier import Amplifier
from hamvlsi.cells.linear.hardware import SynapseSite, TrimSite, loads_of
from hamvlsi.cells.linear.modal import ModalBasis
from hamvlsi.cells.linear.neuron import Integrator
from hamvlsi.cells.linear.noise_budget import noise_error
from hamvlsi.cells.linear.resistors import Branch
from hamvlsi.cells.linear.synapse import ResistorSynapse
from hamvlsi.cells.linear.trim import MAX_BITS, RADIX, Trim, string_ohms
from hamvlsi.cells.linear.trim_plan import (
    Disturbances,
    Need,
    equilibrium_shifts,
    offset_trims,
    opposing,
    weight_trims,
    with_close_modes,
)
from hamvlsi.models.system import Floats
from hamvlsi.pdk.process import Process

RANGE_VOLTS = 0.7  # of a state; the amplifiers are linear to about 0.9 V
RATE = 2 * math.pi * 32e3  # of the fastest mode: 16 samples a period at 500 kS/s
KT_JOULES = 4.14e-21
PLATES = 2  # of the smallest neuron
MAX_SCALE, MAX_STATED_SCALE = 24, 64  # that noise alone, and that `[chip]` too, can ask for
ZERO_MODE_SCALE = 12  # at least: such a mode may fill the range, and leave the motion little
MAX_SUMMED_SCALE = 192  # over its neurons: a chip of 2 or 3 pairs may be as large as one of 4
# Without trims, it takes large capacitors to keep the lags small, and long resistors to match.
FIXED_PLATES, FIXED_RATE, FIXED_DRIVE = 16 * PLATES, RATE / 24, 2

# The second stage has few sizes, since Monte Carlo characterises each.
DRIVES = 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256

# For a network of up to SMALL_PAIRS, and then for a larger one: the trajectory error to allow
# noise, and the error to allow each pole after trimming.
SMALL_PAIRS, NOISE_GOALS, POLE_GOALS = 4, (0.0045, 0.01), (3e-5, 6e-5)
DRIVEN_NOISE_GOAL = 0.002  # it has no fitted time scale to take up some of the noise
FLICKER_WEIGHT = 1.8  # it enters the calibration too, and one slow mode makes it vary widely
TRIM_OUTPUT_WEIGHT = 0.5  # what a trim adds to its target's noise
BRIDGE_VOLTS = 2e-3  # RMS, a radian: the offset that the mismatch of its own bridge gives it
MIN_BITS = 3
MAX_SIDE_BY_SIDE, SPARE_REACH = 4, 0.2  # a trim that falls short by less than that stays alone


@dataclass(frozen=True)
class NeuronSize:
    """A size says how much larger than the smallest a chip's neurons are."""

    process: Process
    scale: int  # of every capacitor, conductance and first stage: noise falls as its root
    trimmed: bool

    @property
    def plates(self) -> int:
        return self.scale * (PLATES if self.trimmed else FIXED_PLATES)

    @property
    def rate(self) -> float:
        return RATE if self.trimmed else FIXED_RATE

    @property
    def farads(self) -> float:
        return self.plates * self.process.sizes.plate_farads

    @property
    def unit_siemens(self) -> float:
        return self.farads * self.rate

    @property
    def min_weight(self) -> float:
        return 1 / (self.process.sizes.max_synapse_ohms * self.unit_siemens)

    @property
    def lag_seconds(self) -> float:
        """That of a neuron's amplifier, whose own input loads it."""
        sizes = self.process.sizes
        return sizes.amplifier_lag_seconds * (1 + sizes.input_farads * self.scale / self.farads)

    def make_up(self, inverse_gains: Floats, summed_siemens: Floats) -> Floats:
        """The factor on each neuron's weights that makes up for the current that they lose.

        The summing lines are not quite a virtual ground, so their own conductance takes some.
        """
        sizes = self.process.sizes
        ohms = sizes.amplifier_lag_seconds / self.farads + sizes.switch_ohms / 2 / self.scale
        return 1 + inverse_gains + summed_siemens * ohms

    def neuron(self, drive: int, lag_seconds: float) -> Integrator:
        """A neuron whose lead cancels this lag."""
        lead_ohms = round(float(lag_seconds) / self.farads, -1)
        amplifier = Amplifier(self.process, self.scale, drive)
        return Integrator(amplifier, self.plates, lead_ohms, buffered=True)


@dataclass(frozen=True, eq=False)
class SizedCells:
    size: NeuronSize
    neurons: tuple[Integrator, ...]
    connections: tuple[SynapseSite, ...]
    trims: tuple[TrimSite, ...]
    inputs: tuple[SynapseSite, ...] = field(default=(), kw_only=True)


def quiet_scale(process: Process, basis: ModalBasis, trimmed: bool) -> int:
    """The least scale at which noise leaves room for the other errors."""
    goal = DRIVEN_NOISE_GOAL if basis.driven else NOISE_GOALS[len(basis.poles) > 2 * SMALL_PAIRS]
    most = max(MAX_SCALE, MAX_SUMMED_SCALE // len(basis.poles))
    for scale in range(ZERO_MODE_SCALE if basis.zero_modes.any() else 1, most):
        size = NeuronSize(process, scale, trimmed)
        loads = _summed(basis, _connections(basis.weights, size), (), size) + TRIM_OUTPUT_WEIGHT
        white = 4 * KT_JOULES * loads / size.farads
        flicker = (FLICKER_WEIGHT * loads * process.sizes.flicker_volts) ** 2 / scale
        if noise_error(basis, white, flicker) <= goal * RANGE_VOLTS:
            return scale
    return most


def plan_trims(basis: ModalBasis, size: NeuronSize) -> tuple[ModalBasis, list[Need]]:
    """The basis with its close modes, and the trims that a chip of this size, or more, needs."""
    count, connections = len(basis.poles), _connections(basis.weights, size)
    disturbances = _disturbances(basis, connections, size)
    basis = with_close_modes(basis, disturbances)
    if not size.trimmed:
        return basis, []
    needs = weight_trims(basis, disturbances, POLE_GOALS[count > 2 * SMALL_PAIRS])
    needs = [part for need in needs for part in _shared_out(need, size)]
    trims = [trim_site(need, size) for need in needs]
    offset_volts = size.process.sizes.offset_volts
    sigmas_volts = _summed(basis, connections, trims, size) * offset_volts / math.sqrt(size.scale)
    if not basis.zero_modes.any():
        return basis, needs + offset_trims(basis, sigmas_volts)
    # A larger neuron has less offset to trim. A weaker output makes the steps finer to match, and
    # shrinks the bridge's own offset and the errors of its bits with them.
    share = 1 / math.sqrt(size.scale)
    offsets = offset_trims(basis, np.hypot(sigmas_volts, share * BRIDGE_VOLTS))
    offsets = [x._replace(step=share * x.step, output_share=share) for x in offsets]
    return basis, needs + [part for need in offsets for part in _shared_out(need, size)]


def _summed(
    basis: ModalBasis,
    connections: Sequence[SynapseSite],
    trims: Sequence[TrimSite],
    size: NeuronSize,
) -> Floats:
    """The conductance on each neuron's summing lines, as a weight."""
    inputs = _connections(basis.inputs, size)
    _, siemens = loads_of(size.process, connections, trims, len(basis.poles), inputs)
    return siemens / size.unit_siemens


def size_cells(basis: ModalBasis, needs: Sequence[Need], size: NeuronSize) -> SizedCells:
    process, sizes = size.process, size.process.sizes
    count, connections = len(basis.poles), _connections(basis.weights, size)
    trims = _balanced([trim_site(need, size) for need in needs], basis)
    if not size.trimmed:  # a synapse from each neuron to itself makes up its amplifier's loss
        connections = _connections(basis.weights + np.eye(count) / sizes.min_gain, size)
    driven, summed = loads_of(process, connections, trims, count, _connections(basis.inputs, size))
    wanted = np.maximum(
        driven / sizes.load_a_drive_siemens * (1 if size.trimmed else FIXED_DRIVE), 4 * size.scale
    )
    drives = [drive_for(each) for each in wanted]
    losses = inverse_gains(process, driven, drives)
    weights, make_up = basis.weights, size.make_up(losses, summed)
    if not size.trimmed:
        weights = weights + np.diag(losses * summed / size.unit_siemens / make_up)
    neurons = tuple(map(size.neuron, drives, _lags_seconds(basis, connections, size)))
    synapses, from_pins = (tuple(_connections(x, size, make_up)) for x in (weights, basis.inputs))
    return SizedCells(size, neurons, synapses, tuple(trims), inputs=from_pins)


def _balanced(sites: Sequence[TrimSite], basis: ModalBasis) -> list[TrimSite]:
    """The same trims, with some crossed so that what their switches rectify cancels.

    That is some tens of microvolts from each. It goes as the square of the motion, so calibration
    cannot take it out, and trims that all faced one way would push the slowest mode together.
    """
    # A trim across the supply carries no signal to rectify.
    strengths = [(x.source is not None) * x.trim.reach_siemens / x.trim.input_ohms for x in sites]
    pushes = equilibrium_shifts(basis)[[x.target for x in sites]] * np.c_[strengths]
    flags = opposing(pushes)
    return [
        x._replace(trim=replace(x.trim, crossed=flag)) for x, flag in zip(sites, flags, strict=True)
    ]


def drive_for(units: float) -> int:
    return next((each for each in DRIVES if each >= units), DRIVES[-1])


def inverse_gains(process: Process, driven_siemens: Floats, drives: Sequence[int]) -> Floats:
    sizes = process.sizes
    return 1 / sizes.unloaded_gain + driven_siemens / sizes.gain_a_drive_siemens / np.array(drives)


def _connections(
    weights: Floats, size: NeuronSize, make_up: Floats | float = 1
) -> list[SynapseSite]:
    sites, factors = [], np.broadcast_to(make_up, len(weights))
    for i, j in np.argwhere(abs(weights) >= size.min_weight).tolist():
        ohms = 1 / abs(weights[i, j]) / size.unit_siemens
        synapse = ResistorSynapse.of(size.process, ohms, factors[i])
        sites.append(SynapseSite(i, j, int(np.sign(weights[i, j])), synapse))
    return sites


def _synapse_lags(
    connections: Sequence[SynapseSite], weights: Floats, farads_per_um: float
) -> Floats:
    lags = np.zeros(weights.shape)
    for each in connections:
        lags[each.target, each.source] = each.synapse.lag_seconds(farads_per_um)
    return lags


def doubtful_delay_seconds(process: Process, connections: Sequence[SynapseSite]) -> float:
    """A quarter of the lag that the layout adds to the synapses, on average."""
    return mean_lag_seconds(connections, np.ptp(process.sizes.resistor_farads_per_um) / 4)


def mean_lag_seconds(connections: Sequence[SynapseSite], farads_per_um: float) -> float:
    lags = [each.synapse.lag_seconds(farads_per_um) for each in connections]
    return float(np.average(lags, weights=[each.synapse.siemens[0] ** 2 for each in connections]))


def _lags_seconds(
    basis: ModalBasis, connections: Sequence[SynapseSite], size: NeuronSize
) -> Floats:
    """Each neuron's lag, with that of its synapses.

    A fixed chip is sized for its layout. Trims reach both that and the schematic from halfway. A
    lead shows its state early, which no map undoes under a drive, so a driven chip's are all alike.
    """
    low, high = size.process.sizes.resistor_farads_per_um
    lags = _synapse_lags(connections, basis.weights, (low + high) / 2 if size.trimmed else high)
    shares = basis.weights**2 + 1e-100  # a neuron may have no synapse
    means = np.average(lags, axis=None if basis.inputs.size else 1, weights=shares)
    return np.full(len(shares), size.lag_seconds) + means


def mismatch_of(branches: Sequence[Branch]) -> float:
    """The relative mismatch of a weight. A pair averages its two wires, and a shunt is alone."""
    variance = sum((0.25 if x.side else 1) / x.whole_um for x in branches)
    return branches[0].process.sizes.resistor_mismatch * math.sqrt(variance)


def _disturbances(
    basis: ModalBasis, connections: Sequence[SynapseSite], size: NeuronSize
) -> Disturbances:
    """The fractions here cover mismatch, the corners, and extractors that differ by a quarter."""
    sizes = size.process.sizes
    weights, count, low, high = basis.weights, len(basis.poles), *sizes.resistor_farads_per_um
    sigmas = np.zeros_like(weights)
    for target, source, _, synapse in connections:
        sigmas[target, source] = abs(weights[target, source]) * mismatch_of(synapse.branches)
    summed = _summed(basis, connections, (), size) + TRIM_OUTPUT_WEIGHT
    lagging = weights * _synapse_lags(connections, weights, (low + high) / 2) * size.rate
    leads = _lags_seconds(basis, connections, size) * size.rate
    amplifier = sizes.amplifier_lag_seconds * size.rate
    # The leads cancel the synapses' lags only on average.
    uncancelled = (leads - amplifier)[:, None] * weights - lagging
    return Disturbances(
        weights=sigmas,
        weight_lags=0.1 * abs(lagging),
        gains=0.001 / size.scale + 0.05 * summed * amplifier,
        losses=0.1 * summed / sizes.min_gain,
        lags=0.05 * leads,
        common=(
            (np.diag(0.4 * summed / sizes.min_gain), 0),
            (0.3 * lagging, 1),
            (0.5 * uncancelled, 1),
            (0.06 * amplifier * np.eye(count), 2),
        ),
    )


def _shared_out(need: Need, size: NeuronSize) -> list[Need]:
    """A slow mode can need more reach than a trim has with such fine steps, so it gets several."""
    reach = trim_site(need, size).trim.reach_siemens / size.unit_siemens
    reach *= size.process.supply_volts if need.source is None else 1
    count = min(math.ceil((1 - SPARE_REACH) * need.reach / reach), MAX_SIDE_BY_SIDE)
    return [need._replace(reach=need.reach / count)] * count


def trim_site(need: Need, size: NeuronSize) -> TrimSite:
    """A trim's weight is its string's resistance over its input arms', times its output's."""
    process, sizes = size.process, size.process.sizes
    output_weight = need.output_share * TRIM_OUTPUT_WEIGHT
    output_ohms, level = 1 / (output_weight * size.unit_siemens), 0.5
    reach, step = need.reach, need.step
    if need.source is None:
        level = sizes.common_volts / process.supply_volts
        reach, step = reach / process.supply_volts, step / process.supply_volts
    by_input_ohm = output_weight * (1 - level)  # the weight of a string as large as an arm
    fine_ohms = by_input_ohm * sizes.trim_step_ohms / RADIX / step
    longest_ohms = string_ohms(process, MAX_BITS)
    reaching_ohms = by_input_ohm * longest_ohms / (2 * reach) - longest_ohms
    wanted_ohms = min(reaching_ohms, max(fine_ohms, sizes.light_input_ohms))
    input_ohms = float(np.clip(round(wanted_ohms, -4), *sizes.trim_input_ohms))
    for bits in range(MIN_BITS, MAX_BITS + 1):
        trim = Trim(process, bits, input_ohms, round(output_ohms, -3), level=level)
        if (reached := trim.reach_siemens / size.unit_siemens / reach) >= 1:
            break
    else:
        trim = replace(trim, output_ohms=round(output_ohms * max(reached, 0.3), -3))
    if input_ohms < fine_ohms * math.sqrt(RADIX):  # one more bit takes less area than longer arms
        trim = replace(trim, bits=trim.bits + 1, fine=True)
    return TrimSite(need.target, need.source, trim)
