"""`doctor` says what is installed, and how to get the rest."""

import numpy as np

from hamvlsi.models.keys import as_table
from hamvlsi.models.settings import Chip
from hamvlsi.pdk.corners import single_variations
from hamvlsi.progress import LOG
from hamvlsi.registry import CELL_LIBRARIES, library_named, process_named
from hamvlsi.results.health import Health, check_installation


def doctor(*, prepare: bool = False, process: str | None = None) -> Health:
    """Check the installation. With `prepare`, first do what a first build would wait for.

    That build, and the sign-off tools, are those of the default process or of this one.
    """
    name = as_table(Chip, {"process": process} if process else {}).process
    if prepare:
        _prepare(name)
    return check_installation(process_named(name))


def _prepare(process: str) -> None:
    from hamvlsi.flow.layout import post_layout
    from hamvlsi.flow.montecarlo import monte_carlo_run_of
    from hamvlsi.flow.netlist import netlist
    from hamvlsi.flow.route import route
    from hamvlsi.models import mechanical
    from hamvlsi.variation.jobs import run_jobs

    LOG.info("Characterising the cells, and compiling the fast kernels. This is done once.")
    for cells in CELL_LIBRARIES:
        oscillator = mechanical(1, q=1, chip={"cells": cells, "process": process})
        if library_named(cells).refusal(oscillator):  # it is for other networks or processes
            continue
        design = (circuit := netlist(oscillator)).design
        run_jobs(design.at, single_variations(design.corner.process, design.hardware.biased))
        monte_carlo_run_of(circuit).figures(0, range(2))
    post_layout(circuit)  # compiles the extraction
    for pairs in (4, 40):  # the small ring compiles the exact solver, and the large the search
        ring = np.roll(np.eye(pairs), 1, axis=0)
        route(ring + ring.T)
