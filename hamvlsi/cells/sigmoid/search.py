"""The search for one synapse's sizes yields a synapse to try, and is sent its response."""

import os
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from hamvlsi.cells.sigmoid.characterise import Characteristics, Response
from hamvlsi.cells.sigmoid.multiplier import Multiplier
from hamvlsi.cells.sigmoid.synapse import CONSTANT_PAIR, Synapse, Tail, steady_pair_for, tail_for
from hamvlsi.models.system import Floats
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import GRID_NM, MIN_WIDTH_NM, on_grid

MAX_TRIES = 7  # of the pair, and then of the tail
FEW_TRIES = 3
PAIR_LENGTHS_NM = (600, 3_200)
PAIR_STEPS_NM = GRID_NM * np.arange(-40, 41)
NONLINEARITY_COST = 0.5  # against radians of delay: slow modes magnify it, and hardly feel a delay
GOOD_PAIR = 3e-6  # the search ends when that cost, times the weight, is below this

Wanted = TypeVar("Wanted", bound=tuple)


@dataclass(frozen=True)
class SizedSynapse:
    """A sized synapse is a cell's sizes, with what ngspice measured of it."""

    synapse: Synapse | Multiplier
    weight: float  # as measured
    delay_seconds: float  # beyond the unit synapse's


def size_in_batches(
    wanted: set[Wanted],
    a_run: int,
    size: Callable[[list[Wanted], Characteristics], list[SizedSynapse]],
    cells: Characteristics,
) -> dict[Wanted, SizedSynapse]:
    """Each batch of `a_run` synapses shares its runs of ngspice, and takes a core."""
    ordered = sorted(wanted)
    batches = (ordered[first : first + a_run] for first in range(0, len(ordered), a_run))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sized = pool.map(lambda batch: size(batch, cells), batches)
        return dict(zip(ordered, (each for batch in sized for each in batch), strict=True))


def search_synapse(
    goal: float, factors: int, tail: Tail, like: SizedSynapse | None, cells: Characteristics
) -> Generator[Synapse, Response, SizedSynapse]:
    """It sizes the tail roughly, then the pair, which moves the weight a little, then the tail.

    With no factors, the synapse is a constant input. It starts from `like`, if that is given.
    """
    constant, nominal = not factors, goal
    pair = CONSTANT_PAIR if constant else steady_pair_for(goal)
    synapse = Synapse(pair, tail, factors)
    if like:
        nominal *= like.synapse.tail.weight / like.weight
        pair = like.synapse.pair
        width_nm = max(on_grid(pair.width_nm * goal / like.weight), MIN_WIDTH_NM)
        if not constant and pair.width_nm != MIN_WIDTH_NM:
            pair = replace(pair, width_nm=width_nm)
        synapse = Synapse(pair, tail_for(nominal, like=tail), factors)
    for _ in range(0 if like else 2):  # a first guess is far enough off to distort the pair's curve
        nominal *= goal * cells.unit.siemens / (yield synapse).siemens
        synapse = replace(synapse, tail=tail_for(nominal, like=synapse.tail))
    if not constant:
        tries = FEW_TRIES if like else MAX_TRIES
        synapse = replace(synapse, pair=(yield from _search_pair(synapse, goal, tries, cells)))
    tried: dict[Synapse, SizedSynapse] = {}
    while synapse not in tried and len(tried) < MAX_TRIES:
        response = yield synapse
        weight = response.siemens / cells.unit.siemens
        delay_seconds = 0.0 if constant else response.delay_seconds - cells.unit.delay_seconds
        tried[synapse] = SizedSynapse(synapse, float(weight), float(delay_seconds))
        nominal *= goal / weight
        synapse = replace(synapse, tail=tail_for(nominal, like=synapse.tail))
    return min(tried.values(), key=lambda each: abs(each.weight - goal))


def _search_pair(
    first: Synapse, goal: float, tries: int, cells: Characteristics
) -> Generator[Synapse, Response, Transistor]:
    """Width and length move nonlinearity and delay differently, so both can match the replica's.

    The slopes change from bin to bin, so each try corrects them (Broyden's method).
    """
    pair, slopes = first.pair, np.array(cells.pair_slopes)
    costs: dict[Transistor, float] = {}
    step = expected = None
    while pair not in costs and len(costs) < tries:
        response = yield replace(first, pair=pair)
        found = np.array([response.nonlinearity, np.log(response.delay_seconds)])
        # The tail will lose what the weight is now too large by, which is as if the pair widened.
        excess = np.log(response.siemens / cells.unit.siemens / goal)
        found += excess * np.array(cells.pair_slopes)[:, 0]
        costs[pair] = float(_cost(found, cells))
        if goal * costs[pair] < GOOD_PAIR:
            break
        if step is not None:
            slopes = slopes + np.outer(found - expected, step) / (step @ step)
        widths_nm = np.maximum(
            pair.width_nm + PAIR_STEPS_NM * (1 + pair.width_nm // 2_000), MIN_WIDTH_NM
        )
        lengths_nm = np.clip(pair.length_nm + 2 * PAIR_STEPS_NM, *PAIR_LENGTHS_NM)
        sizes_nm = np.reshape(np.meshgrid(widths_nm, lengths_nm), (2, -1)).T
        steps = np.log(sizes_nm / (pair.width_nm, pair.length_nm))
        best = _cost(found + steps @ slopes.T, cells).argmin()
        step, expected = steps[best], found + slopes @ steps[best]
        pair = replace(pair, width_nm=int(sizes_nm[best, 0]), length_nm=int(sizes_nm[best, 1]))
    return min(costs, key=costs.__getitem__)


def _cost(nonlinearity_and_log_delay: Floats, cells: Characteristics) -> Floats:
    nonlinearity, log_delay = nonlinearity_and_log_delay.T
    radians = (np.exp(log_delay) - cells.unit.delay_seconds) * cells.unit_rate
    return np.hypot(NONLINEARITY_COST * nonlinearity, radians)
