"""Cells that no compiler stage made, for the drawing to cope with."""

import random
from itertools import pairwise

from hamvlsi.circuit.schematic import Cell, Part, part
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import NFET, PFET, PFET_LOW_THRESHOLD, capacitor, on_grid, resistor

SUPPLIES = ("vdd", "vss")
N, P = Transistor(NFET, 1_000, 150), Transistor(PFET, 2_000, 150)

INVERTER = Cell(
    "inverter", ("a", "y", *SUPPLIES), (part("n", N, "y a vss vss"), part("p", P, "y a vdd vdd"))
)
NAND = Cell(
    "nand",
    ("a", "b", "y", *SUPPLIES),
    (
        part("n_a", N, "y a between vss"),
        part("n_b", N, "between b vss vss"),
        part("p_a", P, "y a vdd vdd"),
        part("p_b", P, "y b vdd vdd"),
    ),
)
DECODER = Cell(
    "decoder",
    ("a", "b", "y", *SUPPLIES),
    (NAND.wired("nand", y="low"), INVERTER.wired("inverter", a="low")),
)
BUFFER = Cell(
    "buffer",
    ("input", "out", "bias", *SUPPLIES),
    (
        part("tail", Transistor(NFET, 500, 5_000, 20), "source bias vss vss"),
        part("pair_p", Transistor(NFET, 2_000, 1_000, 8), "drive input source vss"),
        part("pair_m", Transistor(NFET, 2_000, 1_000, 8), "mirror out source vss"),
        part("load_p", Transistor(PFET, 2_000, 2_000, 2), "drive mirror vdd vdd"),
        part("load_m", Transistor(PFET, 2_000, 2_000, 2), "mirror mirror vdd vdd"),
        part("driver", Transistor(PFET_LOW_THRESHOLD, 4_000, 500, 6), "out drive vdd vdd"),
        part("sink", Transistor(NFET, 500, 5_000, 40), "out bias vss vss"),
        part("zero", resistor(10_000), "drive late vss"),
        part("miller", capacitor(12_000, 12_000), "late out"),
    ),
)


def random_cell(rng: random.Random, kind: str) -> Cell:
    """Every kind of device, alone and in pairs, in awkward sizes and counts."""
    ports = ("a", "b_p", "b_m", "reset", *SUPPLIES)
    stems = ("a", "b_", "c", "d_", "e_", "reset", *SUPPLIES)
    # Each net gets a wide gate and a junction, so that no wire is an antenna.
    wide = Transistor(NFET, 2_000, 2_000)
    nets = [stem + side for stem in stems[:-2] for side in ("pm" if "_" in stem else [""])]
    parts = [part(f"anchor_{net}x", wide, f"{net} {net} vss vss") for net in nets]
    parts.append(part("keeper", P, "a reset vdd vdd"))
    for index in range(rng.randint(1, 7)):
        device, body = _random_device(rng)
        wired = rng.sample(stems, 3 if isinstance(device, Transistor) else 2)
        for side in rng.choice(["pm", "p"]):
            own = (stem + side * stem.endswith("_") for stem in wired)
            parts.append(Part(f"part{index}_{side}", device, (*own, *body)))
    for index in range(rng.randint(1, 2)):
        parts += _random_stack(rng, f"stack{index}", rng.sample(nets, 3))
    return Cell(kind, ports, tuple(parts))


def _random_stack(rng, name, nets):
    kind, body = rng.choice([(NFET, "vss"), (PFET, "vdd")])
    sizes = rng.choice([420, 700, 1_500]), on_grid(rng.uniform(2_000, 20_000))
    link = Transistor(kind, *sizes, rng.choice([1, 1, 2, 3]))
    drain, gate, source = nets
    joints = [drain, *(f"{name}_joint{k}" for k in range(rng.choice([1, 2, 5, 14]))), source]
    return [
        Part(f"{name}_link{k}", link, (upper, gate, lower, body))
        for k, (upper, lower) in enumerate(pairwise(joints))
    ]


def _random_device(rng):
    def size(low, high):
        return on_grid(low * (high / low) ** rng.random())

    kind = rng.choice([NFET, NFET, PFET, PFET_LOW_THRESHOLD, "resistor", "capacitor"])
    if kind == "resistor":
        return resistor(size(1_000, 60_000)), ("vss",)
    if kind == "capacitor":
        return capacitor(size(2_000, 20_000), size(2_000, 20_000), rng.randint(1, 3)), ()
    width, length = size(420, 5_000), size(*kind.length_range_nm)
    body = "vss" if kind == NFET else rng.choice(["vdd", "vdd", "vdd", "c"])
    return Transistor(kind, width, length, rng.choice([1, 1, 2, 3, 5, 8, 13, 37])), (body,)


def random_top(seed: int, cells: int = 4) -> Cell:
    rng = random.Random(seed)
    parts = [
        random_cell(rng, f"kind{index}").wired(
            f"cell{index}", a=f"line{rng.randrange(2)}", b_p=f"bus{index % 2}_p", b_m="other"
        )
        for index in range(cells)
    ]
    return Cell(
        "top", (*SUPPLIES, "reset", "other"), (*parts, part("bare", N, "other reset vss vss"))
    )
