"""This module keeps a simulation for ngspice as a value, which is turned into text once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from hamvlsi.models.system import Floats
from hamvlsi.pdk.process import Corner
from hamvlsi.spice import ngspice
from hamvlsi.spice.condensed import condensed
from hamvlsi.spice.raw import Vectors

MODELS_FILE = "models.spice"
TEST_HERTZ = 8e3  # near the fastest mode of any chip
AC_ANALYSIS = f".ac lin 1 {TEST_HERTZ} {TEST_HERTZ}"
HOLD_OHMS = 1e3
COARSE_CHARGE = (
    "* The states are on picofarads, so the wires' femtofarads need not shorten a step.",
    ".option chgtol=1e-13",
)
TWO_ITERATIONS = (
    "* A linear chip's second Newton step is small, and leaves far less, so no third is due.",
    ".option vntol=1e-4",
)
FINE_CHARGE = (
    "* A latch that is clocked holds its bit on femtofarads, and a long step would flip it.",
    ".option chgtol=1e-18",
)
BRIEF_SECONDS = 300  # the time limit for a few cells


@dataclass(frozen=True)
class Deck:
    """A deck is one simulation, with the models, tolerances, supply and bias of its corner."""

    title: str
    corner: Corner
    elements: tuple[str, ...] = ()  # as SPICE lines, like the next
    analyses: tuple[str, ...] = ()
    saved: tuple[str, ...] = ()
    reltol: float = 1e-4
    # First guesses at the operating point, by net. Those in `nodesets` are slower to load.
    guesses: Mapping[str, float] = field(default_factory=dict)
    nodesets: Mapping[str, float] = field(default_factory=dict)
    initial: Mapping[str, float] = field(default_factory=dict)  # as a transient finds these nets
    ramp_seconds: float = 0.0  # in which the supply rises from zero, if it does
    biased: bool = True  # a current is fed into the net `bias`

    def adding(
        self,
        elements: Iterable[str] = (),
        analyses: Iterable[str] = (),
        saved: Iterable[str] = (),
        **changes: Any,
    ) -> "Deck":
        return replace(
            self,
            elements=(*self.elements, *elements),
            analyses=(*self.analyses, *analyses),
            saved=(*self.saved, *saved),
            **changes,
        )

    def run(
        self, files: Mapping[str, str], limit_seconds: float = BRIEF_SECONDS, threads: int = 1
    ) -> ngspice.Run:
        """`files` has the text of each file that the deck includes."""
        text = self.text
        if any(each.startswith(".tran") for each in self.analyses):
            netlists = files.keys() - {MODELS_FILE}
            files = {**files, **{name: condensed(files[name], text) for name in netlists}}
        return ngspice.run(text, files, limit_seconds, threads)

    @property
    def text(self) -> str:
        corner = self.corner
        lines = [
            f"* {self.title}",
            f".include {MODELS_FILE}",
            "* ngspice's default tolerances and leak (gmin) suit microamperes, not picoamperes.",
            f".option reltol={self.reltol:g} vntol=1e-8 abstol=1e-15 chgtol=1e-18 gmin=1e-14",
            "* The trapezoidal rule keeps an oscillation's energy, where Gear's would damp it.",
            ".option method=trap",
        ]
        if not (self.guesses or self.nodesets):
            lines.append("* Without a first guess, only gmin stepping finds the operating point.")
            lines.append(".option noopiter")
        if corner.celsius != corner.process.typical.celsius:
            lines.append(f".temp {corner.celsius:g}")
        ramp = f"pwl(0 0 {self.ramp_seconds:g} {corner.supply_volts:g})"
        lines.append(f"Vdd vdd 0 {ramp if self.ramp_seconds else f'{corner.supply_volts:g}'}")
        if self.biased:
            lines.append(f"Ibias vdd bias {corner.bias_amps:g}")
        lines += [*self.elements, *_guess_switches(self.guesses)]
        lines += [f".nodeset v({net})={volts:.4f}" for net, volts in self.nodesets.items()]
        lines += [f".ic v({net})={volts:g}" for net, volts in self.initial.items()]
        return "\n".join([*lines, *self.analyses, *(f".save {x}" for x in self.saved), ".end\n"])


def _guess_switches(volts: Mapping[str, float]) -> list[str]:
    """From the bias lines and the amplifiers' common modes, Newton's method takes some 20 steps.

    Stepping gmin takes a thousand, and in a large circuit it sometimes gets stuck. `.nodeset`
    takes time as the square of the circuit's size. A switch marked `on` does the same job: ngspice
    closes it only until the operating point first converges, and then obeys its control, here zero.

    An open switch must conduct exactly nothing, so its resistance is infinite. ngspice keeps its
    pivots until one is zero, and on a net that has only a switch and sources, a pivot that had
    fallen to 1e-20 would leave millivolts of round-off.
    """
    if not volts:
        return []
    levels = {value: f"guess{k}" for k, value in enumerate(dict.fromkeys(volts.values()))}
    return [
        ".model guess sw vt=0.5 ron=1 roff=1e999",
        *(f"V{net} {net} 0 {value:.3f}" for value, net in levels.items()),
        *(f"Sguess{k} {net} {levels[volts[net]]} 0 0 guess on" for k, net in enumerate(volts)),
    ]


def held_at_dc(sum_stem: str, inner_stem: str, u_stem: str, u_volts: float) -> list[str]:
    """Holds a released neuron for the operating point, and lets go of it for the AC analysis.

    Newton's method does not find the operating point of a loop of integrators by itself, and a
    faulty circuit may have none in range. `inner_stem` is the amplifier's internal node.
    """
    name, hold = u_stem.replace(".", "_"), f"{HOLD_OHMS} ac=1e18"
    return [
        f"Rsum_{name} {sum_stem}_p {sum_stem}_m {hold}",
        f"Rinner_{name} {inner_stem}_p {inner_stem}_m {hold}",
        f"Ru_{name} {u_stem}_p hold_{name} {hold}",
        f"Vu_{name} hold_{name} {u_stem}_m {u_volts:.9g}",
    ]


def path_through(values: Iterable[float], leg_seconds: float = 1) -> str:
    """A source's value, which goes from zero to each of these in turn."""
    corners = (f"{k * leg_seconds} {value:.6g}" for k, value in enumerate(values, 1))
    return f"pwl(0 0 {' '.join(corners)})"


def both(stem: str) -> list[str]:
    """The names of a differential signal's two voltages."""
    return [f"v({stem}_p)", f"v({stem}_m)"]


def difference(vectors: Vectors, stem: str) -> Floats:
    plus, minus = both(stem)
    return vectors[plus] - vectors[minus]


def common_mode(vectors: Vectors, stem: str) -> Floats:
    plus, minus = both(stem)
    return (vectors[plus] + vectors[minus]) / 2
