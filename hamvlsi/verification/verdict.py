"""Figures against limits."""

from dataclasses import dataclass, replace

import numpy as np

from hamvlsi import dynamics
from hamvlsi.circuit.design import Design
from hamvlsi.dynamics.ideal import Ideal
from hamvlsi.dynamics.scaling import DRIVE, MAX_DRIVE
from hamvlsi.models.settings import Limits
from hamvlsi.models.system import Floats
from hamvlsi.pdk.corners import TYPICAL, Corner
from hamvlsi.verification.figures import Comparison, compare, energy_change, energy_history
from hamvlsi.verification.identify import Identified, identify, symplectic_defect
from hamvlsi.verification.modes import ModeCheck, check_modes
from hamvlsi.verification.small_signal import LinearModel
from hamvlsi.verification.waveforms import Waveforms

EXERCISED = 1e-3  # the least share of the energy at which a mode's errors show in the transient
MAX_MISFIT = 1e-3
NO_WIRING = "the wiring's capacitance and resistance: `verify --post-layout` adds the capacitance"
OTHER_CORNERS = "other corners of process, temperature, supply and bias"
NOT_CHECKED = (
    "device mismatch and noise",
    NO_WIRING,
    "power-up: the run starts from the settled reset state",
)


@dataclass(frozen=True)
class Check:
    name: str
    value: float
    limit: float
    detail: str = ""

    @property
    def passed(self) -> bool:
        return bool(abs(self.value) <= self.limit)  # false for a NaN


@dataclass(frozen=True, eq=False)
class Transient:
    comparison: Comparison
    energy: Floats  # the change of H, over the energy of the motion
    energy_change: float
    drive: float  # the largest share of its sigmoid's range that a state reaches
    identified: Identified
    power_watts: float
    energy_joules: float


@dataclass(frozen=True, eq=False)
class Verdict:
    checks: tuple[Check, ...]
    modes: tuple[ModeCheck, ...]
    weights: Floats  # as built, from the small-signal model
    symplectic_defect: float  # of those weights
    transient: Transient | None  # None if the run stopped early
    not_checked: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def failures(self) -> list[str]:
        return [check.name for check in self.checks if not check.passed]

    def as_drawn(self, checks: tuple[Check, ...], wiring: str) -> "Verdict":
        """The verdict on a layout: with its own checks, and what is left out of its wiring."""
        not_checked = tuple(wiring if each == NO_WIRING else each for each in self.not_checked)
        return replace(self, checks=self.checks + checks, not_checked=not_checked)


def judge(
    ideal: Ideal, design: Design, waveforms: Waveforms | Check, linear: LinearModel
) -> Verdict:
    """`waveforms` is the failed check instead, if the run did not reach its end."""
    limits, full_scale = ideal.limits, design.scaling.full_scale
    rates = linear.rates * design.seconds_per_unit
    weights = full_scale[:, None] * rates / full_scale
    if isinstance(waveforms, Check):
        transient, checks = None, [waveforms]
    else:
        transient = _measure_transient(ideal, design, waveforms)
        checks = _transient_checks(transient, limits, design.corner)
    exercised = [each and transient is not None for each in _exercised(ideal)]
    modes = check_modes(ideal.modes, weights, exercised, ideal.reduction.removed, limits)
    faults = [f"mode {mode.index} ({', '.join(mode.faults)})" for mode in modes if mode.faults]
    rest = -np.linalg.lstsq(linear.rates, linear.drive)[0]
    offsets = np.abs(rest - design.scaling.to_sigmoid(dynamics.equilibrium(design.system))) / DRIVE
    checks += [
        Check("modes", len(faults), 0, "; ".join(faults)),
        Check("offset", offsets.max(), limits.offset, design.system.labels[offsets.argmax()]),
        Check("small_signal_misfit", linear.misfit, MAX_MISFIT),
    ]
    defect = symplectic_defect(rates, full_scale, np.eye(len(rates)))
    omissions = _not_checked(ideal, design, modes, transient)
    return Verdict(tuple(checks), tuple(modes), weights, defect, transient, omissions)


def _measure_transient(ideal: Ideal, design: Design, waveforms: Waveforms) -> Transient:
    scaling, times = design.scaling, waveforms.seconds / design.seconds_per_unit
    comparison = compare(ideal, times, ideal.reduction.state_map.apply(waveforms.states))
    window = slice(len(comparison.times))
    energy = energy_history(ideal, comparison)
    power_watts = float(waveforms.supply_watts[window].mean())
    own_states = waveforms.states[window]
    return Transient(
        comparison=comparison,
        energy=energy[0],
        energy_change=energy_change(comparison.times, energy),
        drive=float(np.abs(scaling.to_sigmoid(own_states)).max()),
        identified=identify(times[window], own_states, scaling.full_scale, ideal.top_frequency),
        power_watts=power_watts,
        energy_joules=power_watts * float(waveforms.seconds[window][-1]),
    )


def _transient_checks(transient: Transient, limits: Limits, corner: Corner) -> list[Check]:
    # A corner may run at any speed, but the run only covers the window at the characterised one.
    time_scale = "time_scale_error" if corner == TYPICAL else "time_scale_misfit"
    errors, change = transient.comparison.errors, transient.energy_change
    worst = list(errors)[np.argmax(list(errors.values()))]
    return [
        Check("trajectory_error", errors[worst], limits.trajectory_error, f"worst in {worst}"),
        Check(
            "energy_drift", abs(change), limits.energy_drift, "a gain" if change > 0 else "a loss"
        ),
        Check(time_scale, transient.comparison.time_scale - 1, limits.time_scale_error),
    ]


def _exercised(ideal: Ideal) -> list[bool]:
    """The modes that hold some of the energy and go through a whole period in the window."""
    energies = np.abs(dynamics.mode_energies(ideal.reduction.system, ideal.start))
    whole_period = ideal.modes.frequencies * ideal.duration >= 2 * np.pi
    return ((energies > EXERCISED * energies.sum()) & whole_period & (not ideal.still)).tolist()


def _not_checked(
    ideal: Ideal, design: Design, modes: list[ModeCheck], transient: Transient | None
) -> tuple[str, ...]:
    corner = design.corner
    omissions = [
        f"{OTHER_CORNERS}: this is {corner.transistors} with {corner.passives or 'nominal'} "
        f"passives, at {corner.celsius:g} C, {corner.supply_volts:g} V and "
        f"{corner.bias_amps * 1e9:g} nA",
        *NOT_CHECKED,
    ]
    if transient and transient.drive < 0.9 * DRIVE:
        omissions.append(
            f"the chip's range: this start reaches only {transient.drive / DRIVE:.1%} of it, and a "
            "larger one distorts more"
        )
    if idle := [str(mode.index) for mode in modes if not mode.exercised]:
        omissions.append(
            f"large signals in mode{'s' * (len(idle) > 1)} {', '.join(idle)}: too weak or too slow "
            "for the transient to exercise, so judged on small signals alone"
        )
    motion = dynamics.Motion(design.system, ideal.start)
    reach = (
        np.abs(design.scaling.to_sigmoid(motion.centre)) + motion.reach / design.scaling.full_scale
    )
    after = "the motion after the window"
    if reach.max() > MAX_DRIVE:
        after += (
            f", when {design.system.labels[reach.argmax()]} can reach {reach.max():.2g} of its "
            f"sigmoid's range (the circuit holds {MAX_DRIVE}); a longer duration allows for that"
        )
    return (*omissions, after)
