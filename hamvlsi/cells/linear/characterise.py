"""This module measures single linear cells in ngspice, in one corner."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.cells.linear.amplifier import PORTS, Amplifier
from hamvlsi.cells.linear.bias import bias_cell
from hamvlsi.cells.linear.resistors import Branch
from hamvlsi.circuit.deck import AC_ANALYSIS, MODELS_FILE, TEST_HERTZ, Deck, common_mode, difference
from hamvlsi.circuit.schematic import Cell, Part
from hamvlsi.models.system import Floats
from hamvlsi.pdk.devices import Device, Mismatched
from hamvlsi.pdk.process import Corner
from hamvlsi.spice import ngspice
from hamvlsi.variation.spectra import HERTZ, NOISE_SWEEP

NUDGE = 0.1  # in standard deviations
TEST_AMPS = 1e-7
SAMPLE_OHMS = 300e3


@dataclass(frozen=True)
class LinearCharacteristics:
    """Characteristics are what every linear chip has in common in one corner."""

    bias_volts: Mapping[str, float]  # by the nets of the bias cell
    amplifier_volts: Mapping[str, float]  # by the nets of an amplifier
    resistance: float  # of any resistor, over its typical one
    switch_curve: Mapping[float, float]  # a closed switch's ohms, by the volts at which it sits
    switch_slope: float  # the relative change of those, for a standard deviation of mismatch

    @property
    def common_volts(self) -> float:
        return self.amplifier_volts["out_p"]

    def switch_ohms(self, volts: Floats | float) -> Floats:
        """The resistance of one finger of a switch that is closed at these volts."""
        levels, ohms = np.transpose([*self.switch_curve.items()])
        return np.exp(np.interp(volts, levels, np.log(ohms)))


@dataclass(frozen=True, eq=False)
class AmplifierModel:
    """An amplifier's input is its offset plus (1 / gain + lag x s) times its output."""

    gain: float
    lag_seconds: float
    # By part of the amplifier or the bias, and by mismatch parameter: the change of the offset,
    # of the outputs' common mode, and of the logarithms of 1 / gain and of the lag.
    slopes: Mapping[str, Floats]
    bias_slopes: Mapping[str, Floats]
    noise_densities: Floats  # at its input, at `HERTZ`


@cached(ngspice.fingerprint)
def characterise(corner: Corner) -> LinearCharacteristics:
    process, sizes = corner.process, corner.process.sizes
    amplifier, bias = Amplifier(process, 1, 6), bias_cell(process, 1)
    sample = Branch.of(process, "sample", "sample common", SAMPLE_OHMS)
    lines = [*_follower(amplifier, bias, "a"), *map(device_line, sample.parts)]
    levels = np.linspace(0, 1.4 * sizes.common_volts, 57).round(4).tolist()
    switches = {"on": ("a_held", 0.0), "nudged": ("a_held", NUDGE)}
    switches |= {f"on{k}": (f"at{k}", 0.0) for k in range(len(levels))}
    for name, (source, draw) in switches.items():
        lines.append(device_line(Part(name, sizes.switch, (name, "vdd", source, "vss")), (draw,)))
    lines += ["Eheld a_held 0 a_out_p 0 1", *(f"Vat{k} at{k} 0 {x}" for k, x in enumerate(levels))]
    lines.append(f"Vcommon common 0 {sizes.common_volts}")
    lines += [f"I{net} 0 {net} {TEST_AMPS}" for net in ("sample", *switches)]
    deck = Deck("The linear cells", corner, reltol=1e-6, biased=False).adding(lines, [".op"])
    dc = _run(deck, amplifier, bias).require("operating", 1)

    def volts(parts: tuple[Part, ...] | list[Part]) -> dict[str, float]:
        nets = {net for part in parts for net in part.nets if "joint" not in net} - {
            "vdd",
            "vss",
            *PORTS[:2],
        }
        return {net: float(dc[f"v(a_{net})"][0]) for net in sorted(nets)}

    on, nudged, *curve = (
        float(dc[f"v({name})"][0] - dc[f"v({source})"][0]) / TEST_AMPS
        for name, (source, _) in switches.items()
    )
    return LinearCharacteristics(
        bias_volts=volts(bias.parts),
        amplifier_volts=volts(amplifier.parts),
        resistance=float(dc["v(sample)"][0] - sizes.common_volts) / TEST_AMPS / sample.ohms,
        switch_curve=dict(zip(levels, curve, strict=True)),
        switch_slope=math.log(nudged / on) / NUDGE,
    )


@cached(ngspice.fingerprint)
def amplifier_model(
    amplifier: Amplifier, bias: Cell, corner: Corner, load_share: float = 1
) -> AmplifierModel:
    """It simulates a copy of the amplifier and its bias for each of their mismatch parameters.

    The amplifier drives `load_share` of the largest load that it is sized for.
    """
    cells, draw_count = characterise(corner), corner.process.models.draw_count
    parts = [x for x in (*amplifier.parts, *bias.parts) if not x.name.startswith("sense")]
    nudges = [
        (x.name, k) for x in parts if isinstance(x.of, Device) for k in range(draw_count(x.of))
    ]
    stems = [f"a{k}" for k in range(len(nudges) + 1)]
    volts = {**cells.bias_volts, **cells.amplifier_volts}

    def deck(count: int) -> Deck:
        copies = zip(stems[:count], [None, *nudges], strict=False)
        lines = [
            line
            for stem, nudge in copies
            for line in _follower(amplifier, bias, stem, nudge, load_share)
        ]
        lines.append(".option abstol=1e-12")  # the test sources carry only round-off
        guesses = {f"{stem}_{net}": each for stem in stems[:count] for net, each in volts.items()}
        return Deck(
            "An amplifier", corner, tuple(lines), reltol=1e-7, guesses=guesses, biased=False
        )

    run = _run(deck(len(stems)).adding([".option keepopinfo"], [AC_ANALYSIS]), amplifier, bias)
    dc, ac = run.require("operating", 1), run.require("ac", 1)

    def figures(stem: str) -> list[float]:
        ratio = (difference(ac, f"{stem}_in") / difference(ac, f"{stem}_out"))[0]
        levels = difference(dc, f"{stem}_in")[0], common_mode(dc, f"{stem}_out")[0]
        return [*levels, math.log(ratio.real), math.log(ratio.imag / (2 * np.pi * TEST_HERTZ))]

    nominal, *nudged = np.array([figures(stem) for stem in stems])
    by_nudge = (np.array(nudged) - nominal) / NUDGE
    slopes = {x.name: by_nudge[[name == x.name for name, _ in nudges]] for x in parts}
    bias_slopes = {x.name: slopes.pop(x.name) for x in bias.parts}
    noisy = replace(
        deck(1), guesses={}, nodesets={f"a0_{net}": x for net, x in volts.items()}, reltol=1e-4
    )
    noisy = noisy.adding(analyses=[f".noise v(a0_out_p,a0_out_m) Va0 {NOISE_SWEEP}"])
    densities = _run(noisy, amplifier, bias).require("noise", len(HERTZ))["onoise_spectrum"] ** 2
    return AmplifierModel(
        math.exp(-nominal[2]), math.exp(nominal[3]), slopes, bias_slopes, densities
    )


def _follower(
    amplifier: Amplifier,
    bias: Cell,
    stem: str,
    nudge: tuple[str, int] | None = None,
    load_share: float = 1,
) -> list[str]:
    """The amplifier at unity gain. As on a chip, its inputs have the outputs' common mode."""
    sizes, lines = amplifier.process.sizes, []
    siemens = load_share * sizes.load_a_drive_siemens * amplifier.drive
    load_ohms = 2 / (siemens - 1 / sizes.sense_ohms)
    for part in (*amplifier.parts, *bias.parts):
        nets = tuple(net if net in PORTS[-2:] else f"{stem}_{net}" for net in part.nets)
        draws = (0.0,) * nudge[1] + (NUDGE,) if nudge and nudge[0] == part.name else ()
        lines.append(device_line(replace(part, name=f"{stem}_{part.name}", nets=nets), draws))
    return [
        *lines,
        f"V{stem} {stem}_test 0 0 ac 1",
        f"E{stem}_error {stem}_error {stem}_test {stem}_out_m {stem}_out_p 1",
        f"E{stem}_input {stem}_input 0 {stem}_common 0 1",
        f"E{stem}_p {stem}_in_p {stem}_input {stem}_error 0 0.5",
        f"E{stem}_m {stem}_in_m {stem}_input {stem}_error 0 -0.5",
        f"R{stem} {stem}_out_p {stem}_out_m {load_ohms:.6g} noisy=0",
    ]


def device_line(part: Part, draws: tuple[float, ...] = ()) -> str:
    assert isinstance(part.of, Device)
    given = (f"{key}={value:.9g}" for key, value in Mismatched(part.of, draws).parameters.items())
    nets = ("0" if net == "vss" else net for net in part.nets)
    return " ".join([f"X{part.name}", *nets, part.of.model, *given])


def _run(deck: Deck, amplifier: Amplifier, bias: Cell) -> ngspice.Run:
    models, whole = deck.corner.process.models, Cell("all", (), (*amplifier.parts, *bias.parts))
    sizes = deck.corner.process.sizes
    text = models.mismatch.text([*whole.devices(), sizes.switch], deck.corner)
    return deck.run({MODELS_FILE: models.with_linear_resistors(text, sizes.common_volts)})
