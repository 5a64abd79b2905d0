"""The picture of a verification: the circuit over the ideal motion, its error, and H."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hamvlsi.models.network import Network
from hamvlsi.report.picture import save_picture
from hamvlsi.verification.verdict import Verdict

MOST_PAIRS = 4  # more lines than this cannot be told apart
MOST_POINTS = 4_000
IDEAL: dict[str, Any] = {"color": "black", "linewidth": 0.6, "linestyle": (0, (4, 3))}


def draw_verification(path: Path, network: Network, verdict: Verdict, corner: str) -> None:
    assert verdict.transient is not None
    system, comparison = network.system, verdict.transient.comparison
    some = slice(None, None, 4 * (1 + len(comparison.times) // (4 * MOST_POINTS)))
    times = comparison.times[some]
    circuit, ideal = (
        system.by_group(each[some]) for each in (comparison.circuit, comparison.ideal)
    )
    first, second = system.groups
    shown = np.sort(np.argsort(-np.ptp(ideal[first], axis=0), kind="stable")[:MOST_PAIRS])

    figure = Figure(figsize=(12, 7.5))
    margins = {"left": 0.08, "right": 0.98, "top": 0.91, "bottom": 0.12, "hspace": 0.3}
    axes = figure.subplot_mosaic(
        [[first, "phase"], [second, "phase"], ["error", "energy"]],
        width_ratios=(2, 1),
        gridspec_kw=margins,
    )
    for group in system.groups:
        axes[group].plot(times, circuit[group][:, shown], linewidth=1.6)
        axes[group].plot(times, ideal[group][:, shown], **IDEAL)
        axes[group].set(ylabel=group, xlim=(0, times[-1]))
        size = np.sqrt(np.var(ideal[group], axis=0).mean()) or np.nan
        error = np.sqrt(np.mean((circuit[group] - ideal[group]) ** 2, axis=1)) / size
        axes["error"].plot(times, 100 * error, linewidth=1, label=f"all {group}")
    axes["error"].set(xlabel="time", ylabel="RMS error, %", xlim=(0, times[-1]), ylim=(0, None))
    axes["error"].legend(loc="upper left", ncols=2, frameon=False)
    lines = axes["phase"].plot(circuit[first][:, shown], circuit[second][:, shown], linewidth=1.2)
    lines += axes["phase"].plot(ideal[first][:, shown], ideal[second][:, shown], **IDEAL)[:1]
    axes["phase"].set(xlabel=first, ylabel=second)
    axes["energy"].plot(times, 100 * verdict.transient.energy[some], linewidth=1, color="tab:red")
    axes["energy"].set(xlabel="time", ylabel="change of H, %", xlim=(0, times[-1]))
    labels = [*(f"circuit, pair {pair}" for pair in shown), "ideal"]
    figure.legend(lines, labels, loc="lower center", ncols=len(labels), frameon=False)
    outcome = "passed" if verdict.passed else f"FAILED on {', '.join(verdict.failures)}"
    figure.suptitle(f"{network.identifier} in ngspice, corner {corner}: {outcome}")
    save_picture(figure, path)
