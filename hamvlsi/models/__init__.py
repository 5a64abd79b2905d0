"""This package defines each model's equations, and reads and writes network files."""

from hamvlsi.models.bam import bam
from hamvlsi.models.file import load
from hamvlsi.models.hamiltonian import hamiltonian
from hamvlsi.models.hebbian import anti_hebbian, hebbian, higher_order, shunting
from hamvlsi.models.hopfield import hopfield
from hamvlsi.models.logistic_learning import logistic_learning
from hamvlsi.models.lotka_volterra import lotka_volterra
from hamvlsi.models.matrices import read_matrix
from hamvlsi.models.mechanical import mechanical
from hamvlsi.models.network import Network
from hamvlsi.models.schrodinger import schrodinger
from hamvlsi.models.settings import Chip, Limits
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import System
from hamvlsi.models.writer import save

__all__ = [
    "Chip",
    "Limits",
    "Network",
    "StateMap",
    "System",
    "anti_hebbian",
    "bam",
    "hamiltonian",
    "hebbian",
    "higher_order",
    "hopfield",
    "load",
    "logistic_learning",
    "lotka_volterra",
    "mechanical",
    "read_matrix",
    "save",
    "schrodinger",
    "shunting",
]
