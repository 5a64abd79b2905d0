"""This module reads a real chip's oscilloscope captures, and cuts them at each release."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.delimited import read_columns
from hamvlsi.models.system import Floats

HEADING = re.compile(r"(.*?)(?: *[(\[]([mun\N{GREEK SMALL LETTER MU}]?)[sv][)\]])?")
PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "\N{GREEK SMALL LETTER MU}": 1e-6, "n": 1e-9}
ALIASES = {"t": "time", "seconds": "time", "plus": "volts+", "minus": "volts-"}
ALIASES |= {"ua[3]": "volts+", "ua[4]": "volts-"}
CONTROLS = ("time", "reset", "rst_n", "start", "address")
MIN_SAMPLES = 8


@dataclass(frozen=True, eq=False)
class Capture:
    """A capture is the waveform of one state, from one release on."""

    state: int  # as the chip's addresses count them
    seconds: Floats  # since the release
    volts: Floats  # between the two lines
    start: float = 0  # captures with the same number were released from the same state
    timing_seconds: float = 0.0  # the standard error of the release's time


def read_captures(path: Path, labels: Sequence[str], supply_volts: float) -> list[Capture]:
    """A new capture begins wherever the time goes back, or `address` or `start` changes."""
    columns = _columns(path, labels)
    time = columns["time"]
    start, address = (columns.get(name, np.zeros(len(time))) for name in ("start", "address"))
    if wrong := set(address.tolist()) - set(range(len(labels))):
        raise InputError(
            f"{path}: the chip has no address {min(wrong):g}. Give each as a decimal number, from "
            f"0 to {len(labels) - 1}."
        )
    running = None
    if "reset" in columns or "rst_n" in columns:
        running = columns["rst_n"] if "rst_n" in columns else supply_volts - columns["reset"]
    cuts = np.flatnonzero((np.diff(time) <= 0) | (np.diff(start) != 0) | (np.diff(address) != 0))
    captures = []
    for first, end in pairwise([0, *(cuts + 1), len(time)]):
        runs = _runs(time[first:end], None if running is None else running[first:end], supply_volts)
        if not (found := list(runs)):
            raise InputError(
                f"{path}: the capture from sample {first + 1} has no release with "
                f"{MIN_SAMPLES} samples after it. The release is where `reset` falls or `rst_n` "
                f"rises through {supply_volts / 2:g} V; without either column, it is time 0."
            )
        for rows, release, error in found:
            rows = first + rows
            states = {name: k for k, name in enumerate(labels)} | {"volts": int(address[first])}
            captures += [
                Capture(k, time[rows] - release, columns[name][rows], start[first].item(), error)
                for name, k in states.items()
                if name in columns
            ]
    return captures


def _runs(
    time: Floats, running: Floats | None, supply_volts: float
) -> Iterator[tuple[np.ndarray, float, float]]:
    """The rows of each run, when it was released, and the error of that."""
    on = time > 0 if running is None else running > supply_volts / 2
    for rows in np.split(np.arange(len(on)), np.flatnonzero(np.diff(on)) + 1):
        if len(rows) < MIN_SAMPLES or not on[rows[0]]:
            continue
        if running is None:
            yield rows, 0.0, 0.0
        elif rows[0]:
            before, after = time[rows[0] - 1 : rows[0] + 1]
            triggered = before <= 0 <= after  # the scope then knows the edge better than a sample
            error = (after - before) / np.sqrt(12)
            yield (rows, 0.0, 0.0) if triggered else (rows, (before + after) / 2, error)


def _columns(path: Path, labels: Sequence[str]) -> dict[str, Floats]:
    """The columns in seconds and volts, with each differential signal as its difference."""
    signals = [*labels, "volts"]
    known = {*CONTROLS, *(name + side for name in signals for side in ("", "+", "-"))}
    columns: dict[str, Floats] = {}
    for heading, values in read_columns(path, lambda cell: _parse(cell)[0] == "time"):
        name, unit = _parse(heading)
        if name not in known:
            raise InputError(
                f"{path}: unknown column {heading!r}. The columns are {', '.join(CONTROLS)}, volts "
                f"(or plus and minus), and states such as {labels[0]}."
            )
        if name in columns:
            raise InputError(f"{path} has two columns for {name}.")
        columns[name] = values * unit
    if not columns:
        raise InputError(f"{path} needs a row of headings with `time` in it, and numbers under it.")
    for name in signals:
        given = [side for side in ("", "+", "-") if name + side in columns]
        if given == ["+", "-"]:
            columns[name] = columns[name + "+"] - columns[name + "-"]
        elif given not in ([], [""]):
            raise InputError(f"{path}: give {name} as one column, or as both of its two lines.")
    if not columns.keys() & set(signals) or ("volts" in columns) != ("address" in columns):
        raise InputError(
            f"{path} must say which state it shows: head a column with one, such as {labels[0]}, "
            "or give both `volts` and `address`."
        )
    return columns


def _parse(heading: str) -> tuple[str, float]:
    """The column's name, and the size of its unit."""
    found = HEADING.fullmatch(" ".join(heading.casefold().split()))
    assert found is not None
    return ALIASES.get(found[1], found[1]), PREFIXES[found[2] or ""]
