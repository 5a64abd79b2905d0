"""The piecewise cells: how near the calibrated chips of non-linear Hamiltonians come."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from linear import example, percent

import hamvlsi
from hamvlsi.cells.linear.engine import calibrated
from hamvlsi.flow.layout import post_layout
from hamvlsi.flow.montecarlo import monte_carlo_run_of

NAMES = "henon_heiles", "pendulum", "duffing", "lynx_hare", "restoring", "fput", "opposing"


def chips(_) -> Iterator[list[object]]:
    """Piecewise cells: the chip error

    300 fast trials of seed 0, post-layout, each calibrated through its pins and then run once with
    its noise. The nominal figures are of one post-layout transient in ngspice, whose start is set
    in steps of 1 mV.
    """
    nominal = "nominal trajectory error", "nominal energy drift"
    yield ["network", "9 in 10", "median", "yield", *nominal, "rectifiers", "runs", "mm^2"]
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(_row, NAMES)


def _row(name):
    circuit = post_layout(hamvlsi.netlist(example(name)))
    run, hardware = monte_carlo_run_of(circuit), circuit.design.hardware
    found, engine, judge = run.figures(0, range(300)), run.fast, run.judge
    calibration = run.design.calibration
    volts = engine.model_volts(run.design.model, calibration) + engine.departure_volts(calibration)
    outputs = calibrated(volts, calibration)
    energy, centre = circuit.ideal.system.energy.value, circuit.ideal.motion.centre
    history = energy(judge.to_user.apply(outputs[0])) / (
        energy(circuit.ideal.start) - energy(centre)
    )
    row = [
        name,
        *map(percent, np.percentile(found["chip_error"], [90, 50])),
        f"{np.mean(judge.scores(found) <= 1):.1%}",
        percent(judge.fit.best(judge.shown(outputs))[1][0]),
        percent(abs(np.polyfit(np.linspace(0, 1, len(history)), history, 1)[0])),
        len(hardware.rectifiers),
        engine.calibration_runs,
        f"{circuit.target.area(hardware)[0] / 1e6:.2f}",
    ]
    print(*row, flush=True)
    return row


TABLES = {"chips": chips}
SLOW = ("chips",)
