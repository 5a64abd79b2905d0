"""This module finds what mismatch does to the voltages that the auto-zero holds."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, eye_array

from hamvlsi.cells.sigmoid.engine.nodal import NEGLIGIBLE_IF_CANCELLED, NodalModel
from hamvlsi.models.system import Floats
from hamvlsi.variation.instances import roles_of
from hamvlsi.variation.jobs import run_jobs

# This takes one chip's mismatch sample. It gives the held nets' voltages during the auto-zero, and
# again once the switches have opened.
SampleHeld = Callable[[Floats], tuple[Floats, Floats]]

STORING = "neuron sum_load"  # its mismatch changes the held voltage, and nothing else
INJECTING = ("neuron keep_switch", "neuron zero_u_switch", "neuron fast")


def held_voltage_slopes(nodal: NodalModel, sample: SampleHeld) -> csr_array:
    """The slope of each held voltage against the mismatch parameters.

    The held nets come in differential pairs, and only a pair's difference counts. Opening the
    switches injects charge into them, which takes transients to find: one for how the injection
    depends on the held voltage, and one for each kind of device that changes it otherwise.
    """
    rows = eye_array(len(nodal.nets), format="csr")[nodal.held]
    held_volts = nodal.quantities(volts=rows)
    _, settled = nodal.measure(nodal.auto_zero, held_volts, NEGLIGIBLE_IF_CANCELLED)
    plus_nets = {
        list(nodal.nets)[net].rpartition(".")[0]: k for k, net in enumerate(nodal.held[::2])
    }
    paths = [nodal.instances[owner].path.rpartition(".") for owner in nodal.owners.tolist()]
    neurons = np.array([plus_nets.get(cell, -1) for cell, _, _ in paths])
    sides = np.array([-1.0 if name.endswith("_m") else 1.0 for _, _, name in paths])
    nudges = [sides * (roles_of(nodal.instances) == role) for role in (STORING, *INJECTING)]

    def differences(mismatch: Floats) -> tuple[Floats, Floats]:
        before, after = (each[::2] - each[1::2] for each in sample(mismatch))
        return before, after - before

    (stored, jumps), *injections = run_jobs(differences, nudges)
    fraction = jumps @ stored / (stored @ stored)
    slopes = settled * (1 + fraction)
    for mismatch, (stored, jumps) in zip(nudges[1:], injections, strict=True):
        (columns,) = np.nonzero(mismatch)
        its = neurons[columns]
        each_jump = mismatch[columns] * (jumps - fraction * stored)[its] / np.bincount(its)[its]
        slopes += csr_array((each_jump, (2 * its, columns)), slopes.shape)
    return slopes
