"""Nodes joined by weights that learn: what Howse's network and its relatives lower through.

docs/models.md derives their potential.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.edges import NO_NODE, at_edges
from hamvlsi.models.equations import state
from hamvlsi.models.nodes import RISING_OUTPUTS, Nodes, Sigmoid
from hamvlsi.models.system import Condition, Energy, Floats, Ints, System
from hamvlsi.models.values import Value


@dataclass(frozen=True, eq=False)
class Links:
    """For each weight, c' = -decay c + growth * (the product of its nodes' outputs).

    It drives each of its nodes with share * c * (the product of the others' outputs).
    """

    ends: Ints
    decay: Floats
    growth: Floats
    start: Floats
    share: float

    @classmethod
    def of(cls, ends: Ints, nodes: int, sign: float, **decay_growth_start: Value) -> Self:
        """One weight an edge, or two with half a share each if any value tells them apart."""
        values = [at_edges(key, value, ends, nodes) for key, value in decay_growth_start.items()]
        copies = 2 if any(np.ptp(each, axis=1).any() for each in values) else 1
        if copies == 2 and ends.shape[1] > 2:
            raise InputError("A higher-order weight is fully symmetric: give one value an edge.")
        decay, growth, start = (
            np.broadcast_to(each[:, :copies], (len(ends), copies)).ravel() for each in values
        )
        return cls(ends.repeat(copies, axis=0), decay, growth, start, sign / copies)

    @property
    def shares(self) -> Floats:
        """At each end. Both ends of a node's edge to itself are one synapse."""
        return self.share / (1 + (self.ends[:, 0] == self.ends[:, 1]))

    def by_order(self) -> Iterator[tuple[Ints, Ints]]:
        """The weights with as many nodes, and those nodes, a row for each end."""
        orders = (self.ends != NO_NODE).sum(axis=1)
        for order in np.unique(orders):
            chosen = np.flatnonzero(orders == order)
            yield chosen, np.sort(self.ends[chosen, :order], axis=1).T


def learning_system(
    nodes: Nodes, links: Links, groups: tuple[str, str], learns_from: Sigmoid | None = None
) -> System:
    """`learns_from` is the sigmoid in the learning rule, if that is not the nodes' output."""
    equations = nodes.equations(len(links.ends))
    for chosen, ends in links.by_order():
        weights = len(nodes) + chosen
        equations.add(weights, -links.decay[chosen], state(weights))
        equations.add(weights, links.growth[chosen], *map((learns_from or nodes.output).of, ends))
        for end, driven in enumerate(ends):
            others = map(nodes.output.of, np.delete(ends, end, axis=0))
            nodes.drive(equations, driven, links.shares[chosen], state(weights), *others)
    fields: dict[str, Any] = {"groups": groups, "counts": (len(nodes), len(links.ends))}
    if nodes.ceiling is not None:
        fields["ceilings"] = np.r_[nodes.ceiling, np.full(len(links.ends), np.inf)]
    conditions = _conditions(links, groups[1], learns_from is None)
    if all(each.holds for each in conditions):
        value, mobility = (partial(each, nodes, links) for each in (_potential, _mobility))
        fields["energy"] = Energy("V", False, value, mobility)
        conditions += (_bounded_below(links, groups[1]),)
    return equations.system(conditions=conditions, **fields)


def _potential(nodes: Nodes, links: Links, states: Floats) -> Floats:
    x, c = np.split(states, [len(nodes)], axis=-1)
    products = np.where(links.ends == NO_NODE, 1, nodes.output(x)[..., links.ends]).prod(axis=-1)
    stored = c * (links.decay * c / (2 * links.growth) - products)
    return nodes.potential(x) + stored @ links.shares


def _mobility(nodes: Nodes, links: Links, states: Floats) -> Floats:
    x, c = np.split(states, [len(nodes)], axis=-1)
    return np.concatenate([nodes.mobility(x), np.zeros_like(c) + links.growth / links.shares], -1)


def _conditions(links: Links, name: str, one_sigmoid: bool) -> tuple[Condition, ...]:
    how = "one weight serves every end of its edge"
    if abs(links.share) < 1:
        how = "the weights differ by direction, but only their symmetric part drives the nodes"
    conditions = [Condition("symmetric weights", True, how), RISING_OUTPUTS]
    if len(wrong := np.flatnonzero(links.growth * links.share <= 0)):
        conditions[1] = RISING_OUTPUTS._replace(
            holds=False,
            because=f"lambda is {links.growth[wrong[0]]:g} for {name}[{wrong[0]}], and P needs it "
            "to have the sign with which the weight enters its nodes",
        )
    if not one_sigmoid:
        because = "the weights learn from the logistic, but the nodes send another output"
        conditions.append(Condition("one sigmoid", False, because))
    return tuple(conditions)


def _bounded_below(links: Links, name: str) -> Condition:
    because = "every output is bounded, and every weight decays"
    if len(wrong := np.flatnonzero(links.decay <= 0)):
        because = f"gamma is {links.decay[wrong[0]]:g} for {name}[{wrong[0]}], so it does not decay"
    return Condition("V bounded below", not len(wrong), because)
