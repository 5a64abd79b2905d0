"""This module measures each cell's DC transfer curve, and how mismatch changes it.

A curve is its values at the `KNOTS`. Its first-order change is split into a gain, a shift and a
stretch of the nominal curve, which are then applied exactly, and a small remainder. That keeps the
second-order effects which matter, such as the gm that a differential pair loses by its own offset.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.sparse import csr_array, diags_array, eye_array, vstack

from hamvlsi.cells.sigmoid.design import SigmoidDesign
from hamvlsi.cells.sigmoid.engine.auto_zero import SampleHeld, held_voltage_slopes
from hamvlsi.cells.sigmoid.engine.nodal import (
    LONGEST_STEP,
    NEGLIGIBLE,
    NEGLIGIBLE_IF_CANCELLED,
    NodalModel,
    OperatingPoint,
    Quantities,
)
from hamvlsi.cells.sigmoid.engine.tails import tail_curvatures
from hamvlsi.cells.sigmoid.terms import Term
from hamvlsi.dynamics.nonlinear_reference import LEAKY_DRIVE
from hamvlsi.models.system import Floats, Ints
from hamvlsi.variation.instances import DeviceInstance

_HALF = np.array([0.25, 0.5, 0.75, 1, 1.3, 1.6, 2, 2.5, 3.1, 4])
KNOTS = np.r_[-_HALF[::-1], 0, _HALF]  # input voltages, in the sigmoid's own unit
MIDDLE, EDGE = len(_HALF), _HALF[-1]
BASIS = make_interp_spline(KNOTS, np.eye(len(KNOTS)), k=5)  # each knot's weight in a value
STRESS = np.cosh(KNOTS) ** -2 + 0.02  # how much each knot counts in the split
MOVES = 3  # the logarithm of the gain, the shift and the stretch
BRANCHES = 4
POINTS_A_TERM = 2
FAINT = 1e-4  # an input so small that it shows an activation's gain, however high


@dataclass(frozen=True, eq=False)
class Curves:
    """Curves are the transfer curves of a whole chip, with their sensitivities to mismatch.

    In order, they give the neurons' charges, the neurons' outputs, the activations' outputs, and
    the factors of the terms. The last factors are the net currents of each neuron's own loads.

    Each term adds the product of its factors to the rate of its target's charge. Charges and
    outputs are fractions of the full scale, and rates are per second. Each sparse matrix has a
    column for every mismatch parameter.
    """

    values: Floats  # nominal; by curve and knot
    sources: Ints  # the node whose input voltage drives each curve
    windows: Floats  # a curve's knots stand at this times `KNOTS`
    slopes: csr_array  # by curve: its `MOVES`, and then its remainder at each knot
    passive_gains: csr_array  # by curve: the part of its gain that is linear in the mismatch
    curvatures: csr_array  # by curve: the logarithm of its gain, against the mismatch squared
    targets: Ints  # by term
    factors: Ints  # by term: its curves, and then -1
    activations: int
    release_errors: csr_array  # the charge that each neuron lacks at its release
    auto_zeroed: Ints  # the terms whose sum at rest the auto-zero cancels
    residues: csr_array  # what the auto-zero leaves of each neuron's rate
    held_gains: Floats  # each neuron's rate per volt of its held voltage
    equilibrium_volts: Floats  # of every net of the nominal chip
    auto_zero_volts: Floats  # of every net during the auto-zero
    pads: csr_array  # the offset that the path to the pads adds to every output


@dataclass
class _Builder:
    """A builder collects the curves and the terms as they are measured."""

    curves: list[tuple[Floats, int, float, csr_array]] = field(default_factory=list)
    terms: list[tuple[int, list[int]]] = field(default_factory=list)

    def add(self, source: int, values: Floats, slopes: csr_array) -> int:
        """Adds a curve that is linear in the mismatch. `slopes` has a row for each knot."""
        return self._add(source, values, np.eye(MOVES + len(KNOTS), len(KNOTS), -MOVES), slopes)

    def add_shifted(self, source: int, values: Floats, shifts: csr_array) -> int:
        return self._add(source, values, np.eye(MOVES + len(KNOTS), 1, -1), shifts)

    def add_sigmoid(self, source: int, values: Floats, slopes: csr_array, window: float = 1) -> int:
        steepness = BASIS(KNOTS, 1) @ values
        shapes = np.c_[values, steepness, KNOTS * steepness, np.abs(values).max() + 0 * KNOTS]
        moves = (np.linalg.pinv(STRESS[:, None] * shapes) * STRESS)[:MOVES]
        split = np.r_[moves, np.eye(len(KNOTS)) - shapes[:, :MOVES] @ moves]
        return self._add(source, values, split, slopes, window)

    def _add(
        self, source: int, values: Floats, split: Floats, slopes: csr_array, window: float = 1
    ) -> int:
        changes = csr_array(split) @ slopes
        remainder = changes.data[changes.indptr[MOVES] :]
        remainder[np.abs(remainder) < NEGLIGIBLE * np.abs(slopes.data).max(initial=0) / 3] = 0
        changes.eliminate_zeros()
        self.curves.append((values, source, window, changes))
        return len(self.curves) - 1


class _Table:
    """A table holds some quantities at each of several operating points."""

    def __init__(
        self, nodal: NodalModel, points: Sequence[OperatingPoint], wanted: Quantities
    ) -> None:
        values, slopes = zip(*(nodal.measure(point, wanted) for point in points), strict=True)
        self.values, self._slopes = np.transpose(values), vstack(slopes, format="csr")

    def __iter__(self) -> Iterator[tuple[Floats, csr_array]]:
        """Each quantity's values, and its slopes with a row for each operating point."""
        rows = np.arange(self._slopes.shape[0]).reshape(-1, len(self.values)).T
        return ((values, self._slopes[its]) for values, its in zip(self.values, rows, strict=True))


def measure_curves(
    design: SigmoidDesign, instances: Sequence[DeviceInstance], sample_held: SampleHeld
) -> Curves:
    nodal, built = NodalModel(design, instances), _Builder()
    size, sigmoid = design.system.size, design.cells.sigmoid
    nodes = size + len(design.hardware.activations) + design.hardware.drive_count
    full_volts = sigmoid.full_scale_volts
    points = nodal.operating_points(np.outer(KNOTS, np.ones(nodes)))

    def table(**parts: csr_array) -> _Table:
        return _Table(nodal, points, nodal.quantities(**parts))

    outs = nodal.differences([nets.out for nets in design.hardware.nets]) / full_volts
    outputs = table(volts=outs)
    transfers = nodal.transfers(points[MIDDLE])
    plates = csr_array(transfers.round())
    facing = plates @ nodal.across.T @ diags_array(nodal.capacitor * 1.0)
    # A charge is in the unit that makes it the output, since the cells' farads were measured so.
    charges, _ = nodal.measure(points[MIDDLE + 1], nodal.quantities(coulombs=facing))
    facing = diags_array(outputs.values[:, MIDDLE + 1] / charges) @ facing
    for curves in (table(coulombs=facing), outputs):
        for state, curve in enumerate(curves):
            built.add_sigmoid(state, *curve)
    _add_activations(built, nodal)

    synapses = [each for each in design.hardware.terms if each.target < size]
    targets = [each.target for each in synapses]
    coulombs = design.farads * full_volts
    # The sign makes each current the one that raises its target's output.
    amps = -nodal.synapse_rows(synapses).differential / coulombs
    plain = {}  # by curve: the synapses that are one differential pair on one tail
    products = [k for k, each in enumerate(synapses) if len(set(each.sources)) > 1]
    for term, curve in zip(synapses, table(amps=amps), strict=True):
        if not term.sources:
            built.terms.append((term.target, [built.add(term.target, *curve)]))
        elif len(set(term.sources)) == 1:
            add = built.add_sigmoid if len(term.sources) == 1 else built.add
            built.terms.append((term.target, [add(term.sources[0], *curve)]))
            if len(term.sources) == 1:
                plain[len(built.curves) - 1] = term
    if products:
        shape = outputs.values[0]
        _add_products(built, nodal, [synapses[k] for k in products], amps[products], shape)
    # The neuron's own loads leave a net current, which is one more term.
    into, holding = eye_array(size, format="csr")[targets].T, eye_array(size) / coulombs
    for state, (_, slopes) in enumerate(table(holding=holding, amps=-into @ amps)):
        built.terms.append((state, [built.add(state, 0 * KNOTS, slopes)]))

    moving = np.array([bool(each.sources) for each in synapses])
    auto_zeroed = np.flatnonzero(np.r_[moving, [True] * size] & design.hardware.auto_zeroes)
    constants = into @ diags_array(1.0 * ~moving) @ amps
    offsets = nodal.quantities(holding=holding, amps=-constants)
    _, residues = nodal.measure(points[MIDDLE], offsets, NEGLIGIBLE_IF_CANCELLED)
    drawn = (nodal.across.T @ points[MIDDLE].amps_by_volts)[:, nodal.held]
    by_held = -transfers @ drawn / coulombs
    if design.hardware.auto_zeroes:
        residues += csr_array(by_held) @ held_voltage_slopes(nodal, sample_held)

    # While a neuron is loaded, its capacitors' plates are shorted together. At the release, its
    # amplifier's offset appears between them.
    on_plates = diags_array(1.0 * (abs(plates).sum(axis=0) > 0))
    parted = facing @ diags_array(nodal.devices.sizes) @ nodal.across @ on_plates
    pads = outs[[-1]] * 0
    if pad := design.hardware.periphery.output:
        pads = nodal.differences([pad]) / full_volts / design.output_gain - outs[[-1]]
    release_errors, pads = (
        nodal.measure(points[MIDDLE], nodal.quantities(volts=x))[1] for x in (parted, pads)
    )

    curvatures = csr_array((len(built.curves), len(nodal.owners)))
    if plain and not design.hardware.activations:  # only an oscillator is sensitive to this
        places = eye_array(len(built.curves), format="csr")[[*plain]].T
        curvatures = csr_array(places @ tail_curvatures(nodal, [*plain.values()]))

    values, sources, windows, slopes = zip(*built.curves, strict=True)
    gains = vstack([each[[0]] for each in slopes], format="csr")
    factors = itertools.zip_longest(*(curves for _, curves in built.terms), fillvalue=-1)
    return Curves(
        values=np.array(values),
        sources=np.array(sources),
        windows=np.array(windows, float),
        slopes=vstack(slopes, format="csr"),
        passive_gains=csr_array(gains @ diags_array(1.0 * ~nodal.transistor[nodal.owners])),
        curvatures=curvatures,
        targets=np.array([target for target, _ in built.terms]),
        factors=np.array(list(factors)).T.copy(),
        activations=len(design.hardware.activations),
        release_errors=release_errors,
        auto_zeroed=auto_zeroed,
        residues=residues,
        auto_zero_volts=nodal.auto_zero.volts,
        equilibrium_volts=points[MIDDLE].volts,
        held_gains=np.abs(by_held).max(axis=1, initial=0),
        pads=pads,
    )


def _add_activations(built: _Builder, nodal: NodalModel) -> None:
    """Adds each activation, over the narrowest window that saturates the next sigmoid."""
    design, size = nodal.design, nodal.design.system.size
    if not (activations := design.hardware.activations):
        return
    unit_volts = design.cells.sigmoid.input_unit_volts
    stems = [nets.u for nets in design.hardware.nodes[size : size + len(activations)]]
    outputs = nodal.differences(stems) / unit_volts

    def table(inputs: Floats, step: float) -> _Table:
        points = nodal.operating_points(np.outer(inputs, np.ones(size)), step)
        return _Table(nodal, points, nodal.quantities(volts=outputs))

    gains = np.abs(table(np.array([FAINT]), FAINT).values[:, 0]) / FAINT
    ends = np.arctanh(np.minimum(1.1 * EDGE / gains, np.tanh(EDGE)))
    windows = np.minimum(2 ** (np.ceil(2 * np.log2(ends / EDGE)) / 2), 1)  # so that some are shared
    tables = {
        each: list(table(each * KNOTS, LONGEST_STEP / max(1, gains[windows == each].max() / 2)))
        for each in set(windows)
    }
    for k, ((state, *_), window) in enumerate(zip(activations, windows, strict=True)):
        built.add_sigmoid(state, *tables[window][k], window)


def _add_products(
    built: _Builder,
    nodal: NodalModel,
    products: Sequence[Term],
    amps: csr_array,
    shape: Floats,
) -> None:
    """Fits each multiplier's current, at random operating points, as a cubic in each factor.

    Each way that the current can take through the earlier factors gives a sigmoid of the last.
    """
    design, size = nodal.design, nodal.design.system.size
    max_factors = max(len(set(each.sources)) for each in products)
    reach = np.ones(size + len(design.hardware.activations))
    reach[:size] = 1.2 * design.scaling.drive
    reach = np.r_[reach, [1.2 * LEAKY_DRIVE] * design.hardware.drive_count]
    turns = np.random.default_rng(0).random((POINTS_A_TERM * BRANCHES**max_factors, len(reach)))
    inputs = np.arctanh(np.minimum(reach, 0.998) * np.cos(np.pi * turns))
    points = nodal.operating_points(inputs)
    seen, at_knots = _branches(BASIS(inputs) @ shape), _branches(shape)
    table = _Table(nodal, points, nodal.quantities(amps=amps))
    for term, (values, slopes) in zip(products, table, strict=True):
        *firsts, last = nodes = list(dict.fromkeys(term.sources))
        choices = np.array(list(itertools.product(range(BRANCHES), repeat=len(nodes))))
        fit = np.linalg.pinv(seen[:, nodes, choices].prod(axis=-1))
        weights, changes, branches = fit @ values, fit, []
        for axis, node in enumerate(firsts):
            # An offset at this factor moves current from one of its branches to the other.
            plus, minus, slope = (choices[:, axis] == k for k in range(3))
            moved = np.zeros(len(weights))
            moved[slope] = (weights[plus] - weights[minus]) / 2
            shift = moved @ changes / (moved @ moved)
            changes = changes - np.outer(moved, shift)
            shifts = csr_array(shift[None]) @ slopes
            branches.append([built.add_shifted(node, each, shifts) for each in at_knots.T])
        for k in range(0, len(choices), BRANCHES):
            rows, path = slice(k, k + BRANCHES), choices[k, :-1].tolist()
            carries = max(path) < 2 and len(nodes) == len(term.sources)
            add = built.add_sigmoid if carries else built.add
            its_slopes = csr_array(at_knots @ changes[rows]) @ slopes
            curve = add(last, at_knots @ weights[rows], its_slopes)
            factors = (each[branch] for each, branch in zip(branches, path, strict=True))
            built.terms.append((term.target, [curve, *factors]))


def _branches(outputs: Floats) -> Floats:
    """A basis of the cubics in the output of a differential pair.

    It holds the fraction of the tail current on each side, the slope, and a third-order term.
    """
    slopes = 1 - outputs**2
    return np.stack([(1 + outputs) / 2, (1 - outputs) / 2, slopes, outputs * slopes], axis=-1)
