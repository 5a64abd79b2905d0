"""A compiler from Hamiltonian neural networks to verified analog chips, on SKY130 or GF180MCU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hamvlsi.storage import lend_cache_to_libraries

if TYPE_CHECKING:  # so that editors see the names that `__getattr__` imports
    from hamvlsi.errors import HamvlsiError as HamvlsiError
    from hamvlsi.errors import InputError as InputError
    from hamvlsi.errors import ToolError as ToolError
    from hamvlsi.flow.analyze import analyze as analyze
    from hamvlsi.flow.bench import Bench as Bench
    from hamvlsi.flow.bench import calibrate as calibrate
    from hamvlsi.flow.build import build as build
    from hamvlsi.flow.corners import corners as corners
    from hamvlsi.flow.doctor import doctor as doctor
    from hamvlsi.flow.layout import layout as layout
    from hamvlsi.flow.measured import verify_measured as verify_measured
    from hamvlsi.flow.montecarlo import montecarlo as montecarlo
    from hamvlsi.flow.netlist import netlist as netlist
    from hamvlsi.flow.new import new as new
    from hamvlsi.flow.program import program as program
    from hamvlsi.flow.reduce import reduce as reduce
    from hamvlsi.flow.response import response as response
    from hamvlsi.flow.route import bipartite_graph as bipartite_graph
    from hamvlsi.flow.route import compare as compare
    from hamvlsi.flow.route import route as route
    from hamvlsi.flow.route import score_placement as score_placement
    from hamvlsi.flow.save import save as save
    from hamvlsi.flow.simulate import simulate as simulate
    from hamvlsi.flow.size import size as size
    from hamvlsi.flow.verify import verify as verify
    from hamvlsi.kit.saved import SavedCalibration as SavedCalibration
    from hamvlsi.models import Chip as Chip
    from hamvlsi.models import Limits as Limits
    from hamvlsi.models import Network as Network
    from hamvlsi.models import anti_hebbian as anti_hebbian
    from hamvlsi.models import bam as bam
    from hamvlsi.models import formula as formula
    from hamvlsi.models import hamiltonian as hamiltonian
    from hamvlsi.models import hebbian as hebbian
    from hamvlsi.models import higher_order as higher_order
    from hamvlsi.models import hopfield as hopfield
    from hamvlsi.models import load as load
    from hamvlsi.models import logistic_learning as logistic_learning
    from hamvlsi.models import lotka_volterra as lotka_volterra
    from hamvlsi.models import mechanical as mechanical
    from hamvlsi.models import schrodinger as schrodinger
    from hamvlsi.models import shunting as shunting
    from hamvlsi.models import state_space as state_space
    from hamvlsi.results.portrait import Section as Section
    from hamvlsi.routing import Placement as Placement
    from hamvlsi.routing import SymplecticPermutation as SymplecticPermutation
    from hamvlsi.variation.captures import Capture as Capture

    __version__: str

lend_cache_to_libraries()  # they read their settings when they are imported

# Each name is imported when it is first used, so that the command starts quickly.
_HOMES = {
    "errors": ("HamvlsiError", "InputError", "ToolError"),
    "models": (
        "Chip",
        "Limits",
        "Network",
        "formula",
        "hamiltonian",
        "load",
        "mechanical",
        "schrodinger",
        "anti_hebbian",
        "bam",
        "hebbian",
        "higher_order",
        "hopfield",
        "logistic_learning",
        "lotka_volterra",
        "shunting",
        "state_space",
    ),
    "routing": ("Placement", "SymplecticPermutation"),
    "results.portrait": ("Section",),
    "flow.save": ("save",),
    "flow.analyze": ("analyze",),
    "flow.simulate": ("simulate",),
    "flow.route": ("bipartite_graph", "compare", "route", "score_placement"),
    "flow.reduce": ("reduce",),
    "flow.netlist": ("netlist",),
    "flow.program": ("program",),
    "flow.verify": ("verify",),
    "flow.response": ("response",),
    "flow.corners": ("corners",),
    "flow.size": ("size",),
    "flow.measured": ("verify_measured",),
    "variation.captures": ("Capture",),
    "flow.layout": ("layout",),
    "flow.montecarlo": ("montecarlo",),
    "flow.build": ("build",),
    "flow.bench": ("Bench", "calibrate"),
    "kit.saved": ("SavedCalibration",),
    "flow.new": ("new",),
    "flow.doctor": ("doctor",),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"hamvlsi has no {name!r}")


def __dir__() -> list[str]:
    return __all__
