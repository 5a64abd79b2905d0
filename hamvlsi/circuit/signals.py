"""This module writes the sources that put each drive's signal on its pins."""

from collections.abc import Iterator

import numpy as np
from numpy.polynomial import polynomial

from hamvlsi.circuit.design import SOURCE_STEP_VOLTS, Design
from hamvlsi.dynamics.nonlinear_reference import LEAKY_DRIVE
from hamvlsi.models.signal import NODES, Signal, subdivided
from hamvlsi.models.system import Floats

BEND = 4e-4  # of a signal's peak: how far it may be from the straight lines of its table
# At a signal's peak, the second derivative of its atanh over the first, times that peak.
ATANH_BEND = 2 * LEAKY_DRIVE**2 / (1 - LEAKY_DRIVE**2)
SATURATED = 0.99  # a signal may outgrow its full scale once the window is over
JUMP, JUMP_SECONDS = 0.02, 20e-9  # a change of this much of its peak in this time is a jump
FIRST_SECONDS = 1e-9  # before this a signal stands still, so that it need not jump at the release
ROWS_A_TABLE = 2_000  # ngspice reads a table in a time that grows as the square of its length


def signal_pins(design: Design) -> Iterator[str]:
    """Each drive's pins, with the voltage of the net of their stem between them."""
    for stem in design.hardware.input_stems:
        yield f"* These pins differ by the voltage of the net {stem}, which is zero with no source."
        yield f"R{stem} {stem} 0 1k"
        yield f"V{stem}_common {stem}_common 0 {design.signal_common_volts:.3f}"
        yield f"E{stem}_p {stem}_p {stem}_common {stem} 0 0.5"
        yield f"E{stem}_m {stem}_m {stem}_common {stem} 0 -0.5"


def signal_sources(design: Design, release_seconds: float, until: float) -> Iterator[str]:
    """Each signal from a release to the time `until`, at the design's time scale and gain.

    A table in a B source forces no time points, which would damp the motion. Only a jump gets them.
    """
    unit, stops = design.seconds_per_unit, []
    stems, starts = design.hardware.input_stems, release_seconds - design.signal_lead_seconds
    for k, drive in enumerate(design.system.drives):
        edges = starts[k] + jumps(drive.signal, until, unit) * unit
        stops.append(np.r_[edges - JUMP_SECONDS / 2, edges + JUMP_SECONDS / 2])
        corners = _corners(drive.signal, until, bool(design.program.signal_full_scales))
        seconds = np.r_[starts[k] + corners * unit, stops[-1]]
        seconds = np.unique(seconds.round(10))
        times = (np.maximum(seconds - starts[k], FIRST_SECONDS)) / unit
        yield from _tables(stems[k], seconds, played_volts(design, k, times))
    if len(seconds := np.unique(np.concatenate([[], *stops]).round(10))):
        yield "* This source only makes ngspice stop on each side of a signal's jump."
        yield "Vjumps jumps 0 pwl(0 0" + "".join(f"\n+ {each:.10f} 0" for each in seconds) + ")"


def played_volts(design: Design, drive: int, times: Floats) -> Floats:
    """The volts between a drive's pins. A differential pair's tanh is undone beforehand."""
    values = design.system.drives[drive].signal(times)
    if sizes := design.program.signal_full_scales:
        values = sizes[drive] * np.arctanh((values / sizes[drive]).clip(-SATURATED, SATURATED))
    volts = design.signal_volts[drive] * values
    return np.round(volts / SOURCE_STEP_VOLTS) * SOURCE_STEP_VOLTS if design.on_bench else volts


def signals_played_by(design: Design, volts: Floats) -> Floats:
    """The inverse of `played_volts` for differential pairs, with a column for each drive."""
    sizes = np.array(design.program.signal_full_scales)
    return sizes * np.tanh(volts / design.signal_volts / sizes)


def jumps(signal: Signal, until: float, seconds_per_unit: float) -> Floats:
    """The times at which a signal jumps."""
    kinks, half = signal.kinks(until), JUMP_SECONDS / 2 / seconds_per_unit
    changes = signal(kinks + half) - signal((kinks - half).clip(0))
    return kinks[np.abs(changes) > JUMP * signal.peak(until)]


def _corners(signal: Signal, until: float, bent: bool) -> Floats:
    """Times between which straight lines follow a signal within `BEND`, or its atanh if `bent`."""
    edges = signal.edges(until)
    polynomials = signal.polynomials(edges) / (signal.peak(until) or 1)
    slopes, bends = (
        np.abs(polynomial.polyval(NODES, polynomial.polyder(polynomials, order))).max(axis=1)
        for order in (1, 2)
    )
    parts = np.sqrt((bends + bent * ATANH_BEND * slopes**2) / 8 / BEND)
    return subdivided(edges, np.ceil(parts).clip(1).astype(int))


def _tables(stem: str, seconds: Floats, volts: Floats) -> Iterator[str]:
    """Sources in series, each of which adds the change over one stretch and then stays level."""
    firsts = range(0, len(seconds) - 1, ROWS_A_TABLE)
    nets = [stem, *(f"{stem}_rest{k}" for k in range(1, len(firsts))), "0"]
    for k, first in enumerate(firsts):
        some = slice(first, first + ROWS_A_TABLE + 1)
        times = np.r_[0, seconds[some], 2 * seconds[-1]]
        values = np.pad(volts[some] - (volts[first] if first else 0), 1, "edge")
        table = "".join(f"\n+ , {t:.10f}, {v:.6g}" for t, v in zip(times, values, strict=True))
        yield f"B{stem}_{k} {nets[k]} {nets[k + 1]} v=pwl(time{table})"
