"""This module compares the nominal chip's figures with their limits, and gives the verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from hamvlsi import dynamics
from hamvlsi.circuit.design import Design
from hamvlsi.dynamics.linear_reference import LinearReference
from hamvlsi.dynamics.reference import Reference
from hamvlsi.dynamics.scaling import DRIVE, MAX_DRIVE
from hamvlsi.models.settings import Limits
from hamvlsi.models.system import Floats, System
from hamvlsi.verification import metrics
from hamvlsi.verification.figures import (
    TrajectoryComparison,
    balance_history,
    compare,
    energy_change,
    energy_history,
)
from hamvlsi.verification.identify import Identified, identify
from hamvlsi.verification.modes import ModeCheck, check_modes
from hamvlsi.verification.small_signal import LinearModel
from hamvlsi.verification.terms import MAX_TERM_ERROR, TermError, worst_linear_term
from hamvlsi.verification.waveforms import Waveforms

EXERCISED = 1e-3  # a mode with less than this fraction of the energy does not show in the transient
MAX_MISFIT = 1e-3
ENERGY_SAMPLES = 503
LATE = 0.9  # of the window: from then on, the mean of an energy balance is its final value
FAINT = 0.01  # of the range: a motion this small is of the order of the circuit's offsets
NO_WIRING = "the wiring's capacitance and resistance: `verify --post-layout` adds the capacitance"
OTHER_CORNERS = "other corners of process, temperature, supply and bias"
MISMATCH = "device mismatch and noise"
POWER_UP = "power-up: the run starts from the settled reset state"
NOT_CHECKED = MISMATCH, NO_WIRING, POWER_UP


@dataclass(frozen=True)
class Check:
    """A check is one figure with its limit. It passes if its magnitude is within that limit."""

    name: str
    value: float
    limit: float
    detail: str = ""

    @property
    def passed(self) -> bool:
        return bool(abs(self.value) <= self.limit)  # false for a NaN

    @property
    def severity(self) -> tuple[bool, float]:
        """It orders checks of one kind, from the safest to the worst."""
        return not self.passed, abs(self.value) / (self.limit or 1)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"passed": self.passed}


def worst_of(checks: Iterable[Check]) -> tuple[Check, ...]:
    """The worst check of each name."""
    worst: dict[str, Check] = {}
    for each in checks:
        worst[each.name] = max(worst.get(each.name, each), each, key=lambda x: x.severity)
    return tuple(worst.values())


class Judged:
    """A judged result has `checks`, and passes if they all do."""

    checks: Any  # a tuple of `Check`, which a subclass declares as a field or as a property

    @property
    def failures(self) -> list[str]:
        return [check.name for check in self.checks if not check.passed]

    @property
    def passed(self) -> bool:
        return not self.failures

    def verdict_json(self) -> dict[str, Any]:
        checks = [check.to_json() for check in self.checks]
        return {"passed": self.passed, "failures": self.failures, "checks": checks}


@dataclass(frozen=True, eq=False)
class Transient:
    """A transient holds what was measured in the nominal chip's run."""

    comparison: TrajectoryComparison
    drive: float  # the largest fraction of its full scale that a state reaches
    power_watts: float
    energy_joules: float
    # This is the change of H over the motion's energy, or else the Lyapunov function, if any.
    energy: Floats | None = None
    identified: Identified | None = None  # of a linear network


@dataclass(frozen=True, eq=False)
class Verdict(Judged):
    """A verdict holds the checks on the nominal chip, and the figures behind them."""

    checks: tuple[Check, ...]
    modes: tuple[ModeCheck, ...]
    weights: Floats | None  # as built, from the small-signal model of a network that oscillates
    symplectic_defect: float | None  # of those weights
    transient: Transient | None  # None if the run stopped early
    not_checked: tuple[str, ...]
    post_layout_checks: tuple[Check, ...] = ()  # these count only on an extracted netlist
    starts: tuple["Verdict", ...] = ()  # that from each start alone, if there are several

    @staticmethod
    def of_starts(starts: Sequence["Verdict"]) -> "Verdict":
        """It has the worst of each check, and otherwise describes the run from the first start."""

        def worst(kind: str) -> tuple[Check, ...]:
            return worst_of(
                replace(check, detail=", ".join(filter(None, [f"from start {k}", check.detail])))
                for k, each in enumerate(starts)
                for check in getattr(each, kind)
            )

        return replace(
            starts[0],
            checks=worst("checks"),
            post_layout_checks=worst("post_layout_checks"),
            starts=tuple(starts),
        )

    def adding(self, checks: tuple[Check, ...]) -> "Verdict":
        """The verdict with the checks that only its cell library has."""
        powered = any(check.name == "power_up" for check in checks)
        omissions = tuple(each for each in self.not_checked if each != POWER_UP or not powered)
        return replace(self, checks=self.checks + checks, not_checked=omissions)

    def post_layout_verdict(self, checks: tuple[Check, ...], wiring: str) -> "Verdict":
        """The post-layout verdict, with the layout's `checks`. `wiring` says what is left out."""
        not_checked = tuple(wiring if each == NO_WIRING else each for each in self.not_checked)
        checks = self.checks + self.post_layout_checks + checks
        return replace(self, checks=checks, not_checked=not_checked, post_layout_checks=())


def judge(
    ideal: LinearReference, design: Design, waveforms: Waveforms | Check, linear: LinearModel
) -> Verdict:
    """`waveforms` is the failed check instead, if the run did not reach its end."""
    limits, full_scale = ideal.limits, design.scaling.full_scale
    energies = _mode_energies(ideal)
    post_layout_checks: tuple[Check, ...] = ()
    if isinstance(waveforms, Check):
        transient, checks = None, [waveforms]
    else:
        transient = measure_transient(ideal, design, waveforms)
        comparison = transient.comparison
        trajectory, time_scale = trajectory_checks(comparison, limits, design)
        energy, drift, gain = _energy_figures(ideal, comparison)
        transient, checks = replace(transient, energy=energy), [trajectory, drift, time_scale]
        if not ideal.driven:
            window = slice(len(comparison.times))
            times = waveforms.seconds[window] / design.seconds_per_unit
            identified = identify(times, waveforms.states[window], full_scale, ideal.top_frequency)
            transient = replace(transient, identified=identified)
        if design.doubtful_delay_seconds:
            post_layout_checks = (doubt_check(gain, ideal.modes, energies, ideal, design),)
    exercised = exercised_modes(ideal.modes, energies, ideal) & (transient is not None)
    weights, _ = weights_as_built(design, linear)
    undamped, defect = weights_as_built(design, without_damping(design, design.system, linear))
    first_index = ideal.reduction.zero_modes
    floors = metrics.frequency_floors(ideal, ideal.modes.frequencies)
    modes = check_modes(ideal.modes, undamped, exercised.tolist(), first_index, limits, floors)
    leak = metrics.zero_mode_leak(ideal, full_scale) / design.seconds_per_unit
    equilibrium = -np.linalg.lstsq(linear.rates - leak, linear.drive)[0].astype(float)
    wanted = design.scaling.to_sigmoid(ideal.small_motions[1])
    offsets = np.abs(metrics.offsets(equilibrium, wanted, DRIVE))
    checks += [
        modes_check(modes),
        term_check(design, worst_linear_term(design, linear)),
        Check("offset", offsets.max(), limits.offset, design.system.labels[offsets.argmax()]),
        Check("small_signal_misfit", linear.misfit, MAX_MISFIT),
    ]
    omissions = _not_checked(ideal, design, modes, transient)
    return Verdict(
        tuple(checks), tuple(modes), weights, defect, transient, omissions, post_layout_checks
    )


def _mode_energies(ideal: LinearReference) -> Floats:
    """Each mode's energy at the start or, under a drive, the most that it gets."""
    built = ideal.reduction.system.unforced
    if not ideal.driven:
        return dynamics.mode_energies(built, ideal.start)
    states = ideal.built_motion(np.linspace(0, ideal.duration, ENERGY_SAMPLES))
    return np.abs(dynamics.mode_energies(built, states)).max(axis=0)


def _energy_figures(
    ideal: LinearReference, comparison: TrajectoryComparison
) -> tuple[Floats, Check, float]:
    """The error of H in time, its check, and the energy that the motion gains over the window."""
    times, limits = comparison.times, ideal.limits
    if ideal.conserved:
        energy = energy_history(ideal, comparison)
        return energy[0], drift_check(times, energy, limits), energy_change(times, energy[1:])
    energy = balance_history(ideal, comparison)
    return energy, *balance_check(times, energy, limits)


def balance_check(times: Floats, energy: Floats, limits: Limits) -> tuple[Check, float]:
    """The check on an energy balance in time, and the gain that it found."""
    # A straight line would miss much of an imbalance that is over early in the window.
    late = float(energy[times >= LATE * times[-1]].mean())
    worst = max(energy_change(times, energy[None]), late, key=abs)
    way = f"{'a gain' if worst > 0 else 'a loss'}, beyond the work done and the heat lost"
    return Check("energy_drift", abs(worst), limits.energy_drift, way), worst


def without_damping(design: Design, small: System, linear: LinearModel) -> LinearModel:
    whole, undamped = (
        design.scaling.apply(each).weights.toarray() / design.seconds_per_unit
        for each in (small, small.unforced)
    )
    return replace(linear, rates=metrics.without_damping(linear.rates, undamped, whole - undamped))


def measure_transient(ideal: Reference, design: Design, waveforms: Waveforms) -> Transient:
    times = waveforms.seconds / design.seconds_per_unit
    comparison = compare(ideal, times, ideal.reduction.state_map.apply(waveforms.states))
    window = slice(len(comparison.times))
    power_watts = float(waveforms.supply_watts[window].mean())
    return Transient(
        comparison=comparison,
        drive=float(np.abs(design.scaling.to_sigmoid(waveforms.states[window])).max()),
        power_watts=power_watts,
        energy_joules=power_watts * float(waveforms.seconds[window][-1]),
    )


def weights_as_built(design: Design, linear: LinearModel) -> tuple[Floats, float]:
    """The circuit's state matrix in the user's units, and its symplectic defect."""
    rates, full_scale = linear.rates * design.seconds_per_unit, design.scaling.full_scale
    defect = float(metrics.symplectic_defect(rates, full_scale))
    return full_scale[:, None] * rates / full_scale, defect


def trajectory_checks(
    comparison: TrajectoryComparison, limits: Limits, design: Design
) -> list[Check]:
    # A corner may run at any speed, but the run only covers the window at the characterised one.
    time_scale = Check("time_scale_misfit", comparison.time_scale - 1, limits.time_scale_error)
    if design.corner.is_typical:  # a calibration must not hide a chip that is slower than designed
        errors_of_speed = time_scale.value, comparison.time_scale * design.slowness - 1
        time_scale = replace(
            time_scale, name="time_scale_error", value=max(errors_of_speed, key=abs)
        )
    errors = comparison.errors
    worst = list(errors)[np.argmax(list(errors.values()))]
    trajectory = Check(
        "trajectory_error", errors[worst], limits.trajectory_error, f"worst in {worst}"
    )
    if not trajectory.passed and comparison.reaches[worst] < FAINT:
        detail = (
            f"the motion is too small to follow: {worst} fills {comparison.reaches[worst]:.2g} of "
            "its range. Start further from the equilibrium, narrow any [chip] range, or measure "
            "the states from the equilibrium"
        )
        trajectory = replace(trajectory, detail=detail)
    return [trajectory, time_scale]


def drift_check(times: Floats, history: Floats, limits: Limits) -> Check:
    change = energy_change(times, history)
    way = "a gain" if change > 0 else "a loss"
    return Check("energy_drift", abs(change), limits.energy_drift, way)


def doubt_check(
    gain: float, modes: dynamics.Modes, energies: Floats, ideal: Reference, design: Design
) -> Check:
    """The `gain` of energy over the window, if the extraction left out a delay in every neuron.

    A delay makes a mode's amplitude grow at that delay times the square of its frequency.
    """
    if energies.any() and not ideal.still:
        delay = design.doubtful_delay_seconds / design.seconds_per_unit
        growth = delay * np.average(modes.frequencies**2, weights=np.abs(energies))
        gain += 2 * growth * ideal.memory
    detail = (
        f"with {design.doubtful_delay_seconds * 1e9:.2g} ns more delay, by which extractors "
        "differ; a shorter duration gains less"
    )
    return Check("energy_gain_in_doubt", max(float(gain), 0.0), ideal.limits.energy_drift, detail)


def modes_check(modes: list[ModeCheck]) -> Check:
    faults = [f"mode {mode.index} ({', '.join(mode.faults)})" for mode in modes if mode.faults]
    return Check("modes", len(faults), 0, "; ".join(faults))


def term_check(design: Design, worst: TermError) -> Check:
    labels = design.system.labels + [each.signal.name for each in design.system.drives]
    sources = " and ".join(labels[each] for each in worst.sources) or "the constant input"
    detail = f"worst from {sources} to {labels[worst.target]}"
    return Check("term_error", worst.error, MAX_TERM_ERROR, detail)


def never_checked(design: Design) -> list[str]:
    corner = design.corner
    bias = f" and {corner.bias_amps * 1e9:g} nA" if design.hardware.biased else ""
    return [
        f"{OTHER_CORNERS}: this is {corner.transistors} with {corner.passives or 'nominal'} "
        f"passives, at {corner.celsius:g} C, {corner.supply_volts:g} V{bias}",
        *NOT_CHECKED,
    ]


def exercised_modes(modes: dynamics.Modes, energies: Floats, ideal: Reference) -> np.ndarray:
    """The modes that hold some of the energy and go through a whole period in the window."""
    whole_period = modes.frequencies * ideal.duration >= 2 * np.pi
    sizes = np.abs(energies)
    return (sizes > EXERCISED * sizes.sum()) & whole_period & (not ideal.still)


def _not_checked(
    ideal: LinearReference, design: Design, modes: list[ModeCheck], transient: Transient | None
) -> tuple[str, ...]:
    omissions = never_checked(design)
    if design.hardware.register_bits:
        omissions.append("the register's latches and scan chain: its bits are tied to their values")
    if ideal.still:
        omissions.append("any motion: this start is at rest, so errors are fractions of the range")
    if transient and transient.drive < 0.9 * DRIVE:
        omissions.append(
            f"the chip's range: this start reaches only {transient.drive / DRIVE:.1%} of it, and a "
            "larger one distorts more"
        )
    if idle := [str(mode.index) for mode in modes if not mode.exercised]:
        noun = "modes" if len(idle) > 1 else "mode"
        omissions.append(
            f"large signals in {noun} {', '.join(idle)}: too weak or too slow "
            "for the transient to exercise, so judged on small signals alone"
        )
    if ideal.driven:
        omissions.append("any other signal: `response` gives the small-signal error of each drive")
    after = "the motion after the window"
    if design.system.forced:
        return (*omissions, after)
    motion = dynamics.Motion(design.system, ideal.start)
    scaling = design.scaling
    reach = np.abs(scaling.to_sigmoid(motion.centre)) + motion.reach / scaling.full_scale
    if reach.max() > MAX_DRIVE:
        after += (
            f", when {design.system.labels[reach.argmax()]} can reach {reach.max():.2g} of its "
            f"full scale (the circuit holds {MAX_DRIVE}); a longer duration allows for that"
        )
    return (*omissions, after)
