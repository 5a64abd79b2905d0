from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hamvlsi.cli.common import Outcome, Request, progress, table

if TYPE_CHECKING:
    from hamvlsi.results.corners import CornerSweep

COLUMNS = ("trajectory_error", "energy_drift", "final_state_error", "field_error", "offset")


def corners(
    request: Request,
    corner: Annotated[
        list[str] | None,
        typer.Option(help="Run this corner, such as ss,85C, instead. It may be repeated."),
    ] = None,
    combined: Annotated[
        bool, typer.Option("--combined", help="Add 16 corners that stack every variation.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the corners on this Dask cluster.")
    ] = None,
) -> Outcome:
    """One netlist through the PVT corners."""
    from hamvlsi.flow.corners import corners

    network = request.network()
    progress(f"Sizing {network.identifier} and running it in each corner")
    result = corners(network, corner or None, combined=combined, scheduler=scheduler)
    return Outcome(result, _summary(result), result.passed)


def _summary(result: "CornerSweep") -> Iterator[Any]:
    circuit = result.circuit
    yield f"{circuit.network.name}: {len(result.runs)} corners. Design {circuit.design.hash}."
    if circuit.design.state_map:
        yield "The chip is calibrated anew in each corner."
    yield from describe_sweep(result)
    yield "Not checked:"
    yield from (f"  - {each}" for each in result.not_checked)
    if result.passed:
        yield "PASSED as a nominal circuit, pre-layout. `hamvlsi build` judges the fabricated chip."
    else:
        yield f"FAILED in: {'; '.join(result.failures)}"


def describe_sweep(result: "CornerSweep") -> Iterator[Any]:
    limits = {check.name: check.limit for check in result.checks if check.name in COLUMNS}
    rows = [
        (
            run.corner.name,
            *(_number("{:.2%}", run.figure(name)) for name in limits),
            _number("{:+.1%}", run.time_scale_error),
            f"{next(iter(run.volts_per_unit.values())):.4g}",
            "ok" if run.passed else f"FAILED: {', '.join(run.failures)}",
        )
        for run in result.runs
    ]
    first = next(iter(result.runs[0].volts_per_unit))
    headings = (name.removesuffix("_error").replace("_", " ") for name in limits)
    limit_row = ("limit", *(f"{limit:.2%}" for limit in limits.values()), "", "", "")
    yield table(
        ("corner", *headings, "time scale", f"V per unit of {first}", ""), [*rows, limit_row]
    )


def _number(form: str, value: float | None) -> str:
    return "" if value is None else form.format(value)
