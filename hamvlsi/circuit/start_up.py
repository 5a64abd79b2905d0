"""What a bench does to a chip's pins from power-up to its first run, read from the stimulus."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.hints import POWER
from hamvlsi.circuit.periphery import ADDRESS, Stimulus
from hamvlsi.dynamics.reference import Reference

Phase = Literal["power", "shift", "load", "run"]


class StartUpStep(NamedTuple):
    """A start-up step sets some pins, and then waits."""

    phase: Phase
    volts: dict[str, float]  # by port
    seconds: float
    address: int | None = None  # that the address pins then give, if it sets any


def start_up(design: Design, ideal: Reference) -> list[StartUpStep]:
    """The steps of the phase "shift" are those of a bit of 1. They are repeated for every bit."""
    supply_volts, window = design.corner.supply_volts, ideal.duration * design.seconds_per_unit
    steps = [StartUpStep("power", {POWER: supply_volts}, design.power_up_seconds)]
    if design.register:
        (shifting := Stimulus()).shift([1], supply_volts)
        steps += _steps(shifting, "shift", shifting.seconds)
    script = design.stimulus(design.scaling.to_sigmoid(ideal.start), window)
    release = script.releases[0]
    first, *loading = _steps(script, "load", release)
    # It leaves out the pins that stay low, and so also brings the chip back from a run.
    used = {port: x for port, x in first.volts.items() if x or len(script.changes[port]) > 1}
    steps += [first._replace(volts=used, seconds=max(first.seconds, script.settling_seconds))]
    steps += loading
    changes = script.changes.items()
    released = {port: volts for port, each in changes for at, volts in each if at == release}
    return [*steps, StartUpStep("run", released, window + design.pin_delay_seconds)]


def logic_ports(design: Design, steps: Sequence[StartUpStep]) -> set[str]:
    """The inputs that are only ever at a supply."""
    settings = [each for step in steps for each in step.volts.items()]
    analog = {port for port, volts in settings if volts not in (0, design.corner.supply_volts)}
    return {*design.stimulus().changes, *(port for port, _ in settings)} - analog


def _steps(script: Stimulus, phase: Phase, until: float) -> list[StartUpStep]:
    changes: dict[float, dict[str, float]] = defaultdict(dict)
    for port, each in script.changes.items():
        for seconds, volts in each:
            changes[seconds][port] = volts
    times = [*sorted(seconds for seconds in changes if seconds < until), until]
    steps, bits = [], dict[int, bool]()
    for begin, end in pairwise(times):
        levels = changes[begin]
        moved = {int(x.removeprefix(ADDRESS)): bool(levels[x]) for x in levels if ADDRESS in x}
        bits |= moved
        address = sum(high << bit for bit, high in bits.items()) if moved else None
        steps.append(StartUpStep(phase, levels, end - begin, address))
    return steps
