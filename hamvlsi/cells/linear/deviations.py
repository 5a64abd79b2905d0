"""Deviations are how the devices of a batch of chips differ from the nominal ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hamvlsi.cells.linear.amplifier import Amplifier
from hamvlsi.cells.linear.characterise import AmplifierModel
from hamvlsi.cells.linear.resistors import Branch
from hamvlsi.models.system import Floats


@dataclass(frozen=True, eq=False)
class Sensitivities:
    """Sensitivities say what each mismatch parameter does. Devices are named by their paths."""

    columns: Mapping[str, range]  # each device's places in a mismatch sample
    slopes: Floats  # by column: the relative change of a resistance, a capacitance or a switch
    amplifiers: Mapping[Amplifier, AmplifierModel]
    lag_gain: float = 1.0  # what mismatch does to a neuron's lag, over what these say


@dataclass(frozen=True, eq=False)
class Deviations:
    """Without `sensitivities` they are those of one nominal chip. The first axis is the chips'."""

    sensitivities: Sensitivities | None = None
    mismatch: Floats | None = None

    @property
    def lag_gain(self) -> float:
        return self.sensitivities.lag_gain if self.sensitivities else 1.0

    def factor(self, path: str) -> Floats:
        """A device's resistance or capacitance, over its nominal one."""
        if self.sensitivities is None or self.mismatch is None:
            return np.ones(1)
        columns = self.sensitivities.columns[path]
        return 1 + self.mismatch[:, columns] @ self.sensitivities.slopes[columns]

    def ohms(self, cell: str, branches: Sequence[Branch]) -> Floats:
        """The resistance of each branch of a cell, in the typical corner."""
        factors = [
            np.mean([self.factor(f"{cell}.x{name}") for name in x.names], axis=0) for x in branches
        ]
        return np.transpose(factors) * [each.ohms for each in branches]

    def amplifier(self, cell: str, amplifier: Amplifier) -> Floats:
        """Its offset, and the changes of its common mode, its 1 / gain (relative) and its lag."""
        if self.sensitivities is None or self.mismatch is None:
            return np.zeros((4, 1))
        model, columns = self.sensitivities.amplifiers[amplifier], self.sensitivities.columns
        slopes = {f"{cell}.x{name}": each for name, each in model.slopes.items()}
        slopes |= {f"xbias.x{name}": each for name, each in model.bias_slopes.items()}
        found = sum(self.mismatch[:, columns[path]] @ each for path, each in slopes.items())
        offset, level, loss, lag = np.transpose(found)
        return np.array([offset, level, np.expm1(loss), model.lag_seconds * np.expm1(lag)])
