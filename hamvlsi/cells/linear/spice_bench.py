"""A bench on which the chip is its netlist in ngspice, at transistor level."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from hamvlsi.cells.linear.bench import SAMPLE_SECONDS, Converter, on_dial
from hamvlsi.cells.linear.design import LinearDesign
from hamvlsi.circuit.deck import both, difference
from hamvlsi.circuit.design import SOURCE_STEP_VOLTS
from hamvlsi.circuit.periphery import Stimulus
from hamvlsi.circuit.testbench import driven_chip, limit_seconds_for, outside, transient
from hamvlsi.models.system import Floats
from hamvlsi.variation.jobs import run_jobs
from hamvlsi.variation.reference import finished

STEP_RADIANS = 0.02  # the trapezoidal rule then slows the fastest mode by 0.003%
STILL_STEP_RADIANS = 1.0  # while the chip is only loaded and read
RAMP_SECONDS = 20e-6  # of the supply
# A tenth of ngspice's default reltol triples the steps, and moves the result by a microvolt.
POWER_UP_TOLERANCES = ".option reltol=1e-3 vntol=1e-4 chgtol=1e-15"


@dataclass(eq=False)
class SpiceBench:
    """It drives one chip, whose devices have no noise. Each run is a simulation of its own."""

    design: LinearDesign  # which gives the pins and the corner
    converter: Converter | None = None
    chip: tuple[str, str] | None = None  # the netlist and its models, if not the nominal ones
    powers_up: bool = False  # every run begins with a dead supply
    chips: int = field(default=1, init=False)
    step_volts: float = field(default=SOURCE_STEP_VOLTS, init=False)
    _bits: Floats = field(init=False)

    @property
    def supply_volts(self) -> float:
        return on_dial(self.design.corner.supply_volts)

    def write(self, bits: Floats) -> None:
        self._bits = bits[0]

    def run_and_hold(self, starts: Floats, seconds: Floats, inputs: Floats | None = None) -> Floats:
        def one(run: int) -> list[float]:
            bench = self.design.sequencer()
            if self.powers_up:
                bench.script.drive(self.design.power_up_seconds + bench.load_seconds)
            bench.load(starts[0, run])
            bench.run(float(seconds[0]))
            times = bench.hold()
            steady = () if inputs is None else inputs[0, run]
            known, shown = self._run(bench.script, starts[0, run], bool(seconds[0]), steady)
            return [float(np.interp(t, known, each)) for t, each in zip(times, shown, strict=True)]

        volts = np.array([run_jobs(one, range(starts.shape[1]))])
        return self.converter.average(volts) if self.converter else volts

    def trace(self, starts: Floats, samples: int) -> Floats:
        def one(state: int) -> Floats:
            bench = self.design.sequencer()
            bench.load(starts[0, state])
            bench.run(samples * SAMPLE_SECONDS, state)
            known, shown = self._run(bench.script, starts[0, state], moving=True)
            times = bench.script.releases[0] + SAMPLE_SECONDS * np.arange(1, samples + 1)
            return np.interp(times, known, shown[state])

        volts = np.array([run_jobs(one, range(starts.shape[1]))])
        return self.converter.sample(volts) if self.converter else volts

    def _run(
        self, script: Stimulus, start: Floats, moving: bool, inputs: Iterable[float] = ()
    ) -> tuple[Floats, list[Floats]]:
        """The times, and the volts on each state's pins."""
        design = self.design
        pins = [outside(design, stem) for stem in design.hardware.output_stems]
        step_seconds = (
            STEP_RADIANS if moving else STILL_STEP_RADIANS
        ) / design.calibrator.size.rate
        if self.powers_up:
            for changes in script.changes.values():
                changes[:1] = [(0, 0), (RAMP_SECONDS, changes[0][1])]
            deck = replace(driven_chip(design, script), ramp_seconds=RAMP_SECONDS, initial={})
            deck = deck.adding([POWER_UP_TOLERANCES])
        else:
            deck = design.guided(driven_chip(design, script))
        saved = [" ".join(both(pin)) for pin in dict.fromkeys(pins)]
        analysis = transient(step_seconds, script.seconds)
        if self.powers_up:  # every net starts at zero, with no operating point
            analysis += " uic"
        steady = zip(design.hardware.input_stems, inputs, strict=False)
        deck = deck.adding([f"V{x} {x} 0 {volts:.7g}" for x, volts in steady], [analysis], saved)
        netlist, models = self.chip or (design.netlist, design.models)
        files = design.files_with(netlist, models, design.hardware.with_start(self._bits, start))
        run = deck.run(files, limit_seconds_for(design, script.seconds / step_seconds))
        vectors = finished(run, script.seconds * (1 - 1e-6))  # the deck rounds its stop time
        return vectors["time"], [difference(vectors, pin) for pin in pins]
