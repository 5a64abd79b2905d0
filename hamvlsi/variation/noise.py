"""Device noise, which ngspice's transient leaves out: its spectra, and what it does to a run.

A neuron has three kinds. Noise current flows into its summing lines all through the run. The
auto-zero holds one sample of noise as an offset. And the release leaves the noise of the output, at
that instant, on the integrator.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.integrate import cumulative_trapezoid

from hamvlsi.circuit.deck import MODELS_FILE, deck
from hamvlsi.circuit.design import Design
from hamvlsi.circuit.jig import LIMIT_SECONDS
from hamvlsi.circuit.stimulus import stimulus
from hamvlsi.circuit.testbench import CHIP, kept_nets
from hamvlsi.models.system import Floats, Ints
from hamvlsi.pdk.devices import Device, Resistor, Transistor
from hamvlsi.pdk.models import models_for
from hamvlsi.spice import ngspice
from hamvlsi.variation.curves import Curves
from hamvlsi.variation.devices import measure_devices
from hamvlsi.variation.jobs import run_jobs
from hamvlsi.variation.sites import GROUND, Site, nets_of

POINTS_A_DECADE = 8
# From the drift of a chip that is used for some seconds, to beyond the bandwidth of any switch.
HERTZ = np.logspace(-1, 8, 9 * POINTS_A_DECADE + 1)
BENCH_HERTZ = 250e3  # the bandwidth of a bench that takes 500,000 samples a second
# Over a time t, flicker noise drifts by twice the power that it has above DRIFT_CYCLES / t.
DRIFT_CYCLES = math.exp(-np.euler_gamma) / (2 * math.pi)
STIFF_SIEMENS = 0.01
LIKE_RATIO = 1.25  # neurons whose input currents are this near share a measurement
OWN_WEIGHT = 0.25  # a neuron without synapses has about the noise of this much fan-in


@dataclass(frozen=True, eq=False)
class Noise:
    """By group of like neurons, in fractions of the full scale. A density is a power a hertz."""

    groups: Ints  # by neuron
    densities: Floats  # of the output's rate during a run, at `HERTZ`
    held_densities: Floats  # of the rate that the auto-zero samples and holds, at `HERTZ`
    start_errors: Floats  # RMS, of the output at its release
    held_seconds: float  # from the auto-zero to the release; infinite if the chip has no auto-zero


def measure_noise(design: Design, sites: Sequence[Site], curves: Curves) -> Noise:
    """ngspice analyses one neuron of each group, so a large chip takes hardly longer."""
    resistors = [site for site in sites if isinstance(site.device, Resistor)]
    siemens = measure_devices(resistors, {}, design.corner).sizes
    by_resistor = {site.device: each for site, each in zip(resistors, siemens, strict=True)}
    cells: dict[str, list[Site]] = {}
    for site in sites:
        cells.setdefault(site.path.split(".")[1].removeprefix("x"), []).append(site)
    nets, full_volts = nets_of(sites), design.cells.sigmoid.full_scale_volts
    resting = dict(zip(nets, curves.rest_volts, strict=True))
    zeroing = dict(zip(nets, curves.zeroing_volts, strict=True))

    def measure(state: int) -> tuple[Floats, Floats, float]:
        its_sites = [site for name in _cells_feeding(design, state) for site in cells[name]]
        part, stems = _Part(design, its_sites, by_resistor), design.nets[state]
        sums, u, out = (_lines(stem) for stem in (stems.sum, stems.u, stems.out))
        kept = kept_nets(design)[2 * state : 2 * state + 2]
        # The current that keeps the neuron at rest is its noise. It counts on both summing lines.
        keeper = f"Gkeep {' '.join(sums + u)} {STIFF_SIEMENS}"
        rate_a_volt = 2 * STIFF_SIEMENS / (design.farads * full_volts)
        running = part.density(u, resting, kept, [keeper]) * rate_a_volt**2
        held = 0 * HERTZ
        if design.zeroes:
            held = part.density(kept, zeroing) * curves.kept_gains[state] ** 2
        # While the neuron is loaded, switches join u to its pins and short its summing lines.
        closed = {site.nets[1]: 0.0 for site in its_sites if site.role == "neuron load_switch"}
        loading = part.density(out, resting | closed, [*kept, *sums])
        return running, held, math.sqrt(np.trapezoid(loading, HERTZ)) / full_volts

    groups, noisiest = like_neurons(design)
    found = (np.array(each) for each in zip(*run_jobs(measure, noisiest), strict=True))
    densities, held_densities, start_errors = found
    script = stimulus(design, np.zeros(design.system.size), 1.0)
    held_seconds = script.releases[0] if design.zeroes else math.inf
    return Noise(groups, densities, held_densities, start_errors, held_seconds)


def noise_rates(
    noise: Noise, seconds: float, steps: int, randoms: Sequence[np.random.Generator]
) -> Floats:
    """What noise adds to the outputs' rates in runs of `seconds`: by run, step and neuron.

    Each run takes its numbers from its own generator.
    """
    # An auto-zero cancels the noise that has no time to change before the run ends.
    slowest = max(HERTZ[0], DRIFT_CYCLES / (noise.held_seconds + seconds))
    # The noise is a sum of tones, which repeats after two runs. Each has the power of its band.
    edges = np.clip((np.arange(steps + 1) + 0.5) / (2 * seconds), slowest, BENCH_HERTZ)
    powers = _powers(noise.densities, np.r_[slowest, edges])
    powers[:, :1] += _powers(noise.held_densities, np.array([slowest, HERTZ[-1]]))
    powers[:, 1:] /= 4  # the transform adds each tone to its conjugate
    size, amplitudes = len(noise.groups), np.sqrt(powers)[noise.groups]
    normal = np.array([each.standard_normal((size, 2 * len(edges))) for each in randoms])
    rates = np.fft.irfft(normal.view(complex) * amplitudes, norm="forward")[..., :steps]
    # The transform leaves out the second number, which is the imaginary part of the constant.
    rates[..., 0] += normal[..., 1] * noise.start_errors[noise.groups] * steps / seconds
    return rates.mT


def _powers(densities: Floats, edges: Floats) -> Floats:
    """By group, the power in each band from one of these frequencies to the next."""
    below = cumulative_trapezoid(densities, HERTZ, initial=0)
    return np.diff([np.interp(edges, HERTZ, each) for each in below])


def like_neurons(design: Design) -> tuple[Ints, list[int]]:
    """Each neuron's group, and the neuron of each group that has the largest fan-in.

    A constant input counts apart, since it alone brings in the noise of its tail and of the bias.
    """
    constants = np.zeros(len(design.neurons))
    for each in design.connections:
        if not each.term.sources:
            constants[each.term.target] += abs(each.term.weight)
    weights = np.c_[[each.fan_in for each in design.neurons], constants]
    levels = np.log1p(weights / OWN_WEIGHT) // math.log(LIKE_RATIO)
    kinds = np.c_[levels, [each.drive for each in design.neurons]]
    order = np.argsort(-weights[:, 0], kind="stable")
    _, firsts, groups = np.unique(kinds[order], axis=0, return_index=True, return_inverse=True)
    return groups[np.argsort(order)], order[firsts].tolist()


def _cells_feeding(design: Design, state: int) -> list[str]:
    """The names of the bias, the neuron, its synapses, and the activations that drive those."""
    synapses = [each for each in design.connections if each.term.target == state]
    sources = {source for each in synapses for source in each.term.sources}
    nodes = [state, *sorted(source for source in sources if source >= design.system.size)]
    names = ["bias", *(design.nodes[node].out for node in nodes)]
    return names + [design.wire(each).name for each in synapses]


def _lines(stem: str) -> list[str]:
    return [f"{CHIP}.{stem}_{side}" for side in "pm"]


@dataclass(frozen=True)
class _Part:
    """Some of a chip's devices. The rest of the chip stands still, and has no noise."""

    design: Design
    sites: Sequence[Site]
    siemens: Mapping[Device, float]  # of each resistor

    def density(
        self,
        across: Sequence[str],
        volts: Mapping[str, float],
        held: Collection[str] = (),
        added: Sequence[str] = (),
    ) -> Floats:
        """Of the voltage across two nets at `HERTZ`, with every net at `volts` and some `held`."""
        lines = [*self._devices(), *self._pins(volts, held), *added, "Iin 0 vdd 0 ac 1"]
        sweep = f"dec {POINTS_A_DECADE} {HERTZ[0]:g} {HERTZ[-1] * 1.001:g}"
        lines.append(f".noise v({','.join(across)}) Iin {sweep}")
        corner = self.design.corner
        text = deck("Noise", lines, ["onoise_spectrum", "onoise_total"], 1e-4, corner)
        models = {MODELS_FILE: models_for((site.device for site in self.sites), corner)}
        run = ngspice.run(text, models, LIMIT_SECONDS)
        return run.require("noise", len(HERTZ))["onoise_spectrum"] ** 2

    def _devices(self) -> Iterator[str]:
        for k, site in enumerate(self.sites):
            sizes = (f"{name}={value:g}" for name, value in site.device.parameters.items())
            yield " ".join([f"X{k}", *site.nets, site.device.model, *sizes])
            if isinstance(site.device, Resistor):
                # ngspice gives no noise to a resistance that is an expression, as the foundry's is.
                # A plain resistor supplies it, and a negative conductance takes back its current.
                ends, siemens = " ".join(site.nets[:2]), self.siemens[site.device]
                yield f"Rnoise{k} {ends} {1 / siemens:.9g}"
                yield f"Gnoise{k} {ends} {ends} {-siemens:.9g}"

    def _pins(self, volts: Mapping[str, float], held: Collection[str]) -> Iterator[str]:
        """Holds every net at its operating point, since a noise analysis takes no first guess.

        The analysis lets go of the nets that these devices drive, but for the chip's inputs.
        """
        driven = {
            net
            for site in self.sites
            for net in (site.nets[::2] if isinstance(site.device, Transistor) else site.nets)
        }
        free = driven - {*held, *self.design.top.ports} | {"bias"}
        for k, net in enumerate(nets_of(self.sites)):
            if net != GROUND:
                yield f"Rpin{k} {net} 0 1 ac={1e18 if net in free else 1e-3} noisy=0"
                yield f"Ipin{k} 0 {net} {volts[net]:.12g}"
