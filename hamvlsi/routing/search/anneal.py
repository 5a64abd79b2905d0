"""This module anneals a placement by sifting, or anneals its turns alone.

A move lifts one node out, computes the cost of each nearby slot both ways up, and picks one at
random, with better odds for a lower cost. For a fixed order, the energy is that of a spin glass.
"""

from typing import NamedTuple

import numpy as np

from hamvlsi.models.system import Floats, Ints
from hamvlsi.routing.search.compiled import Flag, Stream, draw, inlined, kernel, uniform
from hamvlsi.routing.search.graph import Graph, State, cuts_of, enclose, slots_of, strain

# Slots within this distance are costed one by one; further wire ends are gathered in rings of
# growing width.
NEAR = 256
REACH = 128  # the longest move
STEP = 6  # the work of passing a node, counted in visits to an edge
HOPELESS = 16  # a slot that costs this many temperatures more than the best is never picked

_index = np.uint64  # spares the check for a negative index in the innermost loops


class Rules(NamedTuple):
    """Rules say whether the annealer may turn nodes, and what it minimises."""

    turns: bool = True
    tracks: bool = False  # lower the gaps' strain in place of the graph's energy


class _Row(NamedTuple):
    """A row is the placement being annealed, with the weight of the wires that pass each gap."""

    order: Ints
    spin: Floats
    slot: Ints
    cut: Floats


class _Lifted(NamedTuple):
    """A lifted node is held as its edges, in rings of distance. Its own ring is the middle one."""

    ring: Ints  # the ring of each offset from -size to size
    own: Floats  # weight and bias in each ring
    before: Floats  # their sums from the left, up to each ring's centre
    # For each offset from -REACH: the cost unturned, the cost turned, and the cut left behind.
    price: Floats


@kernel
def anneal(
    graph: Graph,
    order: Ints,
    spin: Floats,
    span: tuple[int, int],
    heats: tuple[float, float],
    work: float,
    rules: Rules,
    random: Stream,
    interrupted: Flag,
) -> None:
    """Rearrange the slots of `span` in place, cooling through `heats` until `work` is done."""
    slot = slots_of(order)
    row = _Row(order, spin, slot, cuts_of(graph, order, slot))
    lifted = _workspace(len(order))
    nested = False
    for bias in graph.bias:
        nested |= bias != 0
    peak = 0.0
    done, visits, offset = 0, 0, draw(random)
    while done < work and not interrupted[0]:
        if rules.tracks and visits % len(order) == 0:
            for gap, cut in enumerate(row.cut):
                peak = max(peak, cut) if gap else 0.5
        visits += 1
        left = 1 - done / work
        heat = heats[1] + (heats[0] - heats[1]) * left * left
        home = span[0] + (offset + visits) % (span[1] - span[0])
        done += _sift(graph, row, lifted, home, span, rules, nested, peak, heat, uniform(random))


@kernel
def _workspace(size: int) -> _Lifted:
    inner = np.zeros(size + 2, dtype=np.int64)  # the least distance in each ring
    middle = 0
    while inner[middle] <= size:
        inner[middle + 1] = inner[middle] + 1 + max(inner[middle] - NEAR, 0) // 16
        middle += 1
    ring = np.zeros(2 * size + 1, dtype=np.int64)
    for step in range(middle):
        for distance in range(inner[step], min(inner[step + 1], size + 1)):
            ring[size + distance], ring[size - distance] = middle + step, middle - step
    sums = 2 * middle + 1, 2
    return _Lifted(ring, np.zeros(sums), np.zeros(sums), np.zeros((2 * REACH + 1, 3)))


@inlined
def _sift(
    graph: Graph,
    row: _Row,
    lifted: _Lifted,
    home: int,
    span: tuple[int, int],
    rules: Rules,
    nested: bool,
    peak: float,
    heat: float,
    chance: float,
) -> int:
    """Pick a new slot for the node at `home`, and return the work done."""
    start, other, weight, bias, mass = graph
    order, spin, slot, cut = row
    ring, own, before, price = lifted
    node, shift, middle = order[home], len(order) - home, len(own) // 2
    facing = spin[node]
    spin[node] = 0  # so that its neighbours' edges to it have no bias

    low = high = middle
    degree = leftward = flip = 0.0
    for edge in range(start[node], start[node + 1]):
        at = ring[shift + slot[other[edge]]]
        signed = bias[edge] * facing * spin[other[edge]]
        own[at, 0] += weight[edge]
        own[at, 1] += signed
        low, high = min(low, at), max(high, at)
        degree += weight[edge]
        leftward += weight[edge] * (at < middle)
        flip -= signed * weight[edge] / 2  # the two wires of an X cross each other
    done = 4 * STEP + start[node + 1] - start[node]
    if nested:
        weights = biases = 0.0
        for at in range(low - 1, high + 2):
            before[_index(at), 0] = weights + own[_index(at), 0] / 2
            before[_index(at), 1] = biases + own[_index(at), 1] / 2
            weights += own[_index(at), 0]
            biases += own[_index(at), 1]
        done += (high - low) // 2
    # A turn is considered only if all the node's neighbours are near, and none is in a span that
    # another thread anneals.
    inside_span = span[0] <= home + low - middle and home + high - middle < span[1]
    if rules.turns and inside_span and max(middle - low, high - middle) <= NEAR:
        passing = cut[home] - leftward
        for way, last, further in ((-1, low, leftward), (1, high, degree - leftward)):
            change, work = _turning(
                graph, row, own, home, way, abs(last - middle), passing, further
            )
            flip += change
            done += work
    else:
        flip = np.inf

    price[REACH, 0], price[REACH, 1] = 0, flip
    best = min(flip, 0.0)
    left = right = 0
    for way, room in ((-1, home - span[0]), (1, span[1] - 1 - home)):
        same, turned = 0.0, flip
        balance = way * (degree - 2 * leftward)  # the weight of its edges ahead, less those behind
        for step in range(1, 1 + min(REACH, room)):
            here, at = home + way * step, middle + way * step
            passed = _index(order[_index(here)])
            joint = own[_index(at), 0]
            near, far = cut[_index(here + (way < 0))], cut[_index(here + (way > 0))]
            balance -= 2 * joint
            if rules.tracks:
                common = strain(far - balance, peak) - strain(near, peak)
            else:
                common = mass[node] * (far - near + joint) - mass[passed] * (balance + joint)
            inside = 0.0  # from the lifted node's biases, so a turn negates it
            if nested:
                level = before[_index(min(max(at, low - 1), high + 1)), 1]
                outside = 0.0
                for edge in range(_index(start[passed]), _index(start[passed + _index(1)])):
                    there = slot[_index(other[edge])]
                    end = _index(min(max(ring[_index(shift + there)], low - 1), high + 1))
                    inside += weight[edge] * (before[end, 1] - level)
                    beyond = before[end, 0] - degree * (there > here)
                    outside += bias[edge] * spin[_index(other[edge])] * beyond
                    done += 1
                inside = way * (inside - joint * (before[middle, 1] - level))
                inside -= own[_index(at), 1] * (balance + joint) / 2
                common += way * spin[passed] * outside
            done += STEP
            same += common + inside
            turned += common - inside
            offset = _index(REACH + way * step)
            price[offset, 0], price[offset, 1], price[offset, 2] = same, turned, far - balance
            left, right = min(left, way * step), max(right, way * step)
            best = min(best, same, turned)
            if min(same, turned) > best + HOPELESS * heat:
                break
    for at in range(low, high + 1):
        own[_index(at), 0] = own[_index(at), 1] = 0

    move, turn = _choose(price, left, right, best, heat, chance)
    way = 1 if move > 0 else -1
    for step in range(1, abs(move) + 1):
        here = home + way * step
        order[here - way] = order[here]
        slot[order[here]] = here - way
        cut[here + (way < 0)] = price[REACH + way * step, 2]
    order[home + move], slot[node] = node, home + move
    spin[node] = -facing if turn else facing
    return done


@inlined
def _turning(
    graph: Graph,
    row: _Row,
    own: Floats,
    home: int,
    way: int,
    steps: int,
    passing: float,
    further: float,
) -> tuple[float, int]:
    """What a turn changes in the energy of the lifted node's edges on one side, and the work.

    They are enclosed by the edges `passing` over it, and by half of its own that go `further`.
    """
    start, middle = graph.start, len(own) // 2
    change, done = 0.0, 0
    for step in range(1, 1 + steps):
        passed = _index(row.order[_index(home + way * step)])
        ending = 0.0
        for edge in range(_index(start[passed]), _index(start[passed + _index(1)])):
            ending += graph.weight[edge] * ((home - row.slot[_index(graph.other[edge])]) * way > 0)
            done += 1
        at = _index(middle + way * step)
        further -= own[at, 0]
        change -= own[at, 1] * (2 * passing - ending + further)
        passing -= ending
        done += STEP
    return change, done // 2


@inlined
def _choose(
    price: Floats, left: int, right: int, best: float, heat: float, chance: float
) -> tuple[int, int]:
    """Pick an offset and a turn, with Boltzmann's odds approximated as (1 - x/16)**16."""
    total, slope = 0.0, 1 / (HOPELESS * heat)
    for offset in range(_index(REACH + left), _index(REACH + right + 1)):
        for turn in range(2):
            odds = max(1 - (price[offset, turn] - best) * slope, 0.0)
            for _ in range(4):
                odds *= odds
            total += odds
            price[offset, turn] = total
    for move in range(left, right + 1):
        if price[REACH + move, 1] > chance * total:
            return move, int(price[REACH + move, 0] <= chance * total)
    return 0, 0


def settle(graph: Graph, state: State, heat: float, sweeps: int, random: Stream) -> State:
    """Anneal the turns alone, from `heat` times the mean coupling down to nothing."""
    enclosing = np.zeros_like(graph.weight)
    for order in (state.order, state.order[::-1].copy()):
        enclose(graph, order, enclosing)
    spin = state.spin.copy()
    _sweep(graph.start, graph.other, graph.bias * enclosing, spin, heat, sweeps, random)
    return State(state.order, spin)


@kernel
def _sweep(
    start: Ints,
    other: Ints,
    coupling: Floats,
    spin: Floats,
    heat: float,
    sweeps: int,
    random: Stream,
) -> None:
    total = 0.0
    for value in coupling:
        total += abs(value)
    for left in range(sweeps - 1, -1, -1):
        threshold = heat * total / len(coupling) * left / sweeps
        for node in range(len(spin)):
            saving = 0.0
            for edge in range(start[node], start[node + 1]):
                saving += coupling[edge] * spin[other[edge]]
            if saving * spin[node] > threshold * (1 - 2 * uniform(random)):
                spin[node] = -spin[node]
