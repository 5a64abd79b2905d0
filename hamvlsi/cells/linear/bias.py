"""The chip makes its own bias: a constant-gm current, and the signals' common-mode level."""

from dataclasses import replace

from hamvlsi.cells.linear.resistors import Branch
from hamvlsi.circuit.schematic import Cell, Part, in_series, part
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import MAX_LENGTH_NM, MIN_WIDTH_NM, NFET, PFET, PFET_LOW_THRESHOLD

COMMON_VOLTS = 0.68  # the typical common mode of every signal, a little above `level`
# The low-threshold PMOS has the least flicker noise, and this length gives it a gain of 240.
PAIR_FINGER = Transistor(PFET_LOW_THRESHOLD, 5_000, 4_000)
# The standard PMOS matches twice as well as the low-threshold one.
SOURCE_FINGER = Transistor(PFET, 3_000, 4_000)
DEGENERATION_OHMS = 130e3


def source(name: str, drain: str, units: int) -> Part:
    """A current source, of about 0.55 uA for each unit."""
    return part(name, replace(SOURCE_FINGER, count=units), f"{drain} pbias vdd vdd")


def sink(name: str, drain: str, gate: str, halves: int) -> Part:
    """A sink of half a unit for each finger. It is long, for little flicker noise and offset."""
    return part(name, Transistor(NFET, 1_000, MAX_LENGTH_NM, halves), f"{drain} {gate} vss vss")


def level_diode(name: str, net: str, units: int) -> Part:
    """In moderate inversion, its voltage hardly moves with the temperature."""
    return part(name, Transistor(NFET, 2_000, 4_000, units), f"{net} {net} vss vss")


def bias_cell(copies: int) -> Cell:
    """A beta multiplier of the amplifiers' own input device gives them a gm that goes as 1 / R.

    Their bandwidth then follows the chip's time scale through the corners and with temperature.
    The `copies` of the last leg hold the gate lines of a large chip steady.
    """
    narrow, wide = (replace(PAIR_FINGER, count=count) for count in (6, 24))
    # With no current, `start` rises and pulls the loop up. The running loop turns it off.
    pull_up = Transistor(PFET, MIN_WIDTH_NM, MAX_LENGTH_NM)
    parts = [
        part("narrow", narrow, "gate gate vdd vdd"),
        part("wide", wide, "nbias gate degenerated vdd"),
        *Branch.of("degeneration", "vdd degenerated", DEGENERATION_OHMS).parts,
        sink("mirror_p", "nbias", "nbias", 2),
        sink("mirror_m", "gate", "nbias", 2),
        *in_series(part("start_up", pull_up, "start vss vdd vdd"), 3),
        sink("start_off", "start", "nbias", 4),
        part("start_kick", Transistor(NFET, MIN_WIDTH_NM, 8_000), "gate start vss vss"),
        sink("feed", "pbias", "nbias", 4 * copies),
        source("diode", "pbias", 2 * copies),
        source("level_feed", "level", 2 * copies),
        level_diode("level_diode", "level", 2 * copies),
    ]
    return Cell("bias", ("pbias", "level", "vdd", "vss"), tuple(parts))
