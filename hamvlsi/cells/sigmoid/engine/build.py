"""This module characterises one design in ngspice, and builds its fast engine from that."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from hamvlsi.cache import cached
from hamvlsi.cells.sigmoid.design import SigmoidDesign
from hamvlsi.cells.sigmoid.engine.curves import Curves, measure_curves
from hamvlsi.cells.sigmoid.engine.fast import SigmoidEngine
from hamvlsi.cells.sigmoid.engine.noise import Noise, measure_noise
from hamvlsi.circuit.signals import FIRST_SECONDS, played_volts
from hamvlsi.models.system import Floats
from hamvlsi.spice import ngspice
from hamvlsi.variation.instances import instances_of
from hamvlsi.variation.observed import SpiceEngine
from hamvlsi.variation.reference import sample_held
from hamvlsi.variation.trials import MonteCarloRun
from hamvlsi.verification.small_signal import measure_linear

NUDGE = 0.01  # of an amplitude, over the window
SAMPLES_A_MEAN = 16
NEWTON_STEPS = 2


def build_engine(design: SigmoidDesign, monte_carlo: MonteCarloRun) -> SigmoidEngine:
    experiment, size = monte_carlo.judge.experiment, design.system.size
    no_lags = np.zeros((size, size)), np.zeros(size)
    engine = SigmoidEngine(*_characterise(design), design.cells.sigmoid, experiment, *no_lags)
    if design.system.drives:
        engine = replace(engine, signals=_signals(design, engine))
    if experiment.centre is None:
        learns = engine.curves.factors.shape[1] > 1
        return _following(engine, monte_carlo) if learns and monte_carlo.ideal.settles else engine
    linear = measure_linear(design, experiment.centre)
    engine = engine.anchored(linear.rates, linear.drive)
    if design.system.linear or monte_carlo.ideal.still:
        return engine
    return replace(engine, growth=_growth(engine, monte_carlo))


@cached(ngspice.fingerprint)
def _characterise(design: SigmoidDesign) -> tuple[Curves, Noise]:
    instances, static = instances_of(design), _for_dc_sweeps(design)
    # The wiring couples into the held voltages, so their transients need the whole netlist.
    curves = measure_curves(static, instances, partial(sample_held, design, instances))
    return curves, measure_noise(design, instances, curves)


def _for_dc_sweeps(design: SigmoidDesign) -> SigmoidDesign:
    """The design without its wiring's capacitors, and with each held net as one node.

    The capacitors only slow a sweep. A hold draws a current that the running chip does not, and a
    wire's resistance would turn that current into an error of the held voltage.
    """
    if design.extracted is None:
        return design
    held = "|".join(f"{re.escape(nets.u)}_[pm]" for nets in design.hardware.nodes)
    netlist = re.sub(rf"(?m)^(C\d+|R\d+ ({held})(\.\d+)?) .*\n", "", design.extracted)
    return replace(design, extracted=re.sub(rf"(?<= )({held})\.\d+(?= )", r"\1", netlist))


def _signals(design: SigmoidDesign, engine: SigmoidEngine) -> Floats:
    """Each drive's input at every half step, in the sigmoid's own unit.

    Its tanh is the mean over the time that Runge-Kutta's weights give it, so a jump counts in full.
    """
    seconds, unit_volts = engine.experiment.seconds, design.cells.sigmoid.input_unit_volts
    halves = np.arange(2 * len(seconds) * engine.stride + 1)[:, None]
    steps = halves / 2 + (1 + halves % 2) / 3 * (
        np.arange(0.5, SAMPLES_A_MEAN) / SAMPLES_A_MEAN - 0.5
    )
    times = (steps * seconds[0] / engine.stride).clip(FIRST_SECONDS) / design.seconds_per_unit
    volts = [played_volts(design, k, times) for k in range(len(design.system.drives))]
    return np.arctanh(np.tanh(np.array(volts) / unit_volts).mean(axis=-1)).T.copy()


def _following(engine: SigmoidEngine, monte_carlo: MonteCarloRun) -> SigmoidEngine:
    """This engine, with the further rates at each step that make its nominal chip ngspice's.

    The DC curves lack a multiplier's lag, and a chip near a saddle magnifies what that leaves out.
    """
    design, nominal = monte_carlo.design, monte_carlo.no_mismatch
    wanted, full_scale = _outputs_of(monte_carlo.reference, nominal), design.scaling.full_scale
    assert wanted is not None
    states = design.scaling.centre + full_scale * wanted[0]
    slopes = np.array([design.system.jacobian(each) for each in states])
    slopes *= full_scale / full_scale[:, None] / design.seconds_per_unit
    for _ in range(NEWTON_STEPS):
        found = engine.observe(nominal).outputs
        assert found is not None
        misses = np.pad(wanted[0] - found[0], ((1, 0), (0, 0)))
        rates = np.diff(misses, axis=0) / engine.experiment.seconds[0]
        rates -= np.vecdot(slopes, (misses[1:] + misses[:-1])[:, None] / 2)
        engine = replace(engine, leaks=engine.leaks + rates.repeat(engine.stride, axis=0))
    return engine


def _growth(engine: SigmoidEngine, monte_carlo: MonteCarloRun) -> float:
    """The rate of growth that gives the nominal chip the drift of energy that it has in ngspice.

    Lag depends on the swing, and a non-linear network's frequency on its energy.
    """
    design, nominal = monte_carlo.design, monte_carlo.no_mismatch
    system, scaling, seconds = design.system, design.scaling, engine.experiment.seconds

    def drift(outputs: Floats | None) -> float:
        assert outputs is not None and system.energy is not None
        energies = system.energy.value(scaling.centre + scaling.full_scale * outputs[0])
        return np.polyfit(seconds / seconds[-1], energies, 1)[0]

    nudge, wanted = NUDGE / seconds[-1], drift(_outputs_of(monte_carlo.reference, nominal))
    engines = engine, replace(engine, growth=nudge)
    found, nudged = (drift(each.observe(nominal).outputs) for each in engines)
    return float(np.clip(nudge * (wanted - found) / (nudged - found), -10 * nudge, 10 * nudge))


@cached(ngspice.fingerprint)
def _outputs_of(reference: SpiceEngine, mismatch: Floats) -> Floats | None:
    return reference.observe(mismatch).outputs
