"""This module finds the chip's operating points, and their sensitivities to mismatch.

The neurons are clamped at given input voltages. One DC sweep in ngspice gives the voltages and each
transistor's conductances at every operating point. The nodal matrix follows from those, and one
solve with its transpose (the adjoint method) gives a quantity's slope against all the mismatch
parameters at once. Nothing here knows what is inside a cell.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import block_array, csr_array, diags_array, eye_array, vstack
from scipy.sparse.linalg import SuperLU, splu

from hamvlsi.cells.sigmoid.design import SigmoidDesign
from hamvlsi.cells.sigmoid.terms import Term
from hamvlsi.circuit.deck import HOLD_OHMS, Deck, held_at_dc
from hamvlsi.circuit.design import CHIP
from hamvlsi.circuit.testbench import auto_zeroing_chip, held_nets, released_chip
from hamvlsi.models.system import Floats, Ints
from hamvlsi.pdk.devices import Capacitor, Resistor, Transistor
from hamvlsi.variation.devices import measure_devices, read, reading
from hamvlsi.variation.instances import GROUND, DeviceInstance, mismatched_files, nets_of, nodesets

QUANTITIES = ("id", "gm", "gds", "gmbs")
LEAK_SIEMENS = 1e-14  # as ngspice's gmin
ACTIVATION_HOLD_OHMS = 10.0
LONGEST_STEP = 0.31  # of an input voltage, so that Newton's method converges at once
ROWS_A_SOLVE = 256
NEGLIGIBLE = 3e-4  # of a quantity's largest slope
NEGLIGIBLE_IF_CANCELLED = 1e-6  # where only a small difference of two quantities counts


@dataclass(frozen=True, eq=False)
class Quantities:
    """Quantities are things to measure. Each row is a weighted sum of these four kinds."""

    volts: csr_array  # of the nets
    amps: csr_array  # through the devices, from the first terminal to the other end
    coulombs: csr_array  # on the capacitors' first terminals
    holding: csr_array  # the current that would have charged each clamped node


@dataclass(frozen=True, eq=False)
class OperatingPoint:
    """An operating point is the chip's DC solution, with its small-signal conductances."""

    volts: Floats
    amps: Floats
    amps_by_volts: csr_array
    amps_by_mismatch: csr_array
    free: Ints  # the nets that no source drives
    holds: int  # the first so many nodes are clamped


class SynapseRows(NamedTuple):
    """Synapse rows pick out each synapse's devices and currents, with a column for each device."""

    owned: csr_array  # 1 for the devices of its own cell
    differential: csr_array  # the current that it draws from its target's plus line, less the minus
    common: csr_array  # the current that it draws from both lines, which is that of its tail


class NodalModel:
    """A nodal model holds a design's devices and nets as matrices."""

    def __init__(self, design: SigmoidDesign, instances: Sequence[DeviceInstance]) -> None:
        self.design, self.instances = design, instances
        self.nets = {net: k for k, net in enumerate(nets_of(instances))}
        driven = {GROUND, "vdd", *design.stimulus().changes, *design.tied_nets}
        driven |= {f"{stem}_{side}" for stem in design.hardware.input_stems for side in "pm"}
        free = np.array([k for net, k in self.nets.items() if net not in driven])
        self.transistor, self.resistor, self.capacitor = (
            np.array([isinstance(instance.device, kind) for instance in instances])
            for kind in (Transistor, Resistor, Capacitor)
        )
        # A passive's two ends stand where a drain and a source do.
        order = {True: (0, 1, 2, 3), False: (0, 0, 1, 0)}
        self.terminals = np.array(
            [
                [self.nets[instance.nets[k]] for k in order[is_transistor]]
                for instance, is_transistor in zip(instances, self.transistor.tolist(), strict=True)
            ]
        ).T
        self.across = self._between(self.terminals[0], self.terminals[2])
        counts = [len(instance.columns) for instance in instances]
        self.owners = np.repeat(np.arange(len(instances)), counts)

        # A chip may auto-zero before its start, and it then holds some of these voltages.
        ((volts, readings),) = self._sweep(auto_zeroing_chip(design), [1])
        at_first = dict(zip(self.nets, volts.tolist(), strict=True))
        self.devices = measure_devices(instances, at_first, design.corner)
        self.auto_zero = self._linearise(volts, readings, free, 0)
        self.held = np.array([self.nets[net] for net in held_nets(design)], int)

    def auto_zero_amps(self, mismatch: Floats) -> Floats:
        """The current through each transistor of one mismatched chip, during the auto-zero."""
        ((volts, readings),) = self._sweep(auto_zeroing_chip(self.design), [1], mismatch=mismatch)
        return self._linearise(volts, readings, self.auto_zero.free, 0).amps

    def differences(self, stems: Sequence[str]) -> csr_array:
        """A row for each differential signal, over the nets."""
        names = [stem if f"{stem}_p" in self.nets else f"{CHIP}.{stem}" for stem in stems]
        return self._between(*([self.nets[f"{name}_{s}"] for name in names] for s in "pm"))

    def synapse_rows(self, terms: Sequence[Term]) -> SynapseRows:
        hardware = self.design.hardware
        rows = {f"{CHIP}.x{hardware.synapse_name(each)}": k for k, each in enumerate(terms)}
        cells = (".".join(instance.path.split(".")[:2]) for instance in self.instances)
        places = np.transpose([(rows[cell], k) for k, cell in enumerate(cells) if cell in rows])
        shape = len(terms), len(self.instances)
        owned = csr_array((np.ones(places.shape[1]), places), shape)
        lines = self.differences([hardware.nets[each.target].sum for each in terms])
        differential, common = (csr_array(owned * (x @ self.across.T)) for x in (lines, abs(lines)))
        return SynapseRows(owned, differential, common)

    def quantities(self, **given: csr_array) -> Quantities:
        rows, devices = next(iter(given.values())).shape[0], len(self.instances)
        widths = {"volts": len(self.nets), "amps": devices, "coulombs": devices}
        widths["holding"] = self.design.system.size
        return Quantities(**{k: csr_array(given.get(k, (rows, n))) for k, n in widths.items()})

    def operating_points(self, inputs: Floats, step: float = LONGEST_STEP) -> list[OperatingPoint]:
        """One for each row of `inputs`, whose columns are the first of the chip's `sources`."""
        design, holds = self.design, inputs.shape[1]
        path, stops = _path_through(inputs, step)
        deck, lines = released_chip(design, self.auto_zero.volts[self.held].tolist()), []
        for k, (nets, its) in enumerate(zip(design.hardware.sources, path.T, strict=False)):
            u, ohms = f"{CHIP}.{nets.u}", HOLD_OHMS
            volts = its * design.cells.sigmoid.input_unit_volts
            if nets.u in design.hardware.input_stems:
                lines.append(f"Bpose{k} {nets.u} 0 v={_along_pose(volts)}")
                continue
            if k < design.system.size:
                inner = f"{CHIP}.{design.hardware.inner_stem(k)}"
                lines += held_at_dc(f"{CHIP}.{nets.sum}", inner, u, 0)
            else:
                lines.append(f"Rpose{k} {u}_p {u}_m {(ohms := ACTIVATION_HOLD_OHMS)}")
            lines.append(f"Bpose{k} {u}_m {u}_p i={_along_pose(volts / ohms)}")
        if design.hardware.activations:  # these converge only from a guess at every net
            guesses = nodesets(self.instances, self.auto_zero.volts)
            deck = replace(deck, guesses={}, nodesets=guesses)
            lines.append(".option vntol=1e-6")  # an idle multiplier's nets are known no better
        swept = self._sweep(deck.adding(lines), stops)
        free = np.setdiff1d(self.auto_zero.free, self.held)
        return [self._linearise(*each, free, holds) for each in swept]

    def measure(
        self, point: OperatingPoint, wanted: Quantities, negligible: float = NEGLIGIBLE
    ) -> tuple[Floats, csr_array]:
        """The quantities' nominal values, and for each a row of slopes against the mismatch."""
        drops, farads = self.across @ point.volts, self.capacitor * self.devices.sizes
        values = wanted.volts @ point.volts + wanted.amps @ point.amps
        values += wanted.coulombs @ (farads * drops)
        by_volts = wanted.volts + wanted.amps @ point.amps_by_volts
        by_volts += wanted.coulombs @ diags_array(farads) @ self.across
        direct = wanted.amps @ point.amps_by_mismatch
        direct += wanted.coulombs @ self._by_mismatch(self.capacitor * drops)
        solver, drawn = self._factorise(point), self.across.T @ point.amps_by_mismatch
        blocks = []
        for first in range(0, len(values), ROWS_A_SOLVE):
            rows = slice(first, first + ROWS_A_SOLVE)
            adjoints = self._adjoints(point, solver, by_volts[rows], wanted.holding[rows])
            slopes = direct[rows] - adjoints @ drawn
            floor = negligible * np.abs(slopes).max(axis=1, keepdims=True)
            blocks.append(csr_array(slopes * (np.abs(slopes) > floor)))
        return values, vstack(blocks, format="csr")

    def transfers(self, point: OperatingPoint) -> Floats:
        """For each neuron and net, the fraction of an injected current that charges the neuron."""
        wanted = self.quantities(holding=eye_array(self.design.system.size))
        return self._adjoints(point, self._factorise(point), wanted.volts, wanted.holding)

    def _sweep(
        self, deck: Deck, stops: list[int], mismatch: Floats | None = None
    ) -> list[tuple[Floats, Floats]]:
        """The nets' voltages and the devices' `QUANTITIES`, at these steps of the DC sweep."""
        design = self.design
        transistors = [each for each in self.instances if isinstance(each.device, Transistor)]
        saved = [f"v({net})" for net in self.nets if net != GROUND]
        saved += [" ".join(reading(s.path, s.device, q) for q in QUANTITIES) for s in transistors]
        deck = deck.adding(["Vpose pose 0 0"], [f".dc Vpose 0 {stops[-1]} 1"], saved)
        files = None if mismatch is None else mismatched_files(design, self.instances, mismatch)
        run = design.run(deck, files)
        sweep = {name: each[stops] for name, each in run.require("dc", stops[-1] + 1).items()}
        sweep[f"v({GROUND})"] = np.zeros(len(stops))
        volts = np.transpose([sweep[f"v({net})"] for net in self.nets])
        found = np.zeros((len(stops), len(QUANTITIES), len(self.instances)))
        found[:, :, self.transistor] = np.transpose(
            [[read(sweep, s.path, s.device, q) for q in QUANTITIES] for s in transistors]
        )
        return list(zip(volts, found, strict=True))

    def _factorise(self, point: OperatingPoint) -> SuperLU:
        free, nodes = point.free, self.design.hardware.nodes[: point.holds]
        conductances = self.across.T @ point.amps_by_volts + LEAK_SIEMENS * eye_array(
            len(self.nets)
        )
        # A clamp fixes an input voltage, by drawing the current that the capacitors would take.
        drawing = self.differences([nets.sum for nets in nodes])[:, free] / 2
        keeping = self.differences([nets.u for nets in nodes])[:, free]
        blocks = [[conductances[free][:, free], drawing.T], [keeping, None]]
        return splu(block_array(blocks, format="csc"))

    def _adjoints(
        self, point: OperatingPoint, solver: SuperLU, by_volts: csr_array, holding: csr_array
    ) -> Floats:
        """For each quantity, its slope against a current fed into each net."""
        given = np.zeros((by_volts.shape[0], solver.shape[0]))
        known = np.c_[by_volts[:, point.free].toarray(), holding.toarray()[:, : point.holds]]
        given[:, : known.shape[1]] = known
        adjoints = np.zeros(by_volts.shape)
        adjoints[:, point.free] = solver.solve(given.T, "T")[: len(point.free)].T
        return adjoints

    @cached_property
    def _polarities(self) -> Floats:
        return np.array([instance.device.kind.polarity or 1 for instance in self.instances])

    def _linearise(self, volts: Floats, readings: Floats, free: Ints, holds: int) -> OperatingPoint:
        """ngspice reads a transistor with its drain on whichever side acts as one."""
        (amps, gm, gds, gmbs), (first, gate, other, body) = readings, self.terminals
        degeneration = 1 + self.devices.series_ohms * (gm + gds + gmbs)
        gm, gds, gmbs = np.array([gm, gds, gmbs]) / degeneration
        drops, siemens = self.across @ volts, self.resistor * self.devices.sizes
        way = np.where(self._polarities * drops < 0, -1, 1)
        source, sign = np.where(way > 0, other, first), way * self._polarities
        by_volts = (
            diags_array(gds + siemens) @ self.across
            + diags_array(way * gm) @ self._between(gate, source)
            + diags_array(way * gmbs) @ self._between(body, source)
        )
        by_mismatch = self._by_mismatch(sign * gm + self.resistor * drops)
        return OperatingPoint(
            volts, sign * amps + siemens * drops, by_volts, by_mismatch, free, holds
        )

    def _by_mismatch(self, factors: Floats) -> csr_array:
        places = self.owners, np.arange(len(self.owners))
        return csr_array((factors[self.owners] * self.devices.slopes, places))

    def _between(self, plus: Any, minus: Any) -> csr_array:
        every = eye_array(len(self.nets), format="csr")
        return every[np.array(plus, int)] - every[np.array(minus, int)]


def _along_pose(values: Floats) -> str:
    return f"pwl(v(pose), {', '.join(f'{at}, {each:.9g}' for at, each in enumerate(values))})"


def _path_through(points: Floats, step: float) -> tuple[Floats, list[int]]:
    """A path of short steps from rest, and the step at which it reaches each operating point.

    ngspice starts each step from the line through the last two, so only the third solve at one
    place starts at its answer and makes it exact. A tighter tolerance would fail on round-off.
    """
    path, stops = [0 * points[0]], []
    for point in points:
        steps = math.ceil(np.abs(point - path[-1]).max() / step)
        path += [*np.linspace(path[-1], point, steps + 1)[1:], point, point]
        stops.append(len(path) - 1)
    return np.array(path), stops
