"""This module judges a non-linear network on its trajectory, energy, final state and field."""

from dataclasses import replace

import numpy as np

from hamvlsi import dynamics
from hamvlsi.circuit.design import Design
from hamvlsi.dynamics.form import ROUND_OFF
from hamvlsi.dynamics.nonlinear_reference import NonlinearReference
from hamvlsi.models.system import Floats
from hamvlsi.verification.field import MeasuredField, field_errors
from hamvlsi.verification.figures import TrajectoryComparison, energy_change, imbalance
from hamvlsi.verification.metrics import FLOOR, FinalState
from hamvlsi.verification.modes import check_modes
from hamvlsi.verification.small_signal import LinearModel
from hamvlsi.verification.verdict import (
    MAX_MISFIT,
    Check,
    Verdict,
    balance_check,
    doubt_check,
    drift_check,
    exercised_modes,
    measure_transient,
    modes_check,
    never_checked,
    term_check,
    trajectory_checks,
    weights_as_built,
    without_damping,
)
from hamvlsi.verification.waveforms import Waveforms


def judge_nonlinear(
    ideal: NonlinearReference,
    design: Design,
    waveforms: Waveforms | Check,
    field: MeasuredField,
    linear: LinearModel | None,
) -> Verdict:
    """`linear` is the circuit's model at the centre of the motion, where that has modes."""
    limits, transient = ideal.limits, None
    if isinstance(waveforms, Check):
        checks = [waveforms]
    else:
        transient = measure_transient(ideal, design, waveforms)
        comparison = transient.comparison
        checks = trajectory_checks(comparison, limits, design)
        if _has_energy(ideal):
            states = waveforms.states[: len(comparison.times)]
            energy, check = _energy(ideal, comparison.times, states, field)
            transient = replace(transient, energy=energy)
            checks.append(check)
        if ideal.settles:
            checks.append(final_state_check(ideal, comparison))
    errors = field_errors(design, field)
    worst = f"worst in {ideal.system.labels[errors.argmax()]}"
    checks.append(Check("field_error", float(errors.max()), limits.field_error, worst))
    checks.append(term_check(design, field.worst_term))
    omissions = _not_checked(ideal, design, linear)
    verdict = Verdict(tuple(checks), (), None, None, transient, omissions)
    return verdict if linear is None else _with_modes(verdict, ideal, design, linear)


def final_state_check(ideal: NonlinearReference, comparison: TrajectoryComparison) -> Check:
    system, errors = ideal.system, FinalState.of(ideal, comparison.sizes).errors(comparison.final)
    worst = f"worst in {system.labels_of(system.names)[errors.argmax()]}"
    return Check("final_state_error", float(errors.max()), ideal.limits.final_state, worst)


def _has_energy(ideal: NonlinearReference) -> bool:
    """A drive can raise a Lyapunov function, and has no work to be balanced against it."""
    return ideal.system.energy is not None and (ideal.hamiltonian or not ideal.driven)


def _energy(
    ideal: NonlinearReference, times: Floats, states: Floats, field: MeasuredField
) -> tuple[Floats | None, Check]:
    energy = ideal.system.energy
    assert energy is not None
    start, end = energy.value(ideal.motion([0, times[-1]]))
    with np.errstate(invalid="ignore", divide="ignore"):
        found, spread = energy.value(states), float(np.nanstd(energy.value(field.states)))
    if not np.isfinite(found).all():
        name = "energy_drift" if ideal.hamiltonian else "energy_rise"
        return None, Check(name, 1.0, 0, f"the circuit left the states that have {energy.name}")
    if ideal.hamiltonian:
        whole = spread
        if ideal.motion.centre is not None and (ideal.driven or not ideal.still):
            whole = max(_energy_of_motion(ideal), ROUND_OFF * spread)
        if not ideal.conserved:
            gains, supplied = imbalance(ideal.system, times, states, ideal.motion(times))
            history = gains / (whole + supplied)
            return history, balance_check(times, history, ideal.limits)[0]
        change = (found - start) / whole
        return change, drift_check(times, change[None], ideal.limits)
    rise = (found - np.minimum.accumulate(found)).max() / max(start - end, FLOOR * spread)
    return found, Check("energy_rise", float(rise), ideal.limits.energy_rise, f"of {energy.name}")


def _energy_of_motion(ideal: NonlinearReference) -> float:
    """H above the centre's or, where H is indefinite, the sum of the modes' absolute energies."""
    energy, centre, small = ideal.system.energy, ideal.motion.centre, ideal.linearised
    assert energy is not None and centre is not None
    if small is not None and np.ptp(dynamics.modes(small).signs):
        return float(np.abs(dynamics.mode_energies(small, ideal.start - centre)).sum())
    return abs(float(energy.value(ideal.start) - energy.value(centre)))


def _with_modes(
    verdict: Verdict, ideal: NonlinearReference, design: Design, linear: LinearModel
) -> Verdict:
    assert ideal.linearised is not None and ideal.motion.centre is not None
    ideal_modes = dynamics.modes(ideal.linearised)
    weights, _ = weights_as_built(design, linear)
    assert ideal.small_motions is not None
    undamped, defect = weights_as_built(
        design, without_damping(design, ideal.small_motions[0], linear)
    )
    energies = dynamics.mode_energies(ideal.linearised, ideal.start - ideal.motion.centre)
    exercised = exercised_modes(ideal_modes, energies, ideal) & (verdict.transient is not None)
    modes = check_modes(ideal_modes, undamped, exercised.tolist(), 0, ideal.limits)
    checks = modes_check(modes), Check("small_signal_misfit", linear.misfit, MAX_MISFIT)
    post_layout_checks: tuple[Check, ...] = ()
    if verdict.transient and verdict.transient.energy is not None and design.doubtful_delay_seconds:
        change = energy_change(verdict.transient.comparison.times, verdict.transient.energy[None])
        # H falls as a mode of negative energy grows.
        gain = float((ideal_modes.signs * change).max())
        post_layout_checks = (doubt_check(gain, ideal_modes, energies, ideal, design),)
    return replace(
        verdict,
        post_layout_checks=post_layout_checks,
        checks=verdict.checks + checks,
        modes=tuple(modes),
        weights=weights,
        symplectic_defect=defect,
    )


def _not_checked(
    ideal: NonlinearReference, design: Design, linear: LinearModel | None
) -> tuple[str, ...]:
    omissions = never_checked(design)
    checked = "only the rates of the held circuit are checked"
    if linear is not None:
        checked += ", and the modes of small motions"
    omissions.append(
        f"the motion from other starts: across the rest of the chip's range, {checked}"
    )
    if ideal.still:
        omissions.append(
            "the time scale, and the motion itself: this start moves too little to show them, so "
            "errors are fractions of the states' size, or of the range if there is none"
        )
    if not _has_energy(ideal):
        omissions.append("any energy: this network has no Lyapunov function that must fall")
    if design.hardware.periphery.addressed and ideal.system.exponentials:
        omissions.append("the readouts: the pads show the logarithms of your states")
    if design.hardware.readout_stems:
        omissions.append("the readouts in motion: the run is judged at the pins of the logarithms")
    return (*omissions, "the motion after the window")
