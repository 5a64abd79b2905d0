"""`verify --waveforms`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hamvlsi.cli.common import Outcome, Request, table

FIGURES = ("chip_error", "offset", "final_state_error", "weight_error", "symplectic_defect")


def verify_measured(
    request: Request, waveforms: list[Path], chip: Path | None, **options: Any
) -> Outcome:
    from hamvlsi.flow.measured import verify_measured

    network = request.network()
    folder = request.folder(network, chip)
    result = verify_measured(network, waveforms, folder, chip=chip, **options)
    return Outcome(result, _summary(result.to_json(), folder), result.passed)


def _summary(facts: dict[str, Any], folder: Path) -> Iterator[Any]:
    yield (
        f"{facts['name']}: {facts['captures']} captures of {facts['starts']} "
        f"start{'s' if facts['starts'] > 1 else ''}. Design {facts['design_hash']}."
    )
    if facts["modes"]:
        headings = ("mode", "frequency", "uncertainty", "error", "Q", "Q is within", "")
        yield table(headings, map(_mode_row, facts["modes"]))
    for name in (name for name in FIGURES if name in facts):
        words, uncertainty = name.replace("_", " ").capitalize(), facts["uncertainties"][name]
        yield f"{words}: {facts[name]:.2%} +- {uncertainty:.2%}"
    yield (
        f"Its time scale is {facts['time_scale_error']:+.1%} from the designed one. A wafer's "
        "resistors and capacitors set it, and the bias does not."
    )
    if len(facts["modes"]) > 1:
        yield f"By that time scale, its frequencies are within {facts['frequency_spread']:.2%}."
    for check in (check for check in facts["checks"] if not check["passed"]):
        if check["name"] == "unresolved":
            yield f"The captures are too few to be sure of {check['detail']}."
        elif check["name"] == "misfit":
            yield (
                f"{check['value']:.1%} {check['detail']}. Check the addresses, starts and probes, "
                "and average each capture over many releases."
            )
        elif check["name"] == "wafer_speed":
            yield "No wafer is that far from the design. Check the captures' unit of time."
        else:
            yield f"{check['name']} misses its limit, by a factor of {check['value']:.3g}."
    yield f"Wrote {folder / facts['plot']}"
    yield "Not checked:"
    yield from (f"  - {each}" for each in facts["not_checked"])
    yield "PASSED" if facts["passed"] else f"FAILED: {', '.join(facts['failures'])}"


def _mode_row(mode: dict[str, Any]) -> tuple[Any, ...]:
    min_q, max_q = mode["q_interval"]
    return (
        mode["index"],
        mode["frequency"],
        f"{mode['frequency_uncertainty']:.2g}",
        f"{mode['frequency_error']:+.3%}",
        f"{min(mode['q'], 1e9):,.0f}",
        f"{min_q:,.0f} " + (f"to {max_q:,.0f}" if max_q else "or more"),
        ("grows" if mode["growth"] > 0 else "decays") if max_q else "",
    )
