"""This module models a batch of chips with rectifiers, as their pins show them.

While every rectifier is as it is at rest, such a chip is a linear one, and is modelled as one. Each
rectifier that switches then adds a term.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hamvlsi.cells.linear.model import ChipModel, Feed, Kirchhoff, Pins
from hamvlsi.cells.linear.resistors import port_siemens
from hamvlsi.cells.piecewise.characterise import ComparatorModel, Surroundings
from hamvlsi.cells.piecewise.hardware import PiecewiseHardware, RectifierSite
from hamvlsi.cells.piecewise.kernel import Rates, integrate
from hamvlsi.models.system import Floats

STIFF_SIEMENS = 1.0  # it holds a common mode where ngspice found it


class Solved(NamedTuple):
    """A solved rectifier is its resistors' network on each chip, with its switches at rest."""

    tap_weights: Floats  # by source: the tap's volts for one of the source's
    tap_volts: Floats  # with every source at zero
    siemens: Floats  # by target: its current for a volt at the tap
    amps: Floats  # and with the tap at zero
    loads: Floats  # by two targets: the conductance matrix between their summing lines


@dataclass(frozen=True, eq=False)
class RectifiedKirchhoff(Kirchhoff):
    """Kirchhoff's laws for the chips, with their rectifiers as they are at rest."""

    hardware: PiecewiseHardware
    surroundings: Surroundings
    comparator: ComparatorModel
    frequency: float  # the mean one of the motion, in units of `rate`

    @property
    def _fitted_frequencies(self) -> tuple[float, float]:
        """An orbit is often far slower than its fastest rate, and magnifies an error of loss."""
        return self.frequency, self.frequency

    def integrators(self, bits: Floats) -> tuple[list[Floats], Floats]:
        (constant, first, second), amps = super().integrators(bits)
        transfers, rest_amps, loads = self._rectifiers_at_rest
        offsets, _, losses, lags = np.transpose(self._amplifiers, (1, 2, 0))[:, :, None]
        typical_seconds = self.hardware.process.sizes.amplifier_lag_seconds
        lags = self.rate * (typical_seconds * self.cells.resistance + lags)
        constant = (
            constant
            - transfers[..., : self.hardware.neuron_count]
            + loads * self._inverse_gains * (1 + losses)
        )
        return [constant, first + loads * lags, second], amps + rest_amps - np.vecdot(
            loads, offsets
        )

    @cached_property
    def input_siemens(self) -> Floats:
        return (
            super().input_siemens + self._rectifiers_at_rest[0][..., self.hardware.neuron_count :]
        )

    @cached_property
    def solved(self) -> list[Solved]:
        return [self._solve(k, site) for k, site in enumerate(self.hardware.rectifiers)]

    @cached_property
    def thresholds(self) -> list[Floats]:
        """The volts at each tap at which its comparator switches."""
        model, factor = self.comparator, self.deviations.factor
        return [
            model.offset_volts
            + np.sum([factor(f"xrectifier{k}.x{x}") - 1 for x in model.slopes], 0)
            for k in range(len(self.hardware.rectifiers))
        ]

    def _feeds(self, bits: Floats) -> list[tuple[int, int | None, Feed]]:
        """The rectifiers set the summing lines' common mode, and so act as a source of it."""
        ports = STIFF_SIEMENS * np.kron([[1, -1], [-1, 1]], np.ones((1, 2, 2)))
        fed = {node for each in self.hardware.rectifiers for node, _ in each.targets}
        volts = enumerate(self.surroundings.common_volts[: self.hardware.neuron_count])
        holds = [(k, None, Feed(ports, np.full((1, 2), x))) for k, x in volts if k in fed]
        return [*super()._feeds(bits), *holds]

    @cached_property
    def _rectifiers_at_rest(self) -> tuple[Floats, Floats, Floats]:
        """By node: their transfer conductances, their currents and their loads."""
        size, nodes = self.hardware.neuron_count, len(self.hardware.nodes)
        chips = len(self._amplifiers[0][0])
        transfers = np.zeros((chips, nodes, size + len(self.hardware.input_stems)))
        amps, loads = np.zeros((chips, nodes)), np.zeros((chips, nodes, nodes))
        for site, each in zip(self.hardware.rectifiers, self.solved, strict=True):
            sources, targets = (np.array(x)[:, 0] for x in site[:2])
            transfers[:, targets[:, None], sources] += (
                each.siemens[..., None] * each.tap_weights[:, None]
            )
            amps[:, targets] += each.siemens * each.tap_volts[:, None] + each.amps
            loads[:, targets[:, None], targets] += each.loads
        return transfers[:, :size], amps[:, :size], loads[:, :size, :size]

    def _solve(self, number: int, site: RectifierSite) -> Solved:
        sources, targets, rectifier = site
        inputs, outputs = range(len(sources)), range(len(targets))
        stems = [*(f"in{k}" for k in inputs), *(f"sum{k}" for k in outputs), "tap"]
        ports = ["vdd", "vss", *(f"{stem}_{side}" for stem in stems for side in "pm")]
        ends = [each.ends for each in rectifier.branches]
        ends += [(f"end{k}_{side}", f"sum{k}_{side}") for k in outputs for side in "pm"]
        ohms = self._ohms(f"xrectifier{number}", rectifier.branches)
        common = self.surroundings.common_volts[[node for node, _ in targets]]
        switches = np.tile(self.cells.switch_ohms(common).repeat(2), (len(ohms), 1))
        nodal = port_siemens(ends, np.c_[ohms, switches], ports)
        # The first column is the chip at rest. Each other has a volt on one source or one target.
        signs = [sign for _, sign in sources] + [
            rectifier.sign_at_rest * sign for _, sign in targets
        ]
        halves = np.kron(np.diag(np.r_[0, signs]), [[0.5], [-0.5]])
        volts = np.tile(halves, (len(ohms), 1, 1))
        volts[:, 0, 0] = self.supply_volts
        for k, (source, _) in enumerate(sources, 1):
            is_pin = source >= self.hardware.neuron_count
            volts[:, 2 * k : 2 * k + 2, 0] = (
                self.cells.common_volts if is_pin else self._inputs(source)
            )
        volts[:, 2 + 2 * len(sources) :, 0] = common.repeat(2)
        taps = -np.linalg.solve(nodal[:, -2:, -2:], nodal[:, -2:, :-2] @ volts)
        amps = -2 * halves.T[-len(targets) :] @ nodal[:, :-2] @ np.hstack([volts, taps])
        taps, fed = taps[:, 0] - taps[:, 1], slice(1, 1 + len(sources))
        weights = taps[:, fed]
        siemens = np.vecdot(amps[..., fed], weights[:, None]) / np.vecdot(weights, weights)[:, None]
        rest_amps = amps[..., 0] - siemens * taps[:, :1]
        return Solved(weights, taps[:, 0], siemens, rest_amps, -amps[..., -len(targets) :])


@dataclass(frozen=True, eq=False)
class RectifiedMotion:
    """The motion of a batch of chips, found by integration. Volts are at the pins."""

    chips: list[Rates]
    rate: float  # radians a second
    gains: Floats  # by chip and state, like the next
    delays_radians: Floats  # from a capacitor's charge to the pin
    pins: Pins

    def run(
        self,
        chip: int,
        load_volts: Floats,
        pushes: Floats,
        seconds: float,
        max_step_radians: float,
        inputs: Floats | None = None,
    ) -> tuple[Floats, Floats]:
        """What the pins would show if held after each push, and how fast that changes a radian.

        Both are by push, run and state, as are `pushes`, in volts a radian. `inputs` has the volts
        on the drives' pins at the start and after each push. They run as further states.
        """
        pins, gains, radians = self.pins, self.gains[chip], seconds * self.rate
        starts = pins.load_gains[chip] * load_volts + pins.load_offsets[chip] - pins.offsets[chip]
        shape = len(pushes) + 1, len(starts), len(self.chips[chip].inputs) - len(gains)
        inputs = np.broadcast_to(0.0 if inputs is None else inputs, shape)
        starts = np.c_[starts / gains, inputs[0]]
        pushes = np.dstack([pushes, np.diff(inputs, axis=0) * len(pushes) / (radians or 1)])
        steps = max(1, int(np.ceil(radians / len(pushes) / max_step_radians)))
        found = integrate(self.chips[chip], starts.T.copy(), pushes.mT.copy(), radians, steps)
        volts, rates = (gains * each[:, : len(gains)].mT for each in found)
        return volts + pins.offsets[chip], rates


@dataclass(frozen=True, eq=False)
class RectifiedModel(ChipModel):
    """Its `motion` is that of small signals, and `whole_motion` is that of any."""

    chips: RectifiedKirchhoff

    def whole_motion(self, bits: Floats) -> RectifiedMotion:
        (constant, first, second, *_), amps = self.polynomial(bits)
        storing, pins = np.diagonal(first, 0, 1, 2), self.chips.pins
        # A hold keeps the capacitor's charge, which an output leads or lags.
        late = np.diagonal(second, 0, 1, 2) / storing
        weights = -constant / storing[..., None]
        lags = np.eye(len(late.T)) - first / storing[..., None] - weights * late[:, None]
        weights = np.dstack([weights, self.input_siemens / storing[..., None]])
        more = (
            0,
            weights.shape[2] - weights.shape[1],
        )  # a drive's pins are states that nothing feeds
        weights, lags = np.pad(weights, ((0, 0), more, (0, 0))), np.pad(lags, ((0, 0), more, more))
        inputs, padded = (np.pad(each, ((0, 0), more)) for each in (amps / storing, late))
        tables = zip(weights, lags, inputs, *self._switched(storing, padded), strict=True)
        steady, slope = self.anchor.buffers.T[:2]
        return RectifiedMotion(
            chips=[Rates(*(np.ascontiguousarray(x) for x in each)) for each in tables],
            rate=self.chips.rate,
            gains=np.exp(steady) * pins.gains,
            delays_radians=late + pins.lags - slope,
            pins=pins,
        )

    def _switched(self, storing: Floats, late: Floats) -> Iterator[np.ndarray]:
        """The rectifiers' fields of `Rates`, by chip."""
        chips, sites = self.chips, self.chips.hardware.rectifiers
        count, size = storing.shape
        ends = [x.sources for x in sites], [x.targets for x in sites]
        sources, targets = (np.full((len(x), max(map(len, x), default=1)), -1) for x in ends)
        weights, (gains, offsets) = (
            np.zeros((count, *sources.shape)),
            np.zeros((2, count, *targets.shape)),
        )
        inputs, thresholds = np.zeros((2, count, len(sites)))
        for k, (site, each) in enumerate(zip(sites, chips.solved, strict=True)):
            sign, fed = -site.rectifier.sign_at_rest, slice(len(site.sources))
            sources[k, fed], weights[:, k, fed] = (
                np.array(site.sources)[:, 0],
                sign * each.tap_weights,
            )
            inputs[:, k], thresholds[:, k] = sign * each.tap_volts, sign * chips.thresholds[k]
            for place, (node, _) in enumerate(site.targets):
                if node < size:  # a switch turns the whole current round
                    targets[k, place] = node
                    gains[:, k, place] = -2 * sign * each.siemens[:, place] / storing[:, node]
                    offsets[:, k, place] = -2 * each.amps[:, place] / storing[:, node]
        lags = -weights * (late[:, sources] + chips.rate * chips.surroundings.lags_seconds[:, None])
        delays = np.full_like(inputs, chips.rate * chips.comparator.delay_seconds)
        places = (np.tile(each, (count, 1, 1)) for each in (sources, targets))
        return iter([weights, lags, inputs, thresholds, delays, *places, gains, offsets])
