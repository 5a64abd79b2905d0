"""The files of a chip on the bench: its waveforms beside the ideal ones, and their picture."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from hamvlsi.report.picture import save_picture
from hamvlsi.report.verification import IDEAL
from hamvlsi.report.waveforms import write_comparison
from hamvlsi.results.bench import BenchResult
from hamvlsi.results.circuit import Circuit


def bench_paths(
    circuit: Circuit, folder: Path, rehearsed: bool, calibrates: bool
) -> dict[str, Path]:
    """A rehearsal has names of its own, so that it never replaces what a real chip gave."""
    stem = circuit.design.name + ("_rehearsal" if rehearsed else "")
    names = {"calibration": f"{stem}_calibration.json"} if calibrates else {}
    names |= {"plot": f"{stem}_bench.png", "waveforms": f"{stem}_bench.csv"}
    for each in circuit.further:
        names[f"waveforms_{each.start_number}"] = f"{stem}_start{each.start_number}_bench.csv"
    return {key: circuit.network.output(folder, name) for key, name in names.items()}


def write_bench(result: BenchResult, paths: dict[str, Path]) -> None:
    network = result.circuit.network
    labels = network.system.labels_of(network.system.names)
    tables = (path for key, path in paths.items() if key.startswith("waveforms"))
    for path, motion in zip(tables, result.motions, strict=True):
        write_comparison(path, labels, motion, network.original)

    worst = max(result.motions, key=lambda each: each.chip_error)
    groups = np.split(np.arange(len(labels)), np.cumsum(network.system.sizes)[:-1])
    figure = Figure(figsize=(12, 7), layout="constrained")
    axes = figure.subplots(len(groups) + 1, sharex=True)
    for axis, name, states in zip(axes, network.system.names, groups, strict=False):
        lines = axis.plot(worst.times, worst.circuit[:, states], ".", markersize=4)
        lines += axis.plot(worst.times, worst.ideal[:, states], **IDEAL)[:1]
        names = [*(labels[k] for k in states), "ideal"]
        axis.legend(lines, names, loc=(0, 1), ncols=len(names), frameon=False)
        axis.set(ylabel=name)
        errors = (worst.circuit - worst.ideal)[:, states]
        size = np.sqrt(worst.ideal[:, states].var(axis=0).mean()) or np.nan
        rms = 100 * np.sqrt(np.mean(errors**2, axis=1)) / size
        axes[-1].plot(worst.times, rms, linewidth=0.8, label=f"all {name}")
    axes[-1].set(xlabel="time", ylabel="RMS error, % of the motion", ylim=(0, None))
    axes[-1].legend(loc=(0, 1), ncols=len(groups), frameon=False)
    chip, outcome = (
        result.calibration.simulated or "the chip",
        "passed" if result.passed else "FAILED",
    )
    figure.suptitle(f"{network.identifier} on {chip}: chip error {worst.chip_error:.2%}, {outcome}")
    save_picture(figure, paths["plot"])
