"""The oscillator's tile, which every test of the kit shares, and its simulated chips."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import hamvlsi
from hamvlsi.flow.bench import simulated_die
from hamvlsi.flow.layout import post_layout

OSCILLATOR = Path(__file__).parents[2] / "examples" / "oscillator.toml"
TILE = ["--target", "tinytapeout"]


@cache
def circuit():
    network = hamvlsi.load(OSCILLATOR)
    return hamvlsi.netlist(replace(network, chip=hamvlsi.Chip(target="tinytapeout")))


def die(trial):
    return simulated_die(post_layout(circuit()), 0, trial)


def cosine_error(times, states, start=None):
    """Against the oscillator's motion, as a fraction of its RMS: q' = p and p' = -q."""
    q, p = circuit().network.start if start is None else start
    wanted = (q + 1j * p) * np.exp(-1j * times)
    return np.linalg.norm(states @ [1, 1j] - wanted) / np.linalg.norm(wanted)
