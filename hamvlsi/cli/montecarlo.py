from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hamvlsi.cli.common import ChipOption, Outcome, Request, progress, table

if TYPE_CHECKING:
    from hamvlsi.results.montecarlo import MonteCarlo

MAX_ROWS = 12
HIGH_Q = 5_000
FORMS = {"min_q": "{:,.0f}", "drive": "{:.2f}"}


def montecarlo(
    request: Request,
    chip: ChipOption = None,
    trials: Annotated[
        int | None, typer.Option(help="How many chips. Default: 1,000, or 20 in ngspice.")
    ] = None,
    engine: Annotated[str, typer.Option(help="fast, or ngspice, which is the reference.")] = "fast",
    trial: Annotated[
        int | None, typer.Option(help="Replay the one chip of this number, and write its netlist.")
    ] = None,
    cross_checks: Annotated[
        int | None,
        typer.Option(
            help="How many fast trials ngspice repeats, the worst first. Default: 2 or 3."
        ),
    ] = None,
    corner: Annotated[str, typer.Option(help="Process and conditions, as for verify.")] = "tt",
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the trials on this Dask cluster.")
    ] = None,
) -> Outcome:
    """The error and the yield of fabricated chips. Here --seed picks the chips, not the design."""
    from hamvlsi.flow.montecarlo import montecarlo

    network = replace(request, seed=None).network()
    folder = request.folder(network, chip)
    progress(f"Laying out {network.identifier} and running Monte Carlo, with mismatch and noise")
    result = montecarlo(
        network,
        folder,
        chip=chip,
        trials=trials,
        seed=request.seed or 0,
        engine=engine,
        trial=trial,
        cross_checks=cross_checks,
        corner=corner,
        scheduler=scheduler,
    )
    return Outcome(result, _summary(result, folder), not result.failures)


def _summary(result: "MonteCarlo", folder: Path) -> Iterator[Any]:
    design = result.circuit.design
    which = f"trial {result.worst_trial}" if result.count == 1 else f"{result.count:,} trials"
    yield result.headline
    yield (
        f"{result.circuit.network.name}: {which} of seed {result.seed}, in the {result.engine} "
        f"engine. Design {design.hash}."
    )
    yield from result.circuit.notes
    yield from describe_montecarlo(result)
    yield from (f"Wrote {folder / name}" for name in result.files)
    yield "Not checked:"
    yield from (f"  - {each}" for each in result.not_checked)
    yield describe_yield(result)
    yield from describe_advice(result.advice)
    if result.failures:
        failed = (check for check in result.checks if not check.passed)
        named = (f"{each.name} ({each.detail})" if each.detail else each.name for each in failed)
        yield f"FAILED: {', '.join(named)}"
    elif result.yield_judged:
        yield "PASSED"
    else:
        yield "NOT JUDGED: these trials are too few to show that the yield is met, or is missed."


def describe_advice(advice: Sequence[str]) -> Iterator[str]:
    if advice:
        yield "What to try:"
    yield from (f"  - {each}" for each in advice)


def describe_yield(result: "MonteCarlo") -> str:
    if result.count == 1:
        missed = ", ".join(check for check, count in result.lost.items() if count)
        return f"This chip fails on {missed}." if missed else "This chip meets the limits."
    (low, high), wanted = result.interval, result.judge.limits.min_yield
    return (
        f"Yield: {result.yield_:.1%}, and between {low:.1%} and {high:.1%} with 95% confidence; "
        f"{wanted:.1%} is wanted. The worst is --trial {result.worst_trial}."
    )


def describe_montecarlo(result: "MonteCarlo") -> Iterator[Any]:
    facts = result.to_json()
    limits, lost = facts["limits"], facts["lost"]
    lost = lost | {"chip_error": lost[result.judge.chip_error_check]}
    repeated = "trajectory_error" if result.judge.on_trajectory else "final_state_error"
    limits = limits | {"final_state_error": limits["offset"]}
    rows = []
    for name, spread in facts["distributions"].items():
        cells = [spread["p5"], spread["median"], spread["p95"]]
        cells += [spread["least" if name == "min_q" else "most"], limits.get(name)]
        if name not in ("recall", repeated):
            shown = (_number(name, cell) for cell in cells)
            rows.append((name.replace("_", " "), *shown, lost.get(name, "")))
    rows.sort(key=lambda row: row[-1] == "")
    yield table(("figure", "5%", "median", "95%", "extreme", "limit", "lost"), rows)
    if facts["recall"] is not None:
        yield f"Recall: {facts['recall']:.1%} of the chips end with the ideal pattern of signs."
    yield from _describe_modes(facts["modes"])
    if result.calibration_runs:
        yield f"Each chip was calibrated through its pins, in {result.calibration_runs:,} runs."
    yield (
        "Without mismatch or noise, the trajectory error is "
        f"{facts['nominal_trajectory_error']:.2%}. Device noise alone adds "
        f"{facts['noise_error']:.2%}."
    )
    for check in dict.fromkeys(cause.check for cause in result.causes):
        causes = [f"{c.devices} {c.share:.0%}" for c in result.causes if c.check == check]
        yield f"Causes of {check}: {', '.join(causes[:6])}."
    if unconverged := facts["unconverged"]:
        yield f"Trials that did not converge, and count as lost: {len(unconverged)}"
        yield from (f"  - {each['trial']}: {each['reason']}" for each in unconverged[:MAX_ROWS])
    yield from _describe_agreement(result)


def _describe_modes(modes: list[dict[str, Any]]) -> Iterator[Any]:
    """Of many modes, this shows those that grow, and then those that spread the most."""
    ranked = sorted(modes, key=lambda m: (-m["growing"], -(m["frequency_error"]["deviation"] or 0)))
    rows = [
        (
            mode["index"],
            mode["frequency"],
            *(_number("", mode["frequency_error"][key]) for key in ("mean", "deviation")),
            _number("min_q", mode["q"]["least"]),
            f"{mode['growing']:.1%}",
        )
        for mode in sorted(ranked[:MAX_ROWS], key=lambda mode: mode["index"])
    ]
    if rows:
        yield table(("mode", "frequency", "mean error", "deviation", "min Q", "grows in"), rows)


def _describe_agreement(result: "MonteCarlo") -> Iterator[str]:
    if result.agreement:
        yield "The fast engine differs from ngspice by:"
    for each in result.agreement:
        parts = [
            check.detail
            or f"{check.name.replace('_', ' ')} {check.value:.3%}"
            + ("" if check.passed else f" (POOR: {check.limit:.3%} is allowed)")
            for check in each.checks
        ]
        if 0 < each.followed < 1:
            parts[-1] += f", until it saturates at {each.followed:.0%} of the window"
        worst = " (the worst)" if each.trial == result.worst_trial and result.count > 1 else ""
        yield f"  - trial {each.trial}{worst}: {', '.join(parts)}"


def _number(name: str, value: float | None) -> str:
    if name == "min_q" and value and value > HIGH_Q:
        return f">{HIGH_Q:,}"
    return "" if value is None else FORMS.get(name, "{:.2%}").format(value)
