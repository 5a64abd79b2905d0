"""A jig for the non-linear cells: one neuron drives them, and sources hold their summing lines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.circuit.characterise import TEST_HERTZ, Characteristics, _ac_at, _drive_neuron
from hamvlsi.circuit.deck import difference
from hamvlsi.circuit.schematic import Part, differential
from hamvlsi.circuit.synapse import Synapse, tail_for
from hamvlsi.models.system import Floats


@dataclass(frozen=True, eq=False)
class Sweep:
    outputs: Floats  # the neuron's, in shares of its full scale
    currents: Floats  # in units of weight, a row for each synapse
    small_signal: np.ndarray  # each one's complex gain from the neuron's potential, at rest


def sweep_synapses(
    wired: Sequence[tuple[Synapse, Mapping[str, str]]],
    first: float,
    last: float,
    points: int,
    cells: Characteristics,
    beside: Sequence[Part] = (),
) -> Sweep:
    """Each synapse with the nets of its inputs, as the neuron's output goes from first to last.

    The neuron's potential is the nets u_p and u_m.
    """
    # A saturated pair's idle side is known no better than this, for round-off.
    parts, lines, saved = [*beside], [".option reltol=1e-5", _ac_at(TEST_HERTZ)], []
    for k, (synapse, gates) in enumerate(wired):
        parts.append(synapse.cell.wired(f"y{k}", **gates, **differential(sum=f"y{k}")))
        lines += [f"Vy{k}{side} xtest.y{k}_{side} 0 {cells.sum_volts}" for side in "pm"]
        saved += [f"i(vy{k}{side})" for side in "pm"]
    low, high = np.subtract(*cells.sigmoid.load_pins(np.array([first, last])))
    step = (high - low) / (points - 1)
    run = _drive_neuron(cells.corner, parts, lines, saved, (low, high + step / 2, step))
    sweep, ac = run.require("dc", points), run.require("ac", 1)
    amps, ac_amps = (
        np.array([each[f"i(vy{k}p)"] - each[f"i(vy{k}m)"] for k in range(len(wired))])
        for each in (sweep, ac)
    )
    volts = cells.sigmoid.full_scale_volts
    return Sweep(
        outputs=difference(sweep, "xtest.out") / volts,
        currents=amps / cells.unit.siemens / volts,
        small_signal=ac_amps[:, 0] / difference(ac, "xtest.u")[0],
    )


def trimmed(synapse: Synapse, factor: float) -> Synapse:
    """With its tail's current this many times larger."""
    return replace(synapse, tail=tail_for(synapse.tail.weight * factor, like=synapse.tail))
