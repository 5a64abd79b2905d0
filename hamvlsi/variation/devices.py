"""This module measures each device's sensitivity to mismatch, alone in ngspice near its bias."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hamvlsi.circuit.deck import AC_ANALYSIS, MODELS_FILE, TEST_HERTZ, Deck
from hamvlsi.models.system import Floats
from hamvlsi.pdk.devices import Device, Mismatched, Resistor, Transistor
from hamvlsi.pdk.process import Corner
from hamvlsi.spice import ngspice
from hamvlsi.variation.instances import DeviceInstance

QUANTITIES = ("id", "gm", "vds")
NUDGE = 0.02  # in standard deviations, either way
GATE_STEP_VOLTS, BODY_STEP_VOLTS = 0.02, 0.2  # devices this close use one measurement
MIN_GATE_VOLTS, DRAIN_VOLTS = 0.2, np.geomspace(0.01, 0.64, 7)
MIN_AMPS = 1e-9  # below this current, the drop across the series resistance is lost in round-off

Setting = tuple[Device, tuple[float, ...]]  # with the volts on each terminal


@dataclass(frozen=True, eq=False)
class DeviceSensitivities:
    """Device sensitivities say how each mismatch parameter changes its device."""

    sizes: Floats  # by instance: a resistor's siemens, a capacitor's farads, or 1 for a transistor
    # By mismatch parameter: the change of that size or, for a transistor, of its current over gm.
    slopes: Floats
    series_ohms: Floats  # by instance: between a transistor's terminals and its intrinsic channel


def reading(path: str, device: Device, quantity: str) -> str:
    """ngspice's name for a quantity of a transistor's operating point."""
    return f"@m.{path}.m{device.model}[{quantity}]"


def read(vectors: Mapping[str, Floats], path: str, device: Device, quantity: str) -> Floats:
    name = reading(path, device, quantity)
    return vectors[{"id": f"i({name})", "vds": f"v({name})"}.get(quantity, name)]


def measure_devices(
    instances: Sequence[DeviceInstance], volts: Mapping[str, float], corner: Corner
) -> DeviceSensitivities:
    """A threshold shift is nearly a shift of the gate's voltage, but it moves the mobility too."""
    settings, models = [setting_of(each, volts) for each in instances], corner.process.models
    numbers = {setting: k for k, setting in enumerate(dict.fromkeys(settings))}
    lines, saved = [".option keepopinfo", AC_ANALYSIS], []
    for (device, terminals), k in numbers.items():
        for copy, mismatch in enumerate(_nudges(models.draw_count(device))):
            name = f"x{k}_{copy}"
            nets = [f"{name}_{t}" if v or not t else "0" for t, v in enumerate(terminals)]
            given = Mismatched(device, tuple(mismatch)).parameters.items()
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
    deck = Deck("Devices", corner, reltol=1e-7).adding(["Rbias bias 0 1", *lines], saved=saved)
    run = deck.run({MODELS_FILE: models.mismatch.text((each.device for each in instances), corner)})
    found = [_result(run, k, *x, models.draw_count(x[0])) for x, k in numbers.items()]
    sizes, slopes, ohms = zip(*(found[numbers[setting]] for setting in settings), strict=True)
    return DeviceSensitivities(np.array(sizes), np.concatenate(slopes), np.array(ohms))


def setting_of(instance: DeviceInstance, volts: Mapping[str, float]) -> Setting:
    """The device with its voltages rounded, and its source at zero, so that like ones are equal."""
    if not isinstance(instance.device, Transistor):
        return instance.device, (0.0,) * len(instance.nets)
    sign = instance.device.kind.polarity
    drain, gate, source, body = (sign * volts[net] for net in instance.nets)
    source, across = min(drain, source), abs(drain - source)
    gate = max(round((gate - source) / GATE_STEP_VOLTS) * GATE_STEP_VOLTS, MIN_GATE_VOLTS)
    body = round((body - source) / BODY_STEP_VOLTS) * BODY_STEP_VOLTS
    drain = DRAIN_VOLTS[np.abs(np.log(DRAIN_VOLTS / max(across, DRAIN_VOLTS[0]))).argmin()]
    return instance.device, (sign * float(drain), sign * gate, 0.0, sign * body)


def _nudges(count: int) -> list[list[float]]:
    """Each mismatch parameter nudged up, and then each nudged down."""
    up = NUDGE * np.eye(count)
    return np.r_[up, -up].tolist()


def _result(
    run: ngspice.Run, number: int, device: Device, terminals: tuple[float, ...], parameters: int
) -> tuple[float, Floats, float]:
    names = [f"x{number}_{copy}" for copy in range(2 * parameters)]
    if isinstance(device, Transistor):
        dc = run.require("operating", 1)
        amps, gm, volts = (np.ravel([read(dc, x, device, q) for x in names]) for q in QUANTITIES)
        size, values = 1.0, amps / gm.mean()
        ohms = (abs(terminals[0]) - volts[0]) / amps[0] if amps[0] > MIN_AMPS else 0.0
    else:
        siemens = -np.ravel([run.require("ac", 1)[f"i(v{name}_0)"] for name in names])
        resistive = isinstance(device, Resistor)
        values = siemens.real if resistive else siemens.imag / (2 * np.pi * TEST_HERTZ)
        size, ohms = values.mean(), 0.0
    return size, np.subtract(*np.split(values, 2)) / (2 * NUDGE), ohms
