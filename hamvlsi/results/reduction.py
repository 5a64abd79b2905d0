"""An equivalent network with fewer neurons and synapses."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from hamvlsi import dynamics, routing
from hamvlsi.dynamics.form import NEGLIGIBLE
from hamvlsi.dynamics.modes import equal_frequencies
from hamvlsi.dynamics.motion import require_bounded
from hamvlsi.dynamics.normal_forms import select_modes, to_chain, to_modes
from hamvlsi.dynamics.scaling import group_rms
from hamvlsi.dynamics.zero_modes import Reduction, remove_zero_modes
from hamvlsi.errors import InputError
from hamvlsi.models.keys import require_known
from hamvlsi.models.network import Network
from hamvlsi.results.result import Result

_ENDINGS = {"constants": "reduced", "modes": "modes", "chain": "chain"}  # of its name


@dataclass(frozen=True)
class Size:
    """A network's size is what its chip would have to hold."""

    neurons: int
    synapses: int
    crossings: int  # in the placement that `route` finds

    @classmethod
    def of(cls, network: Network) -> Self:
        system = network.system.independent
        cost = routing.score(system, routing.place(system, network.chip))
        return cls(system.size, system.synapses, cost.crossings)


@dataclass(frozen=True, eq=False, repr=False)
class Reduced(Result):
    """A reduced network is the same motion in other coordinates, with its size before and after."""

    network: Network  # its `original` maps to the states before any reduction
    form: str
    before: Size
    after: Size
    exact: bool  # no oscillation was left out
    notes: list[str]
    path: Path | None = None

    def to_json(self) -> dict[str, Any]:
        sizes = {"before": asdict(self.before), "after": asdict(self.after)}
        return {
            "network": self.path and str(self.path.absolute()),
            "to": self.form,
            **{f"{key}_{when}": n for when, size in sizes.items() for key, n in size.items()},
            "exact": self.exact,
            "notes": self.notes,
        }


def reduction_of(
    network: Network,
    to: str | None,
    keep: int | None,
    band: tuple[float, float] | None,
    lowest: int | None,
) -> Reduced:
    if not network.system.linear:
        raise InputError(
            f"reduce changes coordinates linearly, which only a linear Hamiltonian network allows: "
            f"this {network.model} network's non-linear terms act on its own states. "
            "Build it as it is; route still finds its best placement."
        )
    if network.system.forced:
        raise InputError(
            "reduce keeps H alone, and would lose the damping and the drives. Build the network as "
            "it is, or reduce it without them."
        )
    selecting = band is not None or lowest is not None
    form = to or ("modes" if selecting else "constants" if keep is None else "chain")
    require_known([form], _ENDINGS, "form to reduce to")
    if selecting and form != "modes":
        raise InputError("--band and --lowest choose modes. Use them with --to modes.")
    system, start = network.system, network.start
    require_bounded(system, start)
    modes = dynamics.modes(system)
    zeros = int(modes.zero.sum())
    notes = list(system.notes)
    if zeros:
        notes.append(f"Zero modes eliminated, each a constant of motion: {zeros}.")

    if form == "chain":
        reduced_from = partial(to_chain, system, keep=keep or 0)
        notes.append(f"q[0] of the new network is q[{keep or 0}] of {network.name}.")
    elif form == "modes":
        chosen = select_modes(modes, band, lowest)
        reduced_from = partial(to_modes, system, chosen=chosen)
        notes += _left_out(network, modes, chosen)
    else:
        reduced_from = partial(remove_zero_modes, system)
        if not zeros and not system.condensed:
            notes.append(
                "Nothing was eliminated: no mode is a zero mode, so no linear function of the "
                "states is constant. --to modes and --to chain can still save synapses."
            )
    if keep is not None and form != "chain":
        notes.append(f"Only a chain keeps a coordinate. q[{keep}] comes back through the map.")

    reduction, *others = map(reduced_from, network.starts or [None])
    reduced = _reduced_network(network, reduction, f"{network.name}_{_ENDINGS[form]}")
    reduced = replace(reduced, further_starts=_further_starts(network, reduction, others))
    if network.chip.range:
        notes.append("[chip] range was for the old states, and is left out of the new file.")
    before, after = Size.of(network), Size.of(reduced)
    if after.synapses > before.synapses:
        notes.append("The new network has more synapses. --to modes gives the fewest.")
    exact = reduction.system.pairs == system.independent.pairs - zeros
    return Reduced(reduced, form, before, after, exact, notes)


def _reduced_network(network: Network, reduction: Reduction, name: str) -> Network:
    state_map = reduction.state_map
    return replace(
        network,
        name=name,
        model="hamiltonian",
        system=reduction.system,
        start=reduction.start,
        chip=network.chip.model_copy(update={"range": None}),
        original=network.original.after(state_map) if network.original else state_map,
    )


def _further_starts(network: Network, first: Reduction, others: list[Reduction]) -> tuple[Any, ...]:
    """The other starts in the new states. One map back must serve them all."""
    for index, other in enumerate(others, 1):
        sizes = group_rms(network.system, np.array(network.starts))
        if (np.abs(other.state_map.offset - first.state_map.offset) > NEGLIGIBLE * sizes).any():
            raise InputError(
                f"Starts 0 and {index} hold a zero mode in different places, so one map cannot "
                "give both back. Reduce the network with one start at a time."
            )
    return tuple(each.start for each in others)


def _left_out(network: Network, modes: dynamics.Modes, chosen: list[int]) -> list[str]:
    """Notes on what the choice of modes loses."""
    dropped = np.setdiff1d(np.flatnonzero(modes.frequencies), chosen)
    if not dropped.size:
        return []
    notes = [
        f"Oscillating modes left out: {len(dropped)}. The map back gives the motion without them."
    ]
    if network.start is not None:
        energies = np.abs(dynamics.mode_energies(network.system, network.start))
        fraction = energies[chosen].sum() / (energies.sum() or 1)
        notes.append(f"The modes kept hold {100 * fraction:.6g}% of the start's energy.")
    for group in equal_frequencies(modes.frequencies):
        if 0 < np.isin(group, chosen).sum() < len(group):
            notes.append(
                f"{len(group)} modes share the frequency {modes.frequencies[group[0]]:.6g}, and "
                "which of them stayed is arbitrary. --band keeps all of them or none."
            )
    return notes
