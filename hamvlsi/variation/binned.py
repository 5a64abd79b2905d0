"""The worse of the foundry's two mismatch models, for each device at its own operating point.

The continuous library, which the chip is simulated on, varies only a transistor's threshold. The
binned one also varies its oxide and its subthreshold offset and slope, and has other figures for
the resistors and capacitors. It is not known which is nearer silicon.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.circuit.deck import MODELS_FILE, deck
from hamvlsi.circuit.jig import AC_ANALYSIS, LIMIT_SECONDS
from hamvlsi.models.system import Floats
from hamvlsi.pdk.binned import binned_models, binned_name, binned_parameters
from hamvlsi.pdk.corners import Corner
from hamvlsi.pdk.devices import Device, Transistor
from hamvlsi.pdk.mismatch import mismatch_models, with_draws
from hamvlsi.spice import ngspice
from hamvlsi.variation.devices import NUDGE, Setting, read, reading, setting_of
from hamvlsi.variation.sites import Site

# Each gate is swept only this far either way: some of the foundry's bins have no solution at
# voltages far above those that the chip gives them.
STEP_VOLTS, STEPS = 0.03, 5
POINTS = 2 * STEPS + 1


@dataclass(frozen=True, eq=False)
class Spread:
    """At each point of the gate's sweep. A resistor or a capacitor has the same at them all."""

    log_amps: Floats
    sigma: Floats  # the standard deviation of that logarithm


def worse_sigmas(sites: Sequence[Site], volts: Mapping[str, float], corner: Corner) -> Floats:
    """For each draw, the factor that gives its device the larger of the two spreads of current.

    A bias circuit sets currents, and the libraries' thresholds differ, so a transistor's two
    spreads are compared at the same current.

    `volts` holds each net's voltage on the nominal chip, at rest after its release. Do not take it
    during the reset: a closed switch's resistance varies several times more in the binned
    library, and so large a shift of its threshold would overstate its charge injection.
    """
    corner = replace(corner, passives=None)  # their corners scale a value and its spread alike
    settings = [setting_of(site, volts) for site in sites]
    distinct = list(dict.fromkeys(settings))
    devices = list(dict.fromkeys(device for device, _ in distinct))
    models = mismatch_models(devices, corner)
    continuous = _spreads(distinct, corner, models, _continuous_instance)
    models = with_draws(binned_models(devices, corner.transistors))
    binned = _spreads(distinct, corner, models, _binned_instance)
    factors = {each: _factor(continuous[each], binned[each]) for each in distinct}
    return np.repeat([factors[each] for each in settings], [len(site.draws) for site in sites])


def _factor(continuous: Spread, binned: Spread) -> float:
    rising = np.argsort(binned.log_amps)
    sigma = np.interp(continuous.log_amps[STEPS], binned.log_amps[rising], binned.sigma[rising])
    return max(1.0, float(sigma / continuous.sigma[STEPS]))


def _continuous_instance(device: Device) -> tuple[str, dict[str, float]]:
    return device.model, device.parameters


def _binned_instance(device: Device) -> tuple[str, dict[str, float]]:
    return binned_name(device), binned_parameters(device)


def _spreads(
    settings: Sequence[Setting],
    corner: Corner,
    models: str,
    instance: Callable[[Device], tuple[str, dict[str, float]]],
) -> dict[Setting, Spread]:
    """Each device stands once as it is, and once more for each draw, with that draw nudged."""
    sweep = f".dc Vshift {-STEPS * STEP_VOLTS:g} {(STEPS + 0.5) * STEP_VOLTS:g} {STEP_VOLTS}"
    lines = ["Rbias bias 0 1", "Vshift shift 0 0", sweep, AC_ANALYSIS]
    saved, copies = [], {}
    for k, (device, terminals) in enumerate(settings):
        subcircuit, parameters = instance(device)
        head = re.findall(rf"(?m)^\.subckt +{subcircuit} .*", models)[0]
        nudges = [{}, *({draw: NUDGE} for draw in re.findall(r"draw\d+", head))]
        copies[device, terminals] = names = [f"x{k}_{copy}" for copy in range(len(nudges))]
        if isinstance(device, Transistor):
            drain, gate, _, body = terminals
            lines += [f"Vd{k} d{k} 0 {drain:g}", f"Vg{k} g{k} shift {gate:g}"]
            lines.append(f"Vb{k} b{k} 0 {body:g}")
        for name, nudge in zip(names, nudges, strict=True):
            if isinstance(device, Transistor):
                nets = [f"d{k}", f"g{k}", "0", f"b{k}"]
                saved.append(reading(name, device, "id"))
            else:
                nets = [name, *("0" for _ in terminals[1:])]
                lines.append(f"V{name} {name} 0 0 ac 1")
                saved.append(f"i(v{name})")
            given = (f"{key}={value:.9g}" for key, value in (parameters | nudge).items())
            lines.append(" ".join([name, *nets, subcircuit, *given]))
    text = deck("Mismatch of single devices", lines, saved, reltol=1e-7, corner=corner)
    run = ngspice.run(text, {MODELS_FILE: models}, LIMIT_SECONDS)
    return {setting: _spread(run, setting[0], names) for setting, names in copies.items()}


def _spread(run: ngspice.Run, device: Device, names: list[str]) -> Spread:
    if isinstance(device, Transistor):
        sweep = run.require("dc", POINTS)
        amps = [read(sweep, name, device, "id") for name in names]
    else:
        amps = [run.require("ac", 1)[f"i(v{name})"].repeat(POINTS) for name in names]
    nominal, *nudged = np.log(np.abs(amps))
    return Spread(nominal, np.linalg.norm(nudged - nominal, axis=0) / NUDGE)
