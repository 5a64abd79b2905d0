"""A network that settles is sized for the equilibrium that it settles on."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.cells.sigmoid.terms import Lowered, Term
from hamvlsi.dynamics.nonlinear_reference import NonlinearReference
from hamvlsi.dynamics.reference import Reference
from hamvlsi.models.system import Floats

SIZINGS = (1.0, 2.0, 4.0, 8.0, 16.0)
# These are the standard deviations of a term's current over its weight, at a sizing of 1. They fall
# only as the cube root of the sizing, since what would lag stops growing.
SYNAPSE_MISMATCH, MULTIPLIER_MISMATCH = 0.02, 0.04
# With this standard deviation in the worst state, nine chips in ten meet the default `offset`.
WANTED_DEVIATION = 0.035


@dataclass(frozen=True, eq=False)
class Rest:
    """A rest is the ideal equilibrium, with each state as a fraction of its full scale."""

    outputs: Floats
    jacobian: Floats  # in the user's unit of time
    sizes: Floats  # each state's error is a fraction of this: the largest of its group
    lowered: Lowered

    @staticmethod
    def of(ideal: Reference, lowered: Lowered) -> "Rest | None":
        """Only a network that has activations and no drive, and settles, has one."""
        if not isinstance(ideal, NonlinearReference) or not lowered.activations or ideal.driven:
            return None
        if (states := ideal.motion.rest) is None:
            return None
        system, full_scale = ideal.system, ideal.scaling.full_scale
        largest = [each.max() for each in system.by_group(np.abs(states)).values()]
        return Rest(
            outputs=ideal.scaling.to_sigmoid(states),
            jacobian=system.jacobian(states) * full_scale / full_scale[:, None],
            sizes=np.repeat(largest, system.sizes) / full_scale,
            lowered=lowered,
        )

    @property
    def sizing(self) -> float:
        """The least sizing at which mismatch should leave the equilibrium near enough.

        Where none would, as when the states end near zero, no area is spent on it.
        """
        variances = np.zeros(len(self.outputs))
        for (target, sources), weight in self.lowered.weights.items():
            mismatch = MULTIPLIER_MISMATCH if len(sources) > 1 else SYNAPSE_MISMATCH
            variances[target] += (weight * mismatch) ** 2
        deviations = np.sqrt(np.linalg.pinv(self.jacobian) ** 2 @ variances)
        allowed = WANTED_DEVIATION * self.sizes
        return next((s for s in SIZINGS if (deviations <= allowed * np.cbrt(s)).all()), SIZINGS[0])

    def slopes(self, term: Term) -> Floats:
        """The term's derivative by each state."""
        size, states, values, slopes = len(self.outputs), [], [], []
        for node in term.sources:
            state, gain = (node, 0.0) if node < size else self.lowered.activations[node - size]
            states.append(state)
            values.append(np.tanh(gain * self.outputs[state]) if gain else self.outputs[state])
            slopes.append(gain * (1 - values[-1] ** 2) if gain else 1.0)
        found = np.zeros(size)
        for k, state in enumerate(states):
            found[state] += term.weight * slopes[k] * np.prod(np.delete(values, k))
        return found
