"""The ideal trajectory of a network's equations."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hamvlsi import dynamics
from hamvlsi.dynamics.balance import Balance, balance, energy_of
from hamvlsi.dynamics.damped import require_no_growth
from hamvlsi.dynamics.fates import recalled
from hamvlsi.dynamics.forced import ForcedMotion
from hamvlsi.dynamics.linear_reference import periods_in
from hamvlsi.dynamics.motion import require_bounded, window
from hamvlsi.dynamics.orbit import Orbit, orbits_of
from hamvlsi.dynamics.scaling import Scaling, scale
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.schrodinger import probabilities
from hamvlsi.models.state_map import PopulationMap
from hamvlsi.models.system import Floats
from hamvlsi.results.result import Result

SAMPLES_PER_PERIOD = 100  # of the fastest mode
MIN_SAMPLES = 1001
MAX_VALUES = 10_000_000  # samples times states
SAMPLES_PER_STEP = 20  # at most, in a step of the integrator: a settled node needs no more


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Result):
    """A simulation is the solution of the equations themselves, with no circuit involved."""

    network: Network
    times: Floats
    states: Floats  # the user's own, in their units, a row for each time
    potentials: Floats | None  # the input voltages u and w, or the logarithms of populations
    energy: Floats | None  # H, or the Lyapunov function of a gradient-like network
    scaling: Scaling | None = None  # that brings a linear motion into the sigmoid's range
    orbit: Orbit | None = None  # a non-linear motion, at any time
    files: dict[str, str] = field(default_factory=dict)  # names in the output folder
    balance: Balance | None = None  # of a Hamiltonian that is damped or driven
    further_runs: tuple["Simulation", ...] = ()  # from the starts after the first

    @property
    def runs(self) -> tuple["Simulation", ...]:
        """One simulation for each start, all at the same times. This one is the first."""
        return self, *self.further_runs

    @property
    def observed(self) -> dict[str, Floats]:
        """What the states stand for: each site's probability, or each species' population."""
        if isinstance(self.network.original, PopulationMap):
            return {"x": self.network.original.apply(self.states)}
        if self.network.model == "schrodinger":
            return {"probability": probabilities(self.states)}
        return {}

    @property
    def signals(self) -> dict[str, Floats]:
        """Each drive's signal, before its scale."""
        return {each.signal.name: each.signal(self.times) for each in self.network.system.drives}

    @property
    def groups(self) -> dict[str, Floats]:
        """The states and then the input voltages, by name, with a row for each time."""
        system = self.network.system
        parts = [*system.by_group(self.states).values()]
        if self.potentials is not None:
            parts += system.by_group(self.potentials).values()
        inner = system.groups if system.exponentials else system.potentials
        return dict(zip(system.names + inner, parts, strict=False))

    @property
    def energy_name(self) -> str:
        return self.network.system.energy.name if self.network.system.energy else "H"

    @property
    def recalled(self) -> tuple[int, int] | None:
        """The stored pattern that the run ends on, and a sign that is -1 for its negative."""
        if self.network.patterns is None or self.orbit is None:
            return None
        return recalled(self.orbit.field, self.network.patterns, self.states[-1])

    def to_json(self) -> dict[str, Any]:
        document = self._one_run_json()
        if self.further_runs:
            document["starts"] = [each._one_run_json() for each in self.runs]
        return document

    def _one_run_json(self) -> dict[str, Any]:
        system, shown = self.network.system, self.groups | self.observed
        document = {
            "name": self.network.name,
            "duration": float(self.times[-1]),
            "samples": len(self.times),
            "energy": None if self.energy is None else float(self.energy[0]),
            "final_energy": None if self.energy is None else float(self.energy[-1]),
            "final_state": {name: values[-1].tolist() for name, values in shown.items()},
            "notes": list(system.notes),
        }
        if self.balance:
            document |= {"work": float(self.balance.work[-1]), "heat": float(self.balance.heat[-1])}
        if self.scaling:
            document["full_scale"] = system.listed(self.scaling.full_scale)
            document["centre"] = system.listed(self.scaling.centre)
        if self.orbit:
            document |= {"settled_at": self.orbit.settled_at, "period": self.orbit.period}
            document["rest"] = None if self.orbit.rest is None else system.listed(self.orbit.rest)
        if self.network.patterns is not None:
            found = self.recalled
            document["recalled"] = found and {"pattern": found[0], "sign": found[1]}
        return document | self.files


def ideal_trajectory(network: Network, samples: int | None) -> Simulation:
    network.require_start()
    most = MAX_VALUES // network.system.size // len(network.starts)
    if samples is not None and not 2 <= samples <= most:
        raise InputError(f"samples is {samples}. For this network, choose from 2 to {most:,}.")
    first, *further = (_exact if network.system.linear else _integrated)(network, samples, most)
    return replace(first, further_runs=tuple(further))


def _exact(network: Network, samples: int | None, most: int) -> list[Simulation]:
    system, starts = network.system, network.starts
    if system.forced:
        require_no_growth(system)
    else:
        for start in starts:
            require_bounded(system, start)
        if not dynamics.modes(system).frequencies[-1]:
            raise InputError("No mode oscillates, so nothing moves. Check S and T.")
    duration = window(network)
    periods = periods_in(system, duration)
    if samples is None and periods * SAMPLES_PER_PERIOD >= most:
        raise InputError(
            f"A duration of {duration:g} is {periods:.3g} periods of the fastest mode: more "
            f"than {most:,} samples can follow. Check its unit, shorten it, or set --samples."
        )
    times = np.linspace(0, duration, samples or _samples(periods))
    motions: list[Any] = [
        ForcedMotion(system, start, duration) if system.forced else dynamics.Motion(system, start)
        for start in starts
    ]
    runs = [motion(times) for motion in motions]
    scaling = scale(system, np.concatenate(runs), motions[0].centre, network.chip.range, starts)
    return [
        Simulation(
            network,
            times,
            states,
            potentials=np.arctanh(scaling.to_sigmoid(states)),
            energy=energy_of(system, states),
            scaling=scaling,
            balance=balance(system, motion, motion.steps, times) if system.forced else None,
        )
        for motion, states in zip(motions, runs, strict=True)
    ]


def _integrated(network: Network, samples: int | None, most: int) -> list[Simulation]:
    system, orbits = network.system, orbits_of(network)
    duration = orbits[0].duration
    rates = [x.fastest_rate for x in orbits] + [
        x.signal.top_frequency(duration) for x in system.drives
    ]
    wanted = _samples(duration * max(rates) / (2 * np.pi))
    enough = max(MIN_SAMPLES, *(SAMPLES_PER_STEP * len(each.steps) for each in orbits))
    times = np.linspace(0, duration, samples or min(wanted, enough, most))
    return [_along(network, orbit, times) for orbit in orbits]


def _along(network: Network, orbit: Orbit, times: Floats) -> Simulation:
    system, states = network.system, orbit(times)
    potentials = states if system.exponentials else None
    if orbit.field.arguments_of("atanh").any():
        potentials = np.arctanh(states)
    energy = system.energy.value(states) if system.energy else None
    found = balance(system, orbit, orbit.steps, times) if system.forced and system.paired else None
    return Simulation(
        network, times, system.shown(states), potentials, energy, orbit=orbit, balance=found
    )


def _samples(periods: float) -> int:
    return max(MIN_SAMPLES, math.floor(periods * SAMPLES_PER_PERIOD) + 1)
