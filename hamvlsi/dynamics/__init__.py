"""This package analyses a network's equations, solves them exactly, and reduces them."""

from hamvlsi.dynamics.form import hamiltonian_energy
from hamvlsi.dynamics.modes import Modes, equilibrium, mode_energies, modes
from hamvlsi.dynamics.motion import Motion

__all__ = ["Modes", "Motion", "equilibrium", "hamiltonian_energy", "mode_energies", "modes"]
