"""The picture of an ideal run."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from hamvlsi.models.network import Network
from hamvlsi.models.system import Floats
from hamvlsi.report.picture import save_picture

MOST_PAIRS = 6  # more lines than this cannot be told apart
MOST_LINES = 12


def draw_pairs(path: Path, network: Network, times: Floats, groups: dict[str, Floats]) -> None:
    """The liveliest pairs against time, and their phase portraits, in two sets of variables."""
    pairs, names = network.system.pairs, list(groups)
    swings = np.max([np.ptp(groups[name], axis=0) for name in names[2:]], axis=0)
    shown = _liveliest(swings, MOST_PAIRS)
    figure = Figure(figsize=(12, 8), layout="constrained")
    halves = figure.subfigures(2, squeeze=False)[:, 0]
    for half, (first, second) in zip(halves, (names[:2], names[2:]), strict=True):
        axes = half.subplot_mosaic([[first, "phase"], [second, "phase"]], width_ratios=(2.4, 1))
        columns = [groups[name][:, shown] for name in (first, second)]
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
    if len(shown) < pairs:
        title += f" of the {len(shown)} pairs that move most, out of {pairs}"
    figure.suptitle(title)
    save_picture(figure, path)


def draw_nodes(
    path: Path, network: Network, times: Floats, groups: dict[str, Floats], energy: Floats | None
) -> None:
    """Each group of states against time, and the potential if there is one."""
    rows = len(groups) + (energy is not None)
    figure = Figure(figsize=(11, 1 + 2.6 * rows), layout="constrained")
    panels = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    for axes, (name, values) in zip(panels, groups.items(), strict=False):
        shown = _liveliest(np.ptp(values, axis=0), MOST_LINES)
        for rank, k in enumerate(shown):  # dashes let a line show through its equal
            dashes = ("-", "--", "-.", ":")[rank % 4]
            axes.plot(times, values[:, k], dashes, linewidth=1.4, label=f"{name}[{k}]")
        some = f"{len(shown)} of {values.shape[1]:,}" if len(shown) < values.shape[1] else None
        columns = 1 + (len(shown) > MOST_LINES // 2)
        axes.legend(
            loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, title=some, ncols=columns
        )
        axes.set_ylabel(name)
    if energy is not None and network.system.energy:
        panels[-1].plot(times, energy, "black", linewidth=1.4)
        panels[-1].set_ylabel(network.system.energy.name)
    panels[-1].set(xlabel="time", xlim=(times[0], times[-1]))
    figure.suptitle(f"{network.identifier}: the ideal motion")
    save_picture(figure, path)


def _liveliest(swings: Floats, most: int) -> np.ndarray:
    return np.sort(np.argsort(-swings, kind="stable")[:most])
