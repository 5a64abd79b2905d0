from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hamvlsi.cli.common import Outcome, Request, table
from hamvlsi.cli.montecarlo import describe_advice

if TYPE_CHECKING:
    from hamvlsi.results.sizing import Sizing

MAX_CAUSES = 5


def size(
    request: Request,
    min_yield: Annotated[
        float | None,
        typer.Option("--yield", help="Such as 0.99. Default: min_yield in [limits], or 0.9."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Confirm it on this Dask cluster.")
    ] = None,
) -> Outcome:
    """The least area that gives a wanted yield. Here --seed picks the trials."""
    from hamvlsi.flow.size import size

    network = replace(request, seed=None).network()
    folder = request.folder(network)
    result = size(network, folder, min_yield=min_yield, seed=request.seed or 0, scheduler=scheduler)
    return Outcome(result, _summary(result, folder), result.passed)


def _summary(result: "Sizing", folder: Path) -> Iterator[Any]:
    from hamvlsi.variation.sizing_search import settings_text

    best, found = result.best, result.confirmation
    rows = (
        (
            point.sizing,
            point.copies,
            f"{point.area_um2:,.0f}",
            f"{point.chip_error:.2%}",
            f"{point.yield_:.2%}",
            "{:.2%} to {:.2%}".format(*point.interval),
            "does not fit" if not point.fits else "best" if point == best else "",
        )
        for point in result.points
    )
    yield found.headline
    yield "The search, before layout:"
    headings = "sizing", "copies", "area (um^2)", "chip error", "yield", "with 95% confidence", ""
    yield table(headings, rows)
    yield (
        f"On {found.count:,} other chips, {settings_text(best.sizing, best.copies)} yields "
        f"{found.yield_:.2%} ({found.interval[0]:.2%} to {found.interval[1]:.2%}). "
        f"Design {best.design_hash}."
    )
    for check in dict.fromkeys(cause.check for cause in found.causes):
        causes = [f"{c.devices} {c.share:.0%}" for c in found.causes if c.check == check]
        yield f"Causes of {check}: {', '.join(causes[:MAX_CAUSES])}."
    yield f"Wrote {folder / str(result.plot)}"
    if result.passed:
        keys = f"`sizing = {best.sizing:g}` and `copies = {best.copies}`"
        yield f"PASSED: put {keys} in [chip], and build again."
    else:
        yield from describe_advice(result.advice)
        yield f"FAILED: a yield of {100 * result.wanted:g}% cannot be had: {result.obstacle}."
