"""Sizing turns weights into transistors: it guesses, measures the cells in ngspice and corrects."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.cells.sigmoid.cell_testbench import REFERENCE
from hamvlsi.cells.sigmoid.characterise import Characteristics, Response, measure_synapses
from hamvlsi.cells.sigmoid.neuron import REPLICA_GATE_AREA_NM2, TRIM_RANGE_NM, Neuron
from hamvlsi.cells.sigmoid.search import SizedSynapse, search_synapse, size_in_batches
from hamvlsi.cells.sigmoid.synapse import UNIT_SYNAPSE, Synapse, Tail, steady_pair_for
from hamvlsi.cells.sigmoid.terms import Term
from hamvlsi.dynamics.linear_reference import LinearReference
from hamvlsi.dynamics.reference import Reference
from hamvlsi.pdk.sky130.devices import on_grid
from hamvlsi.spice import ngspice

TAIL_UM2 = 80  # the gate area at a sizing of 1, for a weight to which a frequency is proportional
PLAIN_SENSITIVITY, SETTLING_SENSITIVITY, MAX_SENSITIVITY = 0.06, 0.2, 2.5
MANY, NEAR = 300, 0.08  # among this many synapses, weights within 8% share their first guess
SYNAPSES_A_RUN = 34
FAN_IN_A_DRIVE = 6.0  # more load on one amplifier's source makes the CMFB loop ring

Wanted = tuple[float, int, Tail]  # a weight's size, its count of factors, and a guess at its tail
Start = tuple[float, int, Tail, SizedSynapse | None]  # with a similar one that is already sized


def tail_areas(ideal: Reference, sizing: float) -> Callable[[Term], float]:
    """The area of gate that each weight's tail deserves, in um^2.

    A tail's variance goes as 1 / area. For a given total area, a frequency's variance is then
    smallest when each area goes as its sensitivity to that weight. The most sensitive mode counts.
    """
    if not isinstance(ideal, LinearReference):
        return lambda _: (
            sizing * TAIL_UM2 * (PLAIN_SENSITIVITY if ideal.conserved else SETTLING_SENSITIVITY)
        )
    modes, weights = ideal.modes, ideal.reduction.system.weights

    def area_um2(term: Term) -> float:
        if not term.sources:
            return sizing * TAIL_UM2 * PLAIN_SENSITIVITY
        target, (source,) = term.target, term.sources
        shifts = modes.left[:, target] * weights[target, source] * modes.shapes[source]
        sensitivity = round(float(np.abs(shifts / modes.frequencies).max()), 6)
        return sizing * TAIL_UM2 * min(sensitivity, MAX_SENSITIVITY)

    return area_um2


def size_synapses(wanted: set[Wanted], cells: Characteristics) -> dict[Wanted, SizedSynapse]:
    """Among many synapses, one is the first guess for all near it. Each is still measured."""
    near = defaultdict[tuple, list[Wanted]](list)
    for each in sorted(wanted):
        weight, factors, tail = each
        kind = factors, tail.line, steady_pair_for(weight).count, math.log(weight) // NEAR
        near[kind if len(wanted) > MANY else each].append(each)
    leaders = {each: group[len(group) // 2] for group in near.values() for each in group}

    def size(starts: set[Start]) -> dict[Wanted, SizedSynapse]:
        found = size_in_batches(starts, SYNAPSES_A_RUN, _size, cells)
        return {start[:3]: each for start, each in found.items()}

    sized = size({(*each, None) for each in leaders.values()})
    return sized | size({(*each, sized[leaders[each]]) for each in wanted - sized.keys()})


def least_drive(fan_in: float) -> int:
    return max(1, math.ceil(fan_in / FAN_IN_A_DRIVE))


def size_neuron(incoming: Sequence[SizedSynapse], fed_nm2: int, cells: Characteristics) -> Neuron:
    """The neuron whose trim cancels its own delay and that of the synapses which feed it.

    `fed_nm2` is the area of the gates that it feeds.
    """
    fan_in = round(sum(each.weight for each in incoming), 1)
    gate_area_nm2 = REPLICA_GATE_AREA_NM2 + fed_nm2
    drive = max(round(gate_area_nm2 / REPLICA_GATE_AREA_NM2), least_drive(fan_in))
    extra_nm2 = gate_area_nm2 / drive - REPLICA_GATE_AREA_NM2 - UNIT_SYNAPSE.gate_area_nm2
    delay_seconds = cells.delay_seconds + cells.delay_per_gate_nm2 * extra_nm2
    # The trim cancels the synapses' least-squares common delay. Constant inputs have no delay.
    moving = [each for each in incoming if each.delay_seconds]
    if moving:
        power = sum(each.weight**2 for each in moving)
        delay_seconds += sum(each.weight**2 * each.delay_seconds for each in moving) / power
    trim_nm = REFERENCE.trim_nm - delay_seconds / cells.delay_per_trim_nm
    shortest_nm, longest_nm = TRIM_RANGE_NM
    return Neuron(fan_in, drive, on_grid(round(min(max(trim_nm, shortest_nm), longest_nm), -2)))


@cached(ngspice.fingerprint)
def _size(wanted: list[Start], cells: Characteristics) -> list[SizedSynapse]:
    """All the searches advance together, one ngspice run a step."""
    searches = [search_synapse(*each, cells) for each in wanted]
    trying = {k: next(search) for k, search in enumerate(searches)}
    found, measured = {}, dict[Synapse, Response]()
    while trying:
        fresh = list(trying.values())
        responses = measure_synapses(fresh, cells.sigmoid, cells.rest_volts, cells.corner)
        measured.update(zip(fresh, responses, strict=True))
        for k in list(trying):
            try:
                while trying[k] in measured:
                    trying[k] = searches[k].send(measured[trying[k]])
            except StopIteration as end:
                found[k] = end.value
                del trying[k]
    return [found[k] for k in range(len(wanted))]
