"""The charts of a motion and of its modes."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup

from hamvlsi.models.system import Floats, System
from hamvlsi.report.datasheet.chart import SQUARE, Axis, Series, chart, trace
from hamvlsi.verification.figures import TrajectoryComparison

if TYPE_CHECKING:
    from hamvlsi.results.montecarlo import MonteCarlo
    from hamvlsi.results.verification import Verification

MAX_PAIRS = 3
MAX_PHASE_POINTS = 2_500
BINS = 30
TIME = Axis("time")

Runs = dict[str, Floats]  # by style; a row is a time and a column a state


def featured(system: System, runs: Runs) -> list[tuple[int, ...]]:
    """The states of a few q-p pairs: the one with the largest error, and those that move most."""
    states = np.arange(system.size)
    groups = (states if system.paired else states[: system.pairs]).reshape(-1, system.pairs)
    ideal = runs["ideal"]
    order = [*np.argsort(-np.ptp(ideal, axis=0)[groups[0]], kind="stable")]
    if "circuit" in runs:
        misses = np.linalg.norm(runs["circuit"] - ideal, axis=0)[groups]
        sizes = np.linalg.norm(ideal - ideal.mean(axis=0), axis=0)[groups].max(
            axis=1, keepdims=True
        )
        order.insert(0, (misses / np.where(sizes, sizes, 1)).max(axis=0).argmax())
    pairs = sorted([*dict.fromkeys(order)][:MAX_PAIRS])
    others = states[groups.size :]  # such as learning weights, which belong to no one node
    most_moving = np.sort(others[np.argsort(-np.ptp(ideal, axis=0)[others])[:MAX_PAIRS]])
    return [*(tuple(groups[:, pair]) for pair in pairs), *((state,) for state in most_moving)]


def waveforms(system: System, times: Floats, runs: Runs) -> list[Markup]:
    labels = system.labels_of(system.names)
    return [
        chart(labels[k], TIME, Axis(), *(trace(times, run[:, k], s) for s, run in runs.items()))
        for states in featured(system, runs)
        for k in states
    ]


def portraits(system: System, runs: Runs) -> list[Markup]:
    """Phase portraits: each q against its p or, without q-p pairs, one node against the next."""
    labels, planes = system.labels_of(system.names), featured(system, runs)
    if len(planes[0]) == 1:
        planes = [(*one, *other) for one, other in pairwise(planes)]
    stride = min(4, 1 + len(runs["ideal"]) // MAX_PHASE_POINTS)
    some = slice(0, stride * MAX_PHASE_POINTS, stride)
    cut = ", at first" if len(runs["ideal"]) > some.stop else ""
    return [
        chart(
            f"{labels[y]} against {labels[x]}{cut}",
            Axis(labels[x]),
            Axis(labels[y]),
            *(Series(run[some, x], run[some, y], style) for style, run in runs.items()),
            size=SQUARE,
        )
        for x, y, *_ in planes[:MAX_PAIRS]
    ]


def errors(system: System, comparison: TrajectoryComparison) -> list[Markup]:
    """Two charts of the error that cover every state, however many there are."""
    squares = ((comparison.circuit - comparison.ideal) / comparison.sizes) ** 2
    percents, history = (100 * np.sqrt(squares.mean(axis)) for axis in (0, 1))
    labels = system.labels_of(system.names)
    names = [f"{label}: {error:.3g}%" for label, error in zip(labels, percents, strict=True)]
    percent = Axis("% of its group's motion", spans=[0])
    return [
        chart("RMS error of all the states", TIME, percent, trace(comparison.times, history)),
        chart(
            "RMS error of each state",
            Axis(f"state: {', then '.join(system.names)}", "count"),
            percent,
            Series(np.arange(system.size), percents, mark="bars", names=names),
        ),
    ]


def energy(results: dict[str, "Verification"]) -> list[Markup]:
    """`results` is by line style. H is shown as its change, and a Lyapunov function as it is."""
    runs = {style: each.verdict.transient for style, each in results.items()}
    system = next(iter(results.values())).circuit.network.system
    known = system.energy
    conserved = known is None or known.conserved
    lines = [
        trace(run.comparison.times, run.energy * (100 if conserved else 1), style)
        for style, run in runs.items()
        if run and run.energy is not None
    ]
    title, axis = "Change of H", Axis("% of the motion's energy", spans=[0])
    if system.forced:
        title += ", beyond the work less the heat"
    if known and not conserved:
        title, axis = f"{known.name}, which must not rise", Axis()
    return [chart(title, TIME, axis, *lines)] if lines else []


def modes(result: "Verification") -> list[Markup]:
    found, limits = result.verdict.modes, result.circuit.ideal.limits

    def dots(values: Sequence[float]) -> list[Series]:
        indices, names = [m.index for m in found], [f"mode {m.index}" for m in found]
        failed = np.array([bool(mode.faults) for mode in found])
        return [
            Series(indices, np.where(shown, values, np.nan), style, "dots", names)
            for style, shown in {"circuit": ~failed, "failed": failed}.items()
        ]

    allowed, index = 100 * limits.frequency_error, Axis("mode", "count")
    shifts = dots([100 * mode.frequency_error for mode in found])
    return [
        chart("Frequency error", index, Axis("%", limits=[-allowed, allowed]), *shifts),
        chart(
            "1 / the error in 1/Q" if result.circuit.ideal.damped else "Q",
            index,
            Axis("", "log", [limits.min_q]),
            *dots([mode.q for mode in found]),
        ),
    ]


def spreads(trials: "MonteCarlo") -> list[Markup]:
    """A histogram for each check, of its figure over its limit."""
    drawn = []
    for check, ratios in trials.judge.ratios(trials.trials.figures).items():
        ratios = ratios[np.isfinite(ratios)]
        most = float(np.clip(ratios.max(initial=0), 1, 5))
        counts, edges = np.histogram(ratios.clip(max=most), BINS, (0, most))
        centres = (edges[:-1] + edges[1:]) / 2
        bars = (
            Series(centres, np.where(shown & (counts > 0), counts, np.nan), style, "bars")
            for style, shown in {"circuit": centres <= 1, "failed": centres > 1}.items()
        )
        name = "the limit over Q" if check == "min_q" else "in multiples of its limit"
        x = Axis(f"{name}; 5 is 5 or more" if most == 5 else name, limits=[1], spans=[0])
        title = "Min Q" if check == "min_q" else check.replace("_", " ").capitalize()
        drawn.append(chart(title, x, Axis("chips", spans=[0]), *bars))
    return drawn
