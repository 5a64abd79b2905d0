"""The equations and their files."""

from hamvlsi.models.file import load
from hamvlsi.models.hamiltonian import hamiltonian
from hamvlsi.models.matrices import read_matrix
from hamvlsi.models.mechanical import mechanical
from hamvlsi.models.network import Network
from hamvlsi.models.schrodinger import schrodinger
from hamvlsi.models.settings import Chip, Limits
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import System

__all__ = [
    "Chip",
    "Limits",
    "Network",
    "StateMap",
    "System",
    "hamiltonian",
    "load",
    "mechanical",
    "read_matrix",
    "schrodinger",
]
