"""The ideal trajectory of a network's equations."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hamvlsi import dynamics
from hamvlsi.dynamics.fates import recalled
from hamvlsi.dynamics.motion import require_bounded, window
from hamvlsi.dynamics.orbit import Orbit, orbit_of
from hamvlsi.dynamics.scaling import Scaling, scale
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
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
        system = self.network.system
        document = {
            "name": self.network.name,
            "duration": float(self.times[-1]),
            "samples": len(self.times),
            "energy": None if self.energy is None else float(self.energy[0]),
            "final_energy": None if self.energy is None else float(self.energy[-1]),
            "final_state": {name: values[-1].tolist() for name, values in self.groups.items()},
            "notes": list(system.notes),
        }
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
    most = MAX_VALUES // network.system.size
    if samples is not None and not 2 <= samples <= most:
        raise InputError(f"samples is {samples}. For this network, choose from 2 to {most:,}.")
    return (_exact if network.system.linear else _integrated)(network, samples, most)


def _exact(network: Network, samples: int | None, most: int) -> Simulation:
    system, start = network.system, network.require_start()
    require_bounded(system, start)
    fastest = dynamics.modes(system).frequencies[-1]
    if not fastest:
        raise InputError("No mode oscillates, so nothing moves. Check S and T.")
    duration = window(network)
    periods = duration * fastest / (2 * np.pi)
    if samples is None and periods * SAMPLES_PER_PERIOD >= most:
        raise InputError(
            f"A duration of {duration:g} is {periods:.3g} periods of the fastest mode: more "
            f"than {most:,} samples can follow. Check its unit, shorten it, or set --samples."
        )
    times = np.linspace(0, duration, samples or _samples(periods))
    motion = dynamics.Motion(system, start)
    states = motion(times)
    scaling = scale(system, states, motion.centre, network.chip.range)
    potentials = np.arctanh(scaling.to_sigmoid(states))
    energy = dynamics.hamiltonian_energy(system, states)
    return Simulation(network, times, states, potentials, energy, scaling)


def _integrated(network: Network, samples: int | None, most: int) -> Simulation:
    system, orbit = network.system, orbit_of(network)
    wanted = _samples(orbit.duration * orbit.fastest_rate / (2 * np.pi))
    enough = max(MIN_SAMPLES, SAMPLES_PER_STEP * len(orbit.steps))
    times = np.linspace(0, orbit.duration, samples or min(wanted, enough, most))
    states = orbit(times)
    potentials = states if system.exponentials else None
    if orbit.field.arguments_of("atanh").any():
        potentials = np.arctanh(states)
    energy = system.energy.value(states) if system.energy else None
    return Simulation(network, times, system.shown(states), potentials, energy, orbit=orbit)


def _samples(periods: float) -> int:
    return max(MIN_SAMPLES, math.floor(periods * SAMPLES_PER_PERIOD) + 1)
