"""Transient noise at transistor level, as a check on the fast engine's model of noise.

Every transistor and resistor gets a noise current of its own, which follows that device's operating
point through the auto-zero, the load and the run. Nothing here knows what a neuron is.
"""

import math
from dataclasses import dataclass

import numpy as np
import sigmoid
from scipy.constants import Boltzmann, zero_Celsius

import hamvlsi
from hamvlsi.circuit.deck import Deck, difference
from hamvlsi.circuit.testbench import CHIP, EDGE_SECONDS
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.pdk.devices import Capacitor, Resistor
from hamvlsi.variation.instances import GROUND, nets_of
from hamvlsi.variation.jobs import run_jobs
from hamvlsi.variation.reference import SETTLING_SECONDS

SLOWEST_HERTZ, FASTEST_HERTZ = 0.1, 1e8
TONES = 54  # that make up a device's flicker noise
FINEST_SECONDS = 2.5e-9  # a closed switch and its capacitor settle in some 30 ns
STEP_A_WAIT = 0.25  # before an edge, a step is this fraction of the time that is left
GRID_VOLTS = 0.002  # operating points this near share a measurement of their spectrum
OHMS_A_SQUARE = 2000  # of the poly resistors
MODEL_RUNS = 2000

PERIOD = 2 * np.pi
NETWORKS = {
    "oscillator": sigmoid.hamiltonian(1, -1, q=[0.6], duration=PERIOD),
    "oscillator, ten periods": sigmoid.hamiltonian(1, -1, q=[0.6], duration=10 * PERIOD),
    "oscillator on a tile": sigmoid.hamiltonian(
        1, -1, q=[0.6], duration=PERIOD, chip={"target": "tinytapeout"}
    ),
    "uneven masses": sigmoid.mechanical(
        [[21, -1], [-1, 1.5]], mass=[0.2, 2], q=[0.3, 0.5], duration=1.5
    ),
    "restoring": sigmoid.hamiltonian(1, -1, q=[0.6], self_terms="restoring", duration=PERIOD),
    "memory": hamvlsi.hopfield(0.5 - np.eye(3) / 2, gain=4, u=[0.5, 0.3, -0.2], duration=4),
    "learning": hamvlsi.hebbian(
        [[0, 1]],
        A=1,
        epsilon=1,
        I=[0.5, -0.3],
        gamma=1,
        lambda_=1,
        gain=2,
        x=[0.3, 0.2],
        duration=5,
    ),
}


@dataclass(frozen=True)
class Comparison:
    """The RMS trajectory error that noise alone gives a chip, by each method."""

    model: float
    transient: float
    standard_error: float  # of `transient`, as a fraction of it


def compare(network, runs):
    monte_carlo = monte_carlo_run_of(hamvlsi.netlist(network))
    chip = TransientNoise(monte_carlo)
    squares = monte_carlo.judge.distance(np.array(run_jobs(chip.run, range(runs))), chip.quiet) ** 2
    standard_error = squares.std(ddof=1) / squares.mean() / np.sqrt(runs) / 2
    return Comparison(
        monte_carlo.noise_error(MODEL_RUNS), math.sqrt(squares.mean()), float(standard_error)
    )


class TransientNoise:
    """A Monte Carlo run's nominal chip in its testbench, with and without its devices' noise."""

    def __init__(self, monte_carlo):
        self.monte_carlo, self.bench, design = (
            monte_carlo,
            monte_carlo.reference.bench,
            monte_carlo.design,
        )
        self.files = design.files
        self.samples = self.bench.start_seconds + monte_carlo.judge.experiment.seconds
        self.times, self.forced = self._time_steps()
        self.nets = [net for net in nets_of(monte_carlo.instances) if net != GROUND]
        quiet = self._transient([f".save v({net})" for net in self.nets])
        self.quiet = self._outputs(quiet)
        volts = {net: np.interp(self.times, quiet["time"], quiet[f"v({net})"]) for net in self.nets}
        volts[GROUND] = 0 * self.times
        self.instances = [
            site for site in monte_carlo.instances if not isinstance(site.device, Capacitor)
        ]
        self.white, self.flicker, self.exponents = self._spectra(volts)

    def run(self, seed):
        """The outputs of one noisy run, by sample and state, as fractions of the full scale."""
        into_nets = dict.fromkeys([*self.nets, GROUND], 0.0)
        for site, amps in zip(
            self.instances, self._currents(np.random.default_rng(seed)), strict=True
        ):
            first, second = _ends(site)
            into_nets[first] = into_nets[first] - amps
            into_nets[second] = into_nets[second] + amps
        lines = []
        for k, net in enumerate(self.nets):
            if np.any(into_nets[net]):
                points = zip(self.times, into_nets[net], strict=True)
                table = ",".join(f"{seconds:.9g},{amps:.5g}" for seconds, amps in points)
                lines.append(f"Bnoise{k} 0 {net} i=pwl(time,{table})")
        return self._outputs(self._transient(lines))

    def _time_steps(self):
        """The times at which noise is drawn, and those of them that ngspice must be made to visit.

        A switch that opens keeps the noise of its whole bandwidth, so steps shrink before an edge.
        """
        design, step = self.monte_carlo.design, self.bench.step_seconds
        start = self.monte_carlo.judge.experiment.start
        script = design.stimulus(start, 1.0, SETTLING_SECONDS * design.hardware.auto_zeroes)
        edges = np.unique([at for pin in script.changes.values() for at, _ in pin[1:]])
        edges = edges[edges <= script.releases[0]]
        times, forced = [0.0], []
        while (now := times[-1]) < self.samples[-1] + 2 * step:
            ahead = STEP_A_WAIT * (edges[edges >= now].min(initial=np.inf) - now - EDGE_SECONDS)
            behind = now - edges[edges < now].max(initial=-np.inf) - EDGE_SECONDS / 2
            times.append(now + np.clip(min(ahead, behind), FINEST_SECONDS, step))
            if min(ahead, behind) < step:
                forced.append(times[-1])
        return np.array(times), forced

    def _transient(self, lines):
        step, stop = self.bench.step_seconds, self.samples[-1] + self.bench.step_seconds
        corners = " ".join(f"{seconds:.9g} 0" for seconds in self.forced)
        lines = [*lines, f"Vsteps steps 0 pwl(0 0 {corners})"]
        # Noise is never smooth, so the estimate of truncation error must not choose the steps.
        lines += [".option trtol=1000", f".tran {step:.6g} {stop:.9g} 0 {step:.6g}"]
        vectors = self.bench.deck.adding(lines).run(self.files, 600).require("transient", 1)
        assert vectors["time"][-1] >= self.samples[-1]
        return vectors

    def _outputs(self, vectors):
        """A shuttle's pads show the first state in this run, so that one is read there."""
        design = self.monte_carlo.design
        volts = [difference(vectors, f"{CHIP}.{nets.out}") for nets in design.hardware.nets]
        if design.hardware.periphery.addressed:
            volts[0] = difference(vectors, "bench_pad") / design.output_gain
        sampled = [np.interp(self.samples, vectors["time"], each) for each in volts]
        return np.transpose(sampled) / design.full_scale_volts

    def _spectra(self, volts):
        """By device and time, in A/sqrt(Hz): white noise, and flicker noise at 1 Hz, which has the
        sign of the device's current. And by device, the exponent of the flicker's power.
        """
        numbers, places, signs = {}, [], []
        for site in self.instances:
            first, second = (volts[net] for net in _ends(site))
            terminals = np.transpose([volts[net] - second for net in site.nets])
            points = np.round(terminals / GRID_VOLTS).astype(int).tolist()
            places.append([numbers.setdefault((site.device, *x), len(numbers)) for x in points])
            signs.append(np.sign(first - second))
        white, flicker, exponents = self._measure(list(numbers))[:, np.array(places)]
        return white, flicker * signs, exponents.max(axis=1)

    def _measure(self, points):
        """Each device alone between voltage sources, which take its whole noise current."""
        lines = ["Rbias bias 0 1", "Iin 0 total 0 ac 1", "Rtotal total 0 1 noisy=0"]
        for k, (device, *terminals) in enumerate(points):
            nets = [f"n{k}_{t}" if v or not t else GROUND for t, v in enumerate(terminals)]
            sizes = (f"{name}={value:g}" for name, value in device.parameters.items())
            lines.append(" ".join([f"X{k}", *nets, device.model, *sizes]))
            held = zip(nets, terminals, strict=True)
            lines += [f"V{net} {net} 0 {v * GRID_VOLTS:g}" for net, v in held if net != GROUND]
            lines.append(f"F{k} 0 total V{nets[0]} 1")
        corner = self.monte_carlo.design.corner
        deck = Deck("Devices", corner).adding(lines, [".noise v(total) Iin dec 1 1 10 1"])
        spectra = deck.run(self.files, 600).require("noise", 2)
        found = []
        for k, (device, *_) in enumerate(points):
            if isinstance(device, Resistor):  # ngspice leaves the foundry's resistor noiseless
                ohms = OHMS_A_SQUARE * device.length_nm / device.width_nm / device.count
                kelvin = corner.celsius + zero_Celsius
                found.append([np.sqrt(4 * Boltzmann * kelvin / ohms), 0, 0])
                continue
            name = f"onoise.m.x{k}.m{device.model}"
            (total, _), (at_1, at_10) = spectra[name], spectra[f"{name}.1overf"]
            exponent = 2 * np.log10(at_1 / at_10) if at_10 else 0.0
            found.append([np.sqrt(total**2 - at_1**2), at_1, exponent])
        return np.transpose(found)

    def _currents(self, random):
        """By device and time. Each value is the mean of the noise over its step."""
        steps = np.gradient(self.times)
        white = self.white * random.standard_normal(self.white.shape) / np.sqrt(2 * steps)
        white[:, 0] = 0  # the operating point would take it for a steady current
        # One tone at a random place in each band gives the right power over many runs.
        width = np.log(FASTEST_HERTZ / SLOWEST_HERTZ) / TONES
        hertz = SLOWEST_HERTZ * np.exp(width * (np.arange(TONES) + random.random(TONES)))
        tones = np.exp(2j * np.pi * np.outer(hertz, self.times)) * np.sinc(np.outer(hertz, steps))
        phasors = random.standard_normal((len(self.instances), 2 * TONES)).view(complex)
        powers = width * hertz ** (1 - self.exponents[:, None])
        return white + self.flicker * ((phasors * np.sqrt(powers)) @ tones).real


def _ends(site):
    """A resistor's two ends, or a transistor's drain and source."""
    return site.nets[0], site.nets[1 if isinstance(site.device, Resistor) else 2]
