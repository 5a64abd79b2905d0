"""`reduce` finds an equivalent network with fewer neurons and synapses."""

from dataclasses import replace
from pathlib import Path

from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.models.writer import save
from hamvlsi.results.reduction import Reduced, reduction_of


def reduce(
    network: NetworkOrPath,
    out: Path | str | None = None,
    *,
    to: str | None = None,
    keep: int | None = None,
    band: tuple[float, float] | None = None,
    lowest: int | None = None,
) -> Reduced:
    """Eliminate the zero modes, and bring what is left to the form `to`.

    "constants" does no more. "modes" gives separate oscillators: all, or those whose angular
    frequencies lie in `band`, or the `lowest` few. "chain" gives a chain whose q[0] is q[keep].
    The default is the form that the options imply. With `out`, the network file is written there.
    """
    network = as_network(network)
    reduced = reduction_of(network, to, keep, band, lowest)
    return reduced if out is None else replace(reduced, path=save(reduced.network, Path(out)))
