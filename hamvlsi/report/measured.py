"""The picture of a measured chip: each state's captures, under the motion that was fitted."""

import math
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from hamvlsi.models.system import Floats
from hamvlsi.report.picture import save_picture
from hamvlsi.variation.fitting import Trace

MAX_STATES = 16


def draw_measured(
    path: Path,
    title: str,
    labels: Sequence[str],
    rate: float,
    traces: Sequence[Trace],
    fitted: Sequence[Floats] | None,
) -> None:
    """`rate` is the traces' unit of time, per second. Each start has a colour."""
    states = sorted({each.state for each in traces})[:MAX_STATES]
    rows = math.ceil(len(states) / 2)
    figure = Figure(figsize=(12, 1.5 + 1.6 * rows), layout="constrained")
    grid = figure.subplots(rows, 2, sharex=True, squeeze=False)
    axes = dict(zip(states, grid.T.flat, strict=False))
    for k, trace in enumerate(traces):
        if trace.state in axes:
            times, drawn = 1e3 * trace.times / rate, axes[trace.state]
            drawn.plot(times, trace.values, ".", markersize=2.5, color=f"C{trace.start % 10}")
            drawn.set(ylabel=labels[trace.state])
            if fitted:
                drawn.plot(times, fitted[k], color="black", linewidth=0.5)
    figure.supxlabel("ms after the release" + ("; the black lines are the fit" if fitted else ""))
    figure.supylabel("fraction of full scale")
    figure.suptitle(title)
    save_picture(figure, path)
