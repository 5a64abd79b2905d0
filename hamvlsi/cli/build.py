from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hamvlsi.cli.common import Outcome, Request, progress
from hamvlsi.cli.layout import describe_layout
from hamvlsi.cli.netlist import describe_circuit
from hamvlsi.cli.verify import describe_omissions, describe_verdict

if TYPE_CHECKING:
    from hamvlsi.flow.build import Build


def build(request: Request) -> Outcome:
    """Every stage that a tape-out needs, in one folder."""
    from hamvlsi.flow.build import build

    network = request.network()
    folder = request.folder(network)
    result = build(network, folder, progress)
    return Outcome(result, _summary(result, folder), result.passed)


def _summary(result: "Build", folder: Path) -> Iterator[Any]:
    routed = result.routed
    yield from describe_circuit(result.verification.circuit, folder)
    yield (
        f"Crossings: {routed.cost.crossings:,}, against {routed.baselines['given'].crossings:,} "
        "in the given order."
    )
    yield "\nThe circuit"
    yield from describe_verdict(result.verification, folder)
    yield "\nThe layout"
    yield from describe_layout(result.layout)
    if result.post_layout:
        yield "\nThe circuit as drawn"
        yield from describe_verdict(result.post_layout, folder)
    yield from describe_omissions(result.post_layout or result.verification)
    yield "PASSED" if result.passed else f"FAILED: {', '.join(result.failures)}"
