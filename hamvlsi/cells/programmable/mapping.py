"""This module rewrites a linear network in the states of a programmable chip."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.cells.linear.modal import ModalBasis
from hamvlsi.cells.linear.units import chip_units, modal_basis
from hamvlsi.cells.programmable.blueprint import size_of
from hamvlsi.cells.programmable.embedding import embedding
from hamvlsi.cells.programmable.hardware import ProgrammableHardware
from hamvlsi.cells.programmable.switched import code_table
from hamvlsi.dynamics.form import symplectic_unit
from hamvlsi.dynamics.linear_reference import LinearReference
from hamvlsi.dynamics.modes import modes
from hamvlsi.dynamics.scaling import DRIVE, Scaling
from hamvlsi.errors import InputError
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import Floats, System

# A slow mode magnifies an error in coupled weights by the square of the span, and in an oscillator
# of its own only by the span.
MAX_EMBEDDED_SPAN, MAX_SPAN = 4, 50
MIN_GAP = 0.02  # between poles: the couplings of closer ones would need trims of their own
DAMPING_RESERVE = 0.75  # of a damping term's reach: the rest is for its chip's own losses
MAX_EMBEDDED_SLOWING = 1.5
IDLE_FREQUENCIES = np.linspace(0.3, 0.9, 25)
MIN_AMPLITUDE = 1e-6  # of the largest mode's, for the range of a mode that does not move

EMBEDDED = "The network is on the chip as it stands, with its states on the neurons {}."
REDUCED = "The network runs as its normal modes, one on each q-p pair of the chip, since {}."
IDLE = "The chip's other {} pairs stay at rest, as oscillators that are joined to nothing."


@dataclass(frozen=True, eq=False)
class ChipMapping:
    """A chip mapping is a network's reference in a chip's states, and its weights there."""

    ideal: LinearReference
    rate: float  # a radian of the chip's time, in the user's
    basis: ModalBasis
    notes: tuple[str, ...]


def map_onto(hardware: ProgrammableHardware, ideal: LinearReference) -> ChipMapping:
    """It embeds the network's graph if that will be accurate, and else takes its modes."""
    built, slots = ideal.reduction.system, hardware.neuron_count // 2
    if built.pairs > slots:
        raise InputError(
            f"The network needs {built.pairs} pairs, and the chip has {slots}. "
            "`hamvlsi reduce --to modes` can keep fewer."
        )
    units, (least, most_damping) = chip_units(ideal), _limits(hardware)
    weights, poles, full_scale = units.basis.weights, units.basis.poles, units.scaling.full_scale
    if units.basis.ideal_couplings.any():
        raise InputError(
            "A mode is within about 4% of critical damping, which a programmable chip cannot hold. "
            'Build the network with weights = "trimmed".'
        )
    pattern = np.zeros((2 * slots,) * 2, bool)
    for _, target, source, _ in (hardware.sites[k] for k in hardware.synapse_sites):
        pattern[target, source] = True
    into, apart = embedding(weights != 0, pattern), ~np.eye(built.size, dtype=bool)
    slowing = max(1, np.abs(weights).max(), np.abs(np.diag(weights)).max() / most_damping)
    reasons = {
        "its graph does not embed in the chip's pattern": into is None,
        "its damping is too heavy for a few of the neurons": slowing > MAX_EMBEDDED_SLOWING,
        "its slowest mode would magnify the errors of coupled weights": (
            np.abs(poles).min() * MAX_EMBEDDED_SPAN < 1
        ),
        "two of its modes are too close to tell apart": (
            np.abs(poles - poles[:, None])[apart].min() < MIN_GAP
        ),
        "it has weights below the synapses' range": (
            np.abs(weights[apart & (weights != 0)]).min() < least * slowing
        ),
    }
    if reason := next((text for text, holds in reasons.items() if holds), None):
        outward, weights = _as_modes(units.basis)
        slowing = max(1, np.abs(np.diag(weights)).max() / most_damping)
        _require_span(poles, slowing)
        into = np.eye(2 * slots)[:, np.r_[: built.pairs, slots : slots + built.pairs]]
        notes, outward = [REDUCED.format(reason)], full_scale[:, None] * outward
        scales, undamped = _mode_scales(ideal, outward, units.scaling), weights * apart
    else:
        assert into is not None
        stems = (hardware.nets[k].out for k in np.abs(into).argmax(axis=0))
        notes, outward = [EMBEDDED.format(", ".join(stems))], np.diag(full_scale)
        scales, undamped = np.ones(built.size), (units.basis.undamped or units.basis).weights
    if slots > built.pairs:
        notes.append(IDLE.format(slots - built.pairs))
    idle = _idle_weights(into, np.abs(poles) / slowing) * slowing
    whole, free = (units.rate * (into @ each @ into.T + idle) for each in (weights, undamped))
    to_built = StateMap(outward * scales @ into.T, units.scaling.centre)
    found = _in_states(ideal, _system(whole, free, ideal.damped), to_built)
    basis = modal_basis(found, found.scaling, rate := units.rate * slowing)
    close = np.abs(basis.poles - basis.poles[:, None]) < MIN_GAP / 2
    return ChipMapping(found, rate, replace(basis, close=close), tuple(notes))


def _limits(hardware: ProgrammableHardware) -> tuple[float, float]:
    """The least weight that a synapse is sure to have, and the most damping of one neuron."""
    unit, sites = size_of(hardware).unit_siemens, hardware.sites
    synapse = code_table(sites[hardware.synapse_sites[0]].cell).siemens
    damping = code_table(next(x.cell for x in sites if x.source == x.target)).siemens
    return 1.5 * synapse[synapse > 0].min() / unit, -DAMPING_RESERVE * damping.min() / unit


def _as_modes(basis: ModalBasis) -> tuple[Floats, Floats]:
    """De Wilde's reduction to oscillators: the map from their states, and their weights."""
    if basis.reals:
        raise InputError(
            "A mode is overdamped, and a programmable chip has too little damping for that. "
            'Build the network with weights = "trimmed".'
        )
    upper = slice(len(basis.poles) // 2)
    right, poles = basis.right[:, upper], np.diag(basis.poles[upper])
    weights = np.block([[poles.real, poles.imag], [-poles.imag, poles.real]])
    return np.c_[right.real, right.imag], weights


def _require_span(poles: np.ndarray, slowing: float) -> None:
    if (span := slowing / np.abs(poles).min()) > MAX_SPAN:
        cause = "With its damping, its rates" if slowing > 1 else "Its frequencies"
        raise InputError(
            f"{cause} span {span:.3g} to 1, and a programmable chip holds {MAX_SPAN} to 1. "
            "`hamvlsi reduce --to modes` can keep a band of them."
        )


def _mode_scales(ideal: LinearReference, outward: Floats, scaling: Scaling) -> Floats:
    """Each oscillator fills its neurons' range, however small its part in the motion is."""
    starts = np.transpose([each.start - scaling.centre for each in ideal.from_each_start])
    amplitudes = np.hypot(*np.split(np.linalg.solve(outward, starts), 2)).max(axis=1) / DRIVE
    return np.tile(amplitudes.clip(MIN_AMPLITUDE * (amplitudes.max() or 1 / MIN_AMPLITUDE)), 2)


def _idle_weights(into: Floats, frequencies: Floats) -> Floats:
    """Each pair that the network leaves free gets a frequency that is far from all the others."""
    slots = len(into) // 2
    idle = np.zeros(slots)
    for slot in np.flatnonzero(~into[:slots].any(axis=1)):
        gaps = np.abs(IDLE_FREQUENCIES[:, None] - np.r_[frequencies, idle]).min(axis=1)
        idle[slot] = IDLE_FREQUENCIES[gaps.argmax()]
    return np.diag(np.tile(idle, 2)) @ symplectic_unit(slots)


def _system(weights: Floats, undamped: Floats, damped: bool) -> System:
    free = System(csr_array(undamped), np.zeros(len(weights)))
    if not damped:
        return free
    pairs = free.pairs
    return replace(
        free,
        weights=csr_array(weights),
        damping=csr_array((undamped - weights)[pairs:, pairs:]),
        before_forcing=free,
    )


def _in_states(ideal: LinearReference, system: System, to_built: StateMap) -> LinearReference:
    """The reference, with `system` as the one that is built. Its states are the chip's outputs."""
    scaling, found = Scaling(np.ones(system.size), np.zeros(system.size)), modes(system.unforced)
    used = to_built.matrix.any(axis=0)

    def rewritten(each: LinearReference) -> LinearReference:
        start, reduction = np.zeros(system.size), each.reduction
        start[used] = np.linalg.solve(to_built.matrix[:, used], each.start - to_built.offset)
        state_map = reduction.state_map.after(to_built)
        reduction = replace(reduction, system=system, start=start, state_map=state_map)
        return replace(each, reduction=reduction, start=start, modes=found, scaling=scaling)

    first, *further = (
        rewritten(x) for x in ideal.from_each_start if isinstance(x, LinearReference)
    )
    return replace(first, further=tuple(further))
