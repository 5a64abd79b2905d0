"""The verdict on a non-linear network: its trajectory, its energy, its end and its whole field."""

from dataclasses import replace

import numpy as np

from hamvlsi import dynamics
from hamvlsi.circuit.design import Design
from hamvlsi.dynamics.course import Course
from hamvlsi.dynamics.form import ROUND_OFF
from hamvlsi.models.system import Floats
from hamvlsi.verification.field import MeasuredField, field_errors
from hamvlsi.verification.figures import Comparison, energy_change
from hamvlsi.verification.modes import check_modes
from hamvlsi.verification.small_signal import LinearModel
from hamvlsi.verification.terms import worst_term
from hamvlsi.verification.verdict import (
    MAX_MISFIT,
    Check,
    Verdict,
    doubt_check,
    drift_check,
    exercised_modes,
    measure_transient,
    modes_check,
    never_checked,
    term_check,
    trajectory_checks,
    weights_as_built,
)
from hamvlsi.verification.waveforms import Waveforms

FLOOR = 0.1  # of a natural size: what ends at zero, or starts at rest, is judged against this


def judge_course(
    course: Course,
    design: Design,
    waveforms: Waveforms | Check,
    field: MeasuredField,
    linear: LinearModel | None,
) -> Verdict:
    """`linear` is the circuit's model at the centre of the motion, where that has modes."""
    limits, transient = course.limits, None
    if isinstance(waveforms, Check):
        checks = [waveforms]
    else:
        transient = measure_transient(course, design, waveforms)
        comparison = transient.comparison
        checks = trajectory_checks(comparison, limits, design.corner)
        if course.system.energy is not None:
            states = waveforms.states[: len(comparison.times)]
            energy, check = _energy(course, comparison.times, states, field)
            transient = replace(transient, energy=energy)
            checks.append(check)
        if course.settles:
            checks.append(final_state_check(course, comparison))
    errors = field_errors(design, field)
    worst = f"worst in {course.system.labels[errors.argmax()]}"
    checks.append(Check("field_error", float(errors.max()), limits.field_error, worst))
    checks.append(term_check(design, worst_term(design, field.vertices, field.vertex_rates)))
    verdict = Verdict(
        tuple(checks), (), None, None, transient, _not_checked(course, design, linear)
    )
    return verdict if linear is None else _with_modes(verdict, course, design, linear)


def final_state_check(course: Course, comparison: Comparison) -> Check:
    """The worst state's miss, over the largest of its group."""
    system, wanted = course.system, course.system.shown(course.motion([course.duration])[0])
    sizes = np.maximum(np.abs(wanted), FLOOR * comparison.sizes)
    largest = np.repeat([each.max() for each in system.by_group(sizes).values()], system.sizes)
    misses = np.abs(comparison.final - wanted) / largest
    worst = f"worst in {system.labels_of(system.names)[misses.argmax()]}"
    return Check("final_state_error", float(misses.max()), course.limits.final_state, worst)


def _energy(
    course: Course, times: Floats, states: Floats, field: MeasuredField
) -> tuple[Floats | None, Check]:
    energy = course.system.energy
    assert energy is not None
    start, end = energy.value(course.motion([0, times[-1]]))
    with np.errstate(invalid="ignore", divide="ignore"):
        found, spread = energy.value(states), float(np.nanstd(energy.value(field.states)))
    if not np.isfinite(found).all():
        name = "energy_drift" if course.conserved else "energy_rise"
        return None, Check(name, 1.0, 0, f"the circuit left the states that have {energy.name}")
    if course.conserved:
        whole = spread if course.still else max(_energy_of_motion(course), ROUND_OFF * spread)
        change = (found - start) / whole
        return change, drift_check(times, change[None], course.limits)
    rise = (found - np.minimum.accumulate(found)).max() / max(start - end, FLOOR * spread)
    return found, Check("energy_rise", float(rise), course.limits.energy_rise, f"of {energy.name}")


def _energy_of_motion(course: Course) -> float:
    """Above that of its centre. Where H is indefinite, the sum of its modes' absolute energies."""
    energy, centre, small = course.system.energy, course.motion.centre, course.linearised
    assert energy is not None and centre is not None
    if small is not None and np.ptp(dynamics.modes(small).signs):
        return float(np.abs(dynamics.mode_energies(small, course.start - centre)).sum())
    return abs(float(energy.value(course.start) - energy.value(centre)))


def _with_modes(verdict: Verdict, course: Course, design: Design, linear: LinearModel) -> Verdict:
    assert course.linearised is not None and course.motion.centre is not None
    ideal = dynamics.modes(course.linearised)
    weights, defect = weights_as_built(design, linear)
    energies = dynamics.mode_energies(course.linearised, course.start - course.motion.centre)
    exercised = exercised_modes(ideal, energies, course) & (verdict.transient is not None)
    modes = check_modes(ideal, weights, exercised.tolist(), 0, course.limits)
    checks = modes_check(modes), Check("small_signal_misfit", linear.misfit, MAX_MISFIT)
    drawn_checks: tuple[Check, ...] = ()
    if verdict.transient and verdict.transient.energy is not None:
        change = energy_change(verdict.transient.comparison.times, verdict.transient.energy[None])
        gain = float((ideal.signs * change).max())  # H falls as a mode of negative energy grows
        drawn_checks = (doubt_check(gain, ideal, energies, course, design),)
    return replace(
        verdict,
        drawn_checks=drawn_checks,
        checks=verdict.checks + checks,
        modes=tuple(modes),
        weights=weights,
        symplectic_defect=defect,
    )


def _not_checked(course: Course, design: Design, linear: LinearModel | None) -> tuple[str, ...]:
    omissions = never_checked(design.corner)
    omissions.append(
        "the motion from other starts: across the rest of the chip's range, only the rates of the "
        "held circuit are checked" + ", and the modes of small motions" * (linear is not None)
    )
    if course.still:
        omissions.append(
            "the time scale, and the motion itself: this start moves too little to show them, so "
            "errors are shares of the states' size, or of the range if there is none"
        )
    if course.system.energy is None:
        omissions.append("any energy: this network has no potential that must fall")
    if design.addressed and course.system.exponentials:
        omissions.append("the readouts: the pads show the logarithms of your states")
    return (*omissions, "the motion after the window")
