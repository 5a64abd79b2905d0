"""This module corrects the chip of a network that rings as it settles.

A weak damping is the small difference between a leak and a loop's gain. The activations' delay
lowers it, and it magnifies the cells' errors of gain. So ngspice measures the whole chip's poles,
and the tails are changed as little as will put them where they belong. Any compression of
a large swing adds up as phase, so the activations get the longer pairs that have least of it.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from hamvlsi.cells.sigmoid.activation import LINEAR_PAIR_NM
from hamvlsi.cells.sigmoid.characterise import Characteristics
from hamvlsi.cells.sigmoid.hardware import SigmoidHardware
from hamvlsi.cells.sigmoid.products import size_activation
from hamvlsi.cells.sigmoid.rest import Rest
from hamvlsi.circuit.design import Design
from hamvlsi.verification.metrics import quality
from hamvlsi.verification.small_signal import measure_linear

MIN_Q = 1.5  # a pole with less is near enough as it is
ROUNDS = 4
GOOD_POLE = 0.001  # its error, over its rate of decay
MAX_WEIGHT_STEP = 0.05  # a larger error is left for `verify` to report

AnyDesign = TypeVar("AnyDesign", bound=Design)


def corrected_for_ringing(design: AnyDesign, rest: Rest, cells: Characteristics) -> AnyDesign:
    poles, shapes = np.linalg.eig(rest.jacobian)
    rings = (poles.imag > 0) & (poles.real < 0) & (quality(poles) >= MIN_Q)
    if not rings.any():
        return design
    # To first order, a change in the Jacobian moves each pole by left @ change @ right. Dividing by
    # the decay makes the weakest damping count most.
    left, right = np.linalg.pinv(shapes)[rings] / -poles.real[rings, None], shapes[:, rings]
    terms = _hardware(design).terms
    shifts = np.transpose([left[:, term.target] * (rest.slopes(term) @ right) for term in terms])
    shifts = design.program.rate * np.r_[shifts.real, shifts.imag]
    design, tried = _with_linear_pairs(design, cells), []
    for _ in range(ROUNDS):
        rates = measure_linear(design, rest.outputs).rates * design.seconds_per_unit
        errors = np.diag(left @ (rates - rest.jacobian) @ right)
        tried.append((np.abs(errors).max(), design))
        if np.abs(errors).max() < GOOD_POLE:
            break
        changes = np.linalg.lstsq(shifts, -np.r_[errors.real, errors.imag])[0]
        design = _reweighted(design, 1 + changes / max(1, np.abs(changes).max() / MAX_WEIGHT_STEP))
    return min(tried, key=lambda each: each[0])[1]


def _with_linear_pairs(design: AnyDesign, cells: Characteristics) -> AnyDesign:
    hardware = _hardware(design)
    activations = tuple(
        (state, gain, replace(size_activation(gain, cells, LINEAR_PAIR_NM), copies=each.copies))
        for state, gain, each in hardware.activations
    )
    return replace(design, hardware=replace(hardware, activations=activations))


def _reweighted(design: AnyDesign, factors: Iterable[float]) -> AnyDesign:
    hardware, connections = _hardware(design), []
    for each, factor in zip(hardware.connections, map(float, factors), strict=True):
        synapse, weight = each.sized.synapse.trimmed(factor), each.sized.weight * factor
        connections.append(replace(each, sized=replace(each.sized, synapse=synapse, weight=weight)))
    return replace(design, hardware=replace(hardware, connections=tuple(connections)))


def _hardware(design: Design) -> SigmoidHardware:
    assert isinstance(design.hardware, SigmoidHardware)
    return design.hardware
