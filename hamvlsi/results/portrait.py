"""Finding the phase portrait of a non-linear network: its equilibria and their basins."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics import criteria, fates, margin
from hamvlsi.dynamics.basins import basins_of
from hamvlsi.dynamics.boxes import enclosure
from hamvlsi.dynamics.chaos import chaos_of
from hamvlsi.dynamics.equilibria import Equilibria, find_equilibria
from hamvlsi.dynamics.field import Field
from hamvlsi.dynamics.fragility import fragility
from hamvlsi.dynamics.integration import RunawayError
from hamvlsi.dynamics.orbit import Orbit, orbits_of
from hamvlsi.dynamics.recall import recall_of
from hamvlsi.errors import InputError
from hamvlsi.models.keys import require_known
from hamvlsi.models.network import Network
from hamvlsi.models.system import CLOSED_ORBITS, Floats
from hamvlsi.models.values import Value, as_vector
from hamvlsi.results.analysis import Portrait

CHIP_ERROR = 0.01  # the outcome from a start must survive errors of this size
MAX_PICTURED_TERMS = 1_000  # beyond this, basins are drawn only when they are asked for
SECTION_OFFSET = 0.1  # without a start, a section lies at this fraction of each state's unit


@dataclass(frozen=True)
class Section:
    """A section is the plane through the state space on which the basins are drawn."""

    axes: tuple[str, str] | None = None  # two states, such as "x[2]". Default: the most telling
    through: Value = None  # the other states: a number, or a list of them all. Default: the start
    span: float | None = None  # each axis runs from -span to span. Default: past the equilibria


def phase_portrait(network: Network, section: Section | None, to_draw: bool) -> Portrait:
    """Basins are found on a given section or, if `to_draw`, when there are several attractors."""
    system, start, effort = network.system, network.start, network.chip.effort
    field = Field(system)
    plane = _plane(network, field, section) if section else None
    orbit, fault = _first_orbit(network)
    conserved = system.energy is not None and system.energy.conserved and not system.forced
    chaos = chaos_of(orbit) if orbit and conserved and not fault else None
    if chaos and chaos.escaped:
        fault = f"It stays over the window, but escapes by t = {chaos.followed_until:.4g}."
        chaos = None
    field = orbit.field if orbit else field
    centre = None if orbit is None else orbit.rest if orbit.centre is None else orbit.centre
    hints: list[Floats] = []
    if network.patterns is not None:
        hints.extend(np.r_[network.patterns, -network.patterns] * field.units * fates.FIRM)
    if centre is not None:
        hints.append(centre)
    elif system.general and start is not None:
        hints.append(start)
    found = find_equilibria(field, np.reshape(hints, (-1, system.size)).T, effort)

    worth_drawing = len(found.stable) > 1 and len(field.weights) <= MAX_PICTURED_TERMS
    worth_drawing &= not system.paired
    if not plane and to_draw and worth_drawing and system.size > 1:
        plane = _plane(network, field, Section())
    basins = plane and basins_of(field, found, *plane)
    found = basins.equilibria if basins else found
    reached = -1 if centre is None else int(found.index_of(field, centre[:, None])[0])
    gradient_like = system.energy is not None and not system.energy.conserved
    is_additive = criteria.is_additive(system)
    velocity = None if start is None else system.rates(start)
    return Portrait(
        network=network,
        conditions=(criteria.divergence_condition(system), *system.conditions),
        bounded=False if fault else True if orbit or _always_bounded(field) else None,
        unbounded_because=fault,
        equilibria=found,
        frequencies=np.empty(0) if gradient_like else _frequencies(field, found, centre),
        orbit=orbit,
        reached=None if reached < 0 else reached,
        fragile=fragility(network, CHIP_ERROR, orbit) if orbit else None,
        held=None if network.patterns is None else fates.held(field, network.patterns),
        margin=margin.margin_of(field, found, effort) if gradient_like else None,
        quadratic_lyapunov=criteria.quadratic_lyapunov(field, found) if is_additive else None,
        second_order=criteria.SecondOrder(system, velocity) if is_additive else None,
        basins=basins,
        chaos=chaos,
        recall=None
        if network.patterns is None
        else recall_of(field, network.patterns, network.chip.seed),
    )


def _first_orbit(network: Network) -> tuple[Orbit | None, str | None]:
    """The orbit from the first start, and why the motion from any start is not bounded."""
    if network.start is None:
        return None, None
    try:
        orbits = orbits_of(network)
    except RunawayError as error:
        return None, str(error)
    return orbits[0], next((each.escape for each in orbits if each.escape), None)


def _plane(
    network: Network, field: Field, section: Section
) -> tuple[Floats, tuple[int, int] | None, float | None]:
    system, labels = network.system, network.system.labels
    if system.paired:
        raise InputError(
            "A Hamiltonian flow has no attractors without damping, so no basins are drawn."
        )
    if system.size < 2 or (section.axes and not len(set(section.axes)) == len(section.axes) == 2):
        raise InputError("A section needs two different states, such as u[0] and u[1].")
    if section.span is not None and not 0 < section.span < np.inf:
        raise InputError(f"span is {section.span}. Expected a size above zero.")
    axes = None
    if section.axes:
        if len(labels) > 20 and (unknown := set(section.axes) - set(labels)):
            ranges = (
                f"{g}[0] to {g}[{n - 1}]" for g, n in zip(system.groups, system.sizes, strict=True)
            )
            raise InputError(f"Unknown state: '{unknown.pop()}'. Expected: {', '.join(ranges)}.")
        require_known(section.axes, labels, "state")
        axes = labels.index(section.axes[0]), labels.index(section.axes[1])
    through = SECTION_OFFSET * field.units if network.start is None else network.start
    if section.through is not None:
        through = as_vector("through", section.through, system.size, "state")
    return through, axes, section.span


def _always_bounded(field: Field) -> bool:
    stated = any(each.name == CLOSED_ORBITS for each in field.system.conditions)
    return stated or (not field.system.paired and enclosure(field)[1])


def _frequencies(field: Field, found: Equilibria, centre: Floats | None) -> Floats:
    if centre is None and not len(found):
        return np.empty(0)
    if centre is None:  # a saddle has no small oscillations
        centre = found.states[found.growing.argmin() if field.system.general else 0]
    rates = np.linalg.eigvals(field.system.unforced.jacobian(centre))
    frequencies = np.sort(rates.imag)
    return frequencies[field.size // 2 :] if field.system.paired else frequencies[frequencies > 0]
