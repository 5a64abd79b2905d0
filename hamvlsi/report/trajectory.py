"""The table and the picture of an ideal trajectory."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from hamvlsi.models.network import Network
from hamvlsi.models.system import Floats
from hamvlsi.report.picture import save_picture
from hamvlsi.report.waveforms import write_waveforms
from hamvlsi.results.simulation import Simulation

MAX_PAIRS = 6  # more lines than this cannot be told apart
MAX_LINES = 12


def draw_pairs(path: Path, network: Network, times: Floats, groups: dict[str, Floats]) -> None:
    """Plot the q-p pairs that move most, as states and as input voltages, with phase portraits."""
    pairs, names = network.system.pairs, list(groups)
    swings = np.max([np.ptp(groups[name], axis=0) for name in names[-2:]], axis=0)
    shown = _largest_swings(swings, MAX_PAIRS)
    rows = list(zip(names[::2], names[1::2], strict=True))
    figure = Figure(figsize=(12, 1 + 3.5 * len(rows)), layout="constrained")
    halves = figure.subfigures(len(rows), squeeze=False)[:, 0]
    for half, (first, second) in zip(halves, rows, strict=True):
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
    labels = [f"q-p pair {pair}" for pair in shown]
    figure.legend(lines, labels, loc="outside lower center", ncols=MAX_PAIRS, frameon=False)
    title = f"{network.identifier}: the ideal motion"
    if len(shown) < pairs:
        title += f" of the {len(shown)} q-p pairs that move most, out of {pairs}"
    figure.suptitle(title)
    save_picture(figure, path)


def draw_nodes(
    path: Path, network: Network, times: Floats, groups: dict[str, Floats], energy: Floats | None
) -> None:
    """Plot each group of states against time, and the Lyapunov function if there is one."""
    rows = len(groups) + (energy is not None)
    figure = Figure(figsize=(11, 1 + 2.6 * rows), layout="constrained")
    panels = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    for axes, (name, values) in zip(panels, groups.items(), strict=False):
        shown = _largest_swings(np.ptp(values, axis=0), MAX_LINES)
        for rank, k in enumerate(shown):  # dashes let a line show through its equal
            dashes = ("-", "--", "-.", ":")[rank % 4]
            axes.plot(times, values[:, k], dashes, linewidth=1.4, label=f"{name}[{k}]")
        some = f"{len(shown)} of {values.shape[1]:,}" if len(shown) < values.shape[1] else None
        columns = 1 + (len(shown) > MAX_LINES // 2)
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


def _largest_swings(swings: Floats, most: int) -> np.ndarray:
    return np.sort(np.argsort(-swings, kind="stable")[:most])


def write_simulation(simulation: Simulation, folder: Path) -> dict[str, str]:
    """Write its table and its picture. Returns their names, by JSON key."""
    network, times, energy = simulation.network, simulation.times, simulation.energy
    endings = {"csv": "ideal.csv", "plot": "ideal.png"}
    if network.original:
        endings["original_csv"] = "original.csv"
    files = {key: f"{network.identifier}_{ending}" for key, ending in endings.items()}
    paths = {key: network.output(folder, name) for key, name in files.items()}

    groups = simulation.groups
    last = {} if energy is None else {simulation.energy_name: energy}
    columns = np.column_stack([*groups.values(), *last.values()])
    write_waveforms(paths["csv"], times, [*_labels(groups), *last], columns)
    if network.original:
        original = network.original.apply(simulation.states)
        write_waveforms(paths["original_csv"], times, network.original.original_labels, original)
    if network.system.paired:
        draw_pairs(paths["plot"], network, times, groups)
    else:
        draw_nodes(paths["plot"], network, times, groups, energy)
    return files


def _labels(groups: dict[str, Floats]) -> list[str]:
    return [f"{name}[{k}]" for name, values in groups.items() for k in range(values.shape[1])]
