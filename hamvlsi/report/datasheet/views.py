"""The charts of a motion, of its modes and of its recall."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup

from hamvlsi.models.system import Floats, System
from hamvlsi.report.datasheet.chart import SQUARE, WIDE, Axis, OnChip, Series, chart, trace
from hamvlsi.report.svg import LETTER, box, path, svg, text
from hamvlsi.report.words import number, percent
from hamvlsi.verification.figures import TrajectoryComparison

if TYPE_CHECKING:
    from hamvlsi.dynamics.recall import Recall
    from hamvlsi.results.circuit import Circuit
    from hamvlsi.results.verification import Verification

MAX_PAIRS = 3
MAX_PHASE_POINTS = 2_500
MAX_PATTERNS = 12
YOUR_UNITS = "in your units"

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


def waveforms(
    system: System, times: Floats, runs: Runs, circuit: "Circuit | None" = None
) -> list[Markup]:
    """With the `circuit`, they are in seconds and in volts too."""
    labels, time, drawn = system.labels_of(system.names), _time(circuit), []
    direct = circuit is not None and _is_direct(circuit)
    for k in (state for states in featured(system, runs) for state in states):
        axis = Axis(YOUR_UNITS, on_chip=_volts(circuit, k) if circuit and direct else None)
        lines = (trace(times, run[:, k], style) for style, run in runs.items())
        drawn.append(chart(labels[k], time, axis, *lines))
    return drawn if direct or not circuit else drawn + _neurons(circuit, times, runs)


def _time(circuit: "Circuit | None") -> Axis:
    seconds = OnChip("on the chip", "s", circuit.design.seconds_per_unit) if circuit else None
    return Axis(f"time, {YOUR_UNITS}", on_chip=seconds)


def _is_direct(circuit: "Circuit") -> bool:
    """Whether each of the user's states is one neuron's output, and in proportion to it."""
    matrix, system = circuit.ideal.reduction.state_map.matrix, circuit.design.system
    same = matrix.shape[0] == system.size and np.array_equal(matrix, np.eye(system.size))
    return same and not system.exponentials


def _volts(circuit: "Circuit", state: int) -> OnChip:
    design = circuit.design
    gain = design.output_gain if design.hardware.output_stems else 1
    where = "at the pins" if design.hardware.output_stems else "at the neuron"
    return OnChip(where, "V", gain * design.volts_per_unit[state], design.scaling.centre[state])


def _neurons(circuit: "Circuit", times: Floats, runs: Runs) -> list[Markup]:
    """The circuit's own states, for the one q-p pair of them that stands out."""
    system, back = circuit.design.system, circuit.ideal.reduction.state_map
    inverse, own = np.linalg.pinv(back.matrix), {}
    for style, run in runs.items():
        own[style] = ((np.log(run) if system.exponentials else run) - back.offset) @ inverse.T
    return [
        chart(
            f"The neuron of {system.labels[k]}",
            _time(circuit),
            Axis("its own state", on_chip=_volts(circuit, k)),
            *(trace(times, run[:, k], style) for style, run in own.items()),
        )
        for k in featured(system, own)[0]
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
            Axis(f"{labels[x]}, {YOUR_UNITS}"),
            Axis(f"{labels[y]}, {YOUR_UNITS}"),
            *(Series(run[some, x], run[some, y], style) for style, run in runs.items()),
            size=SQUARE,
        )
        for x, y, *_ in planes[:MAX_PAIRS]
    ]


def errors(circuit: "Circuit", comparison: TrajectoryComparison) -> list[Markup]:
    """Two charts of the error that cover every state, however many there are."""
    squares = ((comparison.circuit - comparison.ideal) / comparison.sizes) ** 2
    percents, history = (100 * np.sqrt(squares.mean(axis)) for axis in (0, 1))
    system, limit = circuit.network.system, circuit.ideal.limits.trajectory_error
    labels = system.labels_of(system.names)
    names = [f"{label}: {error:.3g}%" for label, error in zip(labels, percents, strict=True)]
    named = {at: f"{x}, on the RMS" for at, x in named_limit("trajectory_error", limit).items()}
    axis = Axis("% of the motion", "log", named)
    floor = 100 * limit / 1_000
    return [
        chart(
            "Nominal error of all the states",
            _time(circuit),
            axis,
            trace(comparison.times, history.clip(floor)),
        ),
        chart(
            "Nominal RMS error of each state",
            Axis(f"state: {', then '.join(system.names)}", "count"),
            axis,
            Series(np.arange(system.size), percents.clip(floor), mark="bars", names=names),
        ),
    ]


def energy(results: dict[str, "Verification"]) -> list[Markup]:
    """`results` is by line style. H is shown as its change, and a Lyapunov function as it is."""
    runs = {style: each.verdict.transient for style, each in results.items()}
    circuit = next(iter(results.values())).circuit
    system, known = circuit.network.system, circuit.network.system.energy
    conserved = known is None or known.conserved
    lines = [
        trace(run.comparison.times, run.energy * (100 if conserved else 1), style)
        for style, run in runs.items()
        if run and run.energy is not None
    ]
    limits = named_limit("energy_drift", circuit.ideal.limits.energy_drift, either_way=True)
    title, axis = "Change of H", Axis("% of the motion's energy", limits=limits)
    if system.forced:
        title += ", beyond the work less the heat"
    if known and not conserved:
        title, axis = f"{known.name}, which must not rise", Axis(YOUR_UNITS)
    return [chart(title, _time(circuit), axis, *lines)] if lines else []


def modes(result: "Verification") -> list[Markup]:
    found, limits = result.verdict.modes, result.circuit.ideal.limits

    def dots(values: Sequence[float]) -> list[Series]:
        indices, names = [m.index for m in found], [f"mode {m.index}" for m in found]
        failed = np.array([bool(mode.faults) for mode in found])
        return [
            Series(indices, np.where(shown, values, np.nan), style, "dots", names)
            for style, shown in {"circuit": ~failed, "failed": failed}.items()
        ]

    allowed = named_limit("frequency_error", limits.frequency_error, either_way=True)
    index = Axis("mode", "count")
    shifts = dots([100 * mode.frequency_error for mode in found])
    return [
        chart("Frequency error", index, Axis("% of the frequency", limits=allowed), *shifts),
        chart(
            "1 / the error in 1/Q" if result.circuit.ideal.damped else "Q",
            index,
            Axis("quality factor", "log", {limits.min_q: f"min_q = {number(limits.min_q)}"}),
            *dots([mode.q for mode in found]),
        ),
    ]


def signs(result: "Verification") -> Markup:
    """Each node's sign in the start, in each stored pattern, and at the end."""
    ideal, run, network = result.circuit.ideal, result.verdict.transient, result.circuit.network
    start, end = ideal.motion([0.0, ideal.duration])[:, : network.system.pairs]
    patterns = () if network.patterns is None else network.patterns[:MAX_PATTERNS]
    rows = {f"pattern {k}": each for k, each in enumerate(patterns)} | {"the start": start}
    rows |= {"ideal end": end} | ({"circuit's end": run.comparison.final} if run else {})
    left, pitch = 12 + LETTER * max(map(len, rows)), 22
    width, parts = min(pitch, (WIDE[0] - left) / len(start)), []
    for k, (name, values) in enumerate(rows.items()):
        parts.append(text(name, left - 8, pitch * k + 15, "end name"))
        for style, chosen in {"circuit": values > 0, "negative": values < 0}.items():
            xs = left + width * np.flatnonzero(chosen[: len(start)])
            squares = "".join(box(x, pitch * k + 2, 0.9 * width, pitch - 3) for x in xs)
            parts.append(path(squares, f"bars {style}"))
    return svg("The sign of each node", (WIDE[0], pitch * len(rows) + 2), parts, "chart")


def recalled_pattern(circuit: "Circuit") -> str:
    """Where the equations lead from the start, in words."""
    ideal, patterns = circuit.ideal, circuit.network.patterns
    if patterns is None:
        return "the signs that your equations end on"
    overlaps = patterns @ np.sign(ideal.motion([ideal.duration])[0])
    best = int(np.abs(overlaps).argmax())
    if abs(overlaps[best]) < patterns.shape[1]:
        return "the signs that your equations end on, which are no stored pattern"
    return f"stored pattern {best}" if overlaps[best] > 0 else f"the inverse of pattern {best}"


def recall(found: "Recall") -> Markup:
    points = found.flipped_bits, 100 * found.recalled
    return chart(
        "Recall from random cues, by your equations",
        Axis("wrong signs in the cue", "count"),
        Axis(f"% of {found.cues} cues", spans=[0, 100]),
        Series(*points),
        Series(*points, mark="dots"),
    )


def named_limit(key: str, fraction: float, either_way: bool = False) -> dict[float, str]:
    """A limit on an axis of percent, named by its key in `[limits]`."""
    named = {100 * fraction: f"{key} = {percent(fraction)}"}
    return named | {-100 * fraction: ""} if either_way else named
