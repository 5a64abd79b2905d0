from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hamvlsi.cli.calibrate import CalibrationOption
from hamvlsi.cli.common import ChipOption, Outcome, Request, progress, table
from hamvlsi.cli.measured import verify_measured
from hamvlsi.cli.netlist import describe_circuit
from hamvlsi.errors import InputError

if TYPE_CHECKING:
    from hamvlsi.results.response import FrequencyResponse
    from hamvlsi.results.verification import Verification
    from hamvlsi.verification.verdict import Check

MAX_MODES = 12  # beyond these, only the modes that fail get a row
CornerOption = Annotated[
    str, typer.Option(help="Process and conditions, such as ss or ss,hh,85C,1.62V.")
]
PostLayoutOption = Annotated[
    bool, typer.Option("--post-layout", help="Lay the chip out, and run the extracted netlist.")
]


def verify(
    request: Request,
    chip: ChipOption = None,
    corner: CornerOption = "tt",
    post_layout: PostLayoutOption = False,
    capacitance_scale: Annotated[
        float, typer.Option(help="Multiplies the extracted capacitance, which is an estimate.")
    ] = 1.0,
    waveforms: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE.csv", help="Judge a real chip's captures instead. Repeatable."),
    ] = None,
    channels: Annotated[
        list[str] | None,
        typer.Option(help="As in '1=q[0]+,2=q[0]-,3=hold'. Once, or once for each capture's file."),
    ] = None,
    calibration: CalibrationOption = None,
) -> Outcome:
    """ngspice against the ideal motion, with a verdict."""
    if waveforms:
        if post_layout or capacitance_scale != 1:
            raise InputError("--waveforms judges a real chip, so it takes no option of a layout's.")
        return verify_measured(
            request,
            waveforms,
            chip,
            corner=corner,
            channels=channels or [],
            calibration=calibration,
        )
    if channels or calibration:
        raise InputError("--channels and --calibration go with --waveforms, and none is given.")
    from hamvlsi.flow.verify import verify

    network = request.network()
    folder = request.folder(network, chip)
    progress(f"Sizing {network.identifier} and running it in ngspice")
    result = verify(
        network,
        folder,
        chip=chip,
        corner=corner,
        post_layout=post_layout,
        capacitance_scale=capacitance_scale,
    )
    return Outcome(result, _summary(result, folder), result.passed)


def _summary(result: "Verification", folder: Path) -> Iterator[Any]:
    yield from describe_circuit(result.circuit, folder)
    yield from describe_verdict(result, folder)
    yield from describe_omissions(result)
    if result.passed:
        stage = "post-layout" if result.circuit.extracted else "pre-layout"
        yield f"PASSED as a nominal circuit, {stage}. `hamvlsi build` judges the fabricated chip."
    else:
        yield f"FAILED: {', '.join(result.verdict.failures)}"


def describe_verdict(result: "Verification", folder: Path) -> Iterator[Any]:
    verdict, transient = result.verdict, result.verdict.transient
    yield table(("nominal check", "measured", "limit", "", ""), map(_check_row, verdict.checks))
    rows = [
        (
            mode.index,
            mode.frequency,
            f"{mode.frequency_error:+.3%}",
            f"{mode.q:,.0f}",
            "yes" if mode.exercised else "no",
            f"FAILED: {', '.join(mode.faults)}" if mode.faults else "held",
        )
        for mode in verdict.modes
        if mode.faults or len(verdict.modes) <= MAX_MODES
    ]
    if rows:
        q = "1 / error in 1/Q" if result.circuit.ideal.damped else "Q"
        yield table(("mode", "frequency", "error", q, "exercised", ""), rows)
    if verdict.modes:
        held = sum(not mode.faults for mode in verdict.modes)
        yield (
            f"The circuit holds {held} of {len(verdict.modes)} modes. "
            f"Its symplectic defect is {verdict.symplectic_defect:.2g}."
        )
    design = result.circuit.design
    if transient and not design.corner.is_typical:
        yield (
            f"In the corner {design.corner.name} its time scale is {result.time_scale_error:+.1%} "
            "from the designed one."
        )
    if transient:
        yield (
            f"It draws {transient.power_watts * 1e6:.3g} uW, or "
            f"{transient.energy_joules * 1e9:.3g} nJ over the window, with its largest state at "
            f"{transient.drive:.2f} of the full scale."
        )
        yield f"Wrote {folder / str(result.plot)}"


def describe_omissions(result: "Verification | FrequencyResponse") -> Iterator[str]:
    yield "Not checked:"
    yield from (f"  - {each}" for each in result.not_checked)


def _check_row(check: "Check") -> tuple[str, ...]:
    from hamvlsi.results.verification import with_unit

    form = "{:.0f}" if isinstance(check.value, int) else "{:.3%}"
    figures = (with_unit(check, each) or form.format(each) for each in (check.value, check.limit))
    name, outcome = check.name.replace("_", " "), "ok" if check.passed else "FAILED"
    return name, *figures, outcome, check.detail
