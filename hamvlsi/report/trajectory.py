"""The picture of an ideal run."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from hamvlsi.models.network import Network
from hamvlsi.models.system import Floats
from hamvlsi.report.picture import save_picture

MOST_PAIRS = 6  # more lines than this cannot be told apart


def draw_trajectory(
    path: Path, network: Network, times: Floats, states: Floats, potentials: Floats
) -> None:
    """States and potentials against time, and their phase portraits, for the liveliest pairs."""
    system = network.system
    swings = np.ptp(potentials, axis=0).reshape(len(system.groups), -1).max(axis=0)
    shown = np.sort(np.argsort(-swings, kind="stable")[:MOST_PAIRS])
    figure = Figure(figsize=(12, 8), layout="constrained")
    halves = figure.subfigures(2, squeeze=False)[:, 0]
    kinds = ((system.groups, states), (system.potentials, potentials))
    for half, ((first, second), values) in zip(halves, kinds, strict=True):
        axes = half.subplot_mosaic([[first, "phase"], [second, "phase"]], width_ratios=(2.4, 1))
        columns = [part[:, shown] for part in system.by_group(values).values()]
        for name, column in zip((first, second), columns, strict=True):
            axes[name].plot(times, column, linewidth=1)
            axes[name].set(ylabel=name, xlim=(times[0], times[-1]))
        axes[first].tick_params(labelbottom=False)
        axes[first].xaxis.offsetText.set_visible(False)
        axes[second].set_xlabel("time")
        lines = axes["phase"].plot(*columns, linewidth=0.8)
        axes["phase"].set(xlabel=first, ylabel=second)
    labels = [f"pair {pair}" for pair in shown]
    figure.legend(lines, labels, loc="outside lower center", ncols=MOST_PAIRS, frameon=False)
    title = f"{network.identifier}: the ideal motion"
    if len(shown) < system.pairs:
        title += f" of the {len(shown)} pairs that move most, out of {system.pairs}"
    figure.suptitle(title)
    save_picture(figure, path)
