"""The sigmoid cell library, as one value."""

from hamvlsi.cells.library import CellLibrary
from hamvlsi.cells.sigmoid.design import SigmoidDesign, design_chip
from hamvlsi.cells.sigmoid.hints import HINTS
from hamvlsi.cells.sigmoid.neuron import TRIM_RANGE_NM, Neuron
from hamvlsi.cells.sigmoid.terms import lower
from hamvlsi.models.network import Network
from hamvlsi.pdk.sky130.process import SKY130
from hamvlsi.registry import target_named
from hamvlsi.variation.observed import FastEngine
from hamvlsi.variation.reference import ReferenceEngine
from hamvlsi.variation.trials import Engines, MonteCarloRun
from hamvlsi.verification.small_signal import measure_linear


def _obstacle(network: Network) -> str | None:
    if network.chip.weights == "trimmed":
        return "they have no trims"
    if network.system.forced and network.system.paired:
        return "they take no damping and no drive on q-p pairs"
    if network.system.drives and target_named(network.chip.target).periphery.addressed:
        return "a tile has no pins for a drive"
    if network.system.general:
        return "they have no cells for a formula's sines, exponentials and powers"
    return None


def _fast_engine(monte_carlo: MonteCarloRun) -> FastEngine:
    from hamvlsi.cells.sigmoid.engine.build import build_engine  # SciPy's splines load slowly

    assert isinstance(monte_carlo.design, SigmoidDesign)
    return build_engine(monte_carlo.design, monte_carlo)


def _spice_engine(run: MonteCarloRun) -> ReferenceEngine:
    return ReferenceEngine.of(run.design, run.instances, run.judge.experiment, run.ideal)


SIGMOID = CellLibrary(
    obstacle=_obstacle,
    sized_for=SKY130,
    design=design_chip,
    small_signal=measure_linear,
    checks=lambda design: (),
    engines=Engines(_fast_engine, _spice_engine),
    layout_hints=HINTS,
    smallest_neuron=lambda process: (
        Neuron(fan_in=0.1, drive=1, trim_nm=TRIM_RANGE_NM[0], holds=True).cell
    ),
    other_node_count=lambda ideal: len(lower(ideal).activations),
)
