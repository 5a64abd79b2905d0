"""A compiler from Hamiltonian neural networks to verified SKY130 analog chips."""

from importlib import import_module
from typing import Any

from hamvlsi.storage import lend_cache_to_libraries

lend_cache_to_libraries()  # they read their settings when they are imported

# Each name is imported when it is first used, so that the command starts quickly.
_HOMES = {
    "errors": ("HamvlsiError", "InputError", "ToolError"),
    "models": (
        "Chip",
        "Limits",
        "Network",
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
    ),
    "routing": ("Placement", "SymplecticPermutation", "bipartite_graph"),
    "flow.analyze": ("Section", "analyze"),
    "flow.simulate": ("simulate",),
    "flow.route": ("compare", "route", "score_placement"),
    "flow.reduce": ("reduce",),
    "flow.netlist": ("netlist",),
    "flow.verify": ("verify",),
    "flow.corners": ("corners",),
    "flow.size": ("size",),
    "flow.measured": ("verify_measured",),
    "variation.captures": ("Capture",),
    "flow.layout": ("layout",),
    "flow.montecarlo": ("montecarlo",),
    "flow.build": ("build",),
    "flow.new": ("new",),
    "flow.doctor": ("doctor",),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"hamvlsi has no {name!r}")


def __dir__() -> list[str]:
    return __all__
