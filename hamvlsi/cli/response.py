from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hamvlsi.cli.common import Outcome, Request, progress, table
from hamvlsi.cli.verify import CornerOption, PostLayoutOption, describe_omissions

if TYPE_CHECKING:
    from hamvlsi.results.response import FrequencyResponse

MAX_ROWS = 12


def response(
    request: Request, corner: CornerOption = "tt", post_layout: PostLayoutOption = False
) -> Outcome:
    """The frequency response, ideal against the circuit's."""
    from hamvlsi.flow.response import response

    network = request.network()
    folder = request.folder(network)
    progress(f"Sizing {network.identifier} and sweeping it in ngspice")
    result = response(network, folder, corner=corner, post_layout=post_layout)
    return Outcome(result, _summary(result, folder), result.passed)


def _summary(result: "FrequencyResponse", folder: Path) -> Iterator[Any]:
    [check], frequencies, sizes = result.checks, result.frequencies, abs(result.ideal)
    yield (
        f"{result.circuit.network.name}: {len(frequencies):,} angular frequencies, from "
        f"{frequencies[0]:.4g} to {frequencies[-1]:.4g}. Design {result.circuit.design.hash}."
    )
    rows = [
        (signal, label, sizes[:, k, j].max(), frequencies[sizes[:, k, j].argmax()], error)
        for j, signal in enumerate(result.signals)
        for k, (label, error) in enumerate(
            zip(result.labels, result.errors[..., j].max(axis=0), strict=True)
        )
    ]
    if len(rows) > MAX_ROWS:
        yield f"These are the {MAX_ROWS} largest errors, of {len(rows):,}."
        rows = sorted(rows, key=lambda row: -row[-1])[:MAX_ROWS]
    shown = ((*row, f"{error:.3%}") for *row, error in rows)
    yield table(("from", "to", "ideal peak", "at", "largest error"), shown)
    yield f"Wrote {' and '.join(str(folder / each) for each in result.files)}"
    yield from describe_omissions(result)
    yield (
        f"{'PASSED as a nominal circuit' if result.passed else 'FAILED'}: the error is "
        f"{check.value:.3%} of the peak, {check.detail}. The limit is {check.limit:.3%}."
    )
