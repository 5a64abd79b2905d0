"""What mismatch does to the voltages that a chip keeps when it zeroes itself."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, eye_array

from hamvlsi.models.system import Floats
from hamvlsi.variation.poses import Bench

# From one chip's draws: the kept nets' volts while it zeroes, and once its switches have opened.
SampleKept = Callable[[Floats], tuple[Floats, Floats]]


def kept_slopes(bench: Bench, sample: SampleKept) -> csr_array:
    """Of each kept net against the draws. They come in pairs, and only a pair's difference counts.

    An opening switch leaves some of its channel's charge behind. That takes a transient to find:
    one for how it depends on the voltage kept, and one for each kind of switch's threshold.
    """
    rows = eye_array(len(bench.nets), format="csr")[bench.kept]
    _, settled = bench.measure(bench.zeroing, bench.quantities(volts=rows))
    kept = {net: k for k, net in enumerate(bench.kept.tolist())}
    switches: dict[str, list[tuple[int, int]]] = {}  # by role: each one's kept net and its draw
    for site, (drain, _, source, _) in zip(bench.sites, bench.terminals.T.tolist(), strict=True):
        for net in {drain, source} & kept.keys():
            switches.setdefault(site.role, []).append((kept[net], site.draws[0]))

    def differences(draws: Floats) -> tuple[Floats, Floats]:
        before, after = (each[::2] - each[1::2] for each in sample(draws))
        return before, after - before

    draws = np.random.default_rng(0).standard_normal(len(bench.owners))
    draws[[draw for places in switches.values() for _, draw in places]] = 0
    stored, jumps = differences(draws)
    slopes = settled * (1 + jumps @ stored / (stored @ stored))
    for places in switches.values():
        nets, columns = np.transpose(places)
        draws = np.zeros(len(bench.owners))
        draws[columns] = np.where(nets % 2, -1, 1)
        each_jump = differences(draws)[1][nets // 2] / np.bincount(nets // 2)[nets // 2]
        slopes += csr_array((each_jump, (nets, columns)), slopes.shape)
    return slopes
