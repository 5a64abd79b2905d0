"""The mechanical model is a structure of masses and springs."""

from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array, vstack

from hamvlsi.errors import InputError
from hamvlsi.models.condensation import Namer, cholesky, condense, pinned_coordinates
from hamvlsi.models.drives import group_port, vector_port
from hamvlsi.models.network import Network
from hamvlsi.models.quadratic import Options, as_network, conform_with_start, quadratic_system
from hamvlsi.models.rigid_body import balanced, restored
from hamvlsi.models.starts import with_starts
from hamvlsi.models.symmetric import completed, node_and_dof
from hamvlsi.models.system import MAX_DENSE_PAIRS, ROUND_OFF, Floats, Ints, System
from hamvlsi.models.values import MAX_MAGNITUDE, Value, as_vector

_MAX_NAMED = 24  # coordinates in one message; analyze's JSON lists them all


@with_starts
def mechanical(
    stiffness: Value,
    mass: Value = 1,
    force: Value = 0,
    damping: Value = None,
    damping_ratio: Value = None,
    *,
    q: Value = None,
    p: Value = None,
    **options: Unpack[Options],
) -> Network:
    """mass q'' = force - damping q' - stiffness q, from the displacement q and the momentum p.

    `damping_ratio` damps every mode alike, or each by its own value, slowest first. A drive adds
    its signal times its own `force`, or times -mass @ `ground`.
    Coordinates that a penalty stiffness pins, and those without mass, are condensed.
    """
    if damping is not None and damping_ratio is not None:
        raise InputError("Give either damping or damping_ratio, and not both.")
    given = {"stiffness": stiffness, "mass": mass, "damping": 0 if damping is None else damping}
    matrices, notes, coordinates = completed(**given)
    (stiffness, mass, drag), (force,), start = conform_with_start(
        matrices, {"force": force}, q=q, p=p
    )
    named = partial(named_coordinates, coordinates=coordinates)
    system, start = _structure(stiffness, mass, force, start, named)
    system = replace(system, notes=notes + system.notes)
    keys = {"stiffness": stiffness, "mass": mass, "force": force}
    if damping_ratio is not None:
        ratios = as_vector("damping_ratio", damping_ratio, system.independent.pairs, "mode")
        drag, keys["damping_ratio"] = _modal_damping(system, ratios), ratios
    elif damping is not None:
        drag, keys["damping"] = _on_masses(system, drag, mass, named), drag
    moves = _moving(system)
    inertia = vstack([csr_array(drag.shape), -moves @ mass], format="csr")
    ports = {"force": group_port(system, 1), "ground": vector_port(inertia)}
    return as_network("mechanical", system.damped(drag), start, options, ports, **keys)


def _moving(system: System) -> csr_array:
    """The matrix that sets the entries of the condensed coordinates to zero."""
    return diags_array(np.isin(np.arange(system.pairs), system.condensed_pairs, invert=True) * 1.0)


def _on_masses(system: System, damping: csr_array, mass: csr_array, named: Namer) -> csr_array:
    """The damping without the pinned coordinates, which have no velocity."""
    if system.condensed:
        follows = abs(system.condensed.outward[: system.pairs]).sum(axis=1) > 0
        light = follows & (mass.diagonal() == 0) & (abs(damping).sum(axis=1) > 0)
        if light.any():
            raise InputError(
                f"{named(np.flatnonzero(light))} has damping but no mass, so it creeps, and a "
                "q-p pair cannot. Give it a mass, or use damping_ratio."
            )
    return csr_array(_moving(system) @ damping @ _moving(system))


def _modal_damping(system: System, ratios: Floats) -> csr_array:
    """The damping matrix that leaves the modes apart, and gives each its ratio."""
    core, pairs = system.independent, system.independent.pairs
    if (ratios < 0).any():
        raise InputError(f"damping_ratio is {ratios.min():g}. Expected a fraction, such as 0.05.")
    if pairs > MAX_DENSE_PAIRS:
        raise InputError(
            f"damping_ratio gives a full matrix, and {pairs:,} coordinates are beyond the limit of "
            f"{MAX_DENSE_PAIRS:,} for that. Give a damping matrix."
        )
    root = np.linalg.cholesky(core.weights[:pairs, pairs:].toarray())  # of the inverse mass
    squares, shapes = np.linalg.eigh(root.T @ -core.weights[pairs:, :pairs].toarray() @ root)
    squares = np.where(squares > ROUND_OFF * np.abs(squares).max(), squares, 0)
    momenta = np.linalg.solve(root.T, shapes)
    damping = momenta * 2 * ratios * np.sqrt(squares) @ momenta.T
    floors = ROUND_OFF * np.sqrt(np.outer(damping.diagonal(), damping.diagonal()))
    damping = csr_array(
        np.where(np.abs(damping + damping.T) > 2 * floors, damping + damping.T, 0) / 2
    )
    if not system.condensed:
        return damping
    chosen = eye_array(system.pairs, format="csr")[:, system.condensed.kept]
    return csr_array(chosen @ damping @ chosen.T)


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
