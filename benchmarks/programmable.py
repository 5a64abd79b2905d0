"""Programmable chips: how near one calibration brings networks that it never saw."""

import numpy as np
from linear import SEED, Rows, example, percent

import hamvlsi
from hamvlsi.cells.linear.bench import Converter
from hamvlsi.flow.layout import post_layout
from hamvlsi.flow.montecarlo import monte_carlo_run_of

CHIPS = range(100)


def dense(number, pairs=4, span=10):
    random = np.random.default_rng([SEED, number])
    axes = np.linalg.qr(random.normal(size=(pairs, pairs)))[0]
    springs = axes * span ** (2 * np.r_[0, 1, random.random(pairs - 2)]) @ axes.T
    return hamvlsi.hamiltonian((springs + springs.T) / 2, -1, q=random.uniform(-1, 1, pairs))


def chips(folder) -> Rows:
    """Programmable chips: the chip error

    Each design has 4 pairs. 100 fast trials of seed 0 are each calibrated once, post-layout, and
    then run every network once with their noise. The dense networks have T = -1 and frequencies
    that span 10:1, and run as their modes. For each network, 9 chips in 10 are within some error:
    the table has its median and its worst over the networks.
    """
    yield ["pattern", "target", "networks", "median", "worst", "runs", "bits", "mm^2"]
    networks = [dense(number) for number in range(20)]
    for pattern, target, groups in (
        ("chain", "macro", {"20 dense": networks, "`chain`": [example("chain")]}),
        ("chain", "tinytapeout", {"3 dense": networks[:3]}),
        ("dense", "macro", {"3 dense": networks[:3]}),
    ):
        design = example("chain", weights="programmable", pattern=pattern, target=target)
        made = post_layout(hamvlsi.netlist(design, chip := folder / f"{pattern}_{target}"))
        hardware, learnt = made.design.hardware, None
        for title, group in groups.items():
            errors = []
            for network in group:
                run = monte_carlo_run_of(
                    hamvlsi.program(network, chip=chip).simulating(made.extracted)
                )
                model, programmer = run.fast.chips(run.draws(0, CHIPS)), run.design.calibrator
                learnt = learnt or programmer.chip.calibrate(_bench(run, model))
                observed = run.fast.run(
                    model, programmer.programmed(learnt), run.sampler.noise(0, CHIPS)
                )
                errors.append(np.percentile(run.judge.figures(observed)["chip_error"], 90))
            place = made.target.to_json(hardware).get("tile", target)
            cost = learnt.runs, hardware.register_bits, made.target.area(hardware)[0] / 1e6
            yield [pattern, place, title, percent(np.median(errors)), percent(max(errors)), *cost]


def _bench(run, model):
    converter = Converter([np.random.default_rng(chip) for chip in CHIPS])
    return run.design.bench_of(model, converter, run.fast.noise)


TABLES = {"chips": chips}
SLOW = ("chips",)
