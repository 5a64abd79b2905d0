"""This module sizes the cells of a flow with curves, and chooses its trims. It needs no ngspice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hamvlsi.cells.linear.hardware import SynapseSite, loads_of
from hamvlsi.cells.linear.sizing import (
    PLATES,
    RATE,
    NeuronSize,
    SizedCells,
    drive_for,
    inverse_gains,
    mean_lag_seconds,
    mismatch_of,
    trim_site,
)
from hamvlsi.cells.linear.synapse import ResistorSynapse
from hamvlsi.cells.piecewise.breakpoints import Segments
from hamvlsi.cells.piecewise.flow import Flow
from hamvlsi.cells.piecewise.hardware import RectifierSite, Signed, with_rectifiers
from hamvlsi.cells.piecewise.rectifier import CLOSE_OUTPUT_OHMS, OUTPUT_OHMS, Rectifier
from hamvlsi.cells.piecewise.runs import Runs
from hamvlsi.cells.piecewise.trim_plan import Doubts, needed_trims
from hamvlsi.models.system import Floats
from hamvlsi.pdk.sky130.process import SKY130
from hamvlsi.pdk.sky130.sizes import SIZES

SLOWER = 8  # a rectifier lags more than a synapse, and no linear trim can undo that
DRIVE_MARGIN = 1.5  # the summing lines are heavily loaded, so the amplifiers need more gain


@dataclass(frozen=True)
class SlowSize(NeuronSize):
    """These neurons have the linear ones' conductances, and larger capacitors."""

    @property
    def plates(self) -> int:
        return self.scale * PLATES * SLOWER

    @property
    def rate(self) -> float:
        return RATE / SLOWER


@dataclass(frozen=True, eq=False)
class PiecewiseCells(SizedCells):
    rectifiers: tuple[RectifierSite, ...]
    readout_feeds: tuple[SynapseSite, ...]


def size_cells(
    flow: Flow, segments: Sequence[Segments], runs: Runs, size: NeuronSize
) -> PiecewiseCells:
    """`flow` has a row for each neuron, and then one for the volts of each readout."""
    count = flow.weights.shape[1]
    # The last column is the weight of the supply, as a fraction of its typical volts.
    weights, by_input = np.c_[flow.weights, flow.inputs / SKY130.supply_volts], flow.drives
    for curve, each in zip(flow.curves, segments, strict=True):
        own, pins = np.split(each.slope * curve.direction, [count])
        weights = weights + np.outer(curve.outputs, np.r_[own, each.constant / SKY130.supply_volts])
        by_input = by_input + np.outer(curve.outputs, pins)
    siemens = np.full(len(weights), 1 / SIZES.read_ohms)  # of a weight of 1
    siemens[:count] = size.unit_siemens

    def built(siemens: Floats) -> tuple[list[SynapseSite], list[RectifierSite]]:
        return _synapses(weights * siemens[:, None]), _rectifiers(flow, segments, siemens)

    synapses, rectifiers = built(siemens)
    connections = [each for each in synapses if each.target < count]
    doubts = _doubts(connections, rectifiers, size, count)
    trims = [trim_site(need, size) for need in needed_trims(runs, doubts)]
    inputs = _synapses(by_input * siemens[:, None], constant=False)
    driven, summed = with_rectifiers(
        loads_of(SKY130, connections, trims, count, inputs), rectifiers
    )
    drives = [
        drive_for(max(DRIVE_MARGIN * x / SIZES.load_a_drive_siemens, 4 * size.scale))
        for x in driven
    ]
    siemens[:count] *= size.make_up(inverse_gains(SKY130, driven, drives), summed)
    synapses, rectifiers = built(siemens)
    lags = size.lag_seconds + _lags_seconds(connections, rectifiers, count)
    return PiecewiseCells(
        size=size,
        neurons=tuple(map(size.neuron, drives, lags)),
        connections=tuple(each for each in synapses if each.target < count),
        trims=tuple(trims),
        inputs=tuple(_synapses(by_input * siemens[:, None], constant=False)),
        rectifiers=tuple(rectifiers),
        readout_feeds=tuple(each for each in synapses if each.target >= count),
    )


def _synapses(siemens: Floats, constant: bool = True) -> list[SynapseSite]:
    """With a `constant`, the last column is fed by the supply."""
    sites = []
    for i, j in np.argwhere(abs(siemens) >= 1 / SIZES.max_synapse_ohms).tolist():
        synapse = ResistorSynapse.of(SKY130, 1 / abs(siemens[i, j]))
        source = None if constant and j == siemens.shape[1] - 1 else j
        sites.append(SynapseSite(i, source, int(np.sign(siemens[i, j])), synapse))
    return sites


def _rectifiers(flow: Flow, segments: Sequence[Segments], siemens: Floats) -> list[RectifierSite]:
    def signed(values: Floats, least: float) -> tuple[Signed, Floats]:
        nodes = np.flatnonzero(abs(values) >= least)
        return tuple((k, int(np.sign(values[k]))) for k in nodes.tolist()), abs(values[nodes])

    sites, output_ohms = [], CLOSE_OUTPUT_OHMS if flow.weights.shape[1] > 2 else OUTPUT_OHMS
    for curve, each in zip(flow.curves, segments, strict=True):
        sources, fractions = signed(curve.direction, 1e-4)
        for volts, weight in zip(each.breakpoints, each.weights, strict=True):
            targets, outputs = signed(weight * curve.outputs * siemens, 1 / SIZES.max_synapse_ohms)
            if targets:
                rectifier = Rectifier.of(fractions, volts, outputs, output_ohms)
                sites.append(RectifierSite(sources, targets, rectifier))
    return sites


def _lags_seconds(
    connections: Sequence[SynapseSite], rectifiers: Sequence[RectifierSite], count: int
) -> Floats:
    """The lag that each neuron's lead should cancel, halfway between schematic and layout.

    It is that of its rectifiers, if it has any, since trims can undo a synapse's.
    """
    farads_per_um, (lags, weights) = sum(SIZES.resistor_farads_per_um) / 2, np.zeros((2, count))
    for _, targets, rectifier in rectifiers:
        for (target, _), output in zip(targets, rectifier.outputs, strict=True):
            if target < count:
                lags[target] += output.siemens[0] * rectifier.lag_seconds(farads_per_um)
                weights[target] += output.siemens[0]
    for state in np.flatnonzero(weights == 0):
        own = [x for x in connections if x.target == state and x.source is not None]
        lags[state], weights[state] = mean_lag_seconds(own, farads_per_um) if own else 0, 1
    return lags / weights


def _doubts(
    connections: Sequence[SynapseSite],
    rectifiers: Sequence[RectifierSite],
    size: NeuronSize,
    count: int,
) -> Doubts:
    """The fractions here cover mismatch, the corners, and the doubt in the extraction."""
    paths = [(x.target, x.source, x.synapse.siemens[0], x.synapse.branches) for x in connections]
    for sources, targets, each in rectifiers:
        feeds = [*zip((k for k, _ in sources), each.inputs, strict=True), (None, each.reference)]
        for (target, _), output in zip(targets, each.outputs, strict=True):
            through = output.siemens[0] / each.tap_siemens
            paths += [
                (target, k, x.siemens[0] * through, x.branches + output.branches)
                for k, x in feeds
                if k is None or k < count  # no trim is fed by a drive's pins
            ]
    variances = np.zeros((count, count + 1))
    for target, source, siemens, branches in paths:
        if target < count:
            column, volts = (count, SKY130.supply_volts) if source is None else (source, 1)
            variances[target, column] += (
                volts * siemens / size.unit_siemens * mismatch_of(branches)
            ) ** 2
    wired = variances[:, :count] > 0
    summed = (
        with_rectifiers(loads_of(SKY130, connections, (), count), rectifiers)[1] / size.unit_siemens
        + 1
    )
    variances[:, count] += (summed * SIZES.offset_volts) ** 2 / size.scale
    variances[:, :count] += np.diag(0.7 * summed / SIZES.min_gain) ** 2
    lags = SIZES.amplifier_lag_seconds / 5 + _lags_seconds(connections, rectifiers, count)
    return Doubts(np.sqrt(variances), wired, lags * size.rate)
