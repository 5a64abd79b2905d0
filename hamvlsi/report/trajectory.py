"""The table and the picture of an ideal trajectory."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hamvlsi.models.system import Floats
from hamvlsi.report.picture import save_picture
from hamvlsi.report.waveforms import write_waveforms
from hamvlsi.results.simulation import Simulation

MAX_PAIRS = 6  # more lines than this cannot be told apart
MAX_LINES = 12


def draw_pairs(path: Path, simulation: Simulation) -> None:
    """Plot the q-p pairs that move most, as states and as input voltages, with phase portraits."""
    network, times, groups = simulation.network, simulation.times, simulation.groups
    pairs, names, panels = network.system.pairs, list(groups), _further_panels(simulation)
    swings = np.max([np.ptp(groups[name], axis=0) for name in names[-2:]], axis=0)
    shown = _largest_swings(swings, MAX_PAIRS)
    rows = list(zip(names[::2], names[1::2], strict=True))
    heights = [2.2] * len(panels) + [3.5] * len(rows)
    figure = Figure(figsize=(12, 1 + sum(heights)), layout="constrained")
    parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for part, (title, columns) in zip(parts, panels.items(), strict=False):
        _plot_lines(part.subplots(), title, times, columns)
    halves = parts[len(panels) :]
    for half, (first, second) in zip(halves, rows, strict=True):
        axes = half.subplot_mosaic([[first, "phase"], [second, "phase"]], width_ratios=(2.4, 1))
        both = [groups[name][:, shown] for name in (first, second)]
        for name, column in zip((first, second), both, strict=True):
            axes[name].plot(times, column, linewidth=1)
            axes[name].set(ylabel=name, xlim=(times[0], times[-1]))
        axes[first].tick_params(labelbottom=False)
        axes[first].xaxis.offsetText.set_visible(False)
        axes[second].set_xlabel("time")
        lines = axes["phase"].plot(*both, linewidth=0.8)
        axes["phase"].set(xlabel=first, ylabel=second)
    labels = [f"q-p pair {pair}" for pair in shown]
    figure.legend(lines, labels, loc="outside lower center", ncols=MAX_PAIRS, frameon=False)
    title = f"{network.identifier}: the ideal motion"
    if len(shown) < pairs:
        title += f" of the {len(shown)} q-p pairs that move most, out of {pairs}"
    figure.suptitle(title)
    save_picture(figure, path)


def draw_nodes(path: Path, simulation: Simulation) -> None:
    """Plot each group of states against time, and the Lyapunov function if there is one."""
    panels = {name: _columns({name: values}) for name, values in simulation.groups.items()}
    panels |= _further_panels(simulation)
    if simulation.energy is not None:
        panels[simulation.energy_name] = {simulation.energy_name: simulation.energy}
    figure = Figure(figsize=(11, 1 + 2.6 * len(panels)), layout="constrained")
    rows = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (title, columns) in zip(rows, panels.items(), strict=True):
        _plot_lines(axes, title, simulation.times, columns)
    rows[-1].set_xlabel("time")
    figure.suptitle(f"{simulation.network.identifier}: the ideal motion")
    save_picture(figure, path)


def _further_panels(simulation: Simulation) -> dict[str, dict[str, Floats]]:
    """The lines of what a run has besides its states, by the title of their panel."""
    panels = {name: _columns({name: values}) for name, values in simulation.observed.items()}
    if signals := simulation.signals:
        panels["signal"] = signals
    if found := simulation.balance:
        panels["energy"] = {"H": found.energy, "work": found.work, "heat": found.heat}
    return panels


def _plot_lines(axes: Axes, title: str, times: Floats, columns: dict[str, Floats]) -> None:
    labels, values = list(columns), np.array([*columns.values()])
    shown = _largest_swings(np.ptp(values, axis=1), MAX_LINES)
    for rank, k in enumerate(shown):  # dashes let a line show through its equal
        dashes = ("-", "--", "-.", ":")[rank % 4]
        axes.plot(times, values[k], dashes, linewidth=1.4, label=labels[k])
    axes.set(ylabel=title, xlim=(times[0], times[-1]))
    if labels != [title]:
        some = f"{len(shown)} of {len(labels):,}" if len(shown) < len(labels) else None
        count = 1 + (len(shown) > MAX_LINES // 2)
        axes.legend(
            loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, title=some, ncols=count
        )


def _largest_swings(swings: Floats, most: int) -> np.ndarray:
    return np.sort(np.argsort(-swings, kind="stable")[:most])


def write_simulation(simulation: Simulation, folder: Path, start: int = 0) -> dict[str, str]:
    """Write the table and the picture of one start's run. Returns their names, by JSON key."""
    network, times, energy = simulation.network, simulation.times, simulation.energy
    endings = {"csv": "ideal.csv", "plot": "ideal.png"}
    if network.original:
        endings["original_csv"] = "original.csv"
    stem = f"{network.identifier}_start{start}" if start else network.identifier
    files = {key: f"{stem}_{ending}" for key, ending in endings.items()}
    paths = {key: network.output(folder, name) for key, name in files.items()}

    columns = _columns(simulation.groups)
    if energy is not None:
        columns[simulation.energy_name] = energy
    for title, panel in _further_panels(simulation).items():
        columns |= {f"signal {k}" if title == "signal" else k: v for k, v in panel.items()}
    write_waveforms(paths["csv"], times, [*columns], np.column_stack([*columns.values()]))
    if network.original:
        original = network.original.apply(simulation.states)
        write_waveforms(paths["original_csv"], times, network.original.original_labels, original)
    (draw_pairs if network.system.paired else draw_nodes)(paths["plot"], simulation)
    return files


def _columns(groups: dict[str, Floats]) -> dict[str, Floats]:
    return {f"{name}[{k}]": x for name, values in groups.items() for k, x in enumerate(values.T)}
