"""The folder of one Monte Carlo trial that is replayed."""

from pathlib import Path

import numpy as np

from hamvlsi.circuit.deck import MODELS_FILE
from hamvlsi.report.waveforms import write_waveforms
from hamvlsi.results.montecarlo import MonteCarlo
from hamvlsi.storage import write_text
from hamvlsi.variation.instances import mismatch_models, mismatched_netlist
from hamvlsi.variation.trials import MonteCarloRun

WAVEFORMS = "waveforms.csv"


def write_trial(result: MonteCarlo, monte_carlo: MonteCarloRun, paths: dict[str, Path]) -> None:
    """Write the files with which ngspice runs this one chip, and the engine's waveforms."""
    (number,), judge, system = (
        result.trials.numbers,
        monte_carlo.judge,
        result.circuit.network.system,
    )
    netlist = mismatched_netlist(
        monte_carlo.design, monte_carlo.instances, monte_carlo.draws(result.seed, [number])[0]
    )
    chip = {
        f"{monte_carlo.design.name}.spice": netlist,
        MODELS_FILE: mismatch_models(monte_carlo.design),
    }
    assert result.replay
    texts = result.replay.files | chip
    for name, text in texts.items():
        write_text(paths[name], text)
    if number in result.trials.outputs:
        times = judge.experiment.seconds / judge.seconds_per_unit
        states, labels = judge.shown(result.trials.outputs[number]), system.labels_of(system.names)
        if original := result.circuit.network.original:
            labels += [f"original {label}" for label in original.original_labels]
            states = np.c_[states, original.apply(states)]
        write_waveforms(paths[WAVEFORMS], times, labels, states, 9)
