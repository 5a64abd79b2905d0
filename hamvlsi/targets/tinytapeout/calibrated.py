"""The bench sheet's steps for a chip that makes its own bias, and is calibrated at its pins."""

import math

import numpy as np

from hamvlsi.circuit.design import Design
from hamvlsi.circuit.periphery import SETUP_SECONDS
from hamvlsi.dynamics.reference import Reference
from hamvlsi.kit.script import chip_seconds, require_kit
from hamvlsi.models.state_map import StateMap
from hamvlsi.targets.tinytapeout.tables import by_state

CAVEAT = """\
**Every number here is that of the nominal chip**, simulated at the typical corner. A real chip has
its own time scale, {own} and output map. It meets its chip error only with those,
which `hamvlsi calibrate` finds.
"""
WITH_REGISTER = """\
Shift in the register's {count} bits, from left to right. For each, set `{scan_in}`, pulse
   `{scan_a}` high, and then pulse `{scan_b}` high. The two must never be high together. Let each
   level last 1 us or more. Before a bit's pulses, `{scan_out}` shows the bit that went in {count}
   bits earlier, so shifting twice reads the register back. It forgets its bits without power.

       {bits}
"""
WITHOUT_REGISTER = "This chip's weights are fixed, so it has no register to load."
STEPS = """\
1. Power the chip with every input low, and wait {power_up:g} s. It makes its own bias. The mean of
   the two outputs is its common mode, nominally {common:.3f} V. Give the load pins that mean too.
2. {register}
3. Raise `{hold}`. For each state, even one that starts at zero, set its address and its load
   volts, and strobe.
4. Set the address of the state to watch, wait {wait_us:g} us, and lower `{hold}`. The outputs
   show the motion {delay_ns:.0f} ns late. It was designed for a window of {window_ms:.4g} ms.
5. For each other state, repeat from step 3. Or raise `{hold}` during the run, which holds every
   state, and read each one {wait_us:g} us after setting its address.

To strobe, let the pins stand for {setup_us:g} us, raise `{strobe}` for {load_us:g} us or more,
and let the pins stand for {setup_us:g} us after it falls. A state is held on a capacitor, so
release it or read it soon.
{own_states}
{starts}
For another start, (load + less load -) at each address is the volts below, plus each state times
the number under it. Throughout its motion, each state must stay within its range of its offset.

{loads}
A running state, in the network's own units, is the constant below, plus (output + less output -) at
each address times the number under it.

{outputs}"""
PROGRAMMED_STEPS = """\
1. Power the chip with every input low, and wait {power_up:g} s. It makes its own bias.
2. {register}
3. The register holds the weights and the start. With `{hold}` high, raise `{reset}` for
   {load_us:g} us or more, which loads every state, and lower it.
4. Set the address of the state to watch, wait {wait_us:g} us, and lower `{hold}`. The outputs
   show the motion {delay_ns:.0f} ns late. This network's window is {window_ms:.4g} ms.
5. For each other state, repeat from step 3. Or raise `{hold}` during the run, which holds every
   state, and read each one {wait_us:g} us after setting its address.

For another network or another start, `hamvlsi program` gives the nominal chip's bits, and
`hamvlsi calibrate --chip` runs it on the real one.
{own_states}
A running state, in the network's own units, is the constant below, plus (output + less output -) at
each address times the number under it.

{outputs}"""


def caveat(design: Design) -> str:
    if design.hardware.programmable:
        return CAVEAT.format(own="bits")
    return CAVEAT.format(own="trims, load volts" if design.register else "load volts")


def steps(design: Design, ideal: Reference, power_up_seconds: float, own_states: str) -> str:
    pins, register = design.hardware.pins, WITHOUT_REGISTER
    if bits := design.register:
        register = WITH_REGISTER.format(count=len(bits), bits=bits, **pins)
    load_seconds, read_seconds = chip_seconds(require_kit(design))
    words = {
        **pins,
        "power_up": power_up_seconds,
        "register": register,
        "load_us": math.ceil(load_seconds * 1e6),
        "wait_us": math.ceil(read_seconds * 1e6),
        "delay_ns": design.pin_delay_seconds * 1e9,
        "window_ms": ideal.duration * design.seconds_per_unit * 1e3,
        "own_states": own_states,
        "outputs": _map_table(design, output_map(design), "constant", "x volts of {}"),
    }
    if design.hardware.programmable:
        return PROGRAMMED_STEPS.format(**words)
    plus, minus = design.exact_load_volts(design.scaling.to_sigmoid(ideal.start))
    starts = {"offset": design.scaling.centre, "range": design.scaling.range}
    starts |= {"start": ideal.start, "load +": plus, "load -": minus}
    return STEPS.format(
        **words,
        common=np.mean([plus, minus]),
        setup_us=SETUP_SECONDS * 1e6,
        starts=by_state(design, starts),
        loads=_map_table(design, load_map(design), "volts", "x {}"),
    )


def load_map(design: Design) -> StateMap:
    """From a start to the differential volts that load it."""
    scaling, size = design.scaling, design.system.size
    at_centre, *moved = map(design.input_volts, np.r_[np.zeros((1, size)), np.eye(size)])
    matrix = (np.array(moved) - at_centre).T / scaling.full_scale
    return StateMap(matrix, at_centre - matrix @ scaling.centre)


def output_map(design: Design) -> StateMap:
    """From the differential volts at the outputs to the states."""
    assert design.state_map
    per_volt = 1 / (design.volts_per_unit * design.output_gain)
    return design.state_map.after(StateMap(np.diag(per_volt), design.scaling.centre))


def _map_table(design: Design, linear: StateMap, constant: str, heading: str) -> str:
    gains = zip(map(heading.format, design.system.labels), linear.matrix.T + 0.0, strict=True)
    return by_state(design, {constant: linear.offset + 0.0, **dict(gains)})
