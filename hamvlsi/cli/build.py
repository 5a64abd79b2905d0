from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hamvlsi.cli.common import Outcome, Request, table
from hamvlsi.cli.corners import describe_sweep
from hamvlsi.cli.layout import describe_layout
from hamvlsi.cli.montecarlo import describe_advice, describe_montecarlo
from hamvlsi.cli.netlist import describe_circuit
from hamvlsi.cli.verify import describe_verdict

if TYPE_CHECKING:
    from hamvlsi.results.build import Build


def build(
    request: Request,
    quick: Annotated[
        bool, typer.Option("--quick", help="Leave out the corners and the chip error.")
    ] = False,
) -> Outcome:
    """Every stage that a tape-out needs, and a datasheet, in one folder."""
    from hamvlsi.flow.build import build

    network = request.network()
    result = build(network, request.folder(network), quick=quick)
    return Outcome(result, _summary(result), not result.failures)


def _summary(result: "Build") -> Iterator[Any]:
    """A stage that failed is reported in full. The datasheet has the rest."""
    folder = result.datasheet.parent
    yield result.headline
    yield from describe_circuit(result.verification.circuit, folder)
    for each in filter(None, (result.verification, result.post_layout)):
        if not each.passed:
            yield from describe_verdict(each, folder)
            break
    if result.corners and not result.corners.passed:
        yield from describe_sweep(result.corners)
    if result.montecarlo and not result.montecarlo.passed:
        yield from describe_montecarlo(result.montecarlo)
    if not result.layout.passed:
        yield from describe_layout(result.layout)
    rows = ((x.title, "passed" if x.passed else "FAILED", x.detail) for x in result.findings)
    yield table(("", "", ""), rows)
    yield "Not checked:"
    yield from (f"  - {each}" for each in result.not_checked)
    if result.reused:
        yield f"Unchanged since the last build: {', '.join(result.reused)}"
    yield f"Wrote {result.layout.gds} and the datasheet {result.datasheet}"
    yield from describe_advice(result.advice)
    yield result.conclusion
