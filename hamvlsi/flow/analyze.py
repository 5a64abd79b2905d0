"""What a network's motion is like, without running it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hamvlsi import dynamics
from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.models.system import Floats
from hamvlsi.storage import write_json


@dataclass(frozen=True, eq=False)
class Analysis:
    network: Network
    hamiltonian: bool
    unbounded_because: str | None
    modes: dynamics.Modes
    main_states: list[list[str]]  # of each mode
    equilibrium: Floats | None
    constants: Floats  # each row @ state is constant, as are H and each oscillation's energy
    mode_energies: Floats | None  # at the start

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

        def grouped(values: Floats) -> dict[str, list[float]]:
            return {name: part.tolist() for name, part in system.by_group(values).items()}

        return {
            "name": self.network.name,
            "model": self.network.model,
            "pairs": system.pairs,
            "synapses": system.synapses,
            "hamiltonian": self.hamiltonian,
            "bounded": self.bounded,
            "unbounded_because": self.unbounded_because,
            "frequencies": self.frequencies.tolist(),
            "growth_rates": self.modes.growth.tolist(),
            "kinds": self.kinds,
            "main_states": self.main_states,
            "mode_energies": None if self.mode_energies is None else self.mode_energies.tolist(),
            "equilibrium": None if self.equilibrium is None else grouped(self.equilibrium),
            "constants": [grouped(row) for row in self.constants],
        }


def analyze(network: Network, out: Path | str | None = None) -> Analysis:
    """Describe the motion, bounded or not. With `out`, also write NAME_analysis.json there."""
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
    analysis = Analysis(
        network, hamiltonian, fault, modes, main_states, equilibrium, constants, energies
    )
    if out is not None:
        path = network.output(Path(out), f"{network.identifier}_analysis.json")
        write_json(path, analysis.to_json(), indent=2)
    return analysis
