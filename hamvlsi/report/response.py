"""A frequency response as a Bode plot, and as a table."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from hamvlsi.report.picture import save_picture
from hamvlsi.report.verification import IDEAL, MAX_LINES
from hamvlsi.report.waveforms import write_waveforms
from hamvlsi.results.response import FrequencyResponse
from hamvlsi.verification.metrics import state_groups

MAX_DRIVES = 3  # in the plot, which shows those with the largest errors


def write_table(path: Path, result: FrequencyResponse) -> None:
    """A row for each frequency. Drives go by their numbers, since a name may hold anything."""
    headings, columns = [], []
    for state, drive in np.ndindex(result.ideal.shape[1:]):
        for kind, values in ("", result.built), ("ideal ", result.ideal):
            name = f"{kind}{result.labels[state]} from drive[{drive}]"
            headings += [f"{name} magnitude", f"{name} degrees"]
            columns += [
                np.abs(values[:, state, drive]),
                np.angle(values[:, state, drive], deg=True),
            ]
    write_waveforms(path, result.frequencies, headings, np.transpose(columns), 9, "frequency")


def draw_bode(path: Path, result: FrequencyResponse) -> None:
    """A column for each drive and group of states: the magnitude, the phase and the error."""
    system, worst = result.circuit.network.system, result.errors.max(axis=0)
    drives = np.sort(np.argsort(-worst.max(axis=0), kind="stable")[:MAX_DRIVES])
    columns = [(drive, group) for drive in drives for group in state_groups(system)]
    figure = Figure(figsize=(6 * len(columns), 8.5), layout="constrained")
    axes = figure.subplots(3, len(columns), sharex=True, height_ratios=(3, 2, 2))
    for (drive, group), (size, phase, error) in zip(columns, axes.T, strict=True):
        peaks = np.abs(result.ideal[:, group, drive]).max(axis=0)
        states = group.start + np.sort(np.argsort(-peaks, kind="stable")[:MAX_LINES])
        built, ideal = (each[:, states, drive] for each in (result.built, result.ideal))
        degrees = np.degrees(np.unwrap(np.angle(ideal), axis=0))
        lines = size.loglog(result.frequencies, np.abs(built))
        lines += size.loglog(result.frequencies, np.abs(ideal), **IDEAL)[:1]
        phase.plot(result.frequencies, degrees + np.angle(built * ideal.conj(), deg=True))
        phase.plot(result.frequencies, degrees, **IDEAL)
        error.plot(result.frequencies, 100 * result.errors[:, states, drive], linewidth=1)
        size.legend(lines, [*(result.labels[k] for k in states), "ideal"], frameon=False)
        size.set_title(f"from {result.signals[drive]}", parse_math=False)
        size.set(ylabel="magnitude", ylim=(max(size.get_ylim()[0], 1e-5 * peaks.max()), None))
        phase.set(ylabel="phase, degrees")
        error.set(xlabel="angular frequency", ylabel="error, % of the peak", ylim=(0, None))
    design, outcome = result.circuit.design, "passed" if result.passed else "FAILED"
    figure.suptitle(f"{design.stem} in ngspice, corner {design.corner.name}: {outcome}")
    save_picture(figure, path)
