"""The departure is what the nominal chip shows in ngspice beyond its model.

That is its distortion and the delay of its release. It follows the motion, so a chip that runs
faster than the nominal one meets it sooner.
"""

from typing import NamedTuple

from hamvlsi.models.system import Floats

STEP_RADIANS = 0.3  # of the fastest mode, so that a spline follows its third harmonic too


class Departure(NamedTuple):
    seconds: Floats  # of the nominal chip, from its start
    volts: Floats  # by sample and state

    def at(self, seconds: Floats) -> Floats:
        """The volts of each state, on a new last axis. Beyond its ends it stays as it is there."""
        from scipy.interpolate import make_interp_spline

        spline = make_interp_spline(self.seconds, self.volts, check_finite=False)
        return spline(seconds.clip(*self.seconds[[0, -1]]))
