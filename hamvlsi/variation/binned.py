"""This module gives each device the worse of the foundry's mismatch models at its own bias.

The continuous library, which the chip is simulated on, varies only a transistor's threshold. The
binned one also varies its oxide and its subthreshold offset and slope, and has other figures for
the resistors and capacitors. It is not known which is nearer silicon.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.circuit.deck import AC_ANALYSIS, MODELS_FILE, Deck
from hamvlsi.models.system import Floats
from hamvlsi.pdk.devices import Device, Transistor
from hamvlsi.pdk.process import Corner, MismatchModels
from hamvlsi.spice import ngspice
from hamvlsi.variation.devices import NUDGE, Setting, read, reading, setting_of
from hamvlsi.variation.instances import DeviceInstance

# Each gate is swept only this far either way: some of the foundry's bins have no solution at
# voltages far above those that the chip gives them.
STEP_VOLTS, STEPS = 0.03, 5
POINTS = 2 * STEPS + 1


@dataclass(frozen=True, eq=False)
class Spread:
    """A spread is a device's current and its mismatch at each point of a sweep of the gate.

    A resistor or a capacitor has the same values at every point.
    """

    log_amps: Floats
    sigma: Floats  # the standard deviation of that logarithm


@cached(ngspice.fingerprint)
def worse_sigmas(
    instances: Sequence[DeviceInstance], volts: Mapping[str, float], corner: Corner
) -> Floats:
    """For each mismatch parameter, the factor that gives its device the larger spread of current.

    A bias circuit sets currents, and the libraries' thresholds differ, so a transistor's two
    spreads are compared at the same current.

    `volts` holds each net's voltage on the nominal chip, at rest after its release. Do not take it
    during the reset: a closed switch's resistance varies several times more in the binned
    library, and so large a shift of its threshold would overstate its charge injection.
    """
    corner = replace(corner, passives=None)  # their corners scale a value and its spread alike
    settings = [setting_of(instance, volts) for instance in instances]
    distinct = list(dict.fromkeys(settings))
    models = corner.process.models
    own, *others = (
        _spreads(distinct, corner, x) for x in (models.mismatch, *models.other_mismatch)
    )
    factors = {x: max([1.0, *(_ratio(own[x], other[x]) for other in others)]) for x in distinct}
    counts = [len(instance.columns) for instance in instances]
    return np.repeat([factors[each] for each in settings], counts)


def _ratio(own: Spread, other: Spread) -> float:
    rising = np.argsort(other.log_amps)
    sigma = np.interp(own.log_amps[STEPS], other.log_amps[rising], other.sigma[rising])
    return float(sigma / own.sigma[STEPS])


def _spreads(
    settings: Sequence[Setting], corner: Corner, library: MismatchModels
) -> dict[Setting, Spread]:
    """Simulates each device once as it is, and once with each mismatch parameter nudged."""
    sweep = f".dc Vshift {-STEPS * STEP_VOLTS:g} {(STEPS + 0.5) * STEP_VOLTS:g} {STEP_VOLTS}"
    lines = ["Rbias bias 0 1", "Vshift shift 0 0", sweep, AC_ANALYSIS]
    saved, copies = [], {}
    models = library.text(dict.fromkeys(device for device, _ in settings), corner)
    for k, (device, terminals) in enumerate(settings):
        subcircuit, parameters = library.instance(device)
        head = re.findall(rf"(?m)^\.subckt +{subcircuit} .*", models)[0]
        nudges = [{}, *({key: NUDGE} for key in re.findall(r"draw\d+", head))]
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
    deck = Deck("Mismatch of single devices", corner, reltol=1e-7).adding(lines, saved=saved)
    run = deck.run({MODELS_FILE: models})
    return {setting: _spread(run, setting[0], names) for setting, names in copies.items()}


def _spread(run: ngspice.Run, device: Device, names: list[str]) -> Spread:
    if isinstance(device, Transistor):
        sweep = run.require("dc", POINTS)
        amps = [read(sweep, name, device, "id") for name in names]
    else:
        amps = [run.require("ac", 1)[f"i(v{name})"].repeat(POINTS) for name in names]
    nominal, *nudged = np.log(np.abs(amps))
    return Spread(nominal, np.linalg.norm(nudged - nominal, axis=0) / NUDGE)
