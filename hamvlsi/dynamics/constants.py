"""This module finds the linear constants of motion, such as free masses' total momentum."""

import numpy as np

from hamvlsi.dynamics.factors import factorise
from hamvlsi.dynamics.form import quadratic_form, symplectic_unit, without_round_off
from hamvlsi.models.system import Floats, System


def linear_constants(system: System) -> Floats:
    """Rows c, each with largest entry 1, such that c @ state never changes.

    By Noether's theorem there is one for each direction along which H does not change.
    """
    if condensed := system.condensed:
        return linear_constants(condensed.system) @ condensed.inward
    flat, slope = factorise(system).flat, quadratic_form(system)[1]
    # The flat directions come from an eigenproblem, so they carry more than bare round-off.
    pushes = without_round_off(slope @ flat, 100 * np.abs(slope) @ np.abs(flat))
    if pushes.any():
        pushed = np.abs(pushes).argmax()
        flat = np.delete(flat - np.outer(flat[:, pushed], pushes / pushes[pushed]), pushed, axis=1)
    rows = flat.T @ symplectic_unit(system.pairs)
    return rows / np.take_along_axis(rows, np.abs(rows).argmax(axis=1)[:, None], axis=1) + 0.0
