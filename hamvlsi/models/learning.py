"""A learning network is nodes joined by weights that are states themselves.

Howse's network and its relatives are all built here. docs/models.md derives their Lyapunov
function.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from hamvlsi.errors import InputError
from hamvlsi.models.edges import NO_NODE, at_edges
from hamvlsi.models.equations import state
from hamvlsi.models.nodes import RISING_OUTPUTS, NodeOutput, Nodes
from hamvlsi.models.system import Condition, Energy, Floats, Ints, System
from hamvlsi.models.values import Value


@dataclass(frozen=True, eq=False)
class LearningWeights:
    """Each learning weight follows c' = -decay c + growth * (the product of its nodes' outputs).

    It drives each of its nodes with coupling * c * (the product of the other nodes' outputs).
    """

    ends: Ints
    decay: Floats
    growth: Floats
    start: Floats
    coupling: float

    @classmethod
    def of(cls, ends: Ints, nodes: int, sign: float, **decay_growth_start: Value) -> Self:
        """Make one weight an edge, or two of half the coupling if the directions differ."""
        values = [at_edges(key, value, ends, nodes) for key, value in decay_growth_start.items()]
        copies = 2 if any(np.ptp(each, axis=1).any() for each in values) else 1
        if copies == 2 and ends.shape[1] > 2:
            raise InputError("A higher-order weight is fully symmetric: give one value an edge.")
        decay, growth, start = (
            np.broadcast_to(each[:, :copies], (len(ends), copies)).ravel() for each in values
        )
        return cls(ends.repeat(copies, axis=0), decay, growth, start, sign / copies)

    @property
    def couplings(self) -> Floats:
        """The coupling at each end. A self-loop's two ends are one synapse, so each gets half."""
        return self.coupling / (1 + (self.ends[:, 0] == self.ends[:, 1]))

    def by_order(self) -> Iterator[tuple[Ints, Ints]]:
        """Group the weights by their number of nodes.

        Each group is the weights' indices, and their nodes with one row for each end.
        """
        orders = (self.ends != NO_NODE).sum(axis=1)
        for order in np.unique(orders):
            chosen = np.flatnonzero(orders == order)
            yield chosen, np.sort(self.ends[chosen, :order], axis=1).T


def learning_system(
    nodes: Nodes,
    learnt: LearningWeights,
    groups: tuple[str, str],
    learns_from: NodeOutput | None = None,
) -> System:
    """Build the system. `learns_from` is the learning rule's sigmoid, if not the nodes' output."""
    equations = nodes.equations(len(learnt.ends))
    for chosen, ends in learnt.by_order():
        weights = len(nodes) + chosen
        equations.add(weights, -learnt.decay[chosen], state(weights))
        equations.add(weights, learnt.growth[chosen], *map((learns_from or nodes.output).of, ends))
        for end, driven in enumerate(ends):
            others = map(nodes.output.of, np.delete(ends, end, axis=0))
            nodes.drive(equations, driven, learnt.couplings[chosen], state(weights), *others)
    fields: dict[str, Any] = {"groups": groups, "counts": (len(nodes), len(learnt.ends))}
    if nodes.ceiling is not None:
        fields["ceilings"] = np.r_[nodes.ceiling, np.full(len(learnt.ends), np.inf)]
    conditions = _conditions(learnt, groups[1], learns_from is None)
    if all(each.holds for each in conditions):
        value, mobility = (partial(each, nodes, learnt) for each in (_lyapunov, _mobility))
        fields["energy"] = Energy("V", False, value, mobility)
        conditions += (_bounded_below(learnt, groups[1]),)
    return equations.system(conditions=conditions, **fields)


def _lyapunov(nodes: Nodes, learnt: LearningWeights, states: Floats) -> Floats:
    x, c = np.split(states, [len(nodes)], axis=-1)
    products = np.where(learnt.ends == NO_NODE, 1, nodes.output(x)[..., learnt.ends]).prod(axis=-1)
    stored = c * (learnt.decay * c / (2 * learnt.growth) - products)
    return nodes.lyapunov(x) + stored @ learnt.couplings


def _mobility(nodes: Nodes, learnt: LearningWeights, states: Floats) -> Floats:
    x, c = np.split(states, [len(nodes)], axis=-1)
    return np.concatenate(
        [nodes.mobility(x), np.zeros_like(c) + learnt.growth / learnt.couplings], -1
    )


def _conditions(learnt: LearningWeights, name: str, one_sigmoid: bool) -> tuple[Condition, ...]:
    how = "one weight serves every end of its edge"
    if abs(learnt.coupling) < 1:
        how = "the weights differ by direction, but only their symmetric part drives the nodes"
    conditions = [Condition("symmetric weights", True, how), RISING_OUTPUTS]
    if len(wrong := np.flatnonzero(learnt.growth * learnt.coupling <= 0)):
        conditions[1] = RISING_OUTPUTS._replace(
            holds=False,
            because=f"lambda is {learnt.growth[wrong[0]]:g} for {name}[{wrong[0]}], and P needs it "
            "to have the sign with which the weight enters its nodes",
        )
    if not one_sigmoid:
        because = "the weights learn from the logistic, but the nodes send another output"
        conditions.append(Condition("one sigmoid", False, because))
    return tuple(conditions)


def _bounded_below(learnt: LearningWeights, name: str) -> Condition:
    because = "every output is bounded, and every weight decays"
    if len(wrong := np.flatnonzero(learnt.decay <= 0)):
        because = (
            f"gamma is {learnt.decay[wrong[0]]:g} for {name}[{wrong[0]}], so it does not decay"
        )
    return Condition("V bounded below", not len(wrong), because)
