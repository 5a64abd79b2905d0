"""`corners` runs one netlist through the corners of process, temperature, supply and bias."""

from collections.abc import Iterable
from functools import partial

from hamvlsi.errors import InputError
from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.flow.netlist import netlist
from hamvlsi.flow.verify import require_verifiable
from hamvlsi.pdk.corners import as_corner, combined_variations, single_variations
from hamvlsi.pdk.process import Corner
from hamvlsi.progress import watching
from hamvlsi.registry import process_named
from hamvlsi.results.circuit import Circuit
from hamvlsi.results.corners import CornerSweep, corner_job, run_corner
from hamvlsi.variation.jobs import run_jobs


def corners(
    network: NetworkOrPath,
    which: Iterable[Corner | str] | str | None = None,
    *,
    combined: bool = False,
    scheduler: str | None = None,
) -> CornerSweep:
    """Verify one netlist in each corner of `which`, or else under each variation alone.

    `combined` adds 16 corners that stack them all. `scheduler` is the address of a Dask cluster.
    """
    network = as_network(network)
    process = process_named(network.chip.process)
    named = [which] if isinstance(which, str | Corner) else which
    chosen = None if named is None else [as_corner(each, process) for each in named]
    if chosen == [] and not combined:
        raise InputError("A sweep needs at least one corner.")
    require_verifiable(network)
    circuit = netlist(network, must_fit=True)
    biased = circuit.design.hardware.biased
    alone = single_variations(process, biased)
    stacked = combined_variations(process, biased) if combined else ()
    return sweep_circuit(circuit, [*(alone if chosen is None else chosen), *stacked], scheduler)


def sweep_circuit(
    circuit: Circuit, which: Iterable[Corner], scheduler: str | None = None
) -> CornerSweep:
    """Finished corners are kept, so a sweep that was interrupted goes on where it stopped."""
    chosen, done = list(dict.fromkeys(which)), [0.0]

    def note(finished: int, total: int) -> None:
        done[0] = finished / total

    with watching(f"Running {len(chosen)} corners", lambda: done[0]):
        jobs = run_jobs(partial(corner_job, circuit), chosen)
        runs = run_jobs(run_corner, jobs, True, scheduler, note)
    return CornerSweep(circuit, tuple(runs), jobs[0][0].netlist_sha256)
