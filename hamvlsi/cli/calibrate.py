from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hamvlsi.cli.common import ChipOption, Outcome, Request

if TYPE_CHECKING:
    from hamvlsi.results.bench import BenchResult

CalibrationOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The chip's saved calibration.")
]


def calibrate(
    request: Request,
    chip: ChipOption = None,
    port: Annotated[
        str | None,
        typer.Option(help="The demo board's serial port. Without it, a simulated chip is used."),
    ] = None,
    calibration: CalibrationOption = None,
    trial: Annotated[
        int | None, typer.Option(help="The simulated chip's number, as for montecarlo. Default: 0.")
    ] = None,
    corner: Annotated[str | None, typer.Option(help="The simulated chip's corner.")] = None,
) -> Outcome:
    """Calibrate a tile, and measure its motion. Without --port, --seed picks a simulated chip."""
    from hamvlsi.flow.bench import calibrate

    # A real chip may have been placed with --seed, which sets the order of its register.
    placement_seed, die_seed = (None, request.seed) if port is None else (request.seed, None)
    network = replace(request, seed=placement_seed).network()
    folder = request.folder(network, chip)
    result = calibrate(
        network,
        folder,
        port=port,
        chip=chip,
        calibration=calibration,
        seed=die_seed,
        trial=trial,
        corner=corner,
    )
    return Outcome(result, _summary(result, folder), result.passed)


def _summary(result: "BenchResult", folder: Path) -> Iterator[str]:
    calibration, (check,) = result.calibration, result.checks
    chip = calibration.simulated or "a real chip"
    yield f"{result.circuit.network.name} on {chip}. Design {calibration.design_hash}."
    yield (
        f"Its calibration took {calibration.runs:,} runs. A held state droops by at most "
        f"{calibration.droop_volts_a_second * 1e3:.2g} mV a second."
    )
    yield (
        f"Chip error: {check.value:.2%}, with the kit's own errors. The limit is "
        f"{check.limit:.2%}. Its time scale has moved by {result.time_scale_error:+.3%}."
    )
    yield from (f"Wrote {folder / name}" for name in result.files.values())
    yield "Not checked:"
    yield from (f"  - {each}" for each in result.not_checked)
    outcome = "PASSED" if result.passed else "FAILED: chip_error"
    yield f"{outcome}, in a rehearsal" if calibration.simulated else outcome
