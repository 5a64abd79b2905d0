"""This module says what to try when too few fabricated chips meet the limits."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from hamvlsi.models.network import Network
from hamvlsi.models.settings import MAX_COPIES
from hamvlsi.variation.agreement import SATURATED
from hamvlsi.variation.judge import Figures, Judge
from hamvlsi.variation.statistics import within

AT_REST = "The network starts at rest, so no error can be judged. Give it a start that moves."
BY_AREA = "`hamvlsi size` finds the least area that reaches the yield."
# A suggested limit loses only this fraction of the chips that may be lost, so that a finite run can
# show that the yield is met.
MARGIN = 0.7
SMALL_SWING = 0.5  # of the chip's range
WIDE_SPREAD = 3  # of the modes' frequencies
LONG_WINDOW_PERIODS = 3


def remedies(
    judge: Judge, figures: Figures, swing: float, network: Network, calibrated: bool
) -> Iterator[str]:
    """Each remedy as a sentence. The motion uses the fraction `swing` of the chip's range."""
    if judge.on_trajectory and judge.at_rest:
        yield AT_REST
        return
    chip, enough = network.chip, 1 - MARGIN * (1 - judge.limits.min_yield)
    excess = _excess(judge.ratios(figures), enough)
    if swing < SMALL_SWING and chip.range:
        yield (
            f"The motion uses {swing:.1%} of the chip's range, and offset and noise do not shrink "
            "with it. Start further out, or narrow `range` in [chip]."
        )
    if network.system.linear and chip.cells != "auto" and not calibrated:
        yield "Without `cells` in [chip], a linear network that is not too large is calibrated."
    if calibrated and chip.weights == "fixed":
        yield 'With `weights = "trimmed"` in [chip], calibration takes out most of the mismatch.'
    elif calibrated:
        yield f"{BY_AREA} A larger `sizing` lowers the noise, which no calibration takes out."
    elif (copies := chip.copies * max(excess.values()) ** 2) <= MAX_COPIES:
        yield (
            f"{BY_AREA} About {max(math.ceil(copies), chip.copies + 1)} `copies` of every device "
            "would do."
        )
    if judge.modes is not None:
        frequencies = judge.modes.frequencies
        periods = frequencies[-1] * judge.experiment.seconds[-1] / (2 * np.pi)
        if frequencies[-1] > WIDE_SPREAD * frequencies[0]:
            yield (
                "A slow mode magnifies mismatch and noise. `hamvlsi reduce --to modes` gives each "
                "mode an oscillator of its own."
            )
        if excess["chip_error"] > 1 and periods > LONG_WINDOW_PERIODS:
            yield "Errors grow with each period, so a shorter `duration` in [run] lowers them."
    if within(figures["drive"], enough) > SATURATED:
        yield "Some chips saturate. A smaller start or a wider `range` in [chip] leaves them room."
    if limits := _limits_met(judge, excess):
        yield f"If that is good enough for your purpose, state {', '.join(limits)} in [limits]."


def _excess(ratios: Figures, enough: float) -> dict[str, float]:
    """By what factor each limit must grow, for `enough` of the chips to meet them all at once."""
    for share in np.linspace(enough, 1, 20):
        excess = {check: within(each, share) for check, each in ratios.items()}
        met = np.all([each <= max(1, excess[check]) for check, each in ratios.items()], axis=0)
        if met.mean() >= enough:
            break
    return excess


def _limits_met(judge: Judge, excess: dict[str, float]) -> list[str]:
    """The lines of `[limits]` under which enough chips would pass, if they still mean anything."""
    lines = []
    for check, ratio in excess.items():
        if ratio <= 1:
            continue
        key = "offset" if check == "final_state_error" else check
        limit = getattr(judge.limits, key)
        if check == judge.chip_error_check:
            limit = judge.chip_error_limit
            key = key if judge.on_trajectory else judge.chip_error_key
        if key == "min_q":
            lines.append(f"`min_q = {_two_digits(limit / ratio, math.floor):g}`")
        elif limit * ratio < 1:
            lines.append(f"`{key} = {_two_digits(limit * ratio, math.ceil):g}`")
        else:
            return []  # an error as large as the motion serves no purpose
    return lines


def _two_digits(value: float, rounding: Callable[[float], int]) -> float:
    unit = 10 ** (math.floor(math.log10(max(value, 1e-9))) - 1)
    return rounding(value / unit) * unit
