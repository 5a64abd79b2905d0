"""`response` sweeps the circuit's frequency response, and judges it against the ideal one."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from hamvlsi.cells.library import library_for
from hamvlsi.dynamics.damped import damped_modes, frequency_response
from hamvlsi.dynamics.linear_reference import LinearReference, linear_reference
from hamvlsi.errors import InputError
from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.flow.netlist import netlist, write_circuit
from hamvlsi.flow.verify import require_verifiable
from hamvlsi.pdk.corners import as_corner
from hamvlsi.pdk.process import Corner
from hamvlsi.registry import process_named
from hamvlsi.results.circuit import Circuit
from hamvlsi.results.response import FrequencyResponse

BEYOND = 3  # the sweep reaches this factor past the slowest mode, and past the fastest
MIN_POINTS_A_DECADE, POINTS_A_BANDWIDTH = 50, 6
MIN_DAMPING_RATIO = 1e-3


def response(
    network: NetworkOrPath,
    out: Path | str | None = None,
    *,
    corner: Corner | str | None = None,
    post_layout: bool = False,
) -> FrequencyResponse:
    """Sweep the calibrated chip from each drive's pins. With `out`, write a Bode plot and a table.

    With `post_layout` it is the extracted netlist. A `corner` does not change the chip.
    """
    network = as_network(network)
    corner = as_corner(corner, process_named(network.chip.process))
    require_verifiable(network)
    if not (network.system.linear and network.system.drives):
        raise InputError(
            "A frequency response needs a linear network with a [[drive]]. `analyze` gives the "
            "modes of one without."
        )
    _least_ratio(linear_reference(network))  # sizing is slow
    circuit = netlist(network, must_fit=True)
    if post_layout:
        from hamvlsi.flow import layout  # KLayout loads slowly

        circuit = layout.post_layout(circuit)
    return response_of(circuit.at(corner), out)


def response_of(circuit: Circuit, out: Path | str | None = None) -> FrequencyResponse:
    ideal, network, paths = circuit.ideal, circuit.network, []
    assert isinstance(ideal, LinearReference)
    if out is not None:
        paths = [network.output(Path(out), f"{circuit.stem}_response.{x}") for x in ("png", "csv")]
        write_circuit(circuit, Path(out))
    for old in paths:  # an old result must not outlive a run that fails
        old.unlink(missing_ok=True)
    points = math.ceil(POINTS_A_BANDWIDTH * math.log(10) / (2 * _least_ratio(ideal)))
    low, high = ideal.modes.frequencies[[0, -1]] * [1 / BEYOND, BEYOND]
    sweep = library_for(network).response
    assert sweep
    frequencies, found = sweep(circuit.design, low, high, max(points, MIN_POINTS_A_DECADE))
    to_user = ideal.reduction.state_map.matrix
    wanted = frequency_response(ideal.reduction.system, frequencies)
    result = FrequencyResponse(circuit, frequencies, to_user @ wanted, to_user @ found)
    if not paths:
        return result
    from hamvlsi.report.response import draw_bode, write_table  # Matplotlib loads slowly

    draw_bode(paths[0], result)
    write_table(paths[1], result)
    return replace(result, files=tuple(each.name for each in paths))


def _least_ratio(ideal: LinearReference) -> float:
    """The least damping ratio of any mode, which sets how sharp a peak can be."""
    ratios = np.nan_to_num(damped_modes(ideal.reduction.system).ratios)
    if ratios.min() < MIN_DAMPING_RATIO * (1 - 1e-6):
        raise InputError(
            f"Mode {ideal.reduction.zero_modes + ratios.argmin()} has a damping ratio of "
            f"{ratios.min():.2g}, so its peak is too sharp to judge a response against. The least "
            f"is {MIN_DAMPING_RATIO:g}. `verify` takes any damping, or none."
        )
    return float(ratios.min())
