"""What a draw does to each device, measured alone in ngspice at about the voltages that it sees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hamvlsi.circuit.deck import MODELS_FILE, deck
from hamvlsi.circuit.jig import LIMIT_SECONDS, TEST_HERTZ
from hamvlsi.models.system import Floats
from hamvlsi.pdk.corners import Corner
from hamvlsi.pdk.devices import Device, Resistor, Transistor
from hamvlsi.pdk.mismatch import Drawn, draw_count, mismatch_models
from hamvlsi.spice import ngspice
from hamvlsi.variation.sites import Site

QUANTITIES = ("id", "gm", "vds")
NUDGE = 0.02  # in standard deviations, either way
GATE_STEP_VOLTS, BODY_STEP_VOLTS = 0.02, 0.2  # devices this near share a measurement
LEAST_GATE_VOLTS, DRAIN_VOLTS = 0.2, np.geomspace(0.01, 0.64, 7)
LEAST_AMPS = 1e-9  # whose drop in series stands out of the round-off

Setting = tuple[Device, tuple[float, ...]]  # with the volts on each terminal


@dataclass(frozen=True, eq=False)
class Devices:
    sizes: Floats  # by site: a resistor's siemens or a capacitor's farads, and 1 for a transistor
    slopes: Floats  # by draw: the change of that; for a transistor, of its current over its gm
    series_ohms: (
        Floats  # by site: between a transistor's terminals and the channel that ngspice reads
    )


def polarity(device: Device) -> int:
    return -1 if device.kind.startswith("p") else 1


def reading(path: str, device: Device, quantity: str) -> str:
    """ngspice's name for a quantity of a transistor's operating point."""
    return f"@m.{path}.m{device.model}[{quantity}]"


def read(vectors: Mapping[str, Floats], path: str, device: Device, quantity: str) -> Floats:
    name = reading(path, device, quantity)
    return vectors[{"id": f"i({name})", "vds": f"v({name})"}.get(quantity, name)]


def measure_devices(sites: Sequence[Site], volts: Mapping[str, float], corner: Corner) -> Devices:
    """A threshold shift is nearly a shift of the gate's voltage, but it moves the mobility too."""
    settings = [setting_of(site, volts) for site in sites]
    numbers = {setting: k for k, setting in enumerate(dict.fromkeys(settings))}
    lines, saved = [".option keepopinfo", f".ac lin 1 {TEST_HERTZ} {TEST_HERTZ}"], []
    for (device, terminals), k in numbers.items():
        for copy, draws in enumerate(_nudges(device)):
            name = f"x{k}_{copy}"
            nets = [f"{name}_{t}" if v or not t else "0" for t, v in enumerate(terminals)]
            given = Drawn(device, tuple(draws)).parameters.items()
            lines.append(" ".join([name, *nets, device.model, *(f"{p}={v:.9g}" for p, v in given)]))
            lines += [
                f"V{net} {net} 0 {v:g} ac {int(net == nets[0])}"
                for net, v in zip(nets, terminals, strict=True)
                if net != "0"
            ]
            if isinstance(device, Transistor):
                saved += [reading(name, device, each) for each in QUANTITIES]
            else:
                saved.append(f"i(v{nets[0]})")
    text = deck("Devices", ["Rbias bias 0 1", *lines], saved, reltol=1e-7, corner=corner)
    models = {MODELS_FILE: mismatch_models((site.device for site in sites), corner)}
    run = ngspice.run(text, models, LIMIT_SECONDS)
    found = [_result(run, k, *setting) for setting, k in numbers.items()]
    sizes, slopes, ohms = zip(*(found[numbers[setting]] for setting in settings), strict=True)
    return Devices(np.array(sizes), np.concatenate(slopes), np.array(ohms))


def setting_of(site: Site, volts: Mapping[str, float]) -> Setting:
    """The device with its voltages rounded, and its source at zero, so that like ones are equal."""
    if not isinstance(site.device, Transistor):
        return site.device, (0.0,) * len(site.nets)
    sign = polarity(site.device)
    drain, gate, source, body = (sign * volts[net] for net in site.nets)
    source, across = min(drain, source), abs(drain - source)
    gate = max(round((gate - source) / GATE_STEP_VOLTS) * GATE_STEP_VOLTS, LEAST_GATE_VOLTS)
    body = round((body - source) / BODY_STEP_VOLTS) * BODY_STEP_VOLTS
    drain = DRAIN_VOLTS[np.abs(np.log(DRAIN_VOLTS / max(across, DRAIN_VOLTS[0]))).argmin()]
    return site.device, (sign * float(drain), sign * gate, 0.0, sign * body)


def _nudges(device: Device) -> list[list[float]]:
    """Each draw up, and then each down."""
    up = NUDGE * np.eye(draw_count(device))
    return np.r_[up, -up].tolist()


def _result(
    run: ngspice.Run, number: int, device: Device, terminals: tuple[float, ...]
) -> tuple[float, Floats, float]:
    names = [f"x{number}_{copy}" for copy in range(2 * draw_count(device))]
    if isinstance(device, Transistor):
        rest = run.require("operating", 1)
        amps, gm, volts = (np.ravel([read(rest, x, device, q) for x in names]) for q in QUANTITIES)
        size, values = 1.0, amps / gm.mean()
        ohms = (abs(terminals[0]) - volts[0]) / amps[0] if amps[0] > LEAST_AMPS else 0.0
    else:
        siemens = -np.ravel([run.require("ac", 1)[f"i(v{name}_0)"] for name in names])
        resistive = isinstance(device, Resistor)
        values = siemens.real if resistive else siemens.imag / (2 * np.pi * TEST_HERTZ)
        size, ohms = values.mean(), 0.0
    return size, np.subtract(*np.split(values, 2)) / (2 * NUDGE), ohms
