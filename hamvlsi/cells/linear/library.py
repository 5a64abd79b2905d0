"""The linear cell library, as one value."""

from hamvlsi.cells.library import CellLibrary
from hamvlsi.cells.linear.amplifier import Amplifier
from hamvlsi.cells.linear.checks import checks, small_signal
from hamvlsi.cells.linear.design import LinearDesign, design_chip, holds_zero_modes, trim_ends
from hamvlsi.cells.linear.engine import LinearEngine, build_engine
from hamvlsi.cells.linear.hints import HINTS
from hamvlsi.cells.linear.neuron import Integrator
from hamvlsi.cells.linear.replay import ReplayEngine, with_departure, with_lag_gain
from hamvlsi.cells.linear.response import swept_response
from hamvlsi.cells.linear.sizing import DRIVES, PLATES
from hamvlsi.circuit.schematic import Cell
from hamvlsi.models.network import Network
from hamvlsi.pdk.process import Process
from hamvlsi.registry import target_named
from hamvlsi.variation.instances import mismatch_models
from hamvlsi.variation.trials import Engines, MonteCarloRun

# Every synapse is a dozen resistors or more, and every state has four pins.
MAX_PAIRS, MAX_SYNAPSES = 64, 1_500


def _obstacle(network: Network) -> str | None:
    system = network.system
    if not system.linear:
        return "its flow is not linear"
    if system.parametric:
        return "they have no multiplier, for a drive that multiplies the states"
    if system.drives and target_named(network.chip.target).periphery.addressed:
        return "a tile has no pins for a drive, though a macro has"
    if system.pairs > MAX_PAIRS or system.synapses > MAX_SYNAPSES:
        return f"they take at most {MAX_PAIRS} pairs and {MAX_SYNAPSES:,} synapses"
    return None


def _smallest_neuron(process: Process) -> Cell:
    return Integrator(Amplifier(process, 1, DRIVES[0]), PLATES, 15e3, buffered=False).cell


def _fast_engine(run: MonteCarloRun) -> LinearEngine:
    assert isinstance(run.design, LinearDesign)
    engine = with_lag_gain(build_engine(run.design, run.judge.experiment), run.instances)
    return with_departure(engine, run.ideal)


def replay_engine(run: MonteCarloRun) -> ReplayEngine:
    assert isinstance(run.fast, LinearEngine)
    return ReplayEngine(run.fast, run.instances, run.ideal, mismatch_models(run.design))


LINEAR = CellLibrary(
    obstacle=_obstacle,
    design=design_chip,
    small_signal=small_signal,
    checks=checks,
    engines=Engines(_fast_engine, replay_engine),
    layout_hints=HINTS,
    smallest_neuron=_smallest_neuron,
    other_node_count=lambda ideal: 0,
    trims=trim_ends,
    holds_zero_modes=holds_zero_modes,
    response=swept_response,
)
