"""The mechanical model is a structure of masses and springs."""

from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np
from scipy.sparse import csr_array, diags_array

from hamvlsi.errors import InputError
from hamvlsi.models.condensation import Namer, cholesky, condense, pinned_coordinates
from hamvlsi.models.network import Network
from hamvlsi.models.quadratic import Options, as_network, conform_with_start, quadratic_system
from hamvlsi.models.rigid_body import balanced, restored
from hamvlsi.models.symmetric import completed, node_and_dof
from hamvlsi.models.system import MAX_DENSE_PAIRS, Floats, Ints, System
from hamvlsi.models.values import MAX_MAGNITUDE, Value

_MAX_NAMED = 24  # coordinates in one message; analyze's JSON lists them all


def mechanical(
    stiffness: Value,
    mass: Value = 1,
    force: Value = 0,
    *,
    q: Value = None,
    p: Value = None,
    **options: Unpack[Options],
) -> Network:
    """mass q'' = force - stiffness q, from the displacement q and the momentum p.

    Coordinates that a penalty stiffness pins, and those without mass, are condensed.
    """
    matrices, notes, coordinates = completed(stiffness=stiffness, mass=mass)
    (stiffness, mass), (force,), start = conform_with_start(matrices, {"force": force}, q=q, p=p)
    named = partial(named_coordinates, coordinates=coordinates)
    system, start = _structure(stiffness, mass, force, start, named)
    system = replace(system, notes=notes + system.notes)
    keys = {"stiffness": stiffness, "mass": mass, "force": force}
    return as_network("mechanical", system, start, options, **keys)


def _structure(
    stiffness: csr_array, mass: csr_array, force: Floats, start: Floats | None, named: Namer
) -> tuple[System, Floats | None]:
    """The system and its initial state, with zero modes restored and coordinates condensed."""
    _require_masses(mass)
    pinned = pinned_coordinates(stiffness, mass, named)
    massless = (mass.diagonal() == 0) & ~pinned

    # A force on a support moves it, which is how the penalty method prescribes a displacement.
    settlement = np.divide(force, stiffness.diagonal(), where=pinned, out=np.zeros(len(force)))
    free = diags_array(np.where(pinned, 0.0, 1.0))
    springs = restored("stiffness", csr_array(free @ stiffness @ free))
    force = balanced(free @ (force - stiffness @ settlement), springs)
    if start is not None:
        start[len(force) :] = balanced(start[len(force) :], springs)
    notes = springs.notes

    if pinned.any() or massless.any():
        condensation = condense(springs.matrix, force, pinned, massless, named)
        condensation = replace(condensation, offset=condensation.offset + settlement)
        system = condensation.system(springs.matrix, force, _inverse(mass, condensation.kept))
        start = None if start is None else condensation.start(start, named)
    else:
        inverse_mass = _inverse(mass, np.arange(len(force)))
        system = quadratic_system(springs.matrix, -inverse_mass, np.zeros_like(force), force)
    if pinned.any():
        held = named(np.flatnonzero(pinned))
        notes += (f"Pinned by a penalty stiffness, and condensed: {held}.",)
    if massless.any():
        light = named(np.flatnonzero(massless))
        notes += (f"Massless, and condensed to follow the others from the start: {light}.",)
    return replace(system, notes=notes), start


def named_coordinates(indices: Ints, coordinates: tuple[tuple[int, int], ...] = ()) -> str:
    names = [
        f"q[{k}] ({node_and_dof(coordinates[k])})" if coordinates else f"q[{k}]"
        for k in indices[:_MAX_NAMED]
    ]
    more = f" and {len(indices) - len(names)} more" if len(indices) > len(names) else ""
    return ", ".join(names) + more


def _require_masses(mass: csr_array) -> None:
    diagonal = mass.diagonal()
    wrong = np.flatnonzero((diagonal < 1 / MAX_MAGNITUDE) & (abs(mass).sum(axis=1) != 0))
    if wrong.size:
        others = f" (and {wrong.size - 1} more are not positive)" if wrong.size > 1 else ""
        raise InputError(
            f"mass[{wrong[0]}] is {diagonal[wrong[0]]:g}{others}. Give each coordinate a positive "
            "mass, or zero throughout its row if it is massless."
        )


def _inverse(mass: csr_array, kept: Ints) -> csr_array:
    """Invert the mass matrix of the kept coordinates."""
    mass = mass[kept][:, kept]
    if mass.count_nonzero() == len(kept):
        return diags_array(1 / mass.diagonal(), format="csr")
    if len(kept) > MAX_DENSE_PAIRS:
        raise InputError(
            f"mass is not diagonal, so its inverse is dense, and {len(kept):,} coordinates "
            f"are beyond the limit of {MAX_DENSE_PAIRS:,} for that. Give lumped (diagonal) masses."
        )
    from scipy.linalg import cho_solve

    factor, failed_at = cholesky(mass.toarray())
    if failed_at is not None:
        raise InputError(
            f"mass is not positive definite: some motion of coordinates 0 to {kept[failed_at]} has "
            f"zero or negative kinetic energy. Check the couplings in row {kept[failed_at]}."
        )
    inverse = cho_solve((factor, False), np.eye(len(kept)))
    return csr_array((inverse + inverse.T) / 2)
