"""This module chooses the trims that most reduce the errors in a non-linear chip's runs."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.cells.linear.trim_plan import FAR, MAX_WEIGHT_SIGMA, Need, choose_trims
from hamvlsi.cells.piecewise.runs import Runs, by_weight
from hamvlsi.models.system import Floats

GOAL = 0.003  # the RMS error, over the RMS motion, that is not worth another trim
LENGTHS = [2, 4, 5, 6]  # of the runs that the trims are planned for
COORDINATE_SIGMA = 0.03  # a state map may change the coordinates by about this much


@dataclass(frozen=True, eq=False)
class Doubts:
    """Doubts are the standard deviations of a chip's errors, over mismatch and the corners."""

    weights: Floats  # by target and source, with the constant input in volts as a last column
    wired: np.ndarray  # whether each source reaches each target already
    lags: Floats  # of all the inputs of each neuron, in radians


def needed_trims(runs: Runs, doubts: Doubts) -> list[Need]:
    size, goal_volts = len(doubts.lags), GOAL * float(np.sqrt(np.mean(runs.path**2)))

    def pushes(states: Floats, rates: Floats) -> Floats:
        accelerations = runs.jacobians(states) @ rates[..., None]
        return np.concatenate([by_weight(states), accelerations * np.diag(doubts.lags)], axis=-1)

    def as_rows(responses: Floats) -> Floats:
        return goal_volts * runs.counted(responses[LENGTHS], LENGTHS, goal_volts)

    # A state map and a time scale cost nothing, so only what they leave counts.
    free, rows = (
        COORDINATE_SIGMA * as_rows(runs.coordinate_responses),
        as_rows(runs.responses(pushes)),
    )
    both = np.linalg.qr(np.vstack([free, rows]).T).R.T
    free, rows = both[: len(free)], both[len(free) :]
    _, sizes, axes = np.linalg.svd(free, full_matrices=False)
    rows = rows - rows @ axes.T * (1 - goal_volts / np.hypot(sizes, goal_volts)) @ axes
    effects, lags = rows[:-size], rows[-size:]
    _, sizes, axes = np.linalg.svd(
        np.vstack([doubts.weights.reshape(-1, 1) * effects, lags]), False
    )
    effects = effects @ axes.T
    near = doubts.wired | np.eye(size, dtype=bool)
    near |= np.roll(near, size // 2, axis=0)
    max_sigmas = MAX_WEIGHT_SIGMA * np.c_[np.where(near, 1, FAR), np.ones(size)].ravel()
    needs = []
    for k, reach in choose_trims(effects, np.diag(sizes), goal_volts, max_sigmas):
        target, source = divmod(k, size + 1)
        step = goal_volts / np.linalg.norm(effects[k])
        needs.append(Need(target, source if source < size else None, reach, step))
    return needs
