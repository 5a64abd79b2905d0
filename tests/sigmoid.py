"""Linear networks in the sigmoid cells, which a linear network gets only if it asks for them."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import hamvlsi

EXAMPLES = Path(__file__).parents[1] / "examples"
FLAGS = ("--cells", "sigmoid")
# These cells have no calibration, so their chips miss the limits in the linear examples' files.
LIMITS = {
    "oscillator": {"chip_error": 0.09},
    "two_pair": {"chip_error": 0.18},
    "chain": {"chip_error": 0.42, "frequency_error": 0.055},
    "co2": {"chip_error": 0.26},
    "benzene": {"chip_error": 0.28, "min_q": 70},
    "dense8": {"chip_error": 0.34, "frequency_error": 0.034, "trajectory_error": 0.04},
}

chip = partial(hamvlsi.Chip, cells="sigmoid")


def stated(network, **settings):
    """The network with `cells = "sigmoid"` in its [chip], and with any other settings."""
    return replace(network, chip=chip(**network.chip.model_dump(exclude_unset=True) | settings))


def example(name, **settings):
    network = stated(hamvlsi.load(EXAMPLES / f"{name}.toml"), **settings)
    return replace(network, limits=hamvlsi.Limits(**LIMITS[name])) if name in LIMITS else network


def _model(function, *matrices, **keys):
    return stated(function(*matrices, **keys))


hamiltonian = partial(_model, hamvlsi.hamiltonian)
mechanical = partial(_model, hamvlsi.mechanical)
schrodinger = partial(_model, hamvlsi.schrodinger)
