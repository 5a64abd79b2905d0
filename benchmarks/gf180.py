"""The linear cells on GF180MCU, and beside those on SKY130."""

from dataclasses import replace

import numpy as np
from linear import Rows, dense, example, percent

import hamvlsi
from hamvlsi.flow.layout import layout_circuit, post_layout
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.flow.verify import verify_circuit
from hamvlsi.registry import PROCESSES

TRIALS = 200
KINDS = "fixed", "programmable"


def _figures(network, folder) -> dict[str, object]:
    drawn = layout_circuit(hamvlsi.netlist(network), folder)
    circuit = post_layout(drawn.circuit)
    nominal, run = verify_circuit(circuit), monte_carlo_run_of(circuit)
    worst, median = np.percentile(run.figures(0, range(TRIALS))["chip_error"], [90, 50])
    return {
        "nominal error": percent(nominal.trajectory_error),
        "energy drift": percent(nominal.energy_drift),
        "chip error, 9 in 10": percent(worst),
        "median": percent(median),
        "DRC and LVS faults": len(drawn.violations) + len(drawn.lvs.problems),
        "bits": circuit.design.hardware.register_bits,
        "mm^2": drawn.measures.area_um2 / 1e6,
        "energy (nJ)": round(nominal.energy_joules * 1e9),
        "fastest mode (kHz)": circuit.design.unit_rate / 2e3 / np.pi,
    }


def _table(heading, networks, folder) -> Rows:
    for k, (title, network) in enumerate(networks):
        figures = _figures(network, folder / str(k))
        if not k:
            yield [heading, *figures]
        yield [title, *figures.values()]


def processes(folder) -> Rows:
    """The two processes on one network

    `examples/chain.toml` as a trimmed macro, post-layout. The nominal error and the drift are those
    of `verify`, and the energy is that of the window, with 20 pF on every output. The chip error is
    that of 200 fast trials of seed 0, each calibrated through its pins and run once with its noise.
    """
    return _table("process", [(x, example("chain", process=x)) for x in PROCESSES], folder)


def chips(folder) -> Rows:
    """GF180MCU: the nominal chip and the chip error

    By the same method. The passives have [the mismatch that hamvlsi assumes](gf180.md#the-models).
    """
    networks = [(name, example(name)) for name in ("oscillator", "two_pair", "dense8")]
    networks += [dense(3, 3), dense(4, 20)]
    networks += [(f"two_pair, {x}", example("two_pair", weights=x)) for x in KINDS]
    moved = {"process": "gf180"}
    networks = [(title, replace(x, chip=x.chip.model_copy(update=moved))) for title, x in networks]
    return _table("network", networks, folder)


TABLES = {"processes": processes, "chips": chips}
SLOW = ("chips",)
