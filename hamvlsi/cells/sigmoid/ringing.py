"""This module corrects the chip of a network that rings as it settles.

A weak damping is the small difference between a leak and a loop's gain. The activations' delay
lowers it, and it magnifies the cells' errors of gain. So ngspice measures the whole chip's poles,
and the tails are changed as little as will put them where they belong.

A large swing also turns more slowly than a small one, by the sigmoids' curvature, and any error in
that adds up to an error of phase. The activations' gain sets the curvature, so it is corrected on a
transient of the chip, while the tails keep the poles in place.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.cells.sigmoid.hardware import SigmoidHardware
from hamvlsi.cells.sigmoid.rest import Rest
from hamvlsi.circuit.design import Design
from hamvlsi.circuit.testbench import Testbench, testbench, time_limit_seconds
from hamvlsi.dynamics.reference import Reference
from hamvlsi.models.system import Floats
from hamvlsi.pdk.sky130.devices import on_grid
from hamvlsi.spice import ngspice
from hamvlsi.variation.reference import finished
from hamvlsi.verification.figures import compare
from hamvlsi.verification.metrics import FinalState, quality
from hamvlsi.verification.small_signal import measure_linear
from hamvlsi.verification.waveforms import Waveforms, read_waveforms

MIN_Q = 1.5  # a pole with less is near enough as it is
# A longer transient than this, of about a minute, is too slow to repeat.
MAX_DEVICE_STEPS = 20_000_000
ROUNDS = 4  # of the tails, and of the gain
GOOD_POLE = 0.001  # its error, over its rate of decay
GOOD_END = 0.01  # the error of the final state
# A larger error than these can correct is left for `verify` to report.
MAX_WEIGHT_STEP, MAX_GAIN_CHANGE = 0.05, 0.06
FIRST_GAIN_CHANGE = 0.01

AnyDesign = TypeVar("AnyDesign", bound=Design)


def corrected_for_ringing(design: AnyDesign, ideal: Reference, rest: Rest) -> AnyDesign:
    """The best of the chips that it tries. The gain is found by the secant method."""
    if not _rings(np.linalg.eigvals(rest.jacobian)).any():
        return design
    bench = testbench(design, ideal)
    if design.device_count * bench.stop_seconds / bench.step_seconds > MAX_DEVICE_STEPS:
        return design
    change, tried = 0.0, list[tuple[float, Floats, AnyDesign]]()
    for _ in range(ROUNDS):
        chip = _with_poles_placed(_steepened(design, 1 + change), rest)
        errors = _final_errors(chip, ideal, bench)
        tried.append((change, errors, chip))
        if np.abs(errors).max() < GOOD_END:
            break
        if len(tried) == 1:
            change = FIRST_GAIN_CHANGE
            continue
        moved = (errors - tried[0][1])[:, None]
        change *= 1 - np.linalg.lstsq(moved, errors)[0].item()
        change = float(np.clip(change, -MAX_GAIN_CHANGE, MAX_GAIN_CHANGE))
    return min(tried, key=lambda each: np.abs(each[1]).max())[2]


def _rings(poles: np.ndarray) -> np.ndarray:
    return (poles.imag > 0) & (poles.real < 0) & (quality(poles) >= MIN_Q)


def _with_poles_placed(design: AnyDesign, rest: Rest) -> AnyDesign:
    poles, shapes = np.linalg.eig(rest.jacobian)
    rings = _rings(poles)
    # To first order, a change in the Jacobian moves each pole by left @ change @ right. Dividing by
    # the decay makes the weakest damping count most.
    left, right = np.linalg.pinv(shapes)[rings] / -poles.real[rings, None], shapes[:, rings]
    terms = (each.term for each in _hardware(design).connections)
    shifts = np.transpose([left[:, term.target] * (rest.slopes(term) @ right) for term in terms])
    shifts = design.program.rate * np.r_[shifts.real, shifts.imag]
    tried = []
    for _ in range(ROUNDS):
        rates = measure_linear(design, rest.outputs).rates * design.seconds_per_unit
        errors = np.diag(left @ (rates - rest.jacobian) @ right)
        tried.append((np.abs(errors).max(), design))
        if np.abs(errors).max() < GOOD_POLE:
            break
        changes = np.linalg.lstsq(shifts, -np.r_[errors.real, errors.imag])[0]
        design = _reweighted(design, 1 + changes / max(1, np.abs(changes).max() / MAX_WEIGHT_STEP))
    return min(tried, key=lambda each: each[0])[1]


def _steepened(design: AnyDesign, factor: float) -> AnyDesign:
    """The chip with this many times the activations' gain, and the same slopes at zero."""
    hardware = _hardware(design)
    activations = tuple(
        (state, gain, replace(each, segment_nm=on_grid(each.segment_nm * factor)))
        for state, gain, each in hardware.activations
    )
    factors = (
        factor ** -sum(node >= hardware.neuron_count for node in each.term.sources)
        for each in hardware.connections
    )
    return _reweighted(
        replace(design, hardware=replace(hardware, activations=activations)), factors
    )


def _reweighted(design: AnyDesign, factors: Iterable[float]) -> AnyDesign:
    hardware, connections = _hardware(design), []
    for each, factor in zip(hardware.connections, map(float, factors), strict=True):
        synapse, weight = each.sized.synapse.trimmed(factor), each.sized.weight * factor
        connections.append(replace(each, sized=replace(each.sized, synapse=synapse, weight=weight)))
    return replace(design, hardware=replace(hardware, connections=tuple(connections)))


def _final_errors(design: Design, ideal: Reference, bench: Testbench) -> Floats:
    waveforms = _run(design, bench)
    comparison = compare(ideal, waveforms.seconds / design.seconds_per_unit, waveforms.states)
    final = FinalState.of(ideal, comparison.sizes)
    return (comparison.final - final.values) / final.sizes


@cached(ngspice.fingerprint)
def _run(design: Design, bench: Testbench) -> Waveforms:
    run = design.guided(bench.deck).run(design.files, time_limit_seconds(design, bench))
    return read_waveforms(finished(run, bench.stop_seconds), bench)


def _hardware(design: Design) -> SigmoidHardware:
    assert isinstance(design.hardware, SigmoidHardware)
    return design.hardware
