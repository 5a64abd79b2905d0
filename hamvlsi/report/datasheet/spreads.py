"""The charts of how the fabricated chips differ."""

from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup

from hamvlsi.models.system import Floats
from hamvlsi.report.datasheet.chart import Axis, Series, chart
from hamvlsi.report.datasheet.views import named_limit
from hamvlsi.report.words import number

if TYPE_CHECKING:
    from hamvlsi.results.montecarlo import MonteCarlo

POINTS = 200
DECADES = 3  # an axis reaches no further than this from its limit


def distributions(trials: "MonteCarlo") -> list[Markup]:
    """A chart of the chip error, and one for each other figure that a chip is judged on."""
    figures, limits, error = trials.trials.figures, trials.judge.limits, trials.chip_error
    unit = "% of the motion" if trials.judge.on_trajectory else "% of the final state"
    percents = {"Chip error": (figures["chip_error"], unit, error.limit_key, error.limit)}
    if trials.judge.modes is not None:
        for title, key, unit in (
            ("Frequency error of the worst mode", "frequency_error", "% of the frequency"),
            ("Offset of the worst state", "offset", "% of the range"),
        ):
            percents[title] = figures[key], unit, key, getattr(limits, key)
    drawn = [
        _cumulative(title, Axis(unit, "log", named_limit(key, limit)), 100 * values, trials)
        for title, (values, unit, key, limit) in percents.items()
    ]
    if trials.judge.modes is not None:
        x = Axis("quality factor", "log", {limits.min_q: f"min_q = {number(limits.min_q)}"})
        drawn.append(_cumulative("Q of the worst mode", x, figures["min_q"], trials, better=-1))
    return drawn


def _cumulative(
    title: str, x: Axis, values: Floats, trials: "MonteCarlo", better: int = 1
) -> Markup:
    """How many chips are at least as good as each value. One that did not converge never is."""
    (limit,), ordered = x.limits, np.sort(values[~np.isnan(values)])[::better]
    some = np.unique(np.linspace(0, len(ordered) - 1, POINTS).round().astype(int))[: len(ordered)]
    shown = ordered[some].clip(limit / 10**DECADES, limit * 10**DECADES)
    wanted = named_limit("min_yield", trials.judge.limits.min_yield)
    y = Axis("% of chips as good or better", limits=wanted, spans=[0, 100])
    return chart(title, x, y, Series(shown, 100 * (some + 1) / len(values)))
