"""This module models a batch of linear chips as their pins show them.

ngspice gives the nominal chip, with all its wiring and lags. Kirchhoff's laws on each chip's own
resistors, capacitors and amplifiers then give only how it differs from that one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hamvlsi.cells.linear.amplifier import buffer_amplifier
from hamvlsi.cells.linear.anchor import Anchor
from hamvlsi.cells.linear.characterise import LinearCharacteristics
from hamvlsi.cells.linear.deviations import Deviations
from hamvlsi.cells.linear.hardware import LinearHardware, SynapseSite
from hamvlsi.cells.linear.identify import modes_of
from hamvlsi.cells.linear.modal import integrals
from hamvlsi.cells.linear.neuron import buffer_resistors
from hamvlsi.cells.linear.resistors import PORTS, Branch, differential_siemens, port_siemens
from hamvlsi.cells.linear.sizing import inverse_gains
from hamvlsi.models.system import Floats
from hamvlsi.verification.small_signal import slow_solution

PLAIN = tuple(zip(PORTS[:2], PORTS[2:], strict=True))  # a resistor on each wire
CROSSED, SIDES = [0, 1, 3, 2], np.array([1, -1])


class Feed(NamedTuple):
    """A feed is a network of resistors into a virtual ground, with its inputs' volts at rest."""

    ports: Floats
    volts: Floats  # on the plus and the minus wire


def rest_amps(feeds: Sequence[Feed], offset_volts: Floats) -> Floats:
    """The differential current into a virtual ground that stands at an amplifier's offset.

    Its common mode floats, and unequal wires turn any difference of common modes into a current.
    """
    amps = sum(-(each.ports[..., 2:, :2] @ each.volts[..., None])[..., 0] for each in feeds)
    siemens = np.asarray(sum(each.ports[..., 2:, 2:] for each in feeds))
    amps = amps - siemens @ np.array([0.5, -0.5]) * offset_volts[:, None]
    by_common = siemens.sum(axis=-1)
    amps = amps - by_common * (amps.sum(axis=-1) / by_common.sum(axis=-1))[:, None]
    return amps[:, 0] - amps[:, 1]


@dataclass(frozen=True, eq=False)
class Pins:
    """The pins of a chip, by state: how they show it, and how they load it."""

    gains: Floats
    offsets: Floats
    lags: Floats  # the change of each buffer's delay, in radians
    load_gains: Floats  # from the load pins to the output pins, like the next
    load_offsets: Floats


@dataclass(frozen=True, eq=False)
class Kirchhoff:
    """Kirchhoff's laws for a batch of chips, to second order in s and with no wiring."""

    hardware: LinearHardware
    cells: LinearCharacteristics
    supply_volts: float
    rate: float  # the unit of s
    deviations: Deviations

    def integrators(self, bits: Floats) -> tuple[list[Floats], Floats]:
        """The first three coefficients of M, and the currents that drive the neurons at rest."""
        hardware, size = self.hardware, self.hardware.neuron_count
        feeds, sizes = self._feeds(bits), hardware.process.sizes
        chips = max(len(bits), len(self._amplifiers[0][0]))
        matrices, amps = np.zeros((3, chips, size, size)), np.zeros((chips, size))
        for target, source, feed in feeds:
            if source is not None:
                matrices[0, :, target, source] -= differential_siemens(feed.ports)[0]
        for k, (nets, cell) in enumerate(zip(hardware.nets, hardware.neurons, strict=True)):
            own, path = [feed for target, _, feed in feeds if target == k], f"x{nets.out}"
            offset, _, loss, lag = self._amplifiers[k]
            load = sum(differential_siemens(each.ports)[2] for each in own)
            plates = [self.deviations.factor(f"{path}.xstore_{side}") for side in "pm"]
            storing = self.rate * cell.farads * np.mean(plates, axis=0)
            lead = self._ohms(path, cell.leads).mean(axis=1) * storing
            lag = self.rate * (sizes.amplifier_lag_seconds * self.cells.resistance + lag)
            loading = self.rate * sizes.input_farads * cell.amplifier.copies
            into = np.hstack(np.broadcast_arrays(*(x.ports[..., 2:, :2].sum(axis=1) for x in own)))
            volts = np.hstack(np.broadcast_arrays(*(x.volts for x in own)))
            common = (into * volts).sum(axis=1) / into.sum(axis=1)
            through = self._switches(
                [f"{path}.xrun_switch_{side}" for side in "pm"], common[:, None]
            )
            series = through.mean(axis=1) / cell.switch_fingers
            loss = self._inverse_gains[k] * (1 + loss)
            matrices[0, :, k, k] += load * loss
            matrices[1, :, k, k] = (
                storing * (1 + load * series + loss) + load * lag + loading * loss
            )
            typical = sizes.amplifier_lag_seconds - cell.leads[0].ohms * cell.farads
            typical *= self.rate * self.cells.resistance
            net_lag = typical + self.deviations.lag_gain * (lag - lead - typical)
            matrices[2, :, k, k] = storing * net_lag + loading * lag
            amps[:, k] = rest_amps(own, offset)
            sourced = [(j, feed) for i, j, feed in feeds if i == k and j is not None]
            for source, terms in self._through_common_modes(k, own, sourced, storing):
                matrices[:, :, k, source] += terms
        return list(matrices), amps

    def _feeds(self, bits: Floats) -> list[tuple[int, int | None, Feed]]:
        """Each feed, after its target and its source."""
        inputs = [(x.target, None, feed) for x, feed in self._input_feeds]
        return [*self._synapses, *inputs, *self._trims(bits)]

    @cached_property
    def input_siemens(self) -> Floats:
        """The transfer conductances from the drives' pins, by chip, neuron and drive."""
        hardware, chips = self.hardware, len(self._amplifiers[0][0])
        siemens = np.zeros((chips, hardware.neuron_count, len(hardware.input_stems)))
        for site, feed in self._input_feeds:
            siemens[:, site.target, site.source] = differential_siemens(feed.ports)[0]
        return siemens

    @cached_property
    def _input_feeds(self) -> list[tuple[SynapseSite, Feed]]:
        volts, name = self._level(np.zeros(1)), self.hardware.input_name
        return [(x, Feed(self._ports(name(x), x), volts)) for x in self.hardware.inputs]

    def _through_common_modes(
        self, k: int, own: Sequence[Feed], sourced: Sequence[tuple[int, Feed]], storing: Floats
    ) -> Iterator[tuple[int, Floats]]:
        """By source, what two mismatches together add to a neuron's coefficients.

        One turns a signal into a common mode, and unequal wires turn that back. The summing lines'
        common mode has a pole, which is fitted at two frequencies.
        """
        by_common = np.asarray(sum(x.ports[..., 2:, 2:].sum(axis=-1) for x in own))
        low, high = self._fitted_frequencies
        s = 1j * np.array([[low], [high]])
        back = by_common @ SIDES / (by_common.sum(axis=-1) + 2 * s * storing)
        paths = [(k, 2 * s * storing * self._skews[k] * back)]
        for source, feed in sourced:
            into, skew = feed.ports[..., 2:, :2], self._skews[source]
            common = into.sum(axis=-2) @ SIDES / 2 + skew * into.sum(axis=(-2, -1))
            paths.append((source, skew * (into.sum(axis=-1) @ SIDES) - common * back))
        for source, (slow, fast) in paths:
            yield source, np.array([slow.real, fast.imag / high, (slow - fast).real / high**2])

    @property
    def _fitted_frequencies(self) -> tuple[float, float]:
        """DC and the fastest mode, in units of `rate`."""
        return 0.0, 1.0

    @cached_property
    def _skews(self) -> list[Floats]:
        """By neuron: its outputs' common mode for a volt between them, from unequal `sense`."""
        neurons = zip(self.hardware.nets, self.hardware.neurons, strict=True)
        ohms = (self._ohms(f"x{nets.out}", x.amplifier.sense) for nets, x in neurons)
        return [each @ SIDES / each.sum(axis=1) / 2 for each in ohms]

    @cached_property
    def pins(self) -> Pins:
        found, addressed = [], self.hardware.periphery.addressed
        amplifier = buffer_amplifier(self.hardware.process)
        pairs = buffer_resistors(self.hardware.process)
        for k, nets in enumerate(self.hardware.nets):
            buffer = "xbuffer" if addressed else f"x{nets.out}.xbuffer"
            offset, level, _, lag = self.deviations.amplifier(buffer, amplifier)
            reader = f"xselect_{nets.out}" if addressed else f"x{nets.out}"
            read = self._plain(reader, pairs.read, self._amplifiers[k][1])
            back = self._plain(buffer, pairs.feedback, level)
            reading, backing = (differential_siemens(each.ports)[0] for each in (read, back))
            found.append((
                reading / backing,
                rest_amps([read, back], offset) / backing,
                2 * lag * self.rate,  # half of its output is fed back
                *self._loading(k, buffer, level),
            ))  # fmt: skip
        return Pins(*np.transpose(found, (1, 2, 0)))

    def _loading(self, state: int, buffer: str, level: Floats) -> tuple[Floats, Floats]:
        """The gain and the offset from a neuron's load pins, whose loop this buffer closes."""
        pairs = buffer_resistors(self.hardware.process)
        load = self._plain(buffer, pairs.load, np.zeros(1), self.hardware.periphery.pad_ohms)
        returned = self._plain(buffer, pairs.returned, level)
        loading, returning = (differential_siemens(each.ports)[0] for each in (load, returned))
        returning = returning + (loading + returning) * self._inverse_gains[state]
        amps = rest_amps([load, returned], self._amplifiers[state][0])
        return loading / returning, amps / returning

    @cached_property
    def _inverse_gains(self) -> Floats:
        drives = [each.amplifier.drive for each in self.hardware.neurons]
        return inverse_gains(self.hardware.process, self.hardware.loads[0], drives)

    @cached_property
    def _amplifiers(self) -> list[Floats]:
        neurons = zip(self.hardware.nets, self.hardware.neurons, strict=True)
        return [self.deviations.amplifier(f"x{nets.out}", x.amplifier) for nets, x in neurons]

    @cached_property
    def _synapses(self) -> list[tuple[int, int | None, Feed]]:
        name = self.hardware.synapse_name
        return [
            (x.target, x.source, Feed(self._ports(name(x), x), self._inputs(x.source)))
            for x in self.hardware.connections
        ]

    def _ports(self, name: str, site: SynapseSite) -> Floats:
        branches = site.synapse.branches
        ports = port_siemens([each.ends for each in branches], self._ohms(f"x{name}", branches))
        return ports if site.sign > 0 else ports[:, CROSSED][..., CROSSED]

    @cached_property
    def _trim_ohms(self) -> list[tuple[Floats, Floats]]:
        """Those of each trim's branches, and of its switches at the trim's `level`."""
        found = []
        for k, (_, source, trim) in enumerate(self.hardware.trims):
            low, high = self._inputs(source).T[::-1, :, None]
            paths = [f"xtrim{k}.xswitch{bit}" for bit in range(trim.bits)]
            switches = self._switches(paths, low + trim.level * (high - low))
            found.append((self._ohms(f"xtrim{k}", trim.branches), switches))
        return found

    def _switches(self, paths: Sequence[str], volts: Floats) -> Floats:
        """The resistance of one finger of each of these switches, at volts by chip and switch."""
        factors = np.transpose([self.deviations.factor(path) for path in paths])
        return self.cells.switch_ohms(volts) * np.exp(factors - 1)

    def _trims(self, bits: Floats) -> list[tuple[int, int | None, Feed]]:
        feeds = []
        for (target, source, trim), (ohms, switches) in zip(
            self.hardware.trims, self._trim_ohms, strict=True
        ):
            own, bits = bits[:, : trim.bits], bits[:, trim.bits :]
            if source is None:  # across the supply, the other bits move each switch's voltage
                moved, level = (
                    self.supply_volts * x for x in (trim.switch_levels(own), trim.level)
                )
                switches = switches * self.cells.switch_ohms(moved) / self.cells.switch_ohms(level)
            ports = trim.ports(trim.leg_ohms(own, ohms, switches), ohms)
            feeds.append((target, source, Feed(ports, self._inputs(source))))
        return feeds

    def _inputs(self, source: int | None) -> Floats:
        if source is None:
            return np.array([[self.supply_volts, 0]])
        return self._level(self._amplifiers[source][1])

    def _level(self, shift_volts: Floats) -> Floats:
        return np.outer(self.cells.common_volts + shift_volts, np.ones(2))

    def _ohms(self, cell: str, branches: Sequence[Branch]) -> Floats:
        return self.cells.resistance * self.deviations.ohms(cell, branches)

    def _plain(
        self, cell: str, pair: Sequence[Branch], shift_volts: Floats, more_ohms: float = 0
    ) -> Feed:
        return Feed(
            port_siemens(PLAIN, self._ohms(cell, pair) + more_ohms), self._level(shift_volts)
        )


@dataclass(frozen=True, eq=False)
class ChipMotion:
    """The motion of a batch of chips is a sum over their own modes. Volts are at the pins."""

    poles: np.ndarray  # per second
    held_shapes: np.ndarray  # how the pins show each mode if the chip is held
    running_shapes: np.ndarray  # and while it runs, some time after the release
    rest_volts: Floats
    pins: Pins
    pushes: np.ndarray  # by mode and drive: its amplitude's rate for a volt on the pins
    steady_pushes: np.ndarray  # the same without the synapses' lag, for volts that do not change

    def amplitudes(self, load_volts: Floats) -> np.ndarray:
        """Those of the modes, by chip, mode and run, from the load pins' volts by chip and run."""
        starts = self.pins.load_gains[:, None] * load_volts + self.pins.load_offsets[:, None]
        return np.linalg.solve(self.held_shapes, (starts - self.rest_volts[:, None]).mT)

    def turns(self, seconds: Floats) -> np.ndarray:
        """By chip, mode and time. A runaway is cut short, since no reading could show it."""
        exponents = self.poles[..., None] * seconds[:, None]
        return np.exp(exponents - (exponents.real - 20).clip(0))

    def pushed(self, inputs: Floats, seconds: Floats) -> np.ndarray:
        """What steady volts on the drives' pins add to the `amplitudes` in each chip's seconds."""
        return self.steady_pushes @ inputs.mT * integrals(self.poles, seconds[:, None])[..., None]


@dataclass(frozen=True, eq=False)
class ChipModel:
    """A chip model gives the motion of a batch of chips for any contents of their registers."""

    anchor: Anchor
    nominal: Kirchhoff
    chips: Kirchhoff

    @cached_property
    def _unmodelled(self) -> tuple[list[Floats], Floats]:
        matrices, amps = self.nominal.integrators(self.anchor.bits[None])
        missing = [x - y for x, y in zip(self.anchor.siemens, matrices, strict=False)]
        return missing, self.anchor.drive_amps - amps

    def polynomial(self, bits: Floats) -> tuple[list[Floats], Floats]:
        (own, amps), (rest, other_amps) = self.chips.integrators(bits), self._unmodelled
        low = [x + y for x, y in zip(own, rest, strict=True)]
        return [*low, *self.anchor.siemens[len(low) :]], amps + other_amps

    @property
    def input_siemens(self) -> Floats:
        return self.anchor.input_siemens[0] + self.chips.input_siemens - self.nominal.input_siemens

    def motion(self, bits: Floats) -> ChipMotion:
        (matrices, amps), pins = self.polynomial(bits), self.chips.pins
        poles, shapes = modes_of(rates := slow_solution(matrices, 3))
        rest = np.linalg.solve(matrices[0], amps[..., None])[..., 0]
        # A hold keeps the capacitor's charge, which an output leads or lags.
        lags = np.diagonal(matrices[2], 0, 1, 2) / np.diagonal(matrices[1], 0, 1, 2)
        steady, lagging = self.chips.rate * self._pushes(matrices, rates, poles, shapes)
        level, *higher = self.anchor.buffers.T[..., None]
        gains, s = np.exp(level) * pins.gains[..., None], poles[:, None]
        higher[0] = higher[0] - pins.lags[..., None]
        response = np.exp(sum(each * s**power for power, each in enumerate(higher, 1)))
        return ChipMotion(
            poles=poles * self.chips.rate,
            held_shapes=gains * shapes * (1 + lags[..., None] * poles[:, None]),
            running_shapes=gains * shapes * response,
            rest_volts=gains[..., 0] * rest + pins.offsets,
            pins=pins,
            pushes=steady + lagging,
            steady_pushes=steady,
        )

    def _pushes(
        self, matrices: list[Floats], rates: Floats, poles: np.ndarray, shapes: np.ndarray
    ) -> np.ndarray:
        """The residues of B(s) / M(s), to first order: without the lag of B, and its part."""
        if not self.chips.hardware.inputs:
            return np.zeros((2, *poles.shape, 0))
        inverse, second, s = np.linalg.inv(matrices[1]), matrices[2], poles[..., None]
        left, plain = np.linalg.solve(shapes, inverse), inverse @ self.input_siemens
        steady = left @ (self.input_siemens - second @ rates @ plain) - s * (left @ second @ plain)
        return np.array([steady, s * (left @ self.anchor.input_siemens[1])])
