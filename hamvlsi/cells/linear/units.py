"""This module puts a linear network into a chip's units: volts, and radians of its own time."""

from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.cells.linear.modal import DrivenMotion, ModalBasis
from hamvlsi.cells.linear.sizing import RANGE_VOLTS
from hamvlsi.dynamics.linear_reference import LinearReference
from hamvlsi.dynamics.scaling import DRIVE, Scaling
from hamvlsi.errors import InputError
from hamvlsi.models.system import Floats

FULL_SCALE_VOLTS = RANGE_VOLTS / DRIVE
SAMPLES = 4_001
MAX_INPUT_WEIGHT = 1  # before it is rounded up: more would overload a neuron's amplifier
# A resonant drive needs little weight, which a steady input could not measure. So it gets enough
# for such an input to swing a state by this fraction of the range, up to so many times more.
STEADY_SWING, MAX_BOOST = 0.5, 8
# At critical damping a mode's two poles merge. This bounds 1 / sqrt|1 - ratio^2|, more or less.
# Beyond it the chip is calibrated in the modes of the first of these dampings that is within it.
MAX_SKEW, DAMPING_FACTORS = 3.5, (1, 0.92, 0.85, 1.08, 0.78, 1.15, 0.7)


@dataclass(frozen=True, eq=False)
class ChipUnits:
    """The chip's units say how a network's states, time and signals stand on it."""

    scaling: Scaling
    rate: float  # a radian of the chip's time, in the user's
    signal_volts: Floats  # by drive: those on its pins for a signal of 1
    basis: ModalBasis  # the network in these units


def chip_units(ideal: LinearReference) -> ChipUnits:
    """The fastest mode has a rate of 1, unless a drive makes the motion faster still."""
    system, scaling = ideal.reduction.system, _centred(ideal)
    if ideal.modes.zero.any() and not ideal.keeps_zero_energy:
        raise InputError(
            "A free body that its damping or its drive can move has no place of rest, and a chip "
            "would drift. Tie it down with a spring."
        )
    scaled = scaling.apply(system)
    pushes = np.reshape([x.weights for x in scaled.drives], (-1, system.size)).T / DRIVE
    for drive in system.drives:
        if not drive.weights.any():
            raise InputError(f"{drive.signal.name} acts on nothing. Remove it, or give it a force.")
    peaks = np.array([each.signal.peak(ideal.duration) for each in system.drives])
    strongest = np.abs(pushes).max(axis=0)
    rate = max(ideal.rate, _motion_rate(ideal), *(strongest * peaks / MAX_INPUT_WEIGHT))
    basis = modal_basis(ideal, scaling, rate)
    basis = replace(basis, inputs=pushes / strongest, zero_rate=ideal.zero_rate / rate)
    radians, needed = rate * ideal.duration, strongest * peaks / rate
    steady = STEADY_SWING / basis.steady_swings(radians)
    if ideal.driven and not ideal.still:
        motion = ideal.built_motion(np.linspace(0, ideal.duration, SAMPLES)) / scaling.range
        squares = motion.var(axis=0).reshape(2, -1).mean(axis=1)
        basis = replace(basis, driven=DrivenMotion(radians, squares.clip(1e-12)))
    weights = np.where(needed > 0, steady.clip(needed, MAX_BOOST * needed), steady)
    # A power of two lets signals of about one size share a chip.
    weights = np.exp2(np.ceil(np.log2(weights) - 1e-9))
    volts = RANGE_VOLTS * strongest / rate / weights
    return ChipUnits(scaling, rate, volts, replace(basis, inputs=basis.inputs * weights))


def _motion_rate(ideal: LinearReference) -> float:
    """The RMS frequency of a driven motion, in the faster group of states."""
    if not ideal.driven or ideal.still:
        return 0.0
    system, times = ideal.reduction.system, np.linspace(0, ideal.duration, SAMPLES)
    states = ideal.built_motion(times)
    rates, moves = (
        np.array([np.linalg.norm(x) for x in system.by_group(each).values()])
        for each in (system.rates(states, times), states - ideal.small_motions[1])
    )
    return float((rates / moves.clip(1e-300)).max())


def _centred(ideal: LinearReference) -> Scaling:
    """The chip has no constant inputs, so it is always centred on the equilibrium."""
    scaling, rest = ideal.scaling, ideal.small_motions[1]
    if np.array_equal(scaling.centre, rest):
        return scaling
    times, motions = np.linspace(0, ideal.duration, SAMPLES), ideal.from_each_start
    motion = np.vstack([x.built_motion(times) for x in motions if isinstance(x, LinearReference)])
    growth = max(1, (np.abs(motion - rest) / scaling.range).max())
    return Scaling(growth * scaling.full_scale, rest)


def modal_basis(ideal: LinearReference, scaling: Scaling, rate: float) -> ModalBasis:
    system, full_scale, modes = ideal.reduction.system, scaling.full_scale, ideal.modes
    weights, free = (scaling.apply(x).weights.toarray() / rate for x in (system, system.unforced))
    right = modes.shapes / full_scale[:, None]
    norms, poles = np.linalg.norm(right, axis=0), 1j * modes.frequencies / rate
    right, left = right / norms, modes.left * full_scale * norms[:, None]
    whole = np.r_[poles, poles.conj()], np.c_[right, right.conj()], np.r_[left, left.conj()]
    undamped = ModalBasis(free, *whole, np.eye(len(free), dtype=bool), np.zeros((len(free), 0)))
    if not ideal.damped:
        return undamped
    # In coordinates whose squares are the modes' energies, undamped modes are at right angles.
    to_energy = np.r_[modes.left, modes.left.conj()] * full_scale

    def skew(basis: ModalBasis) -> float:
        if not np.allclose(basis.left @ basis.right, np.eye(len(free))):
            return np.inf
        lengths = np.linalg.norm(to_energy @ basis.right, axis=0)
        return (lengths * np.linalg.norm(basis.left @ np.linalg.inv(to_energy), axis=1)).max()

    bases = [_damped(weights, undamped, each) for each in DAMPING_FACTORS]
    return min(bases, key=lambda each: max(skew(each), MAX_SKEW))


def _damped(weights: Floats, undamped: ModalBasis, factor: float) -> ModalBasis:
    """The weights in the modes that they would have with this multiple of their damping."""
    poles, right = np.linalg.eig(weights + (factor - 1) * (weights - undamped.weights))
    upper, real = np.flatnonzero(poles.imag > 0), np.flatnonzero(poles.imag == 0)
    upper = upper[np.argsort(np.abs(poles[upper]))]
    poles, right = (
        np.concatenate([x[..., upper], x[..., real], x[..., upper].conj()], axis=-1, dtype=complex)
        for x in (poles, right)
    )
    left = np.linalg.pinv(right, 1e-300)
    return ModalBasis(
        weights, poles, right, left, undamped.close, undamped.inputs, len(real), undamped
    )
