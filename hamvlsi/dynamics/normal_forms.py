"""This module rewrites a bounded Hamiltonian system as separate oscillators, or as a chain."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, hessenberg, qr

from hamvlsi.dynamics.form import balanced_units, system_of, without_round_off
from hamvlsi.dynamics.modes import Modes, equal_frequencies, equilibrium, modes
from hamvlsi.dynamics.motion import Motion, require_bounded
from hamvlsi.dynamics.spectrum import Complexes
from hamvlsi.dynamics.zero_modes import Reduction
from hamvlsi.errors import InputError
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import Floats, System

_UNSEEN = 1e-11  # a mode with a smaller part in the kept coordinate stays out of the chain
_FREQUENCY_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class _Oscillators:
    """Oscillators are uncoupled modes, with H = sum of energies * (Q^2 + P^2) / 2.

    The original state is centre + outward @ (Q, P).
    """

    energies: Floats  # the frequencies, signed as the modes' energies are
    outward: Floats
    centre: Floats
    start: Floats | None


def select_modes(
    found: Modes, band: tuple[float, float] | None = None, lowest: int | None = None
) -> list[int]:
    """The oscillating modes whose angular frequencies lie in `band`, or the `lowest` of them."""
    oscillating = np.flatnonzero(found.frequencies)
    if not oscillating.size:
        raise InputError("No mode oscillates, so there is nothing to reduce to. Check S and T.")
    frequencies = found.frequencies[oscillating]
    low, high = band or (0, np.inf)
    # The band is widened a little, so that round-off cannot cut off a mode on its edge.
    chosen = oscillating[(frequencies >= low * (1 - 1e-9)) & (frequencies <= high * (1 + 1e-9))]
    if not chosen.size:
        raise InputError(
            f"No mode lies in the band from {low:g} to {high:g}. The angular frequencies run from "
            f"{frequencies[0]:.6g} to {frequencies[-1]:.6g}; analyze lists them."
        )
    if lowest is not None and not 1 <= lowest <= len(chosen):
        raise InputError(f"Cannot keep the lowest {lowest} modes: choose from 1 to {len(chosen)}.")
    return chosen[:lowest].tolist()


def to_modes(system: System, start: Floats | None, chosen: list[int]) -> Reduction:
    """One separate oscillator for each chosen mode. The other modes stay at equilibrium.

    An oscillator's two weights are both its frequency, so that its q and p swing equally far.
    """
    form = _oscillators(system, start, chosen)
    reduced = system_of(np.diag(np.tile(form.energies, 2)), np.zeros(2 * len(chosen)))
    removed = system.pairs - len(chosen)
    return Reduction(reduced, form.start, removed, StateMap(form.outward, form.centre))


def to_chain(system: System, start: Floats | None, keep: int) -> Reduction:
    """A chain whose q[0] is the system's q[keep], with every q in that coordinate's units.

    Modes that q[keep] takes no part in follow the chain as separate oscillators.
    """
    if not 0 <= keep < system.pairs:
        raise InputError(f"Cannot keep q[{keep}]: choose an index from 0 to {system.pairs - 1}.")
    require_bounded(system, start)
    form = _oscillators(system, start, select_modes(modes(system)), real_at=keep)
    pairs = len(form.energies)
    # Where all the energies have one sign, equal masses can take the place of a second chain.
    definite = len(set(np.sign(form.energies))) == 1
    stretch = np.sqrt(np.abs(form.energies)) if definite else np.ones(pairs)
    shares = form.outward[keep, :pairs] * stretch
    if not shares.any():
        raise InputError(
            f"q[{keep}] takes part in no oscillation, so no chain starts there. Keep another."
        )
    size = np.linalg.norm(shares)
    rotation, springs = _tridiagonalise(form.energies * stretch**2, shares / size)
    masses = np.sign(form.energies[0]) * np.eye(pairs) if definite else springs
    hessian = block_diag(springs / size**2, masses * size**2)
    factors = np.concatenate([stretch / size, size / stretch])
    rotation = block_diag(rotation, rotation)
    matrix = _product(form.outward * factors, rotation)
    matrix[keep] = np.eye(2 * pairs)[0]

    # q[0] is to be the coordinate itself, not its distance from the centre.
    shift = form.centre[keep] * matrix[keep]
    reduced = system_of(hessian, -hessian @ shift)
    _require_frequencies(reduced, np.abs(form.energies))
    new_start = None
    if start is not None and form.start is not None:
        new_start = _product(form.start / factors, rotation) + shift
        new_start[0] = start[keep]
    state_map = StateMap(matrix, form.centre - matrix @ shift)
    return Reduction(reduced, new_start, system.pairs - pairs, state_map)


def _product(rows: Floats, rotation: Floats) -> Floats:
    return without_round_off(rows @ rotation, np.abs(rows) @ (rotation != 0) / 10)


def _oscillators(
    system: System, start: Floats | None, chosen: list[int], real_at: int | None = None
) -> _Oscillators:
    """The chosen modes as oscillators, phased so that state `real_at` depends on Q alone.

    A mode that does not move that state uses its own largest q.
    """
    require_bounded(system, start)
    found, units = modes(system), balanced_units(system)[:, None]
    if not found.signs[chosen].all():
        raise InputError("The network is not Hamiltonian, so it has no such normal form.")
    signs, frequencies = found.signs[chosen], found.frequencies[chosen]
    shapes: Complexes = found.shapes[:, chosen] / units
    largest = np.abs(shapes).max(axis=0)
    main = np.abs(shapes[: system.pairs]).argmax(axis=0)
    if real_at is not None:
        main[np.abs(shapes[real_at]) > _UNSEEN * largest] = real_at
        shapes[real_at, main != real_at] = 0
    phases = np.exp(1j * np.angle(shapes[main, np.arange(len(chosen))]))
    shapes = shapes / phases
    parts = (without_round_off(part, largest) for part in (shapes.real, shapes.imag * signs))
    outward = np.hstack([part * units * np.sqrt(2 * frequencies) for part in parts])
    if start is None:
        return _Oscillators(signs * frequencies, outward, equilibrium(system), None)
    centre = Motion(system, start).centre
    amplitudes = found.left[chosen] @ (start - centre) * phases * np.sqrt(2 / frequencies)
    modal = np.concatenate([amplitudes.real, -signs * amplitudes.imag])
    modal = without_round_off(modal, np.tile(np.abs(amplitudes), 2))
    return _Oscillators(signs * frequencies, outward, centre, modal)


def _tridiagonalise(values: Floats, first: Floats) -> tuple[Floats, Floats]:
    """An orthogonal U with the first column given, and the tridiagonal U' diag(values) U.

    Lanczos's recurrence would break down on a repeated value or a zero in `first`. So those are
    set aside beforehand, and the rest is done by reflections, which stay orthogonal.
    """
    rotation = np.eye(len(values))
    ascending = np.argsort(values)
    for group in equal_frequencies(values[ascending]):
        same = ascending[group]
        rotation[np.ix_(same, same)] = qr(first[same, None])[0]
    first, values = first @ rotation, values @ rotation**2
    seen = np.abs(first) > _UNSEEN
    bordered = np.diag(np.r_[0, values[seen]])
    bordered[0, 1:] = bordered[1:, 0] = first[seen]
    banded, reflections = hessenberg(bordered, calc_q=True)
    links = np.diag(banded, -1)
    # These signs leave `first` as it is, and make each coupling negative, as a spring's is.
    flips = -np.cumprod(np.where(links > 0, -1, 1))
    couplings = np.diag(-np.abs(links[1:]), 1)
    diagonal = without_round_off(np.diag(banded)[1:], np.abs(values[seen]).max())
    return (
        np.hstack([rotation[:, seen] @ (reflections[1:, 1:] * flips), rotation[:, ~seen]]),
        block_diag(np.diag(diagonal) + couplings + couplings.T, np.diag(values[~seen])),
    )


def _require_frequencies(chain: System, expected: Floats) -> None:
    if not np.allclose(modes(chain).frequencies, expected, rtol=_FREQUENCY_TOLERANCE, atol=0):
        raise InputError(
            f"The frequencies span {expected[-1] / expected[0]:.3g} to 1, and round-off in a "
            "chain's weights would move the slowest. Reduce to modes instead."
        )
