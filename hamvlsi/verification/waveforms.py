"""This module reads a transient run back through its probes, into the user's units."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.circuit.testbench import SUPPLY_CURRENT, Testbench
from hamvlsi.models.system import Floats
from hamvlsi.spice.raw import Vectors


@dataclass(frozen=True, eq=False)
class Waveforms:
    """Waveforms are evenly spaced samples of a run, from the release on.

    A row is a time, and a column is one of the circuit's states.
    """

    seconds: Floats
    states: Floats
    supply_watts: Floats


def read_waveforms(transient: Vectors, bench: Testbench) -> Waveforms:
    seconds = np.arange(0, bench.run_seconds, bench.step_seconds)

    def sample(values: Floats, start_seconds: float) -> Floats:
        return np.interp(seconds + start_seconds, transient["time"], values)

    states = [
        sample(transient[f"v({probe.plus})"] - transient[f"v({probe.minus})"], start_seconds)
        / probe.volts_per_unit
        + probe.offset
        for probe, start_seconds in bench.captures
    ]
    if bench.exponential:  # a readout at or below zero is then far out, and not a NaN
        states = list(np.log(np.maximum(states, 1e-30)))
    if bench.state_map:
        states = list(bench.state_map.apply(np.transpose(states)).T)
    supply_amps = -sample(transient[SUPPLY_CURRENT], bench.start_seconds)
    return Waveforms(seconds, np.transpose(states), bench.deck.corner.supply_volts * supply_amps)
