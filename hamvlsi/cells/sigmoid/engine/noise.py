"""This module measures device noise, which ngspice's transient leaves out, and adds it to runs.

A neuron has three kinds. Noise current flows into its summing lines all through the run. The
auto-zero holds one sample of noise as an offset. And the release leaves the noise of the output, at
that instant, on the integrator.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hamvlsi.cells.sigmoid.design import SigmoidDesign
from hamvlsi.cells.sigmoid.engine.curves import Curves
from hamvlsi.circuit.deck import MODELS_FILE, Deck
from hamvlsi.circuit.design import CHIP
from hamvlsi.circuit.testbench import held_nets
from hamvlsi.models.system import Floats, Ints
from hamvlsi.pdk.devices import Device, Resistor, Transistor
from hamvlsi.variation.devices import measure_devices
from hamvlsi.variation.instances import GROUND, DeviceInstance, nets_of
from hamvlsi.variation.jobs import run_jobs
from hamvlsi.variation.spectra import (
    DRIFT_CYCLES,
    HERTZ,
    NOISE_SWEEP,
    band_powers,
    tone_powers,
    tones,
)

STIFF_SIEMENS = 0.01
LIKE_RATIO = 1.25  # neurons whose input currents are this near share a measurement
OWN_WEIGHT = 0.25  # a neuron without synapses has about the noise of this much fan-in


@dataclass(frozen=True, eq=False)
class Noise:
    """Noise holds the spectra of each group of like neurons, in fractions of the full scale.

    Each density is a power spectral density, per hertz.
    """

    groups: Ints  # by neuron
    densities: Floats  # of the output's rate during a run, at `HERTZ`
    held_densities: Floats  # of the rate that the auto-zero samples and holds, at `HERTZ`
    start_errors: Floats  # RMS, of the output at its release
    held_seconds: float  # from the auto-zero to the release; infinite if the chip has no auto-zero


def measure_noise(
    design: SigmoidDesign, instances: Sequence[DeviceInstance], curves: Curves
) -> Noise:
    """ngspice analyses one neuron of each group, so a large chip takes hardly longer."""
    resistors = [instance for instance in instances if isinstance(instance.device, Resistor)]
    siemens = measure_devices(resistors, {}, design.corner).sizes
    by_resistor = {instance.device: each for instance, each in zip(resistors, siemens, strict=True)}
    cells: dict[str, list[DeviceInstance]] = {}
    for instance in instances:
        cells.setdefault(instance.path.split(".")[1].removeprefix("x"), []).append(instance)
    nets, full_volts = nets_of(instances), design.cells.sigmoid.full_scale_volts
    resting = dict(zip(nets, curves.equilibrium_volts, strict=True))
    auto_zeroing = dict(zip(nets, curves.auto_zero_volts, strict=True))

    def measure(state: int) -> tuple[Floats, Floats, float]:
        feeding = [instance for name in _cells_feeding(design, state) for instance in cells[name]]
        part, stems = _Part(design, feeding, by_resistor), design.hardware.nets[state]
        sums, u, out = (_lines(stem) for stem in (stems.sum, stems.u, stems.out))
        hold_nets = held_nets(design)[2 * state : 2 * state + 2]
        # The current that keeps the neuron at rest is its noise. It counts on both summing lines.
        keeper = f"Gkeep {' '.join(sums + u)} {STIFF_SIEMENS}"
        rate_a_volt = 2 * STIFF_SIEMENS / (design.farads * full_volts)
        running = part.density(u, resting, hold_nets, [keeper]) * rate_a_volt**2
        held = 0 * HERTZ
        if design.hardware.auto_zeroes:
            held = part.density(hold_nets, auto_zeroing) * curves.held_gains[state] ** 2
        # While the neuron is loaded, switches join u to its pins and short its summing lines.
        closed = {each.nets[1]: 0.0 for each in feeding if each.role == "neuron load_switch"}
        loading = part.density(out, resting | closed, [*hold_nets, *sums])
        return running, held, math.sqrt(np.trapezoid(loading, HERTZ)) / full_volts

    groups, noisiest = like_neurons(design)
    found = (np.array(each) for each in zip(*run_jobs(measure, noisiest), strict=True))
    densities, held_densities, start_errors = found
    script = design.stimulus()
    held_seconds = script.releases[0] if design.hardware.auto_zeroes else math.inf
    return Noise(groups, densities, held_densities, start_errors, held_seconds)


def noise_rates(
    noise: Noise, seconds: float, steps: int, randoms: Sequence[np.random.Generator]
) -> Floats:
    """What noise adds to the outputs' rates in runs of `seconds`: by run, step and neuron.

    Each run takes its numbers from its own generator.
    """
    # An auto-zero cancels the noise that has no time to change before the run ends.
    slowest = max(HERTZ[0], DRIFT_CYCLES / (noise.held_seconds + seconds))
    powers = tone_powers(noise.densities, seconds, steps, slowest)
    powers[:, :1] += band_powers(noise.held_densities, np.array([slowest, HERTZ[-1]]))
    rates, spare = tones(powers[noise.groups], randoms)
    rates[..., 0] += spare * noise.start_errors[noise.groups] * steps / seconds
    return rates.mT


def like_neurons(design: SigmoidDesign) -> tuple[Ints, list[int]]:
    """Each neuron's group, and the neuron of each group that has the largest fan-in.

    A constant input counts apart, since it alone brings in the noise of its tail and of the bias.
    """
    constants = np.zeros(len(design.hardware.neurons))
    for term in design.hardware.terms:
        if not term.sources:
            constants[term.target] += abs(term.weight)
    weights = np.c_[[each.fan_in for each in design.hardware.neurons], constants]
    levels = np.log1p(weights / OWN_WEIGHT) // math.log(LIKE_RATIO)
    kinds = np.c_[levels, [each.drive for each in design.hardware.neurons]]
    order = np.argsort(-weights[:, 0], kind="stable")
    _, firsts, groups = np.unique(kinds[order], axis=0, return_index=True, return_inverse=True)
    return groups[np.argsort(order)], order[firsts].tolist()


def _cells_feeding(design: SigmoidDesign, state: int) -> list[str]:
    """The names of the bias, the neuron, its synapses, and the activations that drive those."""
    terms = [each for each in design.hardware.terms if each.target == state]
    sources = {source for each in terms for source in each.sources}
    nodes = [state, *sorted(sources & {*range(design.system.size, len(design.hardware.nodes))})]
    names = ["bias", *(design.hardware.nodes[node].out for node in nodes)]
    return names + [design.hardware.synapse_name(each) for each in terms]


def _lines(stem: str) -> list[str]:
    return [f"{CHIP}.{stem}_{side}" for side in "pm"]


@dataclass(frozen=True)
class _Part:
    """A part is some of a chip's devices, with the rest of the chip held still and noiseless."""

    design: SigmoidDesign
    instances: Sequence[DeviceInstance]
    siemens: Mapping[Device, float]  # of each resistor

    def density(
        self,
        across: Sequence[str],
        volts: Mapping[str, float],
        held: Collection[str] = (),
        added: Sequence[str] = (),
    ) -> Floats:
        """The noise density across two nets, with every net biased at `volts` and some `held`."""
        lines = [*self._devices(), *self._pins(volts, held), *added, "Iin 0 vdd 0 ac 1"]
        analysis, corner = f".noise v({','.join(across)}) Iin {NOISE_SWEEP}", self.design.corner
        deck = Deck("Noise", corner).adding(lines, [analysis], ["onoise_spectrum", "onoise_total"])
        devices = (instance.device for instance in self.instances)
        run = deck.run({MODELS_FILE: corner.process.models.nominal(devices, corner)})
        return run.require("noise", len(HERTZ))["onoise_spectrum"] ** 2

    def _devices(self) -> Iterator[str]:
        for k, instance in enumerate(self.instances):
            sizes = (f"{name}={value:g}" for name, value in instance.device.parameters.items())
            yield " ".join([f"X{k}", *instance.nets, instance.device.model, *sizes])
            if isinstance(instance.device, Resistor):
                # ngspice gives no noise to a resistance that is an expression, as the foundry's is.
                # A plain resistor supplies it, and a negative conductance takes back its current.
                ends, siemens = " ".join(instance.nets[:2]), self.siemens[instance.device]
                yield f"Rnoise{k} {ends} {1 / siemens:.9g}"
                yield f"Gnoise{k} {ends} {ends} {-siemens:.9g}"

    def _pins(self, volts: Mapping[str, float], held: Collection[str]) -> Iterator[str]:
        """Holds every net at its operating point, since a noise analysis takes no first guess.

        The analysis lets go of the nets that these devices drive, but for the chip's inputs.
        """
        driven = {
            net
            for each in self.instances
            for net in (each.nets[::2] if isinstance(each.device, Transistor) else each.nets)
        }
        free = driven - {*held, *self.design.hardware.top.ports} | {"bias"}
        for k, net in enumerate(nets_of(self.instances)):
            if net != GROUND:
                yield f"Rpin{k} {net} 0 1 ac={1e18 if net in free else 1e-3} noisy=0"
                yield f"Ipin{k} 0 {net} {volts[net]:.12g}"
