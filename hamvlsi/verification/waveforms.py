"""This module reads a transient run back through its probes, into the user's units."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.circuit.testbench import SUPPLY_CURRENT, Testbench
from hamvlsi.models.system import Floats
from hamvlsi.spice.raw import Vectors
from hamvlsi.verification.warping import ChipModes


@dataclass(frozen=True, eq=False)
class Waveforms:
    """Waveforms are evenly spaced samples of a run, from the release on.

    A row is a time, and a column is one of the circuit's states.
    """

    seconds: Floats
    states: Floats
    supply_watts: Floats


def captured_volts(
    transient: Vectors, bench: Testbench, seconds: Floats, modes: ChipModes | None
) -> Floats:
    """By sample and capture, at these times after its start. A long step needs the `modes`."""
    from scipy.interpolate import make_interp_spline

    points, rows = np.unique(transient["time"], return_index=True)
    degree, volts = 3 if modes else 1, []
    for probe, start in bench.captures:
        shown = (transient[f"v({probe.plus})"] - transient[f"v({probe.minus})"])[rows]
        volts.append(make_interp_spline(points, shown, degree, check_finite=False)(start + seconds))
    if not modes:
        return np.transpose(volts)
    return modes.unwarped(np.transpose(volts), seconds, points, [x for _, x in bench.captures])


def read_waveforms(transient: Vectors, bench: Testbench, modes: ChipModes | None) -> Waveforms:
    seconds = np.arange(0, bench.run_seconds, bench.step_seconds)
    volts_per_unit, offsets = bench.scales
    states = captured_volts(transient, bench, seconds, modes) / volts_per_unit + offsets
    if bench.exponential:  # a readout at or below zero is then far out, and not a NaN
        states = np.log(np.maximum(states, 1e-30))
    if bench.state_map:
        states = bench.state_map.apply(states)
    amps = -np.interp(bench.start_seconds + seconds, transient["time"], transient[SUPPLY_CURRENT])
    return Waveforms(seconds, states, bench.deck.corner.supply_volts * amps)
