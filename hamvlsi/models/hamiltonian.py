"""This module builds De Wilde's network, his equations (9) and (10), and its self terms."""

from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np
from scipy.sparse import csr_array, diags_array

from hamvlsi.errors import InputError
from hamvlsi.models.condensation import pinned_coordinates
from hamvlsi.models.drives import Port, group_port, listed_drives
from hamvlsi.models.keys import require_known
from hamvlsi.models.mechanical import mechanical, named_coordinates
from hamvlsi.models.network import Network
from hamvlsi.models.quadratic import Options, as_network, conform_with_start, quadratic_system
from hamvlsi.models.rigid_body import balanced, restored
from hamvlsi.models.starts import with_starts
from hamvlsi.models.symmetric import completed
from hamvlsi.models.system import Condition, Energy, Floats, Ints, System, Terms
from hamvlsi.models.values import MAX_MAGNITUDE, Value

_SIGN_OF_U = {"none": 0, "restoring": -1, "opposing": 1}


@with_starts
def hamiltonian(
    S: Value,
    T: Value,
    I: Value = 0,
    J: Value = 0,
    self_terms: str = "none",
    *,
    q: Value = None,
    p: Value = None,
    **options: Unpack[Options],
) -> Network:
    """q' = -T p + I and p' = -S q + J, with S and T symmetric, from the start q, p.

    Self terms add atanh(p) to q', and to p' either -atanh(q), "restoring", or +atanh(q).
    A drive adds its signal times its own `I` and `J` to those.
    """
    require_known([self_terms], _SIGN_OF_U, "value of self_terms")
    matrices, notes, _ = completed(S=S, T=T)
    (S, T), (I, J), start = conform_with_start(matrices, {"I": I, "J": J}, q=q, p=p)
    if self_terms == "none" and not I.any() and _is_pinned_structure(S, T):
        q, p = (None, None) if start is None else np.split(start, 2)
        structure = mechanical(S, _masses(T), J, q=q, p=p)
        system = replace(structure.system, notes=notes + structure.system.notes)
        return as_network(
            "hamiltonian", system, structure.start, options, _ports(system), S=S, T=T, J=J
        )
    exact_S, exact_T = restored("S", S), restored("T", T)
    if start is not None:
        start = np.r_[balanced(start[: len(I)], exact_T), balanced(start[len(I) :], exact_S)]
    inputs = balanced(I, exact_T), balanced(J, exact_S)
    system = quadratic_system(exact_S.matrix, exact_T.matrix, *inputs)
    system = replace(system, notes=notes + exact_S.notes + exact_T.notes)
    keys = {"S": S, "T": T, "I": I, "J": J} if listed_drives(options.get("drive")) else {}
    if self_terms == "none":
        return as_network("hamiltonian", system, start, options, _ports(system), **keys)
    if start is not None and abs(start[worst := np.abs(start).argmax()]) >= 1:
        raise InputError(
            f"{system.labels[worst]} is {start[worst]:g}. With self terms a state is the "
            "output of a tanh, so it lies between -1 and 1."
        )
    system = _with_self_terms(system, _SIGN_OF_U[self_terms])
    keys = {"S": S, "T": T, "I": I, "J": J, "self_terms": self_terms}
    return as_network("hamiltonian", system, start, options, _ports(system), **keys)


def _ports(system: System) -> dict[str, Port]:
    return {"I": group_port(system, 0), "J": group_port(system, 1)}


def _masses(T: csr_array) -> Floats:
    return -1 / T.diagonal()


def _is_pinned_structure(S: csr_array, T: csr_array) -> bool:
    """Whether T is minus the inverse of lumped masses, and a penalty in S pins a coordinate."""
    if not (T.diagonal() < -1 / MAX_MAGNITUDE).all() or T.count_nonzero() > T.shape[0]:
        return False
    return bool(pinned_coordinates(S, diags_array(_masses(T)), named_coordinates).any())


def _with_self_terms(linear: System, sign_of_u: int) -> System:
    states = np.arange(linear.size)
    partners = np.roll(states, linear.pairs)
    weights = np.repeat([1.0, sign_of_u], linear.pairs)
    terms = Terms(("atanh",), states, weights, partners[:, None], np.ones((linear.size, 1)))
    energy = Energy("H", True, partial(_energy, linear, partners, weights))
    symmetry = Condition("symmetric weights", True, "S and T equal their transposes")
    return replace(linear, terms=(terms,), energy=energy, conditions=(symmetry,))


def _energy(linear: System, partners: Ints, weights: Floats, x: Floats) -> Floats:
    """Sum H from the integrals of the rates, since dH/dq = -p' and dH/dp = q'."""
    rates = linear.rates(x.reshape(-1, linear.size)).reshape(x.shape)
    quadratic = x * (rates + linear.inputs)[..., partners] / 2
    integrals = x * np.arctanh(x) + np.log1p(-(x**2)) / 2
    return (quadratic + weights[partners] * integrals) @ np.repeat([-1.0, 1.0], linear.pairs)
