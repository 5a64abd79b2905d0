"""`analyze` for a non-linear network: its class, its equilibria, and how robust they are."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from hamvlsi.dynamics import additive, margin, memory
from hamvlsi.dynamics.basins import Basins, basins_of
from hamvlsi.dynamics.boxes import enclosure
from hamvlsi.dynamics.divergence import divergence_condition
from hamvlsi.dynamics.equilibria import Equilibria, find_equilibria
from hamvlsi.dynamics.field import Field
from hamvlsi.dynamics.fragility import fragility
from hamvlsi.dynamics.orbit import Orbit, RunawayError, orbit_of
from hamvlsi.errors import InputError
from hamvlsi.flow.result import Result
from hamvlsi.models.keys import require_known
from hamvlsi.models.network import Network
from hamvlsi.models.system import CLOSED_ORBITS, Condition, Floats
from hamvlsi.models.values import Value, as_vector

if TYPE_CHECKING:
    from hamvlsi.flow.analyze import Analysis

CHIP_ERROR = 0.01  # that a start is tried against
MOST_PICTURED_TERMS = 1_000  # beyond this, basins are drawn only when they are asked for
GENERIC = 0.1  # of a state's unit: the place of a section, if there is no start


@dataclass(frozen=True)
class Section:
    """The plane on which basins are drawn."""

    axes: tuple[str, str] | None = None  # two states, such as "x[2]". Default: the most telling
    through: Value = None  # the other states: a number, or a list of them all. Default: the start
    span: float | None = None  # each axis runs from -span to span. Default: past the equilibria


@dataclass(frozen=True, eq=False)
class Portrait(Result):
    network: Network
    conditions: tuple[Condition, ...]
    bounded: bool | None  # None: that depends on the start, and there is none
    unbounded_because: str | None
    equilibria: Equilibria  # of the system's states: `System.shown` gives the user's
    frequencies: Floats  # of small oscillations about the equilibrium, ascending
    orbit: Orbit | None  # from the start
    reached: int | None  # the equilibrium that the orbit settles on or goes round
    fragile: str | None
    held: list[bool] | None  # for each stored pattern
    margin: margin.Margin | None
    quadratic_lyapunov: additive.QuadraticLyapunov | None
    second_order: additive.SecondOrder | None
    basins: Basins | None
    picture: Path | None = None

    @property
    def kind(self) -> str:
        energy = self.network.system.energy
        return "neither" if not energy else "hamiltonian" if energy.conserved else "gradient-like"

    @property
    def hamiltonian(self) -> bool:
        return self.kind == "hamiltonian"

    @property
    def gradient_like(self) -> bool:
        return self.kind == "gradient-like"

    def basins_png(self) -> bytes | None:
        from hamvlsi.report.basins import draw_basins

        if self.basins is None:
            return None
        with TemporaryDirectory() as folder:
            draw_basins(path := Path(folder, "basins.png"), self.network, self.basins)
            return path.read_bytes()

    def to_json(self) -> dict[str, Any]:
        system, found, orbit = self.network.system, self.equilibria, self.orbit
        energies = [None] * len(found) if found.energies is None else found.energies.tolist()
        rows = zip(found.states, found.kinds, found.growing.tolist(), energies, strict=True)
        document = summary_of(self) | {
            "exhaustive": found.exhaustive,
            "equilibria": [
                {"kind": kind, "growing_modes": n, "energy": energy, "state": system.listed(state)}
                for state, kind, n, energy in rows
            ],
            "start": orbit
            and {
                "equilibrium": self.reached,
                "settled_at": orbit.settled_at,
                "period": orbit.period,
                "fragile": self.fragile,
            },
            "patterns_held": self.held,
            "margin": None,
            "quadratic_lyapunov": None,
            "second_order": None,
            "basins": None,
        }
        if self.margin:
            document["margin"] = {
                key: change
                and {
                    "error": float(change.error),
                    "bits": change.bits,
                    "change": "appears" if change.appears else "vanishes",
                    "state": system.listed(change.state),
                }
                for key, change in vars(self.margin).items()
            }
        if lyapunov := self.quadratic_lyapunov:
            document["quadratic_lyapunov"] = vars(lyapunov) | {"alpha": _list(lyapunov.alpha)}
        if form := self.second_order:
            velocity = _list(form.start_velocity)
            document["second_order"] = {"equation": form.equation, "start_velocity": velocity}
        if basins := self.basins:
            ends, counts = np.unique(basins.ends, return_counts=True)
            document["basins"] = {
                "picture": self.picture and self.picture.name,
                "axes": [system.labels[k] for k in basins.axes],
                "equilibria": [None if end < 0 else end for end in ends.tolist()],
                "shares": (counts / counts.sum()).tolist(),
            }
        return document


def summary_of(analysis: "Analysis | Portrait") -> dict[str, Any]:
    """What `analyze` says of every network, linear or not."""
    network, system = analysis.network, analysis.network.system
    return {
        "name": network.name,
        "model": network.model,
        "pairs" if system.paired else "nodes": system.pairs,
        "states": system.size,
        "synapses": system.synapses,
        "kind": analysis.kind,
        "hamiltonian": analysis.hamiltonian,
        "gradient_like": analysis.gradient_like,
        "conditions": [each._asdict() for each in analysis.conditions],
        "bounded": analysis.bounded,
        "unbounded_because": analysis.unbounded_because,
        "frequencies": analysis.frequencies.tolist(),
        "notes": list(system.notes),
    }


def portrait(network: Network, folder: Path | None, section: Section | None) -> Portrait:
    """With a folder, the basins are drawn there: if there are several, or a section is given."""
    system, start, effort = network.system, network.start, network.chip.effort
    field = Field(system)
    plane = _plane(network, field, section) if section else None
    orbit = fault = None
    try:
        orbit = None if start is None else orbit_of(network)
    except RunawayError as error:
        fault = str(error)
    home = None if orbit is None else orbit.rest if orbit.centre is None else orbit.centre
    hints = (
        []
        if network.patterns is None
        else [*np.r_[network.patterns, -network.patterns] * field.units * memory.FIRM]
    )
    hints += [] if home is None else [home]
    found = find_equilibria(field, np.reshape(hints, (-1, system.size)).T, effort)

    worth_drawing = len(found.stable) > 1 and len(field.weights) <= MOST_PICTURED_TERMS
    if not plane and folder and worth_drawing and system.size > 1:
        plane = _plane(network, field, Section())
    basins = plane and basins_of(field, found, *plane)
    found = basins.equilibria if basins else found
    reached = -1 if home is None else int(found.index_of(field, home[:, None])[0])
    falling = system.energy is not None and not system.energy.conserved
    is_additive = additive.is_additive(system)
    velocity = None if start is None else system.rates(start)
    result = Portrait(
        network=network,
        conditions=(divergence_condition(system), *system.conditions),
        bounded=False if fault else True if orbit or _always_bounded(field) else None,
        unbounded_because=fault,
        equilibria=found,
        frequencies=np.empty(0) if falling else _frequencies(field, found, home),
        orbit=orbit,
        reached=None if reached < 0 else reached,
        fragile=fragility(network, CHIP_ERROR, orbit) if orbit else None,
        held=None if network.patterns is None else memory.held(field, network.patterns),
        margin=margin.margin_of(field, found, effort) if falling else None,
        quadratic_lyapunov=additive.quadratic_lyapunov(field, found) if is_additive else None,
        second_order=additive.SecondOrder(system, velocity) if is_additive else None,
        basins=basins,
    )
    if not (basins and folder):
        return result

    from hamvlsi.report.basins import draw_basins

    picture = network.output(folder, f"{network.identifier}_basins.png")
    draw_basins(picture, network, basins)
    return replace(result, picture=picture)


def _plane(
    network: Network, field: Field, section: Section
) -> tuple[Floats, tuple[int, int] | None, float | None]:
    system, labels = network.system, network.system.labels
    if system.paired:
        raise InputError("A Hamiltonian flow has no attractors, so it has no basins to draw.")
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
    through = GENERIC * field.units if network.start is None else network.start
    if section.through is not None:
        through = as_vector("through", section.through, system.size, "state")
    return through, axes, section.span


def _always_bounded(field: Field) -> bool:
    stated = any(each.name == CLOSED_ORBITS for each in field.system.conditions)
    return stated or (not field.system.paired and enclosure(field)[1])


def _frequencies(field: Field, found: Equilibria, home: Floats | None) -> Floats:
    if home is None and not len(found):
        return np.empty(0)
    rates = np.linalg.eigvals(field.jacobians(found.states[0] if home is None else home))
    frequencies = np.sort(rates.imag)
    return frequencies[field.size // 2 :] if field.system.paired else frequencies[frequencies > 0]


def _list(values: Floats | None) -> list[float] | None:
    return None if values is None else values.tolist()
