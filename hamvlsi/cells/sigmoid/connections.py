"""This module sizes every synapse of a chip, and then the neurons to suit them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from hamvlsi.cells.sigmoid.activation import Activation, copies_for
from hamvlsi.cells.sigmoid.bias import BIAS
from hamvlsi.cells.sigmoid.characterise import Characteristics
from hamvlsi.cells.sigmoid.neuron import Neuron
from hamvlsi.cells.sigmoid.products import product_for, size_activation, size_products
from hamvlsi.cells.sigmoid.search import SizedSynapse
from hamvlsi.cells.sigmoid.shaping import largest_weight, shape
from hamvlsi.cells.sigmoid.sizing import size_neuron, size_synapses
from hamvlsi.cells.sigmoid.synapse import MIN_WEIGHT, MIN_WEIGHTS, first_tail, tracking
from hamvlsi.cells.sigmoid.terms import Curve, Ends, Lowered, Term, rounded

MAX_WEIGHT = 2.0  # where weights all but cancel, the chip slows down before a synapse outgrows this
MIN_SCALE = 0.25  # of the areas in a network with activations
STRETCH = 5  # there, a weight this many times too small for the line `bias` still takes it
DUST = 1e-6  # what is left where curves cancel


@dataclass(frozen=True)
class Connection:
    """A connection is one term of the equations, with the synapse that builds it."""

    term: Term
    sized: SizedSynapse


@dataclass(frozen=True)
class Readout:
    """A readout shows exp(state) = offset + unit x (its synapses' sum, in units of weight)."""

    fan_in: float
    unit: float
    offset: float


@dataclass(frozen=True)
class Sized:
    """These are the sizes of all the cells of one chip."""

    rate: float  # what a weight of 1 stands for, in the user's unit of time
    neurons: tuple[Neuron, ...]  # by state
    activations: tuple[tuple[int, float, Activation], ...]  # each with its state and its gain
    readouts: tuple[Readout, ...]  # by state, or none
    connections: tuple[Connection, ...]
    dropped: tuple[Term, ...]  # too small to build


def size_all(
    lowered: Lowered,
    states: int,
    min_rate: float,
    cells: Characteristics,
    tail_um2: Callable[[Term], float],
    sizing: float,
) -> Sized:
    sizes = [abs(weight) for (_, sources), weight in lowered.weights.items() if sources]
    sizes += [largest_weight(curve) for *_, curve in lowered.curves]
    rate = max(min_rate, max(sizes, default=0) / MAX_WEIGHT)
    weights = defaultdict(float, {key: weight / rate for key, weight in lowered.weights.items()})
    asymmetric: list[Connection] = []

    def add_curve(target: int, source: int, curve: Curve) -> float:
        """Returns the constant that is still wanting."""
        shaped = shape(curve, cells)
        weights[target, (source,)] += shaped.linear
        for skew, weight, sized in shaped.asymmetric:
            asymmetric.append(Connection(Term(target, (source,), weight, skew), sized))
        return shaped.constant

    for target, source, curve in lowered.curves:
        constant = add_curve(target, source, curve.over(rate))
        weights[target, ()] += constant
    first_readout, readouts = states + len(lowered.activations), []
    for state, curve in enumerate(lowered.readouts):
        unit = largest_weight(curve)
        readouts.append((unit, unit * add_curve(first_readout + state, state, curve.over(unit))))

    scale = max(sizing, MIN_SCALE)
    dust = DUST * bool(lowered.curves)
    terms = [Term(*ends, rounded(weight)) for ends, weight in weights.items() if abs(weight) > dust]
    built = [term for term in terms if abs(term.weight) >= MIN_WEIGHT]
    saturating = range(states, first_readout)
    connections = (*_connect(built, saturating, cells, tail_um2, scale), *asymmetric)
    activations = tuple(
        (state, gain, replace(size_activation(gain, cells), copies=copies_for(gain, scale)))
        for state, gain in lowered.activations
    )

    incoming, fed_nm2 = _incoming(connections), defaultdict[int, int](int)
    for each in connections:
        for source, nm2 in zip(each.term.sources, each.sized.synapse.inputs.values(), strict=True):
            fed_nm2[source] += nm2
    for state, _, activation in activations:
        fed_nm2[state] += activation.gate_area_nm2
    return Sized(
        rate=rate,
        neurons=tuple(size_neuron(incoming[k], fed_nm2[k], cells) for k in range(states)),
        activations=activations,
        readouts=tuple(
            Readout(round(sum(each.weight for each in incoming[node]), 1), *scales)
            for node, scales in enumerate(readouts, first_readout)
        ),
        connections=connections,
        dropped=tuple(term for term in terms if abs(term.weight) < MIN_WEIGHT),
    )


def _connect(
    terms: list[Term],
    activations: range,  # their nodes
    cells: Characteristics,
    tail_um2: Callable[[Term], float],
    scale: float,
) -> list[Connection]:
    plain, products = {}, {}
    saturates = any(source in activations for term in terms for source in term.sources)
    for term in terms:
        size, sigmoids = abs(term.weight), sum(source in activations for source in term.sources)
        # Each line has its own mismatch, which a longer tail on the pin's own line avoids.
        stays = saturates and size < MIN_WEIGHTS[BIAS] <= size * STRETCH * scale
        tail = first_tail(size, tail_um2(term), BIAS if stays else None)
        tail = tracking(tail) if saturates else tail
        if len(term.sources) > (0 if saturates else 1):
            products[term] = product_for(size, len(term.sources) - sigmoids, sigmoids, scale, tail)
        else:
            plain[term] = size, len(term.sources), tail
    synapses = size_synapses({*plain.values()}, cells)
    multipliers = size_products({*products.values()}, cells)
    return [
        Connection(term, synapses[plain[term]] if term in plain else multipliers[products[term]])
        for term in terms
    ]


def _incoming(connections: Sequence[Connection]) -> dict[int, list[SizedSynapse]]:
    """The synapses into each node. Those with the same ends act as one, and share one delay."""
    lags, slopes = defaultdict[Ends, float](float), defaultdict[Ends, float](float)
    for each in connections:
        lags[each.term.ends] += each.term.slope * each.sized.delay_seconds
        slopes[each.term.ends] += each.term.slope
    incoming = defaultdict(list)
    for each in connections:
        slope = slopes[each.term.ends]
        delay_seconds = lags[each.term.ends] / slope if abs(slope) > MIN_WEIGHT / 2 else 0.0
        incoming[each.term.target].append(replace(each.sized, delay_seconds=delay_seconds))
    return incoming
