"""The placement that every stage uses."""

import numpy as np

from hamvlsi.models.settings import Chip
from hamvlsi.models.system import System
from hamvlsi.routing.placement import Placement
from hamvlsi.routing.wiring import Wiring


def place(system: System, chip: Chip) -> Placement:
    from scipy.sparse import csgraph, csr_array

    if chip.order == "given":
        return Placement.given(system.pairs)
    ends = Wiring.of(system).ends % system.pairs
    graph = csr_array((np.ones(len(ends)), tuple(ends.T)), shape=(system.pairs,) * 2)
    order = csgraph.reverse_cuthill_mckee(graph)
    return Placement.of(order, np.argsort(order) % 2)
