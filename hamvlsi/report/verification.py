"""The picture of a verification: the circuit over the ideal motion, its error, and its energy."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hamvlsi.models.network import Network
from hamvlsi.models.system import Floats, System
from hamvlsi.report.picture import save_picture
from hamvlsi.verification.verdict import Verdict

MAX_LINES = 6  # more lines than this cannot be told apart
MAX_POINTS = 4_000
IDEAL: dict[str, Any] = {"color": "black", "linewidth": 0.6, "linestyle": (0, (4, 3))}


def draw_verification(path: Path, network: Network, verdict: Verdict, corner: str) -> None:
    assert verdict.transient is not None
    system, comparison = network.system, verdict.transient.comparison
    some = slice(None, None, 1 + len(comparison.times) // MAX_POINTS)
    times, circuit, ideal = comparison.times[some], comparison.circuit[some], comparison.ideal[some]
    labels, shown = system.labels_of(system.names), _most_moving(system, ideal)

    figure = Figure(figsize=(12, 7.5))
    margins = {"left": 0.08, "right": 0.98, "top": 0.91, "bottom": 0.08, "hspace": 0.4}
    rows: Any = [*([f"state {name}", "phase"] for name in system.names), ["error", "energy"]]
    axes = figure.subplot_mosaic(rows, width_ratios=(2, 1), gridspec_kw=margins)
    misses = system.by_group((circuit - ideal) / comparison.sizes).values()
    for name, states, miss in zip(system.names, shown, misses, strict=True):
        axis = axes[f"state {name}"]
        lines = _overlay(axis, (times, circuit[:, states]), (times, ideal[:, states]))
        axis.set(ylabel=name, xlim=(0, times[-1]))
        _legend(axis, lines, [*(labels[state] for state in states), "ideal"])
        axes["error"].plot(times, 100 * np.sqrt(np.mean(miss**2, axis=1)), linewidth=1)
    axes["error"].set(xlabel="time", ylabel="RMS error, %", xlim=(0, times[-1]), ylim=(0, None))
    _legend(axes["error"], axes["error"].lines, [f"all {name}" for name in system.names])

    if system.paired:
        (across, up), names = shown, system.names
    else:
        across, up = shown[0][:1], shown[-1][-1:]
        names = labels[across[0]], labels[up[0]]
    _overlay(axes["phase"], *((run[:, across], run[:, up]) for run in (circuit, ideal)))
    axes["phase"].set(xlabel=names[0], ylabel=names[1])
    if verdict.transient.energy is None:
        axes["energy"].set_axis_off()
    else:
        _draw_energy(axes["energy"], system, times, verdict.transient.energy[some])
    outcome = "passed" if verdict.passed else f"FAILED on {', '.join(verdict.failures)}"
    figure.suptitle(f"{network.identifier} in ngspice, corner {corner}: {outcome}")
    save_picture(figure, path)


def _most_moving(system: System, motion: Floats) -> list[np.ndarray]:
    """The few states of each group that move most. A q and its p are chosen together."""
    swings = system.by_group(np.ptp(motion, axis=0)).values()
    chosen = [np.sort(np.argsort(-each, kind="stable")[:MAX_LINES]) for each in swings]
    states = system.by_group(np.arange(system.size, dtype=float)).values()
    picks = chosen[:1] * 2 if system.paired else chosen
    return [group[pick].astype(int) for group, pick in zip(states, picks, strict=True)]


def _overlay(axis: Axes, circuit: tuple[Floats, Floats], ideal: tuple[Floats, Floats]) -> list[Any]:
    return axis.plot(*circuit, linewidth=1.4) + axis.plot(*ideal, **IDEAL)[:1]


def _legend(axis: Axes, lines: Any, labels: list[str]) -> None:
    axis.legend(lines, labels, loc=(0, 1), ncols=len(labels), frameon=False, columnspacing=1)


def _draw_energy(axis: Axes, system: System, times: Floats, energy: Floats) -> None:
    if system.energy and not system.energy.conserved:
        label = system.energy.name
    else:
        label, energy = "H - work + heat, %" if system.forced else "change of H, %", 100 * energy
    axis.plot(times, energy, linewidth=1, color="tab:red")
    axis.set(xlabel="time", ylabel=label, xlim=(0, times[-1]))
