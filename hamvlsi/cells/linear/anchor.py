"""An anchor is the nominal chip's small-signal model, as ngspice finds it on the whole netlist."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hamvlsi.circuit.deck import Deck, both, difference
from hamvlsi.circuit.design import CHIP, Design
from hamvlsi.circuit.testbench import outside, released_chip
from hamvlsi.models.system import Floats
from hamvlsi.verification.small_signal import TEST_SIEMENS, fit_polynomial, swept

DEGREE, POINTS_A_STATE, TOP_OF_SWEEP = 4, 4, 1.2
HOLD_OHMS = 10e3


@dataclass(frozen=True, eq=False)
class Anchor:
    """The neurons' outputs x obey M(s) x = `drive_amps` + B(s) u, for volts u on the drives' pins.

    s is in radians of the typical chip.
    """

    bits: Floats  # that the register held
    siemens: list[Floats]  # the coefficients of M, from the constant up
    input_siemens: list[Floats]  # and those of B
    drive_amps: Floats
    misfit: float
    # By state: the coefficients of the logarithm of its pins' response to it, from the constant up.
    buffers: Floats
    rate: float  # the unit of s, in radians a second

    @property
    def farads(self) -> Floats:
        """The capacitance on which each neuron integrates."""
        return np.diag(self.siemens[1]) / self.rate


def running_at_rest(design: Design, sources: Sequence[str] = ()) -> Deck:
    """The running chip, with each neuron held near zero for the operating point alone.

    A slow mode would magnify the offsets, and Newton's method would not find its equilibrium.
    With `sources`, each neuron is held at the value of a voltage source instead.
    """
    lines = [".option abstol=1e-12"]  # the holds carry little more than round-off
    for k, nets in enumerate(design.hardware.nets):
        sums, out = (f"{CHIP}.{stem}" for stem in (nets.sum, nets.out))
        lines.append(f"Ehold{k} held{k} {sums}_p {out}_p {out}_m 1")
        end = f"wanted{k}" if sources else f"{sums}_m"
        lines.append(f"Rhold{k} held{k} {end} {HOLD_OHMS:g} ac=1e18")
        if sources:  # a source of zero volts would only add round-off
            lines.append(f"Vwanted{k} {end} {sums}_m {sources[k]}")
    return released_chip(design).adding(lines)


def measure_anchor(design: Design, bits: Floats, rate: float, files: dict[str, str]) -> Anchor:
    """`files` has the chip, whose register holds `bits`. `rate` is its typical radians a second."""
    hardware = design.hardware
    pins = [outside(design, stem) for stem in hardware.output_stems]
    saved = [f"i(ehold{k})" for k in range(len(pins))]
    saved += [each for pin in dict.fromkeys(pins) for each in both(pin)]
    points = POINTS_A_STATE * (len(pins) + len(hardware.input_stems)) + 24
    deck = swept(
        running_at_rest(design).adding(saved=saved),
        design,
        TOP_OF_SWEEP * rate,
        points,
    )
    run = design.run(deck, files)
    ac, dc = run.require("ac", points), run.require("operating", 1)
    by_volt, misfit = fit_polynomial(ac, design, rate, DEGREE)
    whole = 2 * TEST_SIEMENS * np.array(by_volt)  # a current counts on both lines
    siemens, inputs = list(whole[..., : len(pins)]), list(-whole[..., len(pins) :])
    drive_amps = -2 * np.array([dc[f"i(ehold{k})"][0] for k in range(len(pins))])
    drive_amps += siemens[0] @ [difference(dc, f"{CHIP}.{nets.out}")[0] for nets in hardware.nets]
    # An addressed chip shows its first state, and its one buffer treats the others alike.
    shown = [0] * len(pins) if hardware.periphery.addressed else range(len(pins))
    s, buffers = 2j * np.pi * ac["frequency"].real / rate, []
    for state in shown:
        inner = difference(ac, f"{CHIP}.{hardware.nets[state].out}")
        powers, weights = np.vander(s, DEGREE, increasing=True), np.abs(inner)
        known = powers * weights[:, None]
        found = np.log(difference(ac, pins[state]) / inner) * weights
        buffers.append(
            np.linalg.lstsq(np.r_[known.real, known.imag], np.r_[found.real, found.imag])[0]
        )
    return Anchor(bits, siemens, inputs, drive_amps, misfit, np.array(buffers), rate)
