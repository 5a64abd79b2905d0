"""The placement that every stage uses. Answers are cached, so that a repeat needs no Numba."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hamvlsi.errors import InputError
from hamvlsi.models.settings import Chip
from hamvlsi.models.system import System
from hamvlsi.routing.cost import Cost
from hamvlsi.routing.placement import Placement
from hamvlsi.routing.wiring import Wiring
from hamvlsi.storage import cached, digest

if TYPE_CHECKING:
    from hamvlsi.routing.search.solver import Solver

MAX_ROUTED_PAIRS = 1_000_000
MAX_ROUTED_WIRES = 10_000_000
MAX_EFFORT = 100_000


class Found(NamedTuple):
    placement: Placement
    proved: bool  # that no placement has less of the objective


def place(system: System, chip: Chip) -> Placement:
    return find(Wiring.of(system), chip).placement


def find(wiring: Wiring, chip: Chip) -> Found:
    if chip.order == "given":
        return Found(Placement.given(wiring.pairs), False)
    return _search(wiring, chip.objective, chip.effort, chip.seed, wiring.turnable)


def find_unturned(wiring: Wiring, chip: Chip) -> Found:
    """The best order with no pair turned. It is only for comparison, and gets less work."""
    return _search(wiring, chip.objective, chip.effort / 4, chip.seed, False)


def classical_costs(wiring: Wiring) -> dict[str, Cost]:
    """Of the given, reverse Cuthill-McKee, spectral and barycentre orders."""

    def ask(solver: "Solver") -> Any:
        return {name: asdict(cost) for name, cost in solver.baselines.items()}

    return {name: Cost(**cost) for name, cost in _answer(wiring, "baselines", ask).items()}


def _search(wiring: Wiring, objective: str, effort: float, seed: int, turns: bool) -> Found:
    if effort > MAX_EFFORT:
        raise InputError(f"effort is {effort:g} times the default work. Give at most {MAX_EFFORT}.")
    settings = objective, float(effort), seed, turns

    def ask(solver: "Solver") -> Any:
        placement, proved = solver.solve(*settings)
        return placement.order, placement.turned, proved

    order, turned, proved = _answer(wiring, repr(settings), ask)
    return Found(Placement(tuple(order), tuple(turned)), proved)


def _answer(wiring: Wiring, question: str, ask: Callable[["Solver"], Any]) -> Any:
    if wiring.pairs > MAX_ROUTED_PAIRS or len(wiring.ends) > MAX_ROUTED_WIRES:
        raise InputError(
            f"The network has {wiring.pairs:,} pairs and {len(wiring.ends):,} wires. Placement "
            f"takes at most {MAX_ROUTED_PAIRS:,} pairs and {MAX_ROUTED_WIRES:,} wires."
        )

    def compute() -> Any:
        from hamvlsi.routing.search.compiled import interruptible
        from hamvlsi.routing.search.solver import solver_for

        return interruptible(lambda: ask(solver_for(wiring)))

    source = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    key = digest(question, str(wiring.pairs), wiring.ends.tobytes(), *source)
    return cached("placement", key, compute)
