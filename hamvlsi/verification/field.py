"""This module measures the circuit's vector field, which tests every synapse, excited or not.

All the neurons are clamped, and swept slowly together along a random path through the chip's range.
The current that each one's synapses then feed into its summing lines gives the rate at which it
would move. A second path visits vertices of a box, where the terms of that rate can be told apart.
"""

from dataclasses import dataclass

import numpy as np

from hamvlsi.circuit.deck import HOLD_OHMS, Deck, both, difference, held_at_dc, path_through
from hamvlsi.circuit.design import CHIP, Design
from hamvlsi.circuit.signals import signals_played_by
from hamvlsi.circuit.testbench import released_chip
from hamvlsi.dynamics.nonlinear_reference import LEAKY_DRIVE
from hamvlsi.errors import ToolError
from hamvlsi.models.system import Floats
from hamvlsi.spice import ngspice
from hamvlsi.verification.terms import TermError, terms_by_target, worst_term

LEGS = 8  # straight stretches of the path
POINTS_A_LEG = 12
STEPS_A_GAIN = 0.75  # per leg: a longer step across a sigmoid upsets Newton's method
# The sweep is so slow that the capacitors take 0.1% of the smallest synapse's current.
LEG_SECONDS = 100
SPARE_VERTICES = 16  # beyond a state's count of terms, so that no two terms have the same signs
STEPS_A_VERTEX = 3
VERTEX_DRIVE = 0.75  # of the range


@dataclass(frozen=True, eq=False)
class MeasuredField:
    """A measured field holds the circuit's rates at many states, with a row for each.

    They are in the user's units, by the designed time scale.
    """

    states: Floats
    rates: Floats
    worst_term: TermError


def measure_field(design: Design) -> MeasuredField:
    def measure(outputs: Floats, steps_a_leg: float, legs: Floats) -> tuple[Floats, ...]:
        """The states, signals and rates at `legs`, on the way from the centre through `outputs`."""
        run = design.run(field_deck(design, outputs, steps_a_leg))
        return _read(run, design, legs * LEG_SECONDS)

    system, random = design.system, np.random.default_rng(0)
    # A drive's pins take a voltage as a neuron's u does, and so count as one more output.
    gains = np.pad(design.hardware.steepest_gains, (0, len(system.drives)))
    reach = np.r_[design.scaling.drive * np.ones(system.size), [LEAKY_DRIVE] * len(system.drives)]
    turns = random.uniform(-1, 1, (LEGS + 1, len(reach)))[1:] * reach
    steps = max(POINTS_A_LEG, STEPS_A_GAIN * gains.max())
    states, signals, rates = measure(turns, steps, np.arange(0, LEGS - 0.1, 1 / POINTS_A_LEG))
    for drive, values in zip(system.drives, signals.T, strict=True):
        rates -= values[:, None] * drive.push(states)  # the drives' errors stay in
    count = SPARE_VERTICES + max(map(len, terms_by_target(system, states[:1], signals[:1])))
    # The box ends where a steep sigmoid saturates, so that a few steps cross it.
    half_sides = np.minimum(VERTEX_DRIVE * reach, 1 / np.maximum(gains, 1))
    vertices = random.choice([-1, 1], (count, len(reach))) * half_sides
    at_vertices = measure(vertices, STEPS_A_VERTEX, np.arange(1.0, count + 1))
    return MeasuredField(states, rates, worst_term(design, *at_vertices))


def field_deck(design: Design, outputs: Floats, steps_a_leg: float) -> Deck:
    """The path starts at the centre, where the operating point is easiest to find."""
    turns_volts, lines, saved = design.input_volts(outputs).T, [], []
    for state, (nets, volts) in enumerate(zip(design.hardware.nets, turns_volts, strict=False)):
        out, sums, u = (f"{CHIP}.{stem}" for stem in (nets.out, nets.sum, nets.u))
        lines += held_at_dc(sums, f"{CHIP}.{design.hardware.inner_stem(state)}", u, 0)
        lines.append(f"Ipath_{nets.out} {u}_m {u}_p {path_through(volts / HOLD_OHMS, LEG_SECONDS)}")
        saved += [*both(out), *both(sums)]
    for k, stem in enumerate(design.hardware.input_stems, design.system.size):
        lines.append(f"Vpath_{stem} {stem} 0 {path_through(turns_volts[k], LEG_SECONDS)}")
        saved += both(stem)
    step = LEG_SECONDS / steps_a_leg
    lines += [
        "* The step is fixed, and Gear's rule does not ring at a long one.",
        ".option method=gear maxord=1 trtol=1e9",
    ]
    analysis = f".tran {step:.6g} {len(outputs) * LEG_SECONDS} 0 {step:.6g}"
    return released_chip(design).adding(lines, [analysis], saved)


def _read(run: ngspice.Run, design: Design, seconds: Floats) -> tuple[Floats, Floats, Floats]:
    """The states, signals and rates, at the first step that reaches each of `seconds`."""
    sweep = run.require("transient", 1)
    steps = np.searchsorted(sweep["time"].round(6), seconds)
    if steps[-1] == len(sweep["time"]):
        raise ToolError(f"ngspice did not finish measuring the vector field: {run.complaint}")
    out_volts, sum_volts = (
        np.transpose(
            [difference(sweep, f"{CHIP}.{getattr(n, stem)}")[steps] for n in design.hardware.nets]
        )
        for stem in ("out", "sum")
    )
    # What one line gains the other loses, so their difference is twice the holding current.
    volts_a_second = 2 * sum_volts / HOLD_OHMS / design.farads
    states = out_volts / design.volts_per_unit + design.scaling.centre
    pins = [difference(sweep, stem)[steps] for stem in design.hardware.input_stems]
    signals = signals_played_by(design, np.reshape(pins, (-1, len(steps))).T)
    return states, signals, volts_a_second * design.seconds_per_unit / design.volts_per_unit


def field_errors(design: Design, field: MeasuredField) -> Floats:
    """For each state, the RMS error of its rate over the RMS of the ideal rate.

    A state that nothing drives is judged against the fastest, each as a fraction of its full scale.
    """
    wanted = design.system.rates(field.states)
    errors, sizes = (
        np.sqrt(np.mean(each**2, axis=0)) / design.scaling.full_scale
        for each in (field.rates - wanted, wanted)
    )
    return errors / np.where(sizes > 0, sizes, sizes.max())
