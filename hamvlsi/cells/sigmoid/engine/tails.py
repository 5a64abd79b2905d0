"""This module finds the second-order effect of mismatch on a synapse's tail current.

A series stack of unequal unit devices always carries less than one of equal devices. The loss is
only some 50 ppm, but it differs from weight to weight, and the slowest mode of a long chain
magnifies it thirtyfold.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array

from hamvlsi.cells.sigmoid.engine.nodal import NodalModel
from hamvlsi.cells.sigmoid.terms import Term

NUDGE = 2  # in standard deviations: far enough that round-off does not count


def tail_curvatures(nodal: NodalModel, terms: Sequence[Term]) -> csr_array:
    """For each synapse, the logarithm of its tail current against the squares of its mismatch.

    Give every parameter one size and a random sign. That chip and its opposite then give the sum
    over all the squares. Products of two parameters add scatter to that sum, so synapses of one
    size use their mean.
    """
    owned, _, tails = nodal.synapse_rows(terms)
    nominal, slopes = nodal.measure(nodal.auto_zero, nodal.quantities(amps=tails))
    variances = csr_array(owned[:, nodal.owners] * slopes.power(2))
    signs = np.random.default_rng(0).choice([-1, 1], len(nodal.owners))
    mismatch = NUDGE * signs * (variances.sum(axis=0) > 0)
    up, down = (tails @ nodal.auto_zero_amps(way * mismatch) / nominal for way in (1, -1))
    curvatures = np.log(up * down) / 2 / (variances @ mismatch**2)
    synapses = [nodal.design.hardware.synapse_of[each] for each in terms]
    numbers = {each: k for k, each in enumerate(synapses)}
    kinds = np.array([numbers[each] for each in synapses])
    means = np.bincount(kinds, curvatures)[kinds] / np.bincount(kinds)[kinds]
    return csr_array(diags_array(means) @ variances)
