"""The chip makes its own bias: a constant-gm current, and the signals' common-mode level."""

from dataclasses import replace

from hamvlsi.cells.linear.resistors import Branch
from hamvlsi.circuit.schematic import Cell, Part, in_series, part
from hamvlsi.pdk.process import Process


def source(process: Process, name: str, drain: str, units: int) -> Part:
    """A current source of so many units."""
    return part(name, replace(process.sizes.source_finger, count=units), f"{drain} pbias vdd vdd")


def sink(process: Process, name: str, drain: str, gate: str, halves: int) -> Part:
    """A sink of half a unit for each finger."""
    return part(name, replace(process.sizes.sink_finger, count=halves), f"{drain} {gate} vss vss")


def bias_cell(process: Process, copies: int) -> Cell:
    """A beta multiplier of the amplifiers' own input device gives them a gm that goes as 1 / R.

    Their bandwidth then follows the chip's time scale through the corners and with temperature.
    The `copies` of the last leg hold the gate lines of a large chip steady.
    """
    sizes = process.sizes
    narrow, wide = (replace(sizes.pair_finger, count=count) for count in (6, 24))
    parts = [
        part("narrow", narrow, "gate gate vdd vdd"),
        part("wide", wide, "nbias gate degenerated vdd"),
        *Branch.of(process, "degeneration", "vdd degenerated", sizes.degeneration_ohms).parts,
        sink(process, "mirror_p", "nbias", "nbias", 2),
        sink(process, "mirror_m", "gate", "nbias", 2),
        # With no current, `start` rises and pulls the loop up. The running loop turns it off.
        *in_series(part("start_up", sizes.start_up, "start vss vdd vdd"), 3),
        sink(process, "start_off", "start", "nbias", 4),
        part("start_kick", sizes.start_kick, "gate start vss vss"),
        sink(process, "feed", "pbias", "nbias", 4 * copies),
        source(process, "diode", "pbias", 2 * copies),
        source(process, "level_feed", "level", 2 * copies),
        part("level_diode", replace(sizes.level_finger, count=2 * copies), "level level vss vss"),
    ]
    return Cell("bias", ("pbias", "level", "vdd", "vss"), tuple(parts))
