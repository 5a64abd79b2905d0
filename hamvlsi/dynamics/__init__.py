"""This package analyses a network's equations, solves them exactly, and reduces them."""

from hamvlsi.dynamics.bounds import require_bounded
from hamvlsi.dynamics.constants import linear_constants
from hamvlsi.dynamics.form import hamiltonian_energy, is_hamiltonian
from hamvlsi.dynamics.modes import (
    Modes,
    equal_frequencies,
    equilibrium,
    main_states,
    mode_energies,
    modes,
)
from hamvlsi.dynamics.motion import Motion, trajectory, window
from hamvlsi.dynamics.normal_forms import select_modes, to_chain, to_modes
from hamvlsi.dynamics.zero_modes import Reduction, remove_zero_modes
from hamvlsi.models.state_map import StateMap

__all__ = [
    "Modes",
    "Motion",
    "Reduction",
    "StateMap",
    "equal_frequencies",
    "equilibrium",
    "hamiltonian_energy",
    "is_hamiltonian",
    "linear_constants",
    "main_states",
    "mode_energies",
    "modes",
    "remove_zero_modes",
    "require_bounded",
    "select_modes",
    "to_chain",
    "to_modes",
    "trajectory",
    "window",
]
