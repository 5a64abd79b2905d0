"""This module completes symmetric matrices that a finite-element program exported.

Such a file may hold one triangle only, and may name its rows by node and degree of freedom (DOF).
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, issparse

from hamvlsi.errors import InputError
from hamvlsi.models.matrices import read_stored
from hamvlsi.models.stored import Stored, is_triangle, mirror
from hamvlsi.models.system import Floats
from hamvlsi.models.values import LAST_DIGIT, Value


class Completed(NamedTuple):
    """Completed matrices are symmetric in full, and share one order of coordinates."""

    matrices: dict[str, Value]
    notes: tuple[str, ...]
    coordinates: tuple[tuple[int, int], ...]  # the node and DOF of each row, if a file names them


def completed(keep_complex: bool = False, /, **given: Value) -> Completed:
    """Read the files, mirror each exported triangle, and give all the first one's coordinates.

    A triangle that was typed out with its zeros may be a slip, and is left to be refused.
    """
    matrices: dict[str, Any] = dict(given)
    notes = []
    coordinates: tuple[tuple[int, int], ...] = ()
    for name, value in list(matrices.items()):
        mirrored = False
        if isinstance(value, str | Path):
            stored = read_stored(value, keep_complex=keep_complex)
            if is_triangle(stored.matrix):
                stored = stored._replace(matrix=mirror(stored.matrix), mirrored=True)
            if stored.coordinates and not coordinates:
                coordinates = stored.coordinates
                notes.append(
                    f"The coordinates are those of {name}, in ascending order of node and DOF: "
                    f"q[0] is {node_and_dof(coordinates[0])}."
                )
            matrices[name], mirrored = _over(coordinates, stored), stored.mirrored
        elif issparse(value) and value.ndim == 2 and is_triangle(value):
            matrices[name], mirrored = mirror(value), True
        if mirrored:
            notes.append(f"{name} holds one triangle, which was mirrored to make it symmetric.")
    return Completed(matrices, tuple(notes), coordinates)


def balancing_weights(sizes: Floats) -> Floats | None:
    """Positive weights d that make d[i] sizes[i, j] symmetric, if any do. The first is 1."""
    weights, joined = np.zeros(len(sizes)), (sizes > 0) & (sizes.T > 0)
    while not weights.all():
        weights[root := weights.argmin()] = 1
        waiting = [root]
        for i in waiting:
            new = np.flatnonzero(joined[i] & (weights == 0))
            weights[new] = weights[i] * sizes[i, new] / sizes[new, i]
            waiting.extend(new)
    weighted = weights[:, None] * sizes
    return weights if np.allclose(weighted, weighted.T, LAST_DIGIT / 1_000, 0) else None


def node_and_dof(coordinate: tuple[int, int]) -> str:
    return f"node {coordinate[0]}, DOF {coordinate[1]}"


def _over(coordinates: tuple[tuple[int, int], ...], stored: Stored) -> Stored:
    """Place a matrix on the given coordinates: a file of lumped masses omits the massless ones."""
    if not stored.coordinates:
        return stored
    index = {coordinate: k for k, coordinate in enumerate(coordinates)}
    if stray := [each for each in stored.coordinates if each not in index]:
        raise InputError(
            f"{stored.path} has {node_and_dof(stray[0])}, which the first matrix does not have. "
            "Export both from one model."
        )
    places, entries = np.array([index[each] for each in stored.coordinates]), stored.matrix.tocoo()
    moved = entries.data, (places[entries.row], places[entries.col])
    return stored._replace(matrix=coo_array(moved, shape=(len(index),) * 2).tocsr())
