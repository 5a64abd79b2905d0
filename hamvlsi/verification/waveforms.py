"""The transient run, read back through the probes into the user's units."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.testbench import RELEASE_SECONDS, SUPPLY_CURRENT, Testbench, probes
from hamvlsi.models.system import Floats
from hamvlsi.pdk.devices import SUPPLY_VOLTS
from hamvlsi.spice.raw import Vectors


@dataclass(frozen=True, eq=False)
class Waveforms:
    """Even samples from the release on. A row is a time, a column one of the circuit's states."""

    seconds: Floats
    states: Floats
    potentials: Floats
    supply_watts: Floats


def read_waveforms(transient: Vectors, design: Design, bench: Testbench) -> Waveforms:
    seconds = np.arange(0, transient["time"][-1] - RELEASE_SECONDS, bench.step_seconds)

    def sample(values: Floats) -> Floats:
        return np.interp(seconds + RELEASE_SECONDS, transient["time"], values)

    columns = [
        sample(transient[f"v({probe.plus})"] - transient[f"v({probe.minus})"])
        / probe.volts_per_unit
        + probe.offset
        for probe in probes(design).values()
    ]
    states, potentials = np.split(np.transpose(columns), 2, axis=1)
    return Waveforms(seconds, states, potentials, -SUPPLY_VOLTS * sample(transient[SUPPLY_CURRENT]))
