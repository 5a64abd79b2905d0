"""This package defines each model's equations, and reads and writes network files."""

from hamvlsi.models.bam import bam as bam
from hamvlsi.models.file import load as load
from hamvlsi.models.formula import formula as formula
from hamvlsi.models.hamiltonian import hamiltonian as hamiltonian
from hamvlsi.models.hebbian import anti_hebbian as anti_hebbian
from hamvlsi.models.hebbian import hebbian as hebbian
from hamvlsi.models.hebbian import higher_order as higher_order
from hamvlsi.models.hebbian import shunting as shunting
from hamvlsi.models.hopfield import hopfield as hopfield
from hamvlsi.models.logistic_learning import logistic_learning as logistic_learning
from hamvlsi.models.lotka_volterra import lotka_volterra as lotka_volterra
from hamvlsi.models.matrices import read_matrix as read_matrix
from hamvlsi.models.mechanical import mechanical as mechanical
from hamvlsi.models.network import Network as Network
from hamvlsi.models.schrodinger import schrodinger as schrodinger
from hamvlsi.models.settings import Chip as Chip
from hamvlsi.models.settings import Limits as Limits
from hamvlsi.models.state_space import state_space as state_space
