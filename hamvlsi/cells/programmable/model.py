"""This module models a batch of programmable chips, for any contents of their registers.

Kirchhoff's laws give each chip's resistances, and the lags of its extracted wiring. ngspice then
measures the nominal chip with a few of the calibration's networks, and what those laws miss there
is carried to other codes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hamvlsi.cells.linear.anchor import Anchor
from hamvlsi.cells.linear.model import ChipModel, ChipMotion, Feed, Kirchhoff, rest_amps
from hamvlsi.cells.linear.resistors import differential_siemens
from hamvlsi.cells.linear.sizing import inverse_gains
from hamvlsi.cells.programmable.blueprint import size_of
from hamvlsi.cells.programmable.hardware import ProgrammableHardware
from hamvlsi.cells.programmable.parasitics import CodedParasitics
from hamvlsi.cells.programmable.switched import code_table, ports_of, switches_of
from hamvlsi.models.system import Floats, Ints

RIDGE = 0.03  # of a feature's spread: the anchors are few


@dataclass(frozen=True, eq=False)
class SwitchedKirchhoff(Kirchhoff):
    hardware: ProgrammableHardware
    wiring: CodedParasitics
    _starts: dict[tuple[int, int], Floats] = field(default_factory=dict, init=False)

    def integrators(self, bits: Floats) -> tuple[list[Floats], Floats]:
        (constant, first, second), amps = super().integrators(bits)
        wired = self.rate * self.wiring.farads(self.hardware.codes_of(bits))
        return [constant, first + wired, second], amps

    def start_volts(self, state: int, codes: Ints) -> Floats:
        """The output that each chip's DAC loads. Most runs repeat a few codes on every chip."""
        if (codes != codes[0]).any():
            return self._loaded(state, codes)
        if (key := (state, int(codes[0]))) not in self._starts:
            self._starts[key] = self._loaded(state, codes[:1])
        return self._starts[key]

    def _loaded(self, state: int, codes: Ints) -> Floats:
        hardware, (offset, level, loss, _) = self.hardware, self._amplifiers[state]
        (ohms, _), dac = self._site_ohms[site := hardware.start_sites[state]], hardware.dac
        volts = self.supply_volts * code_table(dac).switch_levels[codes]
        switches = self._switches(self._paths(site), volts)
        fed = Feed(ports_of(dac, codes, ohms, switches), self._inputs(None))
        back = self._plain(f"x{hardware.nets[state].out}", hardware.neurons[state].returned, level)
        returning, loading = differential_siemens(back.ports)[0], differential_siemens(fed.ports)[2]
        returning = returning + (loading + returning) * self._inverse_gains[state] * (1 + loss)
        return rest_amps([fed, back], offset) / returning

    @cached_property
    def _inverse_gains(self) -> Floats:
        """Those with a middling program, which has half of the largest load."""
        drives = [each.amplifier.drive for each in self.hardware.neurons]
        return inverse_gains(self.hardware.process, self.hardware.loads[0] / 2, drives)

    def _loading(self, state: int, buffer: str, level: Floats) -> tuple[Floats, Floats]:
        return 1 + 0 * level, 0 * level

    def _feeds(self, bits: Floats) -> list[tuple[int, int | None, Feed]]:
        codes, feeds = self.hardware.codes_of(bits), list[tuple[int, int | None, Feed]]()
        for site in self.hardware.weight_sites:
            _, target, source, cell = self.hardware.sites[site]
            if code_table(cell).summed[codes[:, site]].any():
                ports = ports_of(cell, codes[:, site], *self._site_ohms[site])
                feeds.append((target, source, Feed(ports, self._inputs(source))))
        return feeds

    @cached_property
    def _site_ohms(self) -> list[tuple[Floats, Floats]]:
        """Those of each site's branches, and of a finger of each switch near the common mode."""
        found = []
        for site, (name, _, source, cell) in enumerate(self.hardware.sites):
            volts = self._inputs(source).mean(axis=1, keepdims=True)
            found.append(
                (self._ohms(f"x{name}", cell.branches), self._switches(self._paths(site), volts))
            )
        return found

    def _paths(self, site: int) -> list[str]:
        name, *_, cell = self.hardware.sites[site]
        return [f"x{name}.x{each.name}" for each in switches_of(cell)]


@dataclass(frozen=True, eq=False)
class CodeTrend:
    """A code trend is how the part of M(s) that Kirchhoff's laws lack changes with the codes."""

    hardware: ProgrammableHardware
    anchors: tuple[Anchor, ...]
    slopes: Floats  # by target, source, feature and power of s

    @staticmethod
    def of(nominal: SwitchedKirchhoff, anchors: Sequence[Anchor]) -> "CodeTrend":
        bits = np.array([each.bits for each in anchors])
        modelled = np.stack(nominal.integrators(bits)[0], axis=-1)
        missing = np.array([np.stack(x.siemens[:3], axis=-1) for x in anchors]) - modelled
        features, missing = (
            np.moveaxis(each - each.mean(axis=0), 0, 2)
            for each in (_features(nominal.hardware, bits), missing)
        )
        normal = features.mT @ features
        ridge = np.eye(normal.shape[-1]) * (RIDGE**2 * normal + 1e-18)
        slopes = np.linalg.solve(normal + ridge, features.mT @ missing)
        return CodeTrend(nominal.hardware, tuple(anchors), slopes)

    def at(self, bits: Floats) -> Floats:
        """By power of s, chip, target and source, up to a constant."""
        return np.einsum("cijf,ijfp->pcij", _features(self.hardware, bits), self.slopes)


def _features(hardware: ProgrammableHardware, bits: Floats) -> Floats:
    """By chip, target and source: a cell's weight and lags, and then a neuron's loads."""
    size, codes, count = size_of(hardware), hardware.codes_of(bits), hardware.neuron_count
    features, states = np.zeros((len(codes), count, count, 5)), np.arange(count)
    for site in hardware.weight_sites:
        _, target, source, cell = hardware.sites[site]
        table, code = code_table(cell), codes[:, site]
        features[:, target, source, 0] += table.siemens[code] / size.unit_siemens
        features[:, target, source, 1:3] += table.lags[code, :2] / size.farads
    driven, summed = (each / size.unit_siemens for each in hardware.loads_at(codes))
    features[:, states, states, 3:] = np.dstack([summed, summed * driven])
    return features


@dataclass(frozen=True, eq=False)
class SelfLoadedMotion(ChipMotion):
    """Its starts come from its DACs, whose codes a bench names by their typical volts."""

    loaded: Callable[[Floats], Floats] = field(kw_only=True)

    def amplitudes(self, load_volts: Floats) -> np.ndarray:
        return super().amplitudes(self.loaded(load_volts))


@dataclass(frozen=True, eq=False)
class ProgrammableModel(ChipModel):
    """It is exact for the nominal chip at its anchor's bits."""

    chips: SwitchedKirchhoff
    trend: CodeTrend

    @property
    def unprogrammed(self) -> "ProgrammableModel":
        """The model that a calibration sees, which depends on no program."""
        return replace(self, anchor=self.trend.anchors[0])

    def polynomial(self, bits: Floats) -> tuple[list[Floats], Floats]:
        if (bits == bits[0]).all():
            bits = bits[:1]
        matrices, amps = super().polynomial(bits)
        changes = self.trend.at(bits) - self._trend_at_anchor
        return [*map(np.add, matrices, changes), *matrices[len(changes) :]], amps

    def motion(self, bits: Floats) -> ChipMotion:
        return SelfLoadedMotion(**vars(super().motion(bits)), loaded=self._loaded)

    @cached_property
    def _trend_at_anchor(self) -> Floats:
        return self.trend.at(self.anchor.bits[None])

    def _loaded(self, volts: Floats) -> Floats:
        """What the pins show of these starts, by chip, run and state."""
        pins, codes = self.chips.pins, self.chips.hardware.start_codes(volts)
        outputs = np.empty((max(len(codes), len(pins.gains)), *codes.shape[1:]))
        for run, state in np.ndindex(codes.shape[1:]):
            outputs[:, run, state] = self.chips.start_volts(state, codes[:, run, state])
        gains = np.exp(self.anchor.buffers[:, 0]) * pins.gains
        return gains[:, None] * outputs + pins.offsets[:, None]
