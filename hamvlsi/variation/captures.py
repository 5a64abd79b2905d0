"""This module reads a real chip's oscilloscope captures, and cuts them at each release."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.system import Floats
from hamvlsi.variation.scope_files import evenly_spaced, name_of, read_scope_table

# The signal on each channel, such as {"CH1": "q[0]+"}, and any number that a whole file has, such
# as {"start": 1}. As text: "CH1=q[0]+,start=1".
Channels = Mapping[str, str | int] | str

ALIASES = {"plus": "volts+", "minus": "volts-", "ua[3]": "volts+", "ua[4]": "volts-"}
RELEASES, NUMBERS = ("rst_n", "reset", "hold"), ("start", "address")
MIN_SAMPLES = 8


@dataclass(frozen=True, eq=False)
class Capture:
    """A capture is the waveform of one state, from one release on."""

    state: int  # as the chip's addresses count them
    seconds: Floats  # since the release
    volts: Floats  # between the two lines
    start: float = 0  # captures with the same number were released from the same state
    timing_seconds: float = 0.0  # the standard error of the release's time


class Acquisition(NamedTuple):
    """An acquisition holds the signals that an oscilloscope recorded together."""

    path: Path
    seconds: Floats
    signals: dict[str, Floats]
    separate: bool  # each channel came in a file of its own


def read_captures(
    files: Sequence[tuple[Path, Channels]], labels: Sequence[str], supply_volts: float
) -> list[Capture]:
    """Files of one channel each are joined, if they follow each other and have the same times."""
    known = {*RELEASES, *NUMBERS, *(x + side for x in [*labels, "volts"] for side in ("", *"+-"))}
    acquisitions: list[Acquisition] = []
    for path, channels in files:
        new = _acquisition(path, _assignments(channels, known, labels), known, labels)
        if acquisitions and _belong_together(acquisitions[-1], new):
            acquisitions[-1].signals.update(new.signals)
        else:
            acquisitions.append(new)
    return [x for each in acquisitions for x in _captures(each, labels, supply_volts)]


def _captures(whole: Acquisition, labels: Sequence[str], supply_volts: float) -> Iterator[Capture]:
    """A new capture begins wherever the time goes back, or `address` or `start` changes."""
    path, time, columns = whole.path, whole.seconds, _with_differences(whole, labels)
    start, address = (columns.get(name, np.zeros(len(time))) for name in NUMBERS)
    if wrong := set(address.tolist()) - set(range(len(labels))):
        raise InputError(
            f"{path}: the chip has no address {min(wrong):g}. Give each as a decimal number, from "
            f"0 to {len(labels) - 1}."
        )
    levels = [
        columns[x] if x == "rst_n" else supply_volts - columns[x] for x in RELEASES if x in columns
    ]
    running = np.min(levels, axis=0) if levels else None
    for part in _parts(time, columns):
        if (np.diff(time[part]) == 0).any():
            raise InputError(
                f"{path}: the capture from sample {part.start + 1} repeats a time, and its samples "
                "are not evenly spaced. Save the times with more digits."
            )
        runs = list(_runs(time[part], None if running is None else running[part], supply_volts))
        if not runs:
            raise InputError(
                f"{path}: the capture from sample {part.start + 1} has no release with "
                f"{MIN_SAMPLES} samples after it. The release is where `reset` or `hold` falls, or "
                f"`rst_n` rises, through {supply_volts / 2:g} V. Without any of them, it is time 0."
            )
        states = {name: k for k, name in enumerate(labels)} | {"volts": int(address[part.start])}
        for rows, release, error in runs:
            rows, number = part.start + rows, start[part.start].item()
            for name in filter(columns.__contains__, states):
                yield Capture(
                    states[name], time[rows] - release, columns[name][rows], number, error
                )


def _parts(time: Floats, signals: Mapping[str, Floats]) -> list[slice]:
    changes = [np.diff(time) < 0, *(np.diff(signals[x]) != 0 for x in NUMBERS if x in signals)]
    cuts = np.flatnonzero(np.any(changes, axis=0)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(time)])]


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


def _assignments(channels: Channels, known: set[str], labels: Sequence[str]) -> dict[str, str]:
    """By the name of each channel, its signal. By `start` and `address`, their numbers."""
    if isinstance(channels, str):
        pairs = [each.rpartition("=")[::2] for each in channels.split(",")]
    else:
        pairs = [(str(key), str(value)) for key, value in channels.items()]
    assigned: dict[str, str] = {}
    for channel, signal in pairs:
        key, value = name_of(channel), _signal_name(signal)
        if (
            not key
            or key in assigned
            or not (value.isdecimal() if key in NUMBERS else value in known)
        ):
            raise InputError(
                f"The channels cannot have '{channel}={signal}'. Name each channel once, with "
                f"{_choices(labels)}. `start` and `address` take a number: {_example(labels)}."
            )
        assigned[key] = value
    return assigned


def _acquisition(
    path: Path, assigned: dict[str, str], known: set[str], labels: Sequence[str]
) -> Acquisition:
    table = read_scope_table(path)
    numbers = {key: float(assigned.pop(key)) for key in NUMBERS if key in assigned}
    headings, used = ", ".join(each.heading for each in table.channels), {}
    for column in table.channels:
        name = assigned.get(name_of(column.heading), _signal_name(column.heading))
        if name in used or name in numbers:
            raise InputError(f"{path} has two columns for {name}.")
        if name in known:
            used[name] = column
        elif not assigned:
            raise InputError(
                f"{path}: unknown column {column.heading!r}. Say what is on each channel, as in "
                f"--channels {_example(labels)}, or head each column with {_choices(labels)}."
            )
    separate = len(table.channels) == 1
    missing = assigned.keys() - {name_of(each.heading) for each in table.channels}
    if missing and not (separate and used):
        raise InputError(f"{path} has no channel {min(missing).upper()}. It has {headings}.")
    for column in [table.time, *used.values()]:
        if np.isnan(column.unit):
            raise InputError(f"{path}: {column.heading!r} is neither in seconds nor in volts.")
    stamps, *values = table.values([table.time, *used.values()])
    signals = {name: x.unit * each for (name, x), each in zip(used.items(), values, strict=True)}
    signals |= {name: np.full(len(stamps), each) for name, each in numbers.items()}
    even = np.concatenate([evenly_spaced(stamps[part]) for part in _parts(stamps, signals)])
    return Acquisition(path, table.first_seconds + table.time.unit * even, signals, separate)


def _belong_together(first: Acquisition, other: Acquisition) -> bool:
    if not (first.separate and other.separate and np.array_equal(first.seconds, other.seconds)):
        return False
    shared = first.signals.keys() & other.signals.keys()
    alike = (np.array_equal(first.signals.get(x, 0), other.signals.get(x, 0)) for x in NUMBERS)
    return shared <= set(NUMBERS) and all(alike)


def _with_differences(whole: Acquisition, labels: Sequence[str]) -> dict[str, Floats]:
    """Its signals, with each differential one as its difference."""
    path, columns, signals = whole.path, dict(whole.signals), [*labels, "volts"]
    for name in signals:
        given = [side for side in ("", "+", "-") if name + side in columns]
        if given == ["+", "-"]:
            columns[name] = columns[name + "+"] - columns[name + "-"]
        elif given not in ([], [""]):
            raise InputError(
                f"{path}: give {name} as one column, or as both of its two lines. Where each "
                "channel has a file of its own, give those files one after the other."
            )
    if not columns.keys() & set(signals) or ("volts" in columns) != ("address" in columns):
        raise InputError(
            f"{path} must say which state it shows: name a column or a channel as one, such as "
            f"{labels[0]}, or give both `volts` and `address`."
        )
    return columns


def _signal_name(heading: str) -> str:
    return ALIASES.get(name_of(heading), name_of(heading))


def _choices(labels: Sequence[str]) -> str:
    state = labels[0]
    return f"a state ({state}, or its lines {state}+ and {state}-), or with {', '.join(RELEASES)}"


def _example(labels: Sequence[str]) -> str:
    return f"'1={labels[0]}+,2={labels[0]}-,start=0'"
