"""This package orders the neurons along the routing channel, and counts what the wires cost."""

from hamvlsi.routing.cost import Cost, score
from hamvlsi.routing.group import SymplecticPermutation
from hamvlsi.routing.placement import Placement
from hamvlsi.routing.placer import place
from hamvlsi.routing.wiring import Wiring, bipartite_graph

__all__ = [
    "Cost",
    "Placement",
    "SymplecticPermutation",
    "Wiring",
    "bipartite_graph",
    "place",
    "score",
]
