"""The table of a Monte Carlo run, and its picture: each figure's spread, and the causes."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from hamvlsi.models.system import Floats
from hamvlsi.report.picture import save_picture
from hamvlsi.results.montecarlo import MonteCarlo
from hamvlsi.storage import write_text

TITLES = {
    "chip_error": "chip error: mismatch, noise and wiring together",
    "frequency_error": "frequency error of the worst mode",
    "min_q": "Q of the worst mode",
    "offset": "offset of the worst state, as a fraction of its range",
    "trajectory_error": "trajectory error",
}
BINS = 40
Q_RANGE = (0.1, 1e7)
MAX_CAUSES = 12
GOOD, BAD = "tab:blue", "tab:red"


def draw_montecarlo(path: Path, facts: Mapping[str, Any], figures: Mapping[str, Floats]) -> None:
    """`facts` is the result's JSON, and `figures` has a value for each trial."""
    limits = facts["limits"]
    names = [name for name in TITLES if name in figures]
    if facts["modes"]:  # its chip error is that of its trajectory
        names.remove("trajectory_error")
    figure = Figure(figsize=(12, 7.5), layout="constrained")
    axes = iter(figure.subplots(2, len(names) // 2 + 1).flat)
    for name in names:
        _histogram(next(axes), name, figures[name][np.isfinite(figures[name])], limits.get(name))
    if facts["modes"]:
        errors = [mode["frequency_error"] for mode in facts["modes"]]
        _spreads(next(axes), "mode", "frequency error", errors, limits["frequency_error"])
    else:
        _spreads(next(axes), "state", "final value", list(facts["final_states"].values()))
    causes = sorted(facts["causes"], key=lambda cause: -cause["share"])[:MAX_CAUSES]
    causes = [cause for cause in facts["causes"] if cause in causes][::-1]
    colours = {check: f"C{k}" for k, check in enumerate(facts["lost"])}
    bars = next(axes)
    labels = [f"{cause['check'].replace('_', ' ')}: {cause['devices']}" for cause in causes]
    bars.barh(labels, [c["share"] for c in causes], color=[colours[c["check"]] for c in causes])
    bars.set(xlabel="contribution to the figure")
    bars.xaxis.set_major_formatter(PercentFormatter(1))
    low, high = facts["yield_interval"]
    figure.suptitle(
        f"{facts['name']}: a yield of {facts['yield']:.1%} ({low:.1%} to {high:.1%}) in "
        f"{facts['trials']:,} trials, by the {facts['engine']} engine",
        parse_math=False,
    )
    save_picture(figure, path)


def _histogram(axes: Axes, name: str, values: Floats, limit: float | None) -> None:
    """What lies beyond the last bin is counted in it."""
    is_q = name == "min_q"
    missed = np.zeros(len(values), bool) if limit is None else (values > limit) != is_q
    if is_q and limit:
        values = values.clip(*Q_RANGE)
        edges = np.geomspace(values.min(initial=limit) / 2, 2 * values.max(initial=limit), BINS)
        axes.set(xscale="log")
    else:
        top = 1.1 * max(np.percentile(np.r_[values, 0], 99.5), limit or 1e-6)
        step = limit / np.ceil(BINS * limit / top) if limit and top < BINS * limit else top / BINS
        values, edges = values.clip(0, top), np.arange(0, top + step, step)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.hist([values[~missed], values[missed]], list(edges), stacked=True, color=[GOOD, BAD])
    axes.set(xlabel=TITLES[name], ylabel="chips")
    if limit:
        axes.axvline(limit, color="black", linestyle="dashed", linewidth=1)


def _spreads(
    axes: Axes, of: str, title: str, spreads: list[dict[str, float]], limit: float | None = None
) -> None:
    low, middle, high = (np.array([x[k] for x in spreads], float) for k in ("p5", "median", "p95"))
    axes.errorbar(range(len(middle)), middle, (middle - low, high - middle), fmt="o", markersize=3)
    axes.set(xlabel=of, ylabel=f"{title}, 5th to 95th percentile")
    axes.locator_params("x", integer=True, min_n_ticks=1)
    if limit:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        for side in (-limit, limit):
            axes.axhline(side, color="black", linestyle="dashed", linewidth=1)


def write_montecarlo(result: MonteCarlo, picture: Path, table: Path) -> None:
    figures = {name: each for name, each in result.trials.figures.items() if each.ndim == 1}
    columns = {"trial": result.trials.numbers, "passed": result.scores <= 1} | figures
    title = f"# Written by hamvlsi: design {result.circuit.design.hash}, seed {result.seed}\n"
    rows, text = np.transpose(list(columns.values())), io.StringIO()
    np.savetxt(text, rows, "%.8g", ",", header=title + ",".join(columns), comments="")
    write_text(table, text.getvalue())
    draw_montecarlo(picture, result.to_json(), figures)
