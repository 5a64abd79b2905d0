"""How long this computer takes to solve a chip's equations as accurately as the chip does."""

import math
import platform
import re
import timeit
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hamvlsi.dynamics.reference import Reference
from hamvlsi.variation.judge import Judge

MORE_STEPS = 1.2  # from one try to the next
MAX_VALUES = 20_000_000  # steps times states
TIMING_SECONDS, TIMINGS = 0.002, 10  # the best of many short timings escapes other programs' load
CORE_WATTS = 10.0  # assumed: a server's processor takes some 5 to 15 W a busy core, with its memory


@dataclass(frozen=True)
class Baseline:
    """A baseline is a run of compiled fourth-order Runge-Kutta, in the fewest steps that do."""

    steps: int
    error: float  # by the measure of the chip error
    seconds: float  # measured, on one core
    processor: str

    @property
    def joules(self) -> float:
        """An estimate, since few machines let a program read their power."""
        return self.seconds * CORE_WATTS


def baseline(ideal: Reference, judge: Judge, allowed: float) -> Baseline | None:
    """None if the error that is `allowed` means nothing, or takes too many steps."""
    from scipy.interpolate import CubicSpline

    from hamvlsi.dynamics.compiled import solver  # Numba loads slowly

    system, start, steps = ideal.system, ideal.motion([0.0])[0], 1
    times = judge.experiment.seconds[: len(judge.fit.designed)] / judge.seconds_per_unit
    while allowed < 1 and steps * system.size <= MAX_VALUES:
        solve = solver(system, start, ideal.duration, steps)
        with np.errstate(all="ignore"):  # too long a step blows up
            error, states = math.inf, solve()
            if not judge.on_trajectory:
                error = judge.final.errors(system.shown(states[-1])).max()
            elif np.abs(states).max() < 1e100:
                between = CubicSpline(np.linspace(0, ideal.duration, steps + 1), states)
                shown = np.nan_to_num(system.shown(between(times))).clip(-1e100, 1e100)
                error = judge.fit.best(shown[None])[1][0]
        if error <= allowed:
            runs = math.ceil(TIMING_SECONDS / timeit.timeit(solve, number=1))
            seconds = min(timeit.repeat(solve, number=runs, repeat=TIMINGS)) / runs
            return Baseline(steps, float(error), seconds, _processor())
        steps = math.ceil(steps * MORE_STEPS)
    return None


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    named = info.is_file() and re.search(r"(?m)^model name\s*: (.+)", info.read_text())
    return named[1] if named else platform.machine()
