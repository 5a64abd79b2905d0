"""The results of `analyze`, for a linear network and for a non-linear one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hamvlsi import dynamics
from hamvlsi.dynamics import margin
from hamvlsi.dynamics.basins import Basins
from hamvlsi.dynamics.chaos import Chaos
from hamvlsi.dynamics.criteria import QuadraticLyapunov, SecondOrder, divergence_condition
from hamvlsi.dynamics.damped import (
    DampedModes,
    damped_modes,
    require_no_coasting,
    require_no_growth,
)
from hamvlsi.dynamics.equilibria import Equilibria
from hamvlsi.dynamics.form import is_hamiltonian
from hamvlsi.dynamics.modes import main_states
from hamvlsi.dynamics.motion import require_bounded
from hamvlsi.dynamics.orbit import Orbit
from hamvlsi.dynamics.recall import Recall
from hamvlsi.dynamics.zero_modes import linear_constants
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.schrodinger import energies as signed_energies
from hamvlsi.models.system import Condition, Floats
from hamvlsi.results.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Result):
    """An analysis describes a linear network by its normal modes."""

    network: Network
    hamiltonian: bool
    unbounded_because: str | None
    modes: dynamics.Modes
    main_states: list[list[str]]  # the states that dominate each mode
    equilibrium: Floats | None
    constants: Floats  # each row @ state is constant, as are H and each oscillation's energy
    mode_energies: Floats | None  # the energy in each mode at the start
    damped: DampedModes | None = None  # `modes` are those without the damping
    energies: Floats | None = None  # the eigenvalues of Schrodinger's H, with their signs

    gradient_like = False

    @property
    def kind(self) -> str:
        return "damped" if self.damped else "hamiltonian" if self.hamiltonian else "neither"

    @property
    def conditions(self) -> tuple[Condition, ...]:
        holds = is_hamiltonian(self.network.system.unforced)
        because = f"the weights are {'' if holds else 'not '}those of a symmetric S and T"
        symmetry = Condition("symmetric weights", holds, because)
        return divergence_condition(self.network.system), symmetry

    @property
    def bounded(self) -> bool:
        """Whether the motion is bounded from every start, or from zero, with no drive."""
        return self.unbounded_because is None

    @property
    def frequencies(self) -> Floats:
        return self.modes.frequencies

    @property
    def growth_rates(self) -> Floats:
        return (self.damped or self.modes).growth

    @property
    def kinds(self) -> list[str]:
        if found := self.damped:
            rings, grows = found.frequencies > 0, found.growth
            cases = [grows > 0, found.natural_frequencies == 0, ~rings, grows < 0]
            names = ["runaway", "zero", "overdamped", "decaying"]
            return np.select(cases, names, "oscillating").tolist()
        return [
            "runaway" if runaway else "zero" if zero else "decaying" if growth else "oscillating"
            for runaway, zero, growth in zip(
                self.modes.runaway, self.modes.zero, self.modes.growth, strict=True
            )
        ]

    def to_json(self) -> dict[str, Any]:
        system = self.network.system
        document = _common_json(self) | {
            "condensed": system.condensed_pairs,
            "growth_rates": self.growth_rates.tolist(),
            "kinds": self.kinds,
            "main_states": self.main_states,
            "mode_energies": None if self.mode_energies is None else self.mode_energies.tolist(),
            "equilibrium": None if self.equilibrium is None else system.listed(self.equilibrium),
            "constants": [system.listed(row) for row in self.constants],
        }
        if self.energies is not None:
            document["energies"] = self.energies.tolist()
        if found := self.damped:
            document |= {
                "damped_frequencies": found.frequencies.tolist(),
                "damping_ratios": [None if np.isnan(x) else x for x in found.ratios.tolist()],
                "poles": np.stack([found.poles.real, found.poles.imag], -1).tolist(),
            }
        return document


@dataclass(frozen=True, eq=False, repr=False)
class Portrait(Result):
    """A phase portrait describes a non-linear network by its equilibria and their robustness."""

    network: Network
    conditions: tuple[Condition, ...]
    bounded: bool | None  # None: that depends on the start, and there is none
    unbounded_because: str | None
    equilibria: Equilibria  # of the system's states: `System.shown` gives the user's
    frequencies: Floats  # of small oscillations about the equilibrium, ascending
    orbit: Orbit | None  # the trajectory from the start
    reached: int | None  # the equilibrium that the orbit settles on or goes round
    fragile: str | None  # why small errors change the outcome, if they do
    held: list[bool] | None  # whether each stored pattern is stable
    margin: margin.Margin | None
    quadratic_lyapunov: QuadraticLyapunov | None
    second_order: SecondOrder | None
    basins: Basins | None
    chaos: Chaos | None = None  # of a conservative motion from the start
    recall: Recall | None = None
    picture: Path | None = None  # of the basins, or of the Poincare section

    @property
    def kind(self) -> str:
        energy = self.network.system.energy
        if self.network.system.damping is not None:
            return "damped"
        return "neither" if not energy else "hamiltonian" if energy.conserved else "gradient-like"

    @property
    def hamiltonian(self) -> bool:
        return self.kind == "hamiltonian"

    @property
    def gradient_like(self) -> bool:
        return self.kind == "gradient-like"

    def to_json(self) -> dict[str, Any]:
        system, found, orbit = self.network.system, self.equilibria, self.orbit
        energies = [None] * len(found) if found.energies is None else found.energies.tolist()
        rows = zip(found.states, found.kinds, found.growing.tolist(), energies, strict=True)
        document = _common_json(self) | {
            "exhaustive": found.exhaustive,
            "equilibria": [
                {
                    "kind": kind,
                    "growing_modes": n,
                    "energy": energy,
                    "state": self.network.listed(state),
                }
                for state, kind, n, energy in rows
            ],
            "start": orbit
            and {
                "equilibrium": self.reached,
                "settled_at": orbit.settled_at,
                "period": orbit.period,
                "fragile": self.fragile,
            },
            "patterns_held": self.held,
            "margin": None,
            "quadratic_lyapunov": None,
            "second_order": None,
            "basins": None,
            "chaos": None,
            "poincare": None,
            "recall": None,
        }
        if chaos := self.chaos:
            document["chaos"] = {
                "chaotic": chaos.chaotic,
                "lyapunov_exponent": chaos.exponent,
                "resolution": chaos.resolution,
                "followed_until": chaos.followed_until,
                "horizon": chaos.horizon,
            }
        if self.chaos and (section := self.chaos.section):
            document["poincare"] = {
                "picture": self.picture and self.picture.name,
                "surface": system.labels[section.crossed],
                "level": section.level,
                "axes": [system.labels[k] for k in section.axes],
                "points": section.states[:, section.axes].tolist(),
            }
        if recall := self.recall:
            document["recall"] = {k: np.asarray(v).tolist() for k, v in vars(recall).items()}
        if self.margin:
            document["margin"] = {
                key: change
                and {
                    "error": float(change.error),
                    "bits": change.bits,
                    "change": "appears" if change.appears else "vanishes",
                    "state": system.listed(change.state),
                }
                for key, change in vars(self.margin).items()
            }
        if lyapunov := self.quadratic_lyapunov:
            document["quadratic_lyapunov"] = vars(lyapunov) | {"alpha": _list(lyapunov.alpha)}
        if form := self.second_order:
            velocity = _list(form.start_velocity)
            document["second_order"] = {"equation": form.equation, "start_velocity": velocity}
        if basins := self.basins:
            ends, counts = np.unique(basins.ends, return_counts=True)
            document["basins"] = {
                "picture": self.picture and self.picture.name,
                "axes": [system.labels[k] for k in basins.axes],
                "equilibria": [None if end < 0 else end for end in ends.tolist()],
                "shares": (counts / counts.sum()).tolist(),
            }
        return document


def _common_json(analysis: Analysis | Portrait) -> dict[str, Any]:
    """What `analyze` says of every network, linear or not."""
    network, system = analysis.network, analysis.network.system
    return {
        "name": network.name,
        "model": network.model,
        "pairs" if system.paired else "nodes": system.pairs,
        "states": system.size,
        "synapses": system.synapses,
        "kind": analysis.kind,
        "hamiltonian": analysis.hamiltonian,
        "gradient_like": analysis.gradient_like,
        "conditions": [each._asdict() for each in analysis.conditions],
        "bounded": analysis.bounded,
        "unbounded_because": analysis.unbounded_because,
        "frequencies": analysis.frequencies.tolist(),
        "drives": [each.signal.name for each in system.drives],
        "notes": list(system.notes),
    }


def _list(values: Floats | None) -> list[float] | None:
    return None if values is None else values.tolist()


def modal_analysis(network: Network) -> Analysis:
    system, start = network.system.unforced, network.start
    damped = None if network.system.damping is None else damped_modes(network.system)
    modes, hamiltonian = dynamics.modes(system), is_hamiltonian(system)
    equilibrium = in_modes = fault = None
    try:
        equilibrium = dynamics.equilibrium(system)
        for each in network.starts or [None]:
            if damped:
                require_no_growth(network.system)
                require_no_coasting(network.system, equilibrium if each is None else each)
            else:
                require_bounded(system, each)
    except InputError as error:
        fault = str(error)
    if hamiltonian and start is not None and not fault and not modes.runaway.any():
        in_modes = dynamics.mode_energies(system, start)
    mainly, constants = main_states(system, modes.shapes), linear_constants(system)
    return Analysis(
        network=network,
        hamiltonian=hamiltonian and not damped,
        unbounded_because=fault,
        modes=modes,
        main_states=mainly,
        equilibrium=equilibrium,
        constants=constants[:0] if network.system.forced else constants,
        mode_energies=in_modes,
        damped=damped,
        energies=signed_energies(system) if network.model == "schrodinger" else None,
    )
