"""The runs that calibrate a non-linear chip, and what the ideal equations say of them.

They start from random states near those that the chip is built to pass through, and never from the
user's own start. States are in volts, and time is in radians.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hamvlsi.cells.linear.sizing import RANGE_VOLTS
from hamvlsi.cells.piecewise.flow import Flow
from hamvlsi.models.system import Floats

STEP_RADIANS, MAX_RADIANS = 0.1, 200
# The lengths of the runs: the first ones in radians, and the others as fractions of the longest.
SHORT_RADIANS, LONG_FRACTIONS = (0.6, 2.0, 7.0), (0.2, 0.45, 0.75, 1.0)
MIN_STARTS, STARTS_A_STATE, CANDIDATES = 24, 4, 4
STRETCH, SCATTER_VOLTS = 0.06, 0.02  # a start is scaled by up to the first, and then moved
SPEED_SCATTER = 2e-3  # from run to run, by the segments and by noise
MAX_PUSH = 0.25  # of the range, by a steady input in a radian
RAIL_VOLTS = 2.0  # a candidate that escapes is stopped here

# This gives, for the states and the rates of every run, some changes of the rates as columns.
Pushes = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True, eq=False)
class Runs:
    """Runs are the ideal motions from some starts, each of which is read at several lengths."""

    flow: Flow
    starts: Floats  # by run
    steps: tuple[int, ...]  # in each length
    inputs: Floats  # by run: steady volts on the drives' pins

    @staticmethod
    def near(
        flow: Flow, visited: Floats, excess: Callable[[Floats], Floats], radians: float
    ) -> "Runs":
        """Runs near the states `visited`. They stay where `excess` is below 1, if they can."""
        random, size = np.random.default_rng(0), visited.shape[1]
        count, longest = max(MIN_STARTS, STARTS_A_STATE * size), min(radians, MAX_RADIANS)
        odds = np.vecdot(visited, visited) + SCATTER_VOLTS**2  # a large swing shows more
        starts = random.choice(visited, CANDIDATES * count, p=odds / odds.sum())
        starts *= random.uniform(1 - STRETCH, 1 + STRETCH, (len(starts), 1))
        starts += SCATTER_VOLTS * random.standard_normal(starts.shape)
        lengths = np.r_[np.minimum(SHORT_RADIANS, longest), longest * np.array(LONG_FRACTIONS)]
        steps = tuple(np.sort(lengths / STEP_RADIANS).clip(1).astype(int).tolist())
        largest = RANGE_VOLTS / (np.abs(flow.drives).max(axis=0) / MAX_PUSH).clip(1)
        inputs = largest * random.uniform(-1, 1, (len(starts), len(largest)))
        reaches = np.nan_to_num(excess(Runs(flow, starts, steps, inputs).path), nan=np.inf)
        kept = np.argsort(reaches.max(axis=0).clip(1), kind="stable")[:count]
        return Runs(flow, starts[kept], steps, inputs[kept])

    def undriven(self, starts: Floats, steps: tuple[int, ...]) -> "Runs":
        return Runs(self.flow, starts, steps, np.zeros((len(starts), self.inputs.shape[1])))

    def rates(self, states: Floats) -> Floats:
        return self.flow.rates(states, self.inputs)

    def jacobians(self, states: Floats) -> Floats:
        return self.flow.slopes(states, self.inputs)[0]

    @property
    def radians(self) -> Floats:
        return STEP_RADIANS * np.array(self.steps)

    @cached_property
    def path(self) -> Floats:
        """The states by step and run."""
        states, rates, step = [self.starts], self.rates, STEP_RADIANS
        with np.errstate(all="ignore"):
            for _ in range(self.steps[-1]):
                a = rates(x := states[-1])
                c = rates(x + step / 2 * (b := rates(x + step / 2 * a)))
                moved = x + step / 6 * (a + 2 * b + 2 * c + rates(x + step * c))
                states.append(moved.clip(-RAIL_VOLTS, RAIL_VOLTS))
        return np.array(states)

    @property
    def ends(self) -> Floats:
        """By length and run, like all that follows."""
        return self.path[list(self.steps)]

    @cached_property
    def transitions(self) -> Floats:
        """The change of each end with its start."""
        return self._tangents(np.eye(self.starts.shape[1]), lambda states, rates: np.zeros(1))

    def counted(self, changes: Floats, lengths: list[int], volts: float) -> Floats:
        """Changes of the ends at these lengths as rows, whose norm is their RMS over `volts`.

        A chaotic run magnifies every error, and so counts less. So does a small error in the speed
        of one run, since the time scale is fitted to each, unless it is driven.
        """

        def by_run(each: Floats) -> Floats:
            return np.concatenate(each, axis=1)

        growths = np.linalg.norm(self.transitions[lengths], axis=(2, 3))
        weights = (np.median(growths, axis=1, keepdims=True) / growths).clip(max=1)[..., None, None]
        stretches = by_run(weights * self.coordinate_responses[lengths][..., -1:])
        changes, count = by_run(weights * changes), stretches.shape[1]
        squares = stretches.mT @ stretches + 1e-30
        scatter = 0 if self.inputs.size else SPEED_SCATTER
        kept = 1 / np.sqrt(1 + scatter**2 * squares / count / volts**2)
        changes = changes - (1 - kept) * stretches @ (stretches.mT @ changes) / squares
        return np.concatenate(changes).T / np.sqrt(len(changes) * count) / volts

    def responses(self, pushes: Pushes) -> Floats:
        """The change of each end with each of these changes of the rates, on the last axis."""
        return self._tangents(0 * pushes(self.starts, self.starts), pushes)

    @cached_property
    def coordinate_responses(self) -> Floats:
        """The change of each end with the chip's coordinates, its inputs' gains and its time scale.

        The chip's state is (1 + E) @ state + m. The first columns are [E | m], row by row.
        """

        # These are changes of the rates too, so a trim that the map could replace is seen to be so.
        def pushes(states: Floats, rates: Floats) -> Floats:
            jacobians, by_input = self.flow.slopes(states, self.inputs)
            moves = jacobians @ by_weight(states) - by_weight(rates, 0)
            return np.concatenate([moves, by_input * self.inputs[:, None], rates[..., None]], -1)

        return self.responses(pushes)

    def _tangents(self, first: Floats, pushes: Pushes) -> Floats:
        found, tangents = {}, first
        for step, (middle, rates, half) in enumerate(zip(*self._middles, strict=True), 1):
            tangents = half @ (half @ tangents + STEP_RADIANS * pushes(middle, rates))
            if step in self.steps:
                found[step] = tangents
        return np.array([found[step] for step in self.steps])

    @cached_property
    def _middles(self) -> tuple[Floats, Floats, Floats]:
        """The states and the rates in the middle of each step, and the transition of half of it."""
        rates, identity = self.rates(self.path), np.eye(self.starts.shape[1])
        middles = (self.path[:-1] + self.path[1:]) / 2 - STEP_RADIANS / 8 * np.diff(rates, axis=0)
        turn = self.jacobians(middles) * STEP_RADIANS / 2
        half = identity + turn @ (identity + turn @ (identity + turn / 3) / 2)
        return middles, self.rates(middles), half


def by_weight(states: Floats, constant: float = 1) -> Floats:
    """The change of [weights | inputs] @ [state, constant] with each entry, row by row."""
    size = states.shape[-1]
    sources = np.concatenate([states, np.full_like(states[..., :1], constant)], axis=-1)
    changes = np.eye(size)[:, :, None] * sources[..., None, None, :]
    return changes.reshape(*states.shape, size * (size + 1))
