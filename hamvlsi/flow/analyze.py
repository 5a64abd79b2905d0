"""What a network's motion is like, without running it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hamvlsi import dynamics
from hamvlsi.dynamics.divergence import divergence_condition
from hamvlsi.errors import InputError
from hamvlsi.flow.portrait import Portrait, Section, portrait, summary_of
from hamvlsi.flow.result import Result
from hamvlsi.models.network import Network
from hamvlsi.models.system import Condition, Floats
from hamvlsi.progress import watching
from hamvlsi.storage import write_json


@dataclass(frozen=True, eq=False)
class Analysis(Result):
    """Of a linear network."""

    network: Network
    hamiltonian: bool
    unbounded_because: str | None
    modes: dynamics.Modes
    main_states: list[list[str]]  # of each mode
    equilibrium: Floats | None
    constants: Floats  # each row @ state is constant, as are H and each oscillation's energy
    mode_energies: Floats | None  # at the start

    gradient_like = False

    @property
    def kind(self) -> str:
        return "hamiltonian" if self.hamiltonian else "neither"

    @property
    def conditions(self) -> tuple[Condition, ...]:
        because = (
            f"the weights are {'' if self.hamiltonian else 'not '}those of a symmetric S and T"
        )
        symmetry = Condition("symmetric weights", self.hamiltonian, because)
        return divergence_condition(self.network.system), symmetry

    @property
    def bounded(self) -> bool:
        """From the network's start if it has one, else from a start at rest."""
        return self.unbounded_because is None

    @property
    def frequencies(self) -> Floats:
        return self.modes.frequencies

    @property
    def kinds(self) -> list[str]:
        return [
            "runaway" if runaway else "zero" if zero else "decaying" if growth else "oscillating"
            for runaway, zero, growth in zip(
                self.modes.runaway, self.modes.zero, self.modes.growth, strict=True
            )
        ]

    def to_json(self) -> dict[str, Any]:
        system = self.network.system
        return summary_of(self) | {
            "condensed": system.condensed_pairs,
            "growth_rates": self.modes.growth.tolist(),
            "kinds": self.kinds,
            "main_states": self.main_states,
            "mode_energies": None if self.mode_energies is None else self.mode_energies.tolist(),
            "equilibrium": None if self.equilibrium is None else system.listed(self.equilibrium),
            "constants": [system.listed(row) for row in self.constants],
        }


def analyze(
    network: Network, out: Path | str | None = None, *, section: Section | None = None
) -> Analysis | Portrait:
    """Describe the motion, bounded or not: a linear one by its modes, any other by its equilibria.

    With `out`, also write NAME_analysis.json there, and NAME_basins.png if there are several
    attractors. `section` chooses the plane of that picture.
    """
    folder, system = None if out is None else Path(out), network.system
    linear = system.linear and not section
    with watching("Analysing", lambda: 0):
        analysis = _by_modes(network) if linear else portrait(network, folder, section)
    if folder:
        path = network.output(folder, f"{network.identifier}_analysis.json")
        write_json(path, analysis.to_json(), indent=2)
    return analysis


def _by_modes(network: Network) -> Analysis:
    system, start = network.system, network.start
    modes, hamiltonian = dynamics.modes(system), dynamics.is_hamiltonian(system)
    equilibrium = energies = fault = None
    try:
        equilibrium = dynamics.equilibrium(system)
        dynamics.require_bounded(system, start)
    except InputError as error:
        fault = str(error)
    if hamiltonian and start is not None and not fault:
        energies = dynamics.mode_energies(system, start)
    main_states = dynamics.main_states(system, modes.shapes)
    constants = dynamics.linear_constants(system)
    return Analysis(
        network, hamiltonian, fault, modes, main_states, equilibrium, constants, energies
    )
