"""The piecewise cell library, as one value."""

from dataclasses import replace

from hamvlsi.cells.linear.checks import calibrated_small_signal, checks
from hamvlsi.cells.linear.engine import LinearEngine, build_engine
from hamvlsi.cells.linear.library import LINEAR, replay_engine
from hamvlsi.cells.linear.replay import with_departure, with_lag_gain
from hamvlsi.cells.piecewise.design import PiecewiseDesign, design_chip
from hamvlsi.cells.piecewise.engine import PiecewiseEngine
from hamvlsi.cells.piecewise.field import measure_field, readout_checks
from hamvlsi.circuit.design import Design
from hamvlsi.models.network import Network
from hamvlsi.pdk.sky130.process import SKY130
from hamvlsi.registry import target_named
from hamvlsi.variation.trials import Engines, MonteCarloRun
from hamvlsi.verification.verdict import Check

MAX_STATES = 16  # the work of planning a calibration grows as the fifth power of this


def _obstacle(network: Network) -> str | None:
    system, chip = network.system, network.chip
    if system.linear and not system.parametric:
        return "its flow is linear"
    if not system.paired and any(len(each.functions) > 1 for each in system.terms):
        return "they have no multiplier, for a weight that learns"
    if not (system.paired or system.drives):
        return "a memory with no drive is judged on where it settles, and needs no calibration"
    if chip.weights == "fixed":
        return "they need their trims"
    if system.size > MAX_STATES:
        return f"they take at most {MAX_STATES // 2} pairs, or {MAX_STATES} nodes"
    if target_named(chip.target).periphery.addressed:
        return "even one pair of them is too large for a tile"
    return None


def _checks(design: Design) -> tuple[Check, ...]:
    assert isinstance(design, PiecewiseDesign)
    return *checks(design), *readout_checks(design)


def _fast_engine(run: MonteCarloRun) -> LinearEngine:
    assert isinstance(run.design, PiecewiseDesign)
    engine = build_engine(run.design, run.judge.experiment, PiecewiseEngine)
    return with_departure(with_lag_gain(engine, run.instances), run.ideal)


PIECEWISE = replace(
    LINEAR,
    obstacle=_obstacle,
    sized_for=SKY130,
    design=design_chip,
    small_signal=calibrated_small_signal,
    checks=_checks,
    engines=Engines(_fast_engine, replay_engine),
    field=measure_field,
    trims=lambda network, periphery: [],  # they depend on the start
    response=None,
)
