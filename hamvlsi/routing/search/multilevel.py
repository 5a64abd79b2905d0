"""The search is a tournament of multilevel annealing runs.

The work is cut into tasks by the graph's size alone, each with its own random stream, so the
number of cores changes the time and nothing else.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from hamvlsi.models.system import Ints
from hamvlsi.routing.search.anneal import NEAR, Rules, anneal, settle
from hamvlsi.routing.search.compiled import Stream, draw, forked, in_parallel, interruption_flag
from hamvlsi.routing.search.graph import Graph, State, by_length, cuts_of, energy, slots_of
from hamvlsi.routing.search.levels import match, merge, split

# Each schedule is a starting and a final temperature, in units of the cost of passing a node.
FRESH, AGAIN, POLISH = (0.5, 0.02), (0.2, 0.02), (0.5, 0.005)
RADII = 1, 2, 4, 8, 16  # a placement's nodes merge into blocks within one of these distances
FIELDS = 16, 8, 4, 2  # how many placements go on to each round
STRETCH = 1024  # slots; a longer channel is annealed in several stretches at once


def optimise(
    graph: Graph, objective: str, turns: bool, start: Ints, work: float, random: Stream
) -> State:
    """The best placement that `work` finds. The order `start` is one of the candidates."""
    search = _MultilevelSearch(graph, Rules(turns=turns))
    if objective == "crossings":
        state = search.with_turns(start, random)
        uncrossed = energy(graph, *state) <= -(graph.weight**2).sum() / 8
        return state if uncrossed else search.tournament(state, work, random)
    # Turns change neither length nor tracks, so they are left to save crossings afterwards.
    by_order = _MultilevelSearch(by_length(graph), Rules(turns=False, tracks=objective == "tracks"))
    order, _ = by_order.tournament(State(start, np.ones(len(start))), work, random)
    return search.with_turns(order, random)


@dataclass(frozen=True)
class _MultilevelSearch:
    """A multilevel search anneals a graph at several levels of coarsening."""

    graph: Graph
    rules: Rules

    @property
    def size(self) -> int:
        return len(self.graph.mass)

    def tournament(self, start: State, work: float, random: Stream) -> State:
        """Make many placements afresh, improve ever fewer of the best, and polish the last."""
        polish = 0.3 * work
        enough = 300 * (self.size + len(self.graph.other)) + 2e5  # to sift each node a few times
        cycles = max(int((work - polish) / enough), 2)
        each = (work - polish) / cycles
        entrants = min(max(cycles // 4, 2), 1024)
        field = [start, *in_parallel(partial(self.cycle, each), forked(random, entrants))]
        widths = [width for width in FIELDS if width < entrants] or [2]
        for width in widths:
            improve = partial(self.improve, (cycles - entrants) // (len(widths) * width), each)
            field = in_parallel(improve, forked(random, width), self.best(field, width))
        field = self.best(field, 2 if self.size < STRETCH else 1)
        refine = partial(self.refine, POLISH, polish / len(field))
        field += in_parallel(refine, forked(random, len(field)), field)
        return self.turned_anew(self.best(field, 1)[0], random)

    def best(self, field: list[State], count: int) -> list[State]:
        return sorted(field, key=self.rank)[:count]

    def rank(self, state: State) -> list[float]:
        if not self.rules.tracks:
            return [energy(self.graph, *state)]
        widest_first = np.sort(cuts_of(self.graph, state.order, slots_of(state.order)))[::-1]
        return widest_first[:1000].tolist()

    def improve(self, repeats: int, work: float, random: Stream, state: State) -> State:
        rank = self.rank(state)
        for _ in range(repeats):
            trial = self.cycle(work, random, state, RADII[draw(random) % len(RADII)])
            if (trial_rank := self.rank(trial)) <= rank:
                state, rank = trial, trial_rank
        return state

    def cycle(
        self, work: float, random: Stream, state: State | None = None, radius: int = 0
    ) -> State:
        """Merge nodes, place the coarser graph, and refine what that gives for this one.

        With a `state`, only nodes within `radius` slots merge, so that its blocks move as wholes.
        """
        order = state.order if state else np.arange(self.size)
        mate, spin = match(self.graph, order, radius or self.size, random)
        spin = state.spin if state else spin if self.rules.turns else np.ones(self.size)
        graph, parent = merge(self.graph, mate, order, spin)
        coarse = replace(self, graph=graph)
        share = coarse.size / self.size
        if coarse.size > 1 and share < 0.9:
            inherited = state and State(np.arange(coarse.size), np.ones(coarse.size))
            placed = coarse.cycle(work * share, random, inherited, radius)
            order = split(self.graph, mate, parent, placed.order, order)
            spin, work = spin * placed.spin[parent], work * (1 - share)
        heats = AGAIN if state else FRESH
        return self.refine(heats, work, random, State(order, spin)) if work else State(order, spin)

    def with_turns(self, order: Ints, random: Stream) -> State:
        """Choose which nodes to turn, for a fixed order."""
        # Merging alone makes arcs of as many edges as it can: of all, in a bipartite graph.
        return self.turned_anew(State(order, self.cycle(0, random).spin), random)

    def turned_anew(self, state: State, random: Stream) -> State:
        if not self.rules.turns:
            return state
        sweeps = min(max(int(5e7 / (self.size + len(self.graph.other))), 20), 10 * self.size)
        trials = [settle(self.graph, state, heat, sweeps, random) for heat in (0.2, 4.0)]
        return self.best([state, *trials], 1)[0]

    def refine(
        self, heats: tuple[float, float], work: float, random: Stream, state: State
    ) -> State:
        """Anneal. Each stretch of a long channel sees the others as they were a round ago."""
        # These sums are of quarters, so they are exact in whatever order NumPy adds.
        unit = max(self.graph.weight.sum() / self.size, 0.5)
        unit *= 1 if self.rules.tracks else max(self.graph.mass.sum() / self.size, 0.5)
        hot, cold = unit * heats[0], unit * heats[1]
        if self.rules.turns and self.size > NEAR:
            # Sifting never turns a node with distant neighbours.
            state = settle(self.graph, state, 0.0, 3, random)
        if self.size < STRETCH:
            return self._anneal(state, (hot, cold), work, random, (0, self.size))
        count = min(2 ** (self.size // STRETCH).bit_length(), 16)
        length, left = self.size // count, np.array([1, 9 / 16, 1 / 4, 1 / 16, 0])
        for cooling in pairwise(cold + (hot - cold) * left):
            seams = [k * length + draw(random) % (length // 4) - length // 8 for k in range(count)]
            spans = list(pairwise([0, *seams[1:], self.size]))
            task = partial(self._anneal, state, cooling, work / 4)
            parts = in_parallel(task, forked(random, count), spans)
            state = State(np.empty_like(state.order), np.empty_like(state.spin))
            for (first, last), (order, spin) in zip(spans, parts, strict=True):
                nodes = state.order[first:last] = order[first:last]
                state.spin[nodes] = spin[nodes]
        return state

    def _anneal(
        self,
        state: State,
        heats: tuple[float, float],
        work: float,
        random: Stream,
        span: tuple[int, int],
    ) -> State:
        state = State(state.order.copy(), state.spin.copy())
        share = work * (span[1] - span[0]) / self.size
        anneal(self.graph, *state, span, heats, share, self.rules, random, interruption_flag())
        return state
