"""Static condensation removes the pinned and the massless coordinates of a structure.

A pinned coordinate never moves, and a massless one sits wherever its springs balance.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import block_diag, csr_array, diags_array, eye_array

from hamvlsi.errors import InputError
from hamvlsi.models.quadratic import quadratic_system
from hamvlsi.models.rigid_body import within
from hamvlsi.models.system import MAX_DENSE_PAIRS, ROUND_OFF, Condensed, Floats, Ints, System

# Finite-element programs pin a coordinate with a huge "penalty" stiffness. A stiffness counts as
# one if it is PENALTY_RATIO times the others and at least MIN_PENALTY. The second test tells it
# from an ordinary spring beside a very soft one.
PENALTY_RATIO, MIN_PENALTY = 1e8, 1e12
MIN_MASS_PENALTY = 1e20  # applies when the same penalty is on the mass too
START_TOLERANCE = 1e-3  # a fraction of the displacements that set a condensed coordinate

Namer = Callable[[Ints], str]  # lists coordinates for a message


def pinned_coordinates(stiffness: csr_array, mass: csr_array, named: Namer) -> np.ndarray:
    """For each coordinate, whether a penalty such as 1e36 on the diagonal pins it."""
    springs, masses = stiffness.diagonal(), mass.diagonal()
    couplings = (stiffness - diags_array(springs)).tocoo()
    strong = couplings.data**2 * PENALTY_RATIO > springs[couplings.row] * springs[couplings.col]
    sizes = np.unique(springs[springs > 0])
    steps = (sizes[1:] >= PENALTY_RATIO * sizes[:-1]) & (sizes[1:] >= MIN_PENALTY)
    penalised = (masses == springs) & (masses >= MIN_MASS_PENALTY)
    for threshold in sizes[1:][steps]:
        stiff = springs >= threshold
        rest = ~stiff & (masses > 0)
        fastest = (springs[rest] / masses[rest]).max(initial=0)
        # A coordinate in other units is stiff, but no faster.
        fast = (springs / PENALTY_RATIO >= fastest * masses) | penalised
        if not fast[stiff].all():
            continue
        linked = strong & stiff[couplings.row] & stiff[couplings.col]
        if threshold * ROUND_OFF > springs[~stiff].max() and linked.any():
            raise InputError(
                f"{named(np.unique(couplings.row[linked]))} are joined by a penalty stiffness, "
                "beside which their other springs are lost in round-off. Merge them into one "
                "coordinate, or soften the link."
            )
        if not (strong & stiff[couplings.row]).any():
            return stiff
    return np.zeros(len(springs), dtype=bool)


@dataclass(frozen=True, eq=False)
class Condensation:
    """A condensation gives all displacements from those of the coordinates that are kept.

    q = follow @ q[kept] + offset. `stiffness` and `force` are those that the kept coordinates see.
    """

    kept: Ints
    follow: csr_array
    offset: Floats
    stiffness: csr_array
    force: Floats

    def system(self, stiffness: csr_array, force: Floats, inverse_mass: csr_array) -> System:
        """Build the system of all the user's states, with that of the kept ones inside it."""
        none = np.zeros(len(force))
        core = quadratic_system(self.stiffness, -inverse_mass, none[self.kept], self.force)
        mobility = self.follow @ inverse_mass @ self.follow.T
        whole = quadratic_system(stiffness, csr_array(-(mobility + mobility.T) / 2), none, force)
        chosen = eye_array(len(force), format="csr")[:, self.kept]
        # An impulse on a massless coordinate passes to those that it follows.
        inward = csr_array(block_diag([chosen.T, self.follow.T]))
        outward = csr_array(block_diag([self.follow, chosen]))
        condensed = Condensed(core, self.kept, inward, outward, np.r_[self.offset, none])
        return replace(whole, condensed=condensed)

    def start(self, given: Floats, named: Namer) -> Floats:
        """Check the initial state, and fill in each condensed coordinate that was given as 0."""
        q, p = np.split(given, 2)
        placed = self.follow @ q[self.kept] + self.offset
        scale = abs(self.follow) @ np.abs(q[self.kept]) + np.abs(self.offset)
        allowed = START_TOLERANCE * scale + np.abs(q).max() / PENALTY_RATIO
        if (wrong := np.flatnonzero((q != 0) & (np.abs(q - placed) > allowed))[:1]).size:
            raise InputError(
                f"{named(wrong)} starts at {q[wrong[0]]:g}, but it is pinned or massless, so its "
                f"springs hold it at {placed[wrong[0]]:.6g}. Give that, or 0 to have it filled in."
            )
        if (wrong := np.setdiff1d(np.flatnonzero(p), self.kept)[:1]).size:
            raise InputError(
                f"{named(wrong)} is pinned or massless, so it cannot start with a momentum of "
                f"{p[wrong[0]]:g}. Set p[{wrong[0]}] to 0."
            )
        return np.r_[placed, p]


def condense(
    stiffness: csr_array, force: Floats, pinned: np.ndarray, massless: np.ndarray, named: Namer
) -> Condensation:
    """Condense a structure whose pinned rows of `stiffness` and `force` are already zero."""
    kept, light = np.flatnonzero(~(pinned | massless)), np.flatnonzero(massless)
    if not kept.size:
        raise InputError("Every coordinate is pinned or massless, so nothing moves. Check mass.")
    follow, offset = eye_array(len(force), format="csr")[:, kept], np.zeros(len(force))
    if not light.size:
        return Condensation(kept, follow, offset, stiffness[kept][:, kept], force[kept])
    if len(force) > MAX_DENSE_PAIRS:
        raise InputError(
            f"Condensing the massless coordinates gives full matrices, and {len(force):,} "
            f"coordinates are beyond the limit of {MAX_DENSE_PAIRS:,} for that. Give each a mass."
        )
    loads = np.column_stack([-stiffness[light][:, kept].toarray(), force[light]])
    moves = _deflections(stiffness[light][:, light].toarray(), loads, light, named)
    full = follow.toarray()
    full[light], offset[light] = moves[:, :-1], moves[:, -1]
    # Stiff springs cancel here, and their round-off must not pass for a soft spring.
    errors = ROUND_OFF / 10 * (np.abs(full).T @ (abs(stiffness) @ np.abs(full)))
    reduced = full.T @ (stiffness @ full)
    reduced = np.where(np.abs(reduced + reduced.T) > 2 * errors, (reduced + reduced.T) / 2, 0)
    exact = within(csr_array(reduced), csr_array(errors * (reduced != 0))).matrix
    net = np.where(np.abs(force @ full) > ROUND_OFF * np.abs(force) @ np.abs(full), force @ full, 0)
    return Condensation(kept, csr_array(full), offset, exact, net)


def _deflections(stiffness: Floats, loads: Floats, light: Ints, named: Namer) -> Floats:
    from scipy.linalg import cho_solve

    factor, failed_at = cholesky(stiffness)
    if failed_at is not None:
        raise InputError(
            f"{named(light[[failed_at]])} has no mass, and no positive stiffness holds it in "
            "place, so its motion is not defined. Give it a mass or a spring, or delete it."
        )
    return cho_solve((factor, False), loads)


def cholesky(matrix: Floats) -> tuple[Floats, int | None]:
    """The upper Cholesky factor, and the row where positive definiteness fails, if it does."""
    from scipy.linalg import lapack

    factor, failed_at = lapack.dpotrf(matrix)
    if failed_at:
        return factor, failed_at - 1
    pivots = np.diag(factor) ** 2 / np.diag(matrix)
    return factor, int(pivots.argmin()) if pivots.min() < ROUND_OFF else None
