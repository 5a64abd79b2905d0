"""This module finds the placement that every stage uses. A cached answer needs no Numba."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hamvlsi.cache import cached
from hamvlsi.errors import InputError
from hamvlsi.models.settings import Chip
from hamvlsi.models.system import System
from hamvlsi.routing.cost import Cost
from hamvlsi.routing.placement import Placement
from hamvlsi.routing.register import TrimEnds, suited_to_register
from hamvlsi.routing.wiring import Wiring

MAX_ROUTED_PAIRS = 1_000_000
MAX_ROUTED_WIRES = 10_000_000
MAX_EFFORT = 100_000


class Found(NamedTuple):
    """A search's result is a placement, and whether it is proved to be the best."""

    placement: Placement
    proved: bool  # no placement has less of the objective


def place(system: System, chip: Chip, trims: Sequence[TrimEnds] = ()) -> Placement:
    return find(Wiring.of(system), chip, trims).placement


def find(wiring: Wiring, chip: Chip, trims: Sequence[TrimEnds] = ()) -> Found:
    if chip.order == "given":
        return Found(Placement.given(wiring.pairs), False)
    placement, proved = _search(wiring, chip.objective, chip.effort, chip.seed, wiring.turnable)
    if trims:
        placement = suited_to_register(wiring, trims, placement, chip.objective)
    return Found(placement, proved)


def find_unturned(wiring: Wiring, chip: Chip) -> Found:
    """Find the best order with no q-p pair turned. It is only a baseline, and gets less work."""
    return _search(wiring, chip.objective, chip.effort / 4, chip.seed, False)


def classical_costs(wiring: Wiring) -> dict[str, Cost]:
    """The costs of the given, reverse Cuthill-McKee, spectral and barycentre orders."""
    return _answer(wiring, "baselines")


def _search(wiring: Wiring, objective: str, effort: float, seed: int, turns: bool) -> Found:
    if effort > MAX_EFFORT:
        raise InputError(f"effort is {effort:g} times the default work. Give at most {MAX_EFFORT}.")
    return Found(*_answer(wiring, "solve", objective, float(effort), seed, turns))


def _answer(wiring: Wiring, question: str, *settings: Any) -> Any:
    if wiring.pairs > MAX_ROUTED_PAIRS or len(wiring.ends) > MAX_ROUTED_WIRES:
        raise InputError(
            f"The network has {wiring.pairs:,} pairs and {len(wiring.ends):,} wires. Placement "
            f"takes at most {MAX_ROUTED_PAIRS:,} pairs and {MAX_ROUTED_WIRES:,} wires."
        )
    return _ask_solver(wiring, question, settings)


@cached()
def _ask_solver(wiring: Wiring, question: str, settings: tuple[Any, ...]) -> Any:
    from hamvlsi.routing.search.compiled import interruptible
    from hamvlsi.routing.search.solver import solver_for

    if question == "baselines":
        return interruptible(lambda: solver_for(wiring).baselines)
    return interruptible(lambda: solver_for(wiring).solve(*settings))
