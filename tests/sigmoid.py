"""Hamiltonian networks in the sigmoid cells, which they get only if they ask for them."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import hamvlsi

EXAMPLES = Path(__file__).parents[1] / "examples"
FLAGS = ("--cells", "sigmoid")
# These cells have no calibration, so their chips miss the limits of the Hamiltonian examples.
LIMITS = {
    "oscillator": {"chip_error": 0.09},
    "two_pair": {"chip_error": 0.18},
    "chain": {"chip_error": 0.42, "frequency_error": 0.055},
    "co2": {"chip_error": 0.26},
    "benzene": {"chip_error": 0.28, "min_q": 70},
    "dense8": {"chip_error": 0.34, "frequency_error": 0.034, "trajectory_error": 0.04},
    "lynx_hare": {"chip_error": 0.4, "frequency_error": 0.12, "offset": 0.22},
    "restoring": {"chip_error": 0.2, "frequency_error": 0.07, "offset": 0.15},
    "opposing": {"chip_error": 0.6, "frequency_error": 0.06, "offset": 0.2, "min_yield": 0.5},
}
# The examples that these cells are tried on.
NAMES = sorted(
    path.stem
    for path in EXAMPLES.glob("*.toml")
    if path.stem in LIMITS or not hamvlsi.load(path).system.paired
    if not path.stem.startswith("programmable")
)

chip = partial(hamvlsi.Chip, cells="sigmoid")


def stated(network, **settings):
    """The network with `cells = "sigmoid"` in its [chip], and with any other settings."""
    return replace(network, chip=chip(**network.chip.model_dump(exclude_unset=True) | settings))


def example(name, **settings):
    network = stated(hamvlsi.load(EXAMPLES / f"{name}.toml"), **settings)
    if name not in LIMITS:
        return network
    limits = hamvlsi.Limits(**LIMITS[name])
    return replace(network, limits=limits if network.system.linear else limits.for_non_linear())


def _model(function, *matrices, **keys):
    return stated(function(*matrices, **keys))


hamiltonian = partial(_model, hamvlsi.hamiltonian)
lotka_volterra = partial(_model, hamvlsi.lotka_volterra)
mechanical = partial(_model, hamvlsi.mechanical)
schrodinger = partial(_model, hamvlsi.schrodinger)
