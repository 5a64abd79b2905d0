"""The tables that a bench runs a chip from: its pins, its start-up, its states and its register."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.hints import GROUND, POWER
from hamvlsi.circuit.periphery import ADDRESS, BENCH
from hamvlsi.circuit.schematic import Cell, Part
from hamvlsi.circuit.start_up import StartUpStep, logic_ports
from hamvlsi.circuit.testbench import PROBE_FARADS, PROBE_OHMS
from hamvlsi.report.words import OHMS, counted, number, si

if TYPE_CHECKING:
    from hamvlsi.results.circuit import Circuit
    from hamvlsi.results.corners import CornerSweep
    from hamvlsi.variation.sweep import CornerRun

MAX_NAMED_PINS = 4  # analog ones, in one step
PURPOSES = {
    POWER: "The supply",
    GROUND: "Ground",
    "bias": "Every current on the chip mirrors this one",
    "reset": "High loads the start, and the motion begins when it falls",
    "rst_n": "Low holds every neuron, and the motion begins when it rises",
    "zero_n": "Low auto-zeroes the neurons, before each start",
    "hold": "High holds every state, so that a slow converter can read them",
    "every": "High addresses every neuron at once",
    "strobe": "High loads the addressed neuron",
    "in_p": "The start of the addressed neuron",
    "scan_in": "The register's input",
    "scan_a": "The register's first clock",
    "scan_b": "The register's second clock, which must not overlap the first",
    "scan_out": "The register's oldest bit. Shift a word in twice to read it back",
}


class PinRow(NamedTuple):
    """A pin row describes one pin, or both of a differential pair."""

    names: list[str]
    kind: str
    level: str
    purpose: str


def pins(circuit: "Circuit", steps: Sequence[StartUpStep]) -> Iterator[PinRow]:
    design, hardware = circuit.design, circuit.design.hardware
    supply, logic = si(design.corner.supply_volts, "V"), logic_ports(design, steps)
    analog, labels = _analog_outputs(circuit) | _drives(circuit), design.system.labels
    loads = {f"{nets.load}_p": label for nets, label in zip(hardware.nets, labels, strict=False)}
    fixed = {
        POWER: ("supply", supply),
        GROUND: ("supply", si(0.0, "V")),
        "bias": ("current in", si(design.corner.bias_amps, "A")),
    }
    changes = design.stimulus(design.scaling.to_sigmoid(circuit.ideal.start)).changes
    for port, name in hardware.pins.items():
        purpose = PURPOSES.get(port) or circuit.target.port_purposes.get(port, "")
        if port.startswith(ADDRESS):
            purpose = f"Bit {port.removeprefix(ADDRESS)} of the address"
        pair = [port, f"{port[:-1]}m"] if port.endswith("_p") else [port]
        names = [hardware.pins[each] for each in pair]
        if port in fixed:
            yield PinRow([name], *fixed[port], purpose)
        elif port in analog:
            yield PinRow(names, *analog[port])
        elif port.endswith("_p"):
            levels = (sorted({volts for _, volts in changes.get(each, ())}) for each in pair)
            spans = (" to ".join(map(_volts, sorted({*x[:1], *x[-1:]}))) for x in levels)
            level = " and ".join(spans)
            purpose = f"The start of {loads[port]}" if port in loads else purpose
            yield PinRow(names, "analog in", level, purpose or "This network does not use them")
        elif not port.endswith("_m"):
            kind = "logic in" if port in logic else "logic out"
            yield PinRow(names, kind, f"0 or {supply}", purpose)


def _analog_outputs(circuit: "Circuit") -> dict[str, tuple[str, str, str]]:
    """The kind, the level and the purpose of each plus port."""
    design, found = circuit.design, {}
    swings = design.output_gain * design.volts_per_unit * design.scaling.range
    common = design.signal_common_volts
    level = f"up to {si(float(swings.max()), 'V', 2)} apart"
    level += f", about {si(common, 'V', 2)}" if common else ""
    load = f". Made for {si(PROBE_OHMS, OHMS)} and {si(PROBE_FARADS, 'F')}" if design.probed else ""
    for stem, label in zip(design.hardware.output_stems, design.system.labels, strict=False):
        shown = "The addressed state" if design.hardware.periphery.addressed else label
        found[f"{stem}_p"] = "analog out", level, shown + load
    for label, probe in circuit.probes.items():
        if probe.plus.removesuffix("_p") in design.hardware.readout_stems:
            level = f"{si(probe.volts_per_unit, 'V')} apart for a unit above {number(probe.offset)}"
            found[probe.plus] = "analog out", level, f"{label}. The chip error is not judged here"
    return found


def _drives(circuit: "Circuit") -> dict[str, tuple[str, str, str]]:
    def level(volts: float, size: float | None) -> str:
        if size is None:
            return f"{si(volts, 'V')} apart for a unit"
        return f"{si(volts * size, 'V')} times atanh(signal / {size:.4g}) apart"

    return {
        each["plus"]: (
            "analog in",
            f"{level(each['volts_per_unit'], each['full_scale'])}, about "
            + si(each["common_volts"], "V"),
            f"The signal {each['signal']}, from {si(float(lead), 's')} before the motion begins",
        )
        for each, lead in zip(circuit.inputs, circuit.design.signal_lead_seconds, strict=True)
    }


def action(design: Design, step: StartUpStep, logic: set[str]) -> str:
    """What to do in a step, with each pin's name in backquotes."""
    names, count = design.hardware.pins, len(design.register)
    if step.phase == "power":
        bias = f", and feed `{names['bias']}` its current" if design.hardware.biased else ""
        return f"With every input low, raise `{names[POWER]}` to {_volts(step.volts[POWER])}{bias}."
    analog = [f"`{names[x]}` to {_volts(v)}" for x, v in step.volts.items() if x not in logic]
    if len(analog) > MAX_NAMED_PINS:
        analog = [f"the {len(analog)} load pins to their levels in the table of pins"]
    if (address := step.address) is not None:
        analog.insert(0, f"the address to {address}")
    plain = logic.difference(port for port in names if port.startswith(ADDRESS))
    switched = [(f"`{names[x]}`", volts) for x, volts in step.volts.items() if x in plain]
    verbs = {
        "Set": analog,
        "Raise": [name for name, volts in switched if volts],
        "Lower": [name for name, volts in switched if not volts],
    }
    words = " ".join(f"{verb} {', '.join(what)}." for verb, what in verbs.items() if what)
    if step.phase == "shift" and "scan_in" in step.volts:
        return (
            f"For each of the register's {counted(count, 'bit')}, set `{names['scan_in']}` to it."
        )
    return f"{words} The motion runs." if step.phase == "run" else words or "Wait."


class StateRow(NamedTuple):
    """A state row tells where one of the circuit's states is read, and on what scale."""

    label: str
    address: str  # its bits, the highest first
    nets: list[str]
    volts_per_unit: float
    offset: float


def states(circuit: "Circuit") -> Iterator[StateRow]:
    hardware, system = circuit.design.hardware, circuit.design.system
    labels = system.labels_of(system.names) if circuit.bench.exponential else system.labels
    bits = sum(port.startswith(ADDRESS) for port in hardware.pins)
    for k, (label, (probe, _)) in enumerate(zip(labels, circuit.bench.captures, strict=True)):
        ports = (net.removeprefix(BENCH) for net in (probe.plus, probe.minus))
        nets = [hardware.pins.get(port, port) for port in ports]
        yield StateRow(label, f"{k:0{bits}b}", nets, probe.volts_per_unit, probe.offset)


class FieldRow(NamedTuple):
    """A field row describes the bits that one cell takes of the word that is shifted in."""

    places: range  # in that word
    cell: str
    kind: str
    wiring: str
    bits: str


def register(design: Design) -> Iterator[FieldRow]:
    """In the order of shifting, which begins with the bit that is furthest from `scan_in`."""
    word = design.register
    for part, bits in reversed(design.hardware.register_fields):
        assert isinstance(part.of, Cell)
        places = range(len(word) - bits.stop, len(word) - bits.start)
        own = word[places.start : places.stop]
        yield FieldRow(places, part.name, part.of.kind, _wiring(design, part, part.of), own)


def _wiring(design: Design, part: Part, cell: Cell) -> str:
    """The states between which the cell lies."""
    labelled = zip(design.hardware.nets, design.system.labels, strict=False)
    labels = {stem: label for nets, label in labelled for stem in vars(nets).values()}
    labels[POWER] = "the supply"
    nets = dict(zip(cell.ports, part.nets, strict=True))
    stems = {"from": nets.get("in_p"), "to": nets.get("sum_p")}
    named = {way: net.removesuffix("_p").removesuffix("_m") for way, net in stems.items() if net}
    return " ".join(f"{way} {labels.get(stem, stem)}" for way, stem in named.items())


def gain_errors(sweep: "CornerSweep", runs: Sequence["CornerRun"], pins: str) -> list[float]:
    return [sweep.gain_error(run, pins) for run in runs]


def _volts(volts: float) -> str:
    return f"{number(round(float(volts), 4))}\N{NO-BREAK SPACE}V"
