from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hamvlsi.cli.common import Outcome, Request, table

if TYPE_CHECKING:
    from hamvlsi.results.reduction import Reduced


def reduce(
    request: Request,
    to: Annotated[
        str | None, typer.Option(metavar="FORM", help="constants (the default), modes or chain.")
    ] = None,
    keep: Annotated[
        int | None, typer.Option(metavar="INDEX", help="The q that a chain keeps. Default: 0.")
    ] = None,
    band: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="Only the modes at these angular frequencies."),
    ] = None,
    lowest: Annotated[
        int | None, typer.Option(metavar="COUNT", help="Only this many of the slowest modes.")
    ] = None,
) -> Outcome:
    """An equivalent network with fewer neurons and synapses."""
    from hamvlsi.flow.reduce import reduce

    network = request.network()
    reduced = reduce(network, request.folder(network), to=to, keep=keep, band=band, lowest=lowest)
    return Outcome(reduced, _summary(reduced))


def _summary(reduced: "Reduced") -> Iterator[Any]:
    before, after = asdict(reduced.before), asdict(reduced.after)
    yield table(["", "before", "after"], ([key, before[key], after[key]] for key in before))
    yield from reduced.notes
    yield f"Wrote {reduced.path}"
