"""The bench kit: what its converters and its timing cost, beside the modest bench."""

import numpy as np
from linear import Rows, example

import hamvlsi
from hamvlsi.flow.layout import post_layout
from hamvlsi.flow.montecarlo import monte_carlo_run_of

TRIALS = range(10)


def error(_) -> Rows:
    """The bench kit: the chip error that it measures

    Trials 0 to 9 of seed 0 on a tile, post-layout. Each is rehearsed with converters of its own,
    and is also judged by `montecarlo`, which adds distortion and has no converter in its judged
    run. The board's time is that of the rehearsal's clock, at 178 us for each call to the hardware,
    and leaves out the serial port.
    """
    yield [
        *("network", "kit: median", "worst", "montecarlo: median", "worst"),
        *("calibration runs", "board's time to calibrate (s)", "for a waveform (s)"),
    ]
    for name, chip in [
        ("oscillator", {}),
        ("two_pair", {}),
        ("two_pair", {"weights": "programmable"}),
    ]:
        network, errors = example(name, target="tinytapeout", **chip), []
        for trial in TRIALS:
            with hamvlsi.Bench(network, trial=trial) as bench:
                die = bench._open.tile.pins.die
                runs, calibrated = bench.calibrate().runs, die.seconds
                errors.append(bench.run().chip_error)
        chips = monte_carlo_run_of(post_layout(bench.circuit))
        both = errors, chips.figures(0, TRIALS)["chip_error"]
        figures = (f"{each(x):.2%}" for x in both for each in (np.median, np.max))
        yield [
            ", ".join([name, *chip.values()]),
            *figures,
            runs,
            calibrated,
            die.seconds - calibrated,
        ]


TABLES = {"error": error}
SLOW = ("error",)
