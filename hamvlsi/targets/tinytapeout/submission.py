"""The text files of a Tiny Tapeout submission. Its datasheet is the bench sheet."""

import json
import re

import numpy as np

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.periphery import (
    AUTO_ZERO_SECONDS,
    POWER_UP_SECONDS,
    QUIET_SECONDS,
    SETUP_SECONDS,
)
from hamvlsi.circuit.testbench import PROBE_FARADS, PROBE_OHMS
from hamvlsi.dynamics.linear_reference import LinearReference
from hamvlsi.dynamics.reference import Reference
from hamvlsi.dynamics.scaling import MAX_DRIVE
from hamvlsi.kit.script import DRIVER_FILE, driver_script, has_kit, require_kit
from hamvlsi.models.network import Network
from hamvlsi.models.state_map import StateMap
from hamvlsi.pdk.process import BIAS_AMPS
from hamvlsi.targets.tinytapeout import calibrated, kit_sheet, template, tile
from hamvlsi.targets.tinytapeout.periphery import STROBE_SECONDS
from hamvlsi.targets.tinytapeout.tables import by_state, table

FILES = {
    "info": "info.yaml",
    "verilog": "src/project.v",
    "bench_sheet": "docs/info.md",
    "driver": DRIVER_FILE,
    "licence": template.LICENCE_FILE,
}
NOTICE = "Written by hamvlsi, which writes over any edit."
PURPOSES = {
    "bias": f"bias: {BIAS_AMPS * 1e9:g} nA into the pin",
    "in_p": "load +",
    "in_m": "load -",
    "pad_p": "output +",
    "pad_m": "output -",
    "rst_n": "low holds every neuron, high lets them run",
    "every": "address every neuron; with rst_n high, cancel the offsets of a linear network",
    "strobe": "load the addressed neuron",
    "reset": "high loads the start that the register holds",
    "hold": "high holds every neuron, low lets them run",
    "scan_in": "the register's input",
    "scan_a": "the register's first clock",
    "scan_b": "the register's second clock",
    "scan_out": "the register's last bit",
}
UNVERIFIED = (
    "This design has not been verified. Its chip error is unknown until `hamvlsi build` runs."
)
BODY_HEADING = "## How it works"
OWN_STATES = """\
The network was reduced, so these are the circuit's own states. "Your states", below, gives yours.
"""
WAY_BACK = """\
## Your states

Each state of the network before reduction is its offset, plus each of the circuit's states times
the number under it. The offsets hold the constants of motion, and so belong to this start.

{table}
"""
LOGARITHMS = "The pins load and show logarithms: {}.\n"
ZEROING = """\
Cancel the offsets: hold `rst_n` and `ui_in[6]` high for {zero_us:g} us or more, lower `ui_in[6]`,
   and {setup_us:g} us later lower `rst_n`. The correction is held on capacitors, so go straight on.
   """
CAVEAT = """\
Every figure here is simulated, at the typical corner. A chip's resistors and capacitors move its
time scale and its volts per unit by some tens of percent: load a known state, and read it back.
"""
STEPS = """\
1. Power the chip, feed the bias, and hold `rst_n` low for {power_up:g} s, while the lines settle.
{register}2. {zeroing}Load zero everywhere: set the load pins as for a share of 0, raise
   `ui_in[6]`, and strobe.
3. Lower `ui_in[6]`. For each state, set its address and its load volts, and strobe. Include those
   that start at zero: with mismatch, step 2 alone leaves them a little off.
4. Set the address of the state to watch, wait {quiet_us:g} us, and raise `rst_n`. The motion starts
   at that edge, and the window that it was designed for is {window_ms:.4g} ms.
5. For each other state, lower `rst_n` and repeat from step 2.

To strobe, let the pins stand for {setup_us:g} us, raise `ui_in[7]` for {strobe_us:g} us or more,
and let the pins stand for {setup_us:g} us after it falls. A state is held on a capacitor, so
release it soon.

In the network's own units, a state is (output + less output -) / volts per unit + offset.
{own_states}
{states}
For another start, find (state - offset) / full scale here. For a negative one, swap the two pins.

{loads}"""
SHEET = """\
<!-- {notice} -->
## Bench sheet of {design.name}

{body_heading}

{neurons} transconductance-amplifier neurons and {synapses} synapses follow {equations} in
continuous time. One unit of the network's time takes {design.seconds_per_unit:.5g} s{modes}.
The design's hash is {design.hash}.

{caveat}
## How to test

{pins}
{steps}
{way_back}## External hardware

{hardware}"""
INSTRUMENTS = """\
A {bias_na:g} nA current source, two voltage sources with steps of 1 mV or finer, and an
oscilloscope with two 10x probes. The outputs were designed for a load of {load},
and a 1x probe's capacitance adds to the error. Put no probe on the bias pin, from which it would
take a tenth of the current. Select the project before the current source is on, since the pin is
open until then.
"""


def submission(
    network: Network, design: Design, ideal: Reference, size: str, verdict: str | None
) -> dict[str, str]:
    """The text of each of FILES. Only a chip that is calibrated has a driver."""
    driver = {"driver": driver_script(require_kit(design))} if has_kit(design) else {}
    return driver | {
        "info": _info(network, design, size),
        "verilog": _verilog(design.name),
        "licence": template.licence(),
        "bench_sheet": bench_sheet(network, design, ideal, verdict),
    }


def _purposes(design: Design) -> dict[str, str]:
    """Of each signal pin in use."""
    return {
        pin: PURPOSES.get(port, port.replace("address", "address bit "))
        for port, pin in design.hardware.pins.items()
        if pin not in (tile.POWER, tile.GROUND)
    }


def _info(network: Network, design: Design, size: str) -> str:
    purposes = {re.sub("_in|_out", "", pin): text for pin, text in _purposes(design).items()}
    project: dict[str, object] = {
        "title": network.name,
        "author": network.chip.author,
        "discord": "",
        "description": f"An analog network ({network.model}) of {design.system.size} neurons",
        "language": "Analog",
        "clock_hz": 0,
        "tiles": size,
        "analog_pins": sum(pin in tile.ANALOG_PINS for pin in purposes),
        "uses_3v3": False,
        "top_module": design.name,
        "source_files": ["project.v"],
    }
    buses = {"ui": 8, "uo": 8, "uio": 8, "ua": 6}
    pins = (f"{bus}[{bit}]" for bus, width in buses.items() for bit in range(width))
    pinout: dict[str, object] = {pin: purposes.get(pin, "") for pin in pins}
    lines = [f"# {NOTICE}"]
    for section, values in {"project": project, "pinout": pinout}.items():
        lines += [f"{section}:", *(f"  {key}: {_yaml(each)}" for key, each in values.items())]
    return "\n".join([*lines, "yaml_version: 6", ""])


def _yaml(value: object) -> str:
    """A JSON value is a YAML value, except that YAML joins no surrogate pairs in its escapes."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in text)


def _verilog(module: str) -> str:
    ports = [
        *(f"input wire {name}" for name in (tile.GROUND, tile.POWER, "ena", "clk", "rst_n")),
        *(f"input wire [7:0] {name}" for name in ("ui_in", "uio_in")),
        *(f"output wire [7:0] {name}" for name in ("uo_out", "uio_out", "uio_oe")),
        "inout wire [7:0] ua",
    ]
    body = ",\n".join(f"    {port}" for port in ports)
    return f"// {NOTICE}\n`default_nettype none\n\nmodule {module} (\n{body}\n);\nendmodule\n"


def bench_sheet(
    network: Network,
    design: Design,
    ideal: Reference,
    verdict: str | None = None,
) -> str:
    """It opens with the paragraph `verdict`, or else says that there is none yet."""
    system, modes, own_states, way_back = design.system, "", "", ""
    if network.original or ideal.reduction.removed:
        state_map = ideal.reduction.state_map
        if network.original:
            state_map = network.original.after(state_map)
        own_states, way_back = OWN_STATES, _way_back(design, ideal, state_map)
    if isinstance(ideal, LinearReference):
        hertz = ideal.modes.frequencies / design.seconds_per_unit / (2 * np.pi)
        modes = f", and its modes ring at {', '.join(f'{each:.5g}' for each in hertz)} Hz"
    if system.exponentials:
        named = zip(system.exponentials, system.groups, strict=True)
        own_states = LOGARITHMS.format(" and ".join(f"{x} = exp({q})" for x, q in named))
    if design.state_map:
        caveat = calibrated.caveat(design)
        steps = kit_sheet.use(design, ideal, POWER_UP_SECONDS)
        steps += calibrated.steps(design, ideal, POWER_UP_SECONDS, own_states)
    else:
        caveat, steps = CAVEAT, _uncalibrated_steps(design, ideal, own_states)
    load = f"{tile.PAD_OHMS} ohms and {tile.PAD_FARADS * 1e12:g} pF"
    if design.probed:
        load += f",\nand then a probe of {PROBE_OHMS / 1e6:g} Mohm and {PROBE_FARADS * 1e12:g} pF"
    hardware = INSTRUMENTS.format(bias_na=BIAS_AMPS * 1e9, load=load)
    if has_kit(design):
        hardware = kit_sheet.wiring(design, load)
    sheet = SHEET.format(
        notice=NOTICE,
        body_heading=BODY_HEADING,
        way_back=way_back,
        design=design,
        neurons=design.system.size,
        synapses=design.hardware.synapse_count,
        equations="Hamilton's equations" if system.linear else f"the {network.model} model",
        modes=modes,
        pins=table(("pin", "purpose"), _purposes(design).items()),
        caveat=caveat,
        steps=steps,
        hardware=hardware,
    )
    return with_verdict(sheet, verdict)


def with_verdict(sheet: str, verdict: str | None) -> str:
    """The sheet with another paragraph after its title."""
    title, body = sheet.partition("\n\n")[0], sheet.rpartition(BODY_HEADING)[2]
    return f"{title}\n\n{(verdict or UNVERIFIED).strip()}\n\n{BODY_HEADING}{body}"


def _way_back(design: Design, ideal: Reference, state_map: StateMap) -> str:
    gains = (f"x circuit's {label}" for label in design.system.labels)
    numbers = np.c_[state_map.apply(ideal.start), state_map.offset, state_map.matrix] + 0.0
    rows = ([label, *row] for label, row in zip(state_map.original_labels, numbers, strict=True))
    return WAY_BACK.format(table=table(["your state", "start", "offset", *gains], rows))


def _uncalibrated_steps(design: Design, ideal: Reference, own_states: str) -> str:
    shares = np.linspace(0, MAX_DRIVE, 9)
    loads = zip(shares, *design.exact_load_volts(shares), strict=True)
    plus, minus = design.exact_load_volts(design.scaling.to_sigmoid(ideal.start))
    states = {
        "volts per unit": design.volts_per_unit * design.output_gain,
        "offset": design.scaling.centre,
        "full scale": design.scaling.full_scale,
        "start": ideal.start,
        "load +": plus,
        "load -": minus,
    }
    zeroing = ZEROING.format(zero_us=AUTO_ZERO_SECONDS * 1e6, setup_us=SETUP_SECONDS * 1e6)
    register, bits = "", design.register
    if bits:
        shifting = calibrated.WITH_REGISTER.format(
            count=len(bits), bits=bits, **design.hardware.pins
        )
        register = f"   {shifting}\n"
    return STEPS.format(
        register=register,
        window_ms=ideal.duration * design.seconds_per_unit * 1e3,
        power_up=POWER_UP_SECONDS,
        zeroing=zeroing if design.hardware.auto_zeroes else "",
        quiet_us=QUIET_SECONDS * 1e6,
        setup_us=SETUP_SECONDS * 1e6,
        strobe_us=STROBE_SECONDS * 1e6,
        own_states=own_states,
        states=by_state(design, states),
        loads=table(("share of the full scale", "load +", "load -"), loads),
    )
