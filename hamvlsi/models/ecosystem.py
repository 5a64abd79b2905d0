"""This module brings any number of conservative species into canonical coordinates.

docs/models.md derives the form. The logarithms of the populations are linear in the states.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.canonical import polynomial_flow, with_ridges
from hamvlsi.models.drives import Coupling
from hamvlsi.models.state_map import PopulationMap
from hamvlsi.models.symmetric import balancing_weights
from hamvlsi.models.system import Floats, Ridge, System
from hamvlsi.models.values import Value, as_vector

MAX_SPECIES = 200
_NEGLIGIBLE = 1e-10  # a fraction of the largest entry
_DECIMALS = 10  # of a logarithm: a saved start must give the same weights again


class Ecosystem(NamedTuple):
    """An ecosystem is a canonical system, its start, and the map from it to the populations."""

    system: System
    start: Floats | None
    populations: PopulationMap

    def growth_port(self, name: str, value: Value) -> Coupling:
        """A drive's `growth`, which adds to the rates of the logarithms."""
        matrix = self.populations.matrix
        growth = as_vector(name, value, len(matrix), "species")
        weights = _cleaned(np.linalg.lstsq(matrix, growth)[0])
        if np.abs(matrix @ weights - growth).max() > _NEGLIGIBLE * np.abs(growth).max():
            raise InputError(
                f"{name} would change a constant of the motion, which is built into the chip's "
                "weights. It must be a sum of the columns of interaction."
            )
        return Coupling(growth, weights)


def ecosystem(growth: Floats, interaction: Floats, populations: Floats | None) -> Ecosystem:
    """Lower x' = x (growth + interaction @ x)."""
    weights = _conserving_weights(interaction)
    balance, decline = _balance(growth, interaction, weights)
    by_q, by_p = _darboux(interaction / weights)
    notes = ["The states q and p are linear in the logarithms of the populations x."]
    clock = float(np.abs(decline).max())
    if clock:  # its q is the time, in e-folds of the species that changes fastest
        by_q, by_p = np.c_[by_q, decline / clock], np.c_[by_p, 0 * decline]
        notes.append(
            "No equilibrium holds every species, so some die out or grow without limit. The last "
            "q-p pair is a clock for that trend."
        )
    matrix = np.c_[by_q, by_p]
    offset = np.log(np.where(balance > 0, balance, 1)).round(_DECIMALS)
    balance = np.where(balance > 0, np.exp(offset), balance)
    start = None
    if populations is not None:
        start = _cleaned(np.linalg.lstsq(matrix, np.log(populations) - offset)[0])
        offset = np.log(populations) - matrix @ start
    offset = offset.round(_DECIMALS) + 0.0

    slope = -(weights * balance) @ matrix
    slope[-1] += clock
    states = np.arange(len(slope))
    flow = polynomial_flow([[(each[None], np.empty((1, 0), np.int64))] for each in slope])
    gradients = [
        Ridge("exp", row, float(phase), weight * row)
        for row, phase, weight in zip(matrix, offset, weights, strict=True)
        if row.any()
    ]
    because = "interaction is antisymmetric, once each species has its weight"
    system = with_ridges(flow, [(slope, states[:, None])], gradients, because)
    return Ecosystem(replace(system, notes=tuple(notes)), start, PopulationMap(matrix, offset))


def _conserving_weights(interaction: Floats) -> Floats:
    """Positive weights d for which d[i] interaction[i, j] = -d[j] interaction[j, i]."""
    refusal = "Only a conservative ecosystem has a Hamiltonian, and can be built."
    if not interaction.any():
        raise InputError("interaction is zero, so no species acts on another.")
    if len(wrong := np.argwhere(np.sign(interaction) != -np.sign(interaction.T))):
        i, j = wrong[0]
        fault = f"and its mirror is {interaction[j, i]:g}, but one must gain as the other loses"
        fault = "so that species limits or feeds itself" if i == j else fault
        raise InputError(f"interaction[{i}, {j}] is {interaction[i, j]:g}, {fault}. {refusal}")
    weights = balancing_weights(np.abs(interaction))
    if weights is None:
        raise InputError(
            "No positive weights make interaction antisymmetric: round some loop of species, the "
            f"product of the gains differs from that of the losses. {refusal}"
        )
    return weights * np.abs(interaction / weights).max()


def _balance(growth: Floats, interaction: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The populations that the motion goes round, and each logarithm's rate there.

    That rate is zero if they are an equilibrium, and else negative for those that die out.
    """
    from scipy.optimize import linprog, nnls

    size = np.abs(growth).max() or 1.0
    unit = size / np.abs(interaction).max()
    scaled, rates = interaction * unit / size, growth / size
    balance = np.linalg.lstsq(scaled, -rates)[0]
    if np.abs(rates + scaled @ balance).max() <= _NEGLIGIBLE:
        positive, misfit = nnls(scaled, -rates)
        better = (balance <= 0).any() and misfit <= _NEGLIGIBLE
        return unit * _cleaned(positive if better else balance), 0 * growth
    survivors = linprog(-weights * rates / weights.max(), scaled, -rates)
    balance = _cleaned(survivors.x if survivors.success else balance)
    trend = rates + scaled @ balance
    return unit * balance, size * np.where(np.abs(trend) > _NEGLIGIBLE, trend, 0)


def _darboux(brackets: Floats) -> tuple[Floats, Floats]:
    """Matrices Q and P with brackets = Q P' - P Q', by elimination with the largest pivots."""
    rest, by_q, by_p = (brackets - brackets.T) / 2, [], []
    while rest.max() > _NEGLIGIBLE:
        i, j = np.unravel_index(rest.argmax(), rest.shape)
        by_q.append(_cleaned(rest[:, j]) / np.sqrt(rest[i, j]))
        by_p.append(_cleaned(-rest[:, i]) / np.sqrt(rest[i, j]))
        rest = rest - np.outer(by_q[-1], by_p[-1]) + np.outer(by_p[-1], by_q[-1])
    return np.transpose(by_q), np.transpose(by_p)


def _cleaned(values: np.ndarray) -> Floats:
    return np.where(np.abs(values) > 1e-13 * np.abs(values).max(), values, 0.0)
