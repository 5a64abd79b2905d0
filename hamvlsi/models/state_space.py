"""This module reads a structure from the state-space object of python-control or SciPy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.errors import InputError
from hamvlsi.models.mechanical import mechanical
from hamvlsi.models.network import Network
from hamvlsi.models.quadratic import Options
from hamvlsi.models.symmetric import balancing_weights
from hamvlsi.models.system import MAX_DENSE_PAIRS, Floats, Ints
from hamvlsi.models.values import Value, as_rows, asymmetry, conform

_FORM = "Only mass q'' + damping q' + stiffness q = B u, with symmetric matrices, can be built."


def state_space(
    plant: Any,
    signals: Sequence[Any] | None = None,
    mass: Value = None,
    *,
    q: Value = None,
    p: Value = None,
    **options: Unpack[Options],
) -> Network:
    """The `mechanical` network of x' = A x + B u, where x is displacements and their rates.

    The rates are velocities or momenta. `signals` has a signal for each input, by default zero.
    With velocities, `mass` says what the rows were divided by; a diagonal one is found without it.
    """
    if not (hasattr(plant, "A") and hasattr(plant, "B")):
        raise InputError(f"Expected a state-space object with A and B, not {type(plant).__name__}.")
    if getattr(plant, "dt", None):
        raise InputError("The plant is in discrete time, and a chip runs in continuous time.")
    A = as_rows("A", np.asarray(plant.A), 2 * MAX_DENSE_PAIRS)
    B = as_rows("B", np.asarray(plant.B), 2 * MAX_DENSE_PAIRS) if np.size(plant.B) else A[:, :0]
    qs, rates = _split(A, B)
    mobility, springs, drag = A[np.ix_(qs, rates)], -A[np.ix_(rates, qs)], -A[np.ix_(rates, rates)]
    if (mobility == np.eye(len(qs))).all():
        inertia = scale = _mass(springs, drag, mass)
    elif mass is None:
        inertia, scale = np.linalg.inv(mobility).astype(float), np.eye(len(qs))
        drag = drag @ inertia
    else:
        raise InputError("The plant's states are momenta, so A already gives the mass.")
    matrices = {"stiffness": scale @ springs, "mass": inertia, "damping": scale @ drag}
    for name, matrix in matrices.items():
        if fault := asymmetry(name, csr_array(matrix)):
            raise InputError(
                f"In the plant, {fault}. {_FORM} If its mass is not diagonal, give it."
            )

    signals = ["0"] * B.shape[1] if signals is None else signals
    if not isinstance(signals, list | tuple) or len(signals) != B.shape[1]:
        raise InputError(
            f"signals must be a list of {B.shape[1]}: one for each input of the plant."
        )
    if "drive" in options:
        raise InputError("A plant's inputs are its drives. Give their signals.")
    forces = enumerate(zip(signals, (scale @ B[rates]).T, strict=True))
    options["drive"] = [
        {"name": f"u[{k}]", "signal": s, "force": f} for k, (s, f) in forces if f.any()
    ]
    network = mechanical(**matrices, q=q, p=p, **options)
    note = (
        f"q is the plant's states {qs.tolist()}, and p is mass times their velocities. The chip "
        "gives every state, so C and D are not built."
    )
    return replace(network, system=replace(network.system, notes=(note, *network.system.notes)))


def _split(A: Floats, B: Floats) -> tuple[Ints, Ints]:
    """The indices of the displacements, and of the velocity or the momentum of each."""
    if A.shape != (len(B), len(B)) or len(A) % 2:
        raise InputError(f"A has the shape {A.shape}, and its states must come in pairs. {_FORM}")
    states = np.arange(len(A))
    for qs in (states[: len(A) // 2], states[len(A) // 2 :], states[::2], states[1::2]):
        rates = np.setdiff1d(states, qs)
        mobility = A[np.ix_(qs, rates)]
        if not (A[np.ix_(qs, qs)].any() or B[qs].any()) and _is_positive(mobility):
            return qs, rates
    raise InputError(
        "No half of the plant's states are displacements, whose rates are the other half, with no "
        f"input on them. {_FORM}"
    )


def _is_positive(matrix: Floats) -> bool:
    return bool(np.linalg.eigvalsh(matrix + matrix.T).min() > 0)


def _mass(springs: Floats, drag: Floats, given: Value) -> Floats:
    """The mass that makes both matrices symmetric. Unless it is given, the first one is 1."""
    if given is not None:
        (mass, _), _ = conform(
            {"mass": given, "A's half": np.ones(len(drag))}, {}, "q-p pair", True
        )
        return mass.toarray()
    masses = balancing_weights(np.abs(springs) + np.abs(drag))
    return np.diag(np.ones(len(drag)) if masses is None else masses)
