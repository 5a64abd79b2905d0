"""What every simulation shares: the models, the tolerances, the supply and the bias."""

from collections.abc import Iterable, Mapping

from hamvlsi.models.system import Floats
from hamvlsi.pdk.corners import TYPICAL, Corner
from hamvlsi.spice.raw import Vectors

MODELS_FILE = "models.spice"
HOLD_OHMS = 1e3
GUESS = ".model guess sw vt=0.5 ron=1 roff=1e999"
UNGUESSED = (
    "* Without a first guess, only gmin stepping finds the operating point.",
    ".option noopiter",
)


def deck(
    title: str, lines: Iterable[str], saved: Iterable[str], reltol: float, corner: Corner = TYPICAL
) -> str:
    lines = list(lines)
    guessed = any(line.startswith(GUESS) for line in lines)
    return "\n".join(
        [
            f"* {title}",
            f".include {MODELS_FILE}",
            "* ngspice's default tolerances and leak (gmin) suit microamperes, not picoamperes.",
            f".option reltol={reltol:g} vntol=1e-8 abstol=1e-15 chgtol=1e-18 gmin=1e-14",
            "* The trapezoidal rule keeps an oscillation's energy, where Gear's would damp it.",
            ".option method=trap",
            *UNGUESSED * (not guessed),
            *[f".temp {corner.celsius:g}"] * (corner.celsius != TYPICAL.celsius),
            f"Vdd vdd 0 {corner.supply_volts:g}",
            f"Ibias vdd bias {corner.bias_amps:g}",
            *lines,
            *(f".save {vector}" for vector in saved),
            ".end\n",
        ]
    )


def first_guess(volts: Mapping[str, float]) -> list[str]:
    """From the bias lines and the amplifiers' common modes, Newton's method takes some 20 steps.

    Stepping gmin takes a thousand, and in a large circuit it sometimes gets stuck. `.nodeset`
    takes time as the square of the circuit's size. A switch marked `on` does the same job: ngspice
    closes it only until the operating point first converges, and then obeys its control, here zero.

    An open switch must conduct exactly nothing, so its resistance is infinite. ngspice keeps its
    pivots until one is zero, and on a net that has only a switch and sources, a pivot that had
    fallen to 1e-20 would leave millivolts of round-off.
    """
    levels = {value: f"guess{k}" for k, value in enumerate(dict.fromkeys(volts.values()))}
    return [
        GUESS,
        *(f"V{net} {net} 0 {value:.3f}" for value, net in levels.items()),
        *(f"Sguess{k} {net} {levels[volts[net]]} 0 0 guess on" for k, net in enumerate(volts)),
    ]


def held_at_dc(neuron: str, sum_stem: str, u_stem: str, u_volts: float) -> list[str]:
    """Holds a released neuron for the operating point, and lets go of it for the AC analysis.

    Newton's method does not find the operating point of a loop of integrators by itself, and a
    faulty circuit may have none in range.
    """
    name = neuron.replace(".", "_")
    hold = f"{HOLD_OHMS} ac=1e18"
    return [
        f"Rsum_{name} {sum_stem}_p {sum_stem}_m {hold}",
        f"Rmid_{name} {neuron}.mid_p {neuron}.mid_m {hold}",
        f"Ru_{name} {u_stem}_p hold_{name} {hold}",
        f"Vu_{name} hold_{name} {u_stem}_m {u_volts:.9g}",
    ]


def both(stem: str) -> list[str]:
    """The names of a differential signal's two voltages."""
    return [f"v({stem}_p)", f"v({stem}_m)"]


def difference(vectors: Vectors, stem: str) -> Floats:
    plus, minus = both(stem)
    return vectors[plus] - vectors[minus]


def common_mode(vectors: Vectors, stem: str) -> Floats:
    plus, minus = both(stem)
    return (vectors[plus] + vectors[minus]) / 2
