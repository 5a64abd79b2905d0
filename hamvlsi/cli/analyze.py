from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hamvlsi.cli import portrait
from hamvlsi.cli.common import Outcome, Request, table

if TYPE_CHECKING:
    from hamvlsi.results.analysis import Analysis

_MAX_TERMS = 8  # of one state or constant; --json gives them all


def analyze(
    request: Request,
    section: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="STATE STATE", help="Draw the basins over these, such as u[0] u[1]."),
    ] = None,
    through: Annotated[
        float | None, typer.Option(help="The section's other states. Default: the start.")
    ] = None,
    span: Annotated[float | None, typer.Option(help="The section runs from -span to span.")] = None,
) -> Outcome:
    """Hamiltonian or gradient-like? Bounded? Modes, equilibria, basins and their robustness."""
    from hamvlsi.flow.analyze import analyze
    from hamvlsi.results.analysis import Analysis
    from hamvlsi.results.portrait import Section

    network, plane = request.network(), Section(section, through, span)
    if plane == Section():
        result = analyze(network, request.out and request.folder(network))
    else:
        result = analyze(network, request.folder(network), section=plane)
    summary = _summary(result) if isinstance(result, Analysis) else portrait.summary(result)
    return Outcome(result, chain(network.system.notes, summary))


def _summary(analysis: "Analysis") -> Iterator[Any]:
    network, system = analysis.network, analysis.network.system
    yield f"{network.name}: {system.independent.size} neurons, {system.synapses} synapses"
    damped = analysis.damped
    yield f"Hamiltonian: {'yes' if analysis.hamiltonian else 'with damping' if damped else 'no'}"
    yield from portrait.drives(system)
    yield from portrait.conditions(analysis.conditions)
    yield "Bounded: yes" if analysis.bounded else f"Bounded: no. {analysis.unbounded_because}"
    columns = {
        "mode": range(len(analysis.frequencies)),
        "kind": analysis.kinds,
        "angular frequency": analysis.frequencies,
        "damped": damped and damped.frequencies,
        "damping ratio": damped and ["none" if x is None else x for x in analysis.damping_ratios],
        "growth rate": analysis.growth_rates if (analysis.growth_rates > 0).any() else None,
        "energy": analysis.mode_energies,
        "mainly": [" ".join(states) for states in analysis.main_states],
    }
    shown: dict[str, Any] = {key: cells for key, cells in columns.items() if cells is not None}
    yield table(list(shown), zip(*shown.values(), strict=True))
    if analysis.energies is not None:
        yield f"Energies: {portrait.numbers(analysis.energies, 6)}"
    if analysis.equilibrium is None:
        yield "Equilibrium: none"
    else:
        values = _terms(system.labels, analysis.equilibrium, "{label} = {value:.6g}", ", ")
        yield f"Equilibrium: {values or 'every state zero'}"
    if analysis.hamiltonian and not system.drives:
        yield "Constants of motion:"
        yield "  H, and the energy of each oscillating mode"
        for row in analysis.constants:
            yield "  " + _terms(system.labels, row, "{value:+.6g} {label}", " ")


def _terms(labels: list[str], values: Any, pattern: str, separator: str) -> str:
    terms = [pattern.format(label=l, value=v) for l, v in zip(labels, values, strict=True) if v]
    more = [f"and {len(terms) - _MAX_TERMS} more"] if len(terms) > _MAX_TERMS else []
    return separator.join(terms[:_MAX_TERMS] + more)
