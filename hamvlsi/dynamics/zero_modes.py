"""This module eliminates zero modes, and finds the linear constants of motion that they give.

Free masses' total momentum is one. Each zero mode that goes saves two neurons.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import block_array, block_diag, csr_array, diags_array, eye_array
from scipy.sparse.csgraph import breadth_first_order, reverse_cuthill_mckee

from hamvlsi.dynamics.form import (
    NEGLIGIBLE,
    ROUND_OFF,
    balanced_units,
    factorise,
    quadratic_form,
    rescaled,
    symplectic_unit,
    system_of,
    without_round_off,
)
from hamvlsi.dynamics.modes import equilibrium, modes
from hamvlsi.dynamics.motion import require_bounded
from hamvlsi.errors import InputError
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import Floats, System

_MAX_LEVER = 30  # how much a sparser choice of coordinates may magnify a state


@dataclass(frozen=True, eq=False)
class Reduction:
    """A reduction is a smaller system with the same motion, and the map back from its states."""

    system: System
    start: Floats | None
    removed: int  # the number of q-p pairs that were removed
    state_map: StateMap
    zero_modes: int = 0  # how many of those were zero modes; the others were condensed


def remove_zero_modes(system: System, start: Floats | None = None) -> Reduction:
    """The bounded system without its zero modes, in coordinates such as a spring's stretch.

    Without an initial state, the zero modes are fixed at an equilibrium. Condensed q-p pairs are
    removed too. H stays the same, up to a constant.
    """
    require_bounded(system, start)
    if condensed := system.condensed:
        inner = remove_zero_modes(
            condensed.system, None if start is None else condensed.inward @ start
        )
        outer = StateMap(condensed.outward.toarray(), condensed.offset)
        removed = system.pairs - inner.system.pairs
        return replace(inner, removed=removed, state_map=outer.after(inner.state_map))
    found = modes(system)
    removed = int(found.zero.sum())
    if not removed:
        return Reduction(system, start, 0, StateMap.identity(system.size))
    if removed == system.pairs:
        raise InputError("Every mode is a zero mode, so nothing moves. Check S and T.")
    units = balanced_units(system)
    flat = found.shapes[:, found.zero].real / units[:, None]
    if not flat.any(axis=0).all():
        raise InputError(
            "The zero modes cannot be separated from the rest: they drive each other, or a mode "
            f"is over {1 / ROUND_OFF:.0e} times slower than the fastest. Tie them down."
        )

    hessian, slope = quadratic_form(system)
    hessian, slope = rescaled(hessian, units), slope * units
    basis, new_units = eye_array(system.size, format="csr"), units
    for _ in range(removed):
        step, hessian, kept = _eliminate(hessian, flat[:, 0])
        slope = without_round_off(step.T @ slope, abs(step.T) @ np.abs(slope))
        flat = _coordinates(step) @ flat[:, 1:]
        flat = without_round_off(flat, np.abs(flat).max(axis=0))
        basis, new_units = basis @ step, new_units[kept]

    # The basis is right up to shifts along the zero modes, which this projection takes out.
    moving = 2 * ((found.shapes / units[:, None]) @ (found.left * units)).real
    matrix = without_round_off(moving @ basis, 1.0)
    state = (equilibrium(system) if start is None else start) / units
    size = np.abs(state).max()
    reduced_start = without_round_off(_coordinates(basis) @ (moving @ state), size)
    offset = without_round_off(state - matrix @ reduced_start, size)
    return Reduction(
        system_of(rescaled(hessian, 1 / new_units), slope / new_units),
        None if start is None else reduced_start * new_units,
        removed,
        StateMap(matrix * units[:, None] / new_units, offset * units),
        zero_modes=removed,
    )


def forced_reduction(system: System, start: Floats) -> Reduction:
    """Reduce a damped or driven system. A zero mode stays if its forces can move it."""
    whole = unreduced(system, start)
    core = whole.system
    try:
        free = remove_zero_modes(core.unforced, whole.start)
    except InputError:  # a zero mode moves, or only the drives hold the states
        return whole
    if not free.removed or core.parametric:
        return whole
    back, offset = free.state_map.matrix, free.state_map.offset
    into = _coordinates(csr_array(back)).toarray()
    columns = np.column_stack([back, offset])
    pushes = np.column_stack([core.inputs, *(each.weights for each in core.drives)])
    rates = np.c_[core.weights @ columns, pushes]
    sizes = np.c_[abs(core.weights) @ np.abs(columns), np.abs(pushes)]
    constant = back.shape[1]  # the column of the offset, which the inputs join
    for each in (rates, sizes):
        each[:, constant + 1] += each[:, constant]
        each[:, constant] = 0
    inner = without_round_off(into @ rates, 10 * np.abs(into) @ sizes)
    units = balanced_units(core.unforced)[:, None]
    if (np.abs((back @ inner - rates) / units) > NEGLIGIBLE * (sizes / units).max(axis=0)).any():
        return whole
    inputs, *driven = inner[:, constant + 1 :].T
    moves = back[: core.pairs, : free.system.pairs]
    reduced = replace(
        free.system,
        weights=csr_array(inner[:, :constant]),
        inputs=inputs,
        drives=tuple(replace(x, weights=w) for x, w in zip(core.drives, driven, strict=True)),
        damping=None if core.damping is None else csr_array(moves.T @ core.damping @ moves),
        before_forcing=free.system,
    )
    state_map, removed = whole.state_map.after(free.state_map), whole.removed + free.removed
    return replace(free, system=reduced, removed=removed, state_map=state_map)


def unreduced(system: System, start: Floats) -> Reduction:
    """The system with its zero modes. Only the condensed q-p pairs are removed."""
    if not (condensed := system.condensed):
        return Reduction(system, start, 0, StateMap.identity(system.size))
    outer = StateMap(condensed.outward.toarray(), condensed.offset)
    removed = system.pairs - condensed.system.pairs
    return Reduction(condensed.system, condensed.inward @ start, removed, outer)


def _coordinates(basis: csr_array) -> csr_array:
    """The left inverse of a symplectic basis that ignores the directions it has eliminated."""
    full, reduced = (symplectic_unit(size // 2) for size in basis.shape)
    return reduced.T @ basis.T @ full


def _eliminate(hessian: csr_array, flat: Floats) -> tuple[csr_array, csr_array, NDArray[np.intp]]:
    """A symplectic basis without the flat direction, the Hessian in it, and the states that stay.

    Each q-p pair that the direction moves is measured from another, along a tree. Several trees are
    tried, and the one with the fewest synapses is taken.
    """
    pairs = len(flat) // 2
    lengths = np.hypot(*np.split(flat, 2))
    # Rotate each q-p pair so that the direction lies in q alone. The new q-p pairs are rotated
    # back.
    cos, sin = np.split(flat / np.tile(np.where(lengths > 0, lengths, 1), 2), 2)
    cos, sin = diags_array(cos + (lengths == 0)), diags_array(sin)
    turn = block_array([[cos, -sin], [sin, cos]], format="csr")
    root = int(lengths.argmax())
    kept = np.delete(np.arange(2 * pairs), [root, root + pairs])
    moved = np.flatnonzero(lengths)
    springs = csr_array(turn.T @ hessian @ turn)[moved][:, moved]

    options = []
    for tree in _trees(springs):
        order, parents = breadth_first_order(tree, np.searchsorted(moved, root), directed=False)
        if len(order) < len(moved):
            continue
        children, parents = moved[order[1:]], moved[parents[order[1:]]]
        ratios = lengths[children] / lengths[parents]
        stretch = eye_array(pairs) - csr_array((ratios, (children, parents)), shape=(pairs, pairs))
        summed = np.eye(pairs)  # the inverse of stretch
        for child, parent, ratio in zip(children, parents, ratios, strict=True):
            summed[child] += ratio * summed[parent]
        if summed.max() <= _MAX_LEVER:
            step = csr_array(turn @ block_diag([csr_array(summed), stretch.T]) @ turn.T)[:, kept]
            reduced = step.T @ hessian @ step
            terms = abs(step.T) @ abs(hessian) @ abs(step)
            options.append((step, csr_array(reduced * (abs(reduced) > ROUND_OFF * terms)), kept))
    return min(options, key=lambda option: option[1].count_nonzero())


def _trees(springs: csr_array) -> Iterator[csr_array]:
    """Graphs to search breadth first: the network, a path of low bandwidth, and all to all."""
    yield abs(springs)
    path = reverse_cuthill_mckee(springs)
    yield csr_array((np.ones(len(path) - 1), (path[:-1], path[1:])), shape=springs.shape)
    yield csr_array(np.ones(springs.shape))  # a star about the largest entry never magnifies


def linear_constants(system: System) -> Floats:
    """Rows c, each with largest entry 1, such that c @ state never changes.

    By Noether's theorem there is one for each direction along which H does not change.
    """
    if condensed := system.condensed:
        return linear_constants(condensed.system) @ condensed.inward
    flat, slope = factorise(system).flat, quadratic_form(system)[1]
    # The flat directions come from an eigenproblem, so they carry more than bare round-off.
    pushes = without_round_off(slope @ flat, 100 * np.abs(slope) @ np.abs(flat))
    if pushes.any():
        pushed = np.abs(pushes).argmax()
        flat = np.delete(flat - np.outer(flat[:, pushed], pushes / pushes[pushed]), pushed, axis=1)
    rows = flat.T @ symplectic_unit(system.pairs)
    return rows / np.take_along_axis(rows, np.abs(rows).argmax(axis=1)[:, None], axis=1) + 0.0
