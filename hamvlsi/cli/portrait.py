"""The analysis of a non-linear network, for a person."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from hamvlsi.cli.common import table

if TYPE_CHECKING:
    from hamvlsi.dynamics.chaos import Chaos
    from hamvlsi.dynamics.margin import Change
    from hamvlsi.dynamics.orbit import Orbit
    from hamvlsi.models.system import Condition, Floats, System
    from hamvlsi.results.analysis import Portrait

_MAX_ROWS, _MAX_VALUES = 20, 12  # --json gives them all
_KINDS = {
    "hamiltonian": "Hamiltonian: {} is conserved",
    "gradient-like": "Gradient-like, and not Hamiltonian: {} never rises",
    "damped": "Hamiltonian with damping: {} falls by the heat that is lost",
    "neither": "Neither Hamiltonian nor gradient-like: no Lyapunov function is known",
}


def summary(result: "Portrait") -> Iterator[Any]:
    from hamvlsi.dynamics.fragility import has_outcome

    network, system = result.network, result.network.system
    yield f"{network.name}: {system.size:,} states, {system.synapses:,} synapses"
    yield _KINDS[result.kind].format(system.energy and system.energy.name)
    yield from drives(system)
    yield from conditions(result.conditions)
    bounded = {
        True: "yes",
        False: f"no. {result.unbounded_because}",
        None: "that depends on the start",
    }
    yield f"Bounded: {bounded[result.bounded]}"
    yield from _equilibria(result)
    if len(result.frequencies):
        yield f"Angular frequencies of small oscillations: {numbers(result.frequencies, 6)}"
    if result.orbit:
        which = "" if result.reached is None else f" (equilibrium {result.reached})"
        yield f"From the start, the motion {in_words(result.orbit)}{which}."
        if has_outcome(result.orbit):
            yield (
                result.fragile
                or "Errors of 1% in the start and the weights left that outcome as it is."
            )
    if result.chaos and result.chaos.section:
        yield _chaos(result.chaos)
    if result.held:
        lost = ", ".join(str(k) for k, held in enumerate(result.held) if not held)
        yield f"Stored patterns: {sum(result.held)} of {len(result.held)} are stable"
        if lost:
            yield f"  Not held: {lost}. Store fewer, or less alike, or raise the gain."
    if recall := result.recall:
        yield f"Recall of the ideal memory, from {recall.cues} cues at each level of noise:"
        shares = ([f"{x:.0%}" for x in each] for each in (recall.noise, recall.recalled))
        rows = zip(recall.flipped_bits.tolist(), *shares, strict=True)
        yield table(["bits flipped", "of all", "recalled"], rows)
    if result.margin:
        yield "Structural stability: the smallest error in the weights that was found to change"
        yield f"  any equilibrium: {_change(result.margin.picture)}"
        yield f"  a stable one: {_change(result.margin.attractors)}"
        if not result.equilibria.exhaustive:
            yield "  An equilibrium that the search missed may need less."
    elif result.gradient_like:
        yield "Structural stability: not found, as the network is too large"
    if lyapunov := result.quadratic_lyapunov:
        verdict = {True: "yes", False: "none", None: "not shown"}[lyapunov.holds]
        yield f"Quadratic Lyapunov function: {verdict}, as {lyapunov.because}"
        if lyapunov.alpha is not None:
            yield f"  alpha = {numbers(lyapunov.alpha)}"
    if result.second_order:
        yield f"Second-order form: {result.second_order.equation}"
    if result.picture:
        yield f"Wrote {result.picture}"
    elif len(result.equilibria.stable) > 1 and not system.paired:
        yield "To draw the basins, give --section and two states, or -o DIR."


def drives(system: "System") -> Iterator[str]:
    if names := ", ".join(each.signal.name for each in system.drives):
        yield f"Driven by {names}. Energies, modes and equilibria are those with no drive."


def _chaos(chaos: "Chaos") -> str:
    followed = f"followed to t = {chaos.followed_until:.4g}"
    if not chaos.chaotic:
        return (
            f"No chaos: {followed}, the largest Lyapunov exponent is below {chaos.resolution:.2g}."
        )
    return (
        f"Chaotic: {followed}, the largest Lyapunov exponent is {chaos.exponent:.2g}. A chip's "
        f"trajectory is judged up to t = {chaos.horizon:.4g}, and its energy over the whole window."
    )


def conditions(found: Sequence["Condition"]) -> Iterator[str]:
    return (f"  {each.name}: {'yes' if each.holds else 'no'}; {each.because}" for each in found)


def in_words(orbit: "Orbit") -> str:
    if orbit.escape:
        return f"is not bounded: {orbit.escape.rstrip('.')}"
    if orbit.field.system.forced:
        return "follows its drives" if orbit.field.system.drives else "is damped"
    if orbit.settled_at is not None:
        return (
            f"settles by t = {orbit.settled_at:.4g}" if orbit.settled_at else "stays at equilibrium"
        )
    period = f", with a mean period of {orbit.period:.6g}" if orbit.period else ""
    return ("keeps swinging" if orbit.centre is None else "oscillates") + period


def state_in_words(system: "System", state: "Floats") -> str:
    return "; ".join(f"{name} = {numbers(part)}" for name, part in system.listed(state).items())


def _equilibria(result: "Portrait") -> Iterator[Any]:
    found, system = result.equilibria, result.network.system
    counts = ", ".join(f"{count:,} {kind}" for kind, count in Counter(found.kinds).items())
    proof = "there are no others" if found.exhaustive else "there may be others; raise --effort"
    if system.general:
        proof = "only those near the motion were sought"
    search = "exhaustive" if found.exhaustive else "not exhaustive"
    yield f"Equilibria: {counts or 'none'}. The search was {search}: {proof}."
    columns: dict[str, Any] = {"": range(len(found)), "class": found.kinds}
    if system.energy:
        columns[system.energy.name] = found.energies
    listed = [result.network.listed(state) for state in found.states[:_MAX_ROWS]]
    for name in listed[0] if system.paired and listed else system.names[: system.layers]:
        columns[name] = [numbers(state[name], 6 if system.size < 3 else 3) for state in listed]
    if listed:
        yield table(list(columns), zip(*columns.values(), strict=False))
    if len(found) > _MAX_ROWS:
        yield f"--json lists all {len(found):,}."


def _change(change: "Change | None") -> str:
    if change is None:
        return "none up to 50%"
    what = "new ones appear" if change.appears else "one vanishes or changes its class"
    return f"{100 * change.error:.3g}%, or fewer than {change.bits} significant bits ({what})"


def numbers(values: Any, digits: int = 4) -> str:
    more = ["..."] if len(values) > _MAX_VALUES else []
    return " ".join([*(f"{value:.{digits}g}" for value in values[:_MAX_VALUES]), *more])
