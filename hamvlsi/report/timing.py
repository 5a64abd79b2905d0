"""The timing diagram of a start-up sequence. Each step is as wide as the next, however long."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from markupsafe import Markup

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.periphery import ADDRESS
from hamvlsi.circuit.start_up import StartUpStep, logic_ports
from hamvlsi.report.svg import LETTER, box, moved, path, svg, text, upright
from hamvlsi.report.words import si

WIDTH, ROW, HIGH = 440, 28, 16
TOP, BOTTOM = 24, 58  # the room for the steps' numbers, and for their times
FIRST_STEPS, LAST_STEPS = 11, 3  # that are shown of a long sequence
ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"

Levels = list[tuple[float, ...]]  # of a row's pins, in each step


def timing_diagram(design: Design, steps: Sequence[StartUpStep]) -> Markup:
    shown: list[int | None] = [*range(len(steps))]
    if len(steps) > FIRST_STEPS + LAST_STEPS + 1:
        shown[FIRST_STEPS:-LAST_STEPS] = [None]
    rows = dict(_rows(design, steps))
    left = 8 + LETTER * max(map(len, [*rows, "the states"]))
    width, floor = (WIDTH - left - 4) / len(shown), TOP + ROW * (len(rows) + 1)
    parts = []
    for column, k in enumerate(shown):
        x = left + width * (column + 0.5)
        parts += [path(f"M{x - width / 2:.1f} {TOP - 6}V{floor}", "grid")]
        parts += [text(ELLIPSIS if k is None else str(k + 1), x, TOP - 10, "middle name")]
        if k is not None:
            parts += [upright(si(steps[k].seconds, "s"), x + 4, floor + 2, "end")]
    parts += [text("step", left - 6, TOP - 10, "end"), text("lasts", left - 6, floor + 16, "end")]
    for row, (name, (levels, kind)) in enumerate(rows.items()):
        seen = [levels[FIRST_STEPS - 1 if k is None else k] for k in shown]
        wave = _logic(seen, width) if kind == "logic" else "".join(_bus(seen, width, kind))
        parts += [moved([text(name, -6, 12, "end net"), wave], left, TOP + ROW * row)]
    motion = [text("the states", -6, 12, "end"), _motion(width * (len(shown) - 1), width)]
    parts += [moved(motion, left, floor - ROW)]
    if None in shown:
        parts += [path(box(left + width * FIRST_STEPS, TOP - 4, width, floor - TOP + 4), "gap")]
    return svg("The timing of the start-up sequence", (WIDTH, floor + BOTTOM), parts, "timing")


def _rows(design: Design, steps: Sequence[StartUpStep]) -> Iterator[tuple[str, tuple[Levels, str]]]:
    """By name, each with its kind. The address and the analog inputs each share a row."""
    pins, logic = design.hardware.pins, logic_ports(design, steps)
    driven = [port for port in pins if any(port in step.volts for step in steps)]
    address = [port for port in driven if port.startswith(ADDRESS)]
    names = {x: x if pins[x] == x else f"{pins[x]} {x}" for x in driven if x not in address}
    groups = {name: ([x], "logic") for x, name in names.items() if x in logic}
    groups["address"] = address, "address"
    groups["load pins"] = [port for port in driven if port not in logic], "analog"
    for name, (ports, kind) in groups.items():
        now, levels = dict.fromkeys(ports, 0.0), []
        for step in steps:
            now |= {port: volts for port, volts in step.volts.items() if port in now}
            levels.append(tuple(now.values()))
        if ports:
            yield name, (levels, kind)


def _logic(levels: Levels, width: float) -> str:
    edges = "".join(f"V{0 if volts else HIGH}h{width:.1f}" for (volts,) in levels)
    return path(f"M0 {HIGH}{edges}", "device")


def _bus(levels: Levels, width: float, kind: str) -> Iterator[str]:
    left = 0.0
    for volts, same in groupby(levels):
        length = width * len([*same])
        outline = f"l3 -8h{length - 6:.1f}l3 8l-3 8h{6 - length:.1f}z"
        yield path(f"M{left:.1f} {HIGH / 2}{outline}", "device")
        words = str(sum(2**bit for bit, each in enumerate(volts) if each))
        if kind == "analog":
            words = "set" if any(volts) else "0"
        if LETTER * len(words) < length - 2:
            yield text(words, left + length / 2, 12)
        left += length


def _motion(start: float, width: float) -> str:
    """A sign that the states move in the last step. It is no simulation."""
    points = (f"{start + width * k / 24:.1f},{8 - 8 * math.sin(k / 2):.1f}" for k in range(25))
    return path(f"M0 8L{' '.join(points)}", "circuit")
