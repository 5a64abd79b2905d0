"""The linear cells: how near their calibrated chips come to the equations, and at what cost."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from layout import magics_capacitances

import hamvlsi
from hamvlsi import checks
from hamvlsi.cells.linear.bench import Converter
from hamvlsi.cells.linear.spice_bench import SpiceBench
from hamvlsi.circuit.deck import both, difference
from hamvlsi.circuit.testbench import driven_chip, transient
from hamvlsi.flow.layout import draw, post_layout
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.flow.response import response_of
from hamvlsi.flow.verify import verify_circuit
from hamvlsi.pdk.corners import as_corner, single_variations
from hamvlsi.variation.agreement import cross_check
from hamvlsi.variation.instances import mismatch_models, mismatched_netlist

Rows = Iterator[list[object]]

EXAMPLES = Path(__file__).parents[1] / "examples"
EL_CENTRO = Path(__file__).parents[2] / "shared/data/records/el_centro_1940_ns.csv"
LINEAR_EXAMPLES = "oscillator", "two_pair", "co2", "chain", "benzene", "dense8"
SEED = 2027  # no cell was sized on these networks


def example(name, **chip):
    return replace(hamvlsi.load(EXAMPLES / f"{name}.toml"), chip=hamvlsi.Chip(**chip))


def dense(pairs, span):
    """A dense network whose frequencies are evenly spread on a log scale, with a random start."""
    random = np.random.default_rng([SEED, pairs, span])
    axes = np.linalg.qr(random.normal(size=(pairs, pairs)))[0]
    springs = axes * np.geomspace(1, span, pairs) ** 2 @ axes.T
    network = hamvlsi.hamiltonian((springs + springs.T) / 2, -1, q=random.uniform(-1, 1, pairs))
    return f"dense, {pairs} pairs, {span}:1", network


def percent(fraction):
    return f"{100 * fraction:.2f}%"


def chips(_) -> Rows:
    """Linear cells: the chip error

    300 fast trials of seed 0, post-layout, each calibrated through its pins and then run once with
    its noise. The dense networks have T = -1. The last two columns are those of the design.
    """
    networks = [(name, example(name)) for name in LINEAR_EXAMPLES]
    networks += [dense(*each) for each in ((3, 3), (4, 5), (2, 20), (4, 20))]
    networks.append(("chain, on a tile", example("chain", target="tinytapeout")))
    return _chip_errors(
        [*networks, ('chain, `weights = "fixed"`', example("chain", weights="fixed"))]
    )


def large(_) -> Rows:
    """Linear cells: the chip error of a large network

    By the same method.
    """
    return _chip_errors([dense(16, 20)])


def earthquake(_) -> Rows:
    """Linear cells: five storeys in the El Centro earthquake

    `examples/building.toml`, with its 5% damping, through all 31 s of the north-south record of
    1940, which is not part of hamvlsi. 300 fast trials of seed 0, post-layout, each calibrated
    through its pins and then run once with its noise. No number is fitted.
    """
    drive = {"signal": EL_CENTRO, "scale": 9.81, "ground": 1}
    network = hamvlsi.mechanical(**example("building").definition.keys | {"drive": drive})
    return _chip_errors([("building, El Centro", network)])


def response(_) -> Rows:
    """Linear cells: the frequency response

    `response` of `examples/building.toml`. The error is the largest of any state at any frequency,
    as a fraction of that state's peak.
    """
    yield ["netlist", "corner", "error"]
    circuit = hamvlsi.netlist(example("building"))
    cases = ("schematic", circuit, ["tt"]), ("post-layout", post_layout(circuit), ["tt", "ss,85C"])
    for title, each, names in cases:
        for name in names:
            yield [title, name, percent(response_of(each.at(name)).response_error)]


def _chip_errors(networks) -> Rows:
    yield ["network", "9 in 10", "median", "noise alone", "calibration runs", "bits", "mm^2"]
    for title, network in networks:
        circuit = post_layout(hamvlsi.netlist(network))
        run, hardware = monte_carlo_run_of(circuit), circuit.design.hardware
        errors = np.percentile(run.figures(0, range(300))["chip_error"], [90, 50])
        cost = (
            run.fast.calibration_runs,
            hardware.register_bits,
            circuit.target.area(hardware)[0] / 1e6,
        )
        yield [title, *map(percent, [*errors, run.noise_error()]), *cost]


def nominal(_) -> Rows:
    """Linear cells: the nominal chip

    `verify`, before layout. ngspice's own time step adds up to 0.07% to the trajectory's error. The
    energy is that of the whole chip over the window, with 20 pF on every output.
    """
    yield ["network", "trajectory error", "energy drift", "least phase margin", "energy (nJ)"]
    for title, network in [
        *((x, example(x)) for x in LINEAR_EXAMPLES),
        dense(4, 20),
        dense(16, 20),
    ]:
        result = hamvlsi.verify(network)
        lag = next(x.value for x in result.verdict.checks if x.name == "loop_phase_lag")
        figures = result.trajectory_error, result.energy_drift
        yield [title, *map(percent, figures), round(180 - lag), round(result.energy_joules * 1e9)]


def corners(_) -> Rows:
    """Linear cells: the chip error in the corners

    That of 9 in 10 of 200 chips of `two_pair`, post-layout. Each is calibrated in the corner,
    and then run both there and 10 C warmer with the same calibration.
    """
    yield ["corner", "as calibrated", "10 C warmer"]
    circuit, numbers = post_layout(hamvlsi.netlist(example("two_pair"))), range(200)
    process = circuit.design.corner.process
    for corner in (*single_variations(process, biased=False), as_corner("ss,0C,1.62V", process)):
        warmer = replace(corner, celsius=corner.celsius + 10)
        runs = [monte_carlo_run_of(circuit.at(each)) for each in (corner, warmer)]
        mismatch = runs[0].draws(0, numbers)
        calibrations, errors = [run.fast.calibrate(mismatch) for run in runs], []
        for run, own in zip(runs, calibrations, strict=True):
            # The time scale is fitted in any case. The engine needs it only for the distortion.
            paced = replace(calibrations[0], seconds_a_radian=own.seconds_a_radian)
            observed = run.fast.run(run.fast.chips(mismatch), paced, run.sampler.noise(0, numbers))
            errors.append(np.percentile(run.judge.figures(observed)["chip_error"], 90))
        yield [corner.name, *map(percent, errors)]


def extraction(folder) -> Rows:
    """Linear cells: what an error in the extraction would cost

    `verify --post-layout` of `two_pair`, calibrated anew on each netlist. The capacitance of one
    kind of net is 25% lower, and then higher. magic's row needs the tools of `--signoff`.
    """
    yield ["capacitance", "trajectory error", "energy drift"]
    circuit = hamvlsi.netlist(example("two_pair"))
    gds = draw(circuit, folder)[1]
    found = checks.extract(gds, circuit.design.name, circuit.design.netlist)
    cases = {"ours": found.capacitances, "magic's": magics_capacitances(circuit, gds)}
    kinds = {
        "the synapses' resistors": r"_from_",
        "the trims": r"xtrim",
        "the virtual grounds": r"sum_|\.in_|\.bus_",
        "the amplifiers' inner nets": r"\.(mid_|cmfb|common)",
        "the outputs": r"'[qp]\d+_|plate_",
    }
    for title, nets in kinds.items():
        for factor in 0.75, 1.25:
            cases[f"{title}, x {factor}"] = {
                pair: farads * (factor if re.search(nets, str(pair)) else 1)
                for pair, farads in found.capacitances.items()
            }
    netlists = {title: replace(found, capacitances=x).netlist() for title, x in cases.items()}
    netlists["ours, with every wire's resistance"] = found.netlist(resistance=True)
    for title, netlist in netlists.items():
        result = verify_circuit(circuit.simulating(netlist))
        yield [title, percent(result.trajectory_error), percent(result.energy_drift)]


def agreement(_) -> Rows:
    """Linear cells: the same calibrated chips in both engines

    ngspice replays the fast engine's bits, map and noise, post-layout, on trials 0 to 3 of seed 0.
    Each figure is the median and the largest difference. The trajectories have no fitted number.
    """
    yield ["network", "trajectory", "chip error"]
    for name in "oscillator", "two_pair", "chain":
        run = monte_carlo_run_of(post_layout(hamvlsi.netlist(example(name))))
        found = [{x.name: x.value for x in each.checks} for each in cross_check(run, 0, range(4))]
        columns = ([each[key] for each in found] for key in ("trajectory", "chip_error"))
        yield [name, *(f"{percent(np.median(x))} / {percent(max(x))}" for x in columns)]


def in_ngspice(_) -> Rows:
    """Linear cells: a calibration wholly in ngspice

    Trial 0 of `two_pair`, before layout. Every run of the calibration is a transient at transistor
    level, read by the noisy 12-bit converter. ngspice then runs the example's start, without noise.
    """
    yield ["calibrated on", "runs", "seconds", "trajectory error in ngspice"]
    circuit = hamvlsi.netlist(example("two_pair"))
    run = monte_carlo_run_of(circuit)
    design, mismatch = run.design, run.draws(0, [0])
    chip = mismatched_netlist(design, run.instances, mismatch[0]), mismatch_models(design)
    bench = SpiceBench(design, Converter([np.random.default_rng(0)]), chip)
    ways = {
        "ngspice": lambda: design.calibrator.calibrate(bench),
        "the fast engine": lambda: run.fast.calibrate(mismatch),
    }
    for title, calibrate in ways.items():
        started, calibration = time.perf_counter(), calibrate()
        seconds, observed = time.perf_counter() - started, run.reference.run(mismatch, calibration)
        yield [
            title,
            calibration.runs,
            seconds,
            percent(run.judge.figures(observed)["chip_error"][0]),
        ]


def droop(_) -> Rows:
    """Linear cells: droop while held

    Trial 0 of `oscillator`, post-layout, held at 0.5 V and -0.4 V. The droop is the larger change
    at the pins from 0.1 ms to 10 ms, beside a range of 700 mV. Junctions have no mismatch.
    """
    yield ["corner", "droop (mV)"]
    circuit = post_layout(hamvlsi.netlist(example("oscillator")))
    for corner in "tt", "85C", "ff,85C,1.98V", "ff,125C":
        run = monte_carlo_run_of(circuit.at(corner))
        design, bench = run.design, run.design.sequencer()
        chip = mismatched_netlist(design, run.instances, run.draws(0, [0])[0])
        bench.load(np.array([0.5, -0.4]))
        bench.run(0)
        deck = design.guided(driven_chip(design, bench.script))
        deck = deck.adding(analyses=[transient(5e-6, 10e-3)], saved=both("out_q0") + both("out_p0"))
        found = design.run(deck, design.files_with(chip, mismatch_models(design))).require(
            "transient", 1
        )
        ends = (
            np.interp([1e-4, 10e-3], found["time"], difference(found, f"out_{x}0")) for x in "qp"
        )
        yield [corner, 1e3 * float(max(map(np.ptp, ends)))]


ORDER = (
    chips,
    large,
    earthquake,
    response,
    nominal,
    corners,
    agreement,
    in_ngspice,
    extraction,
    droop,
)
TABLES = {each.__name__: each for each in ORDER}
SLOW = tuple(name for name in TABLES if name != "droop")
