"""A programmable chip's equations for any codes, from a few numbers for each of its cells.

The held states x obey (1 + lags) x' = weights x + drive, in radians of the chip. All three are
linear in the chip's parameters, each of which counts standard deviations of one likely error.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hamvlsi.cells.programmable.blueprint import SlowedSize, size_of
from hamvlsi.cells.programmable.hardware import ProgrammableHardware
from hamvlsi.cells.programmable.switched import Switched, code_table
from hamvlsi.models.system import Floats, Ints

# The standard deviations of a neuron's errors. Each may grow with the weights that it sums or
# drives, since its amplifier's gain and bandwidth are finite.
LOSS_SPREAD, GAIN_SPREAD = 5e-4, 2e-4
OFFSET_VOLTS, BUFFER_OFFSET_VOLTS = 3e-3, 0.02
SKEW_VOLTS = 2e-4  # what a cell's unequal wires make of a difference of common modes
OWN_WIRING = 0.4  # of the spread of a cell's lags: what it does not share with its like
NEURON_PARAMETERS, DRIVE_PARAMETERS = 8, 2  # the latter are a cell's


@dataclass(frozen=True, eq=False)
class CodeModel:
    """It knows the design alone. Parameters are by chip, and codes by chip and site.

    Either may have a single row, which then stands for every chip.
    """

    hardware: ProgrammableHardware

    @cached_property
    def size(self) -> SlowedSize:
        return size_of(self.hardware)

    @property
    def parameter_count(self) -> int:
        return list(self._columns.values())[-1][-1].stop

    @property
    def typical(self) -> Floats:
        """The parameters of a chip with no error."""
        return np.zeros((1, self.parameter_count))

    @cached_property
    def covariance(self) -> Floats:
        """That of the parameters. Like cells share their corner, and most of their wiring."""
        count, first = self.hardware.neuron_count, dict[Switched, int]()
        kinds = np.arange(self.parameter_count)
        kinds[: NEURON_PARAMETERS * count] //= count
        own = np.ones(len(kinds))
        for site, (slopes, _, lags, storage) in self._columns.items():
            start = first.setdefault(self.hardware.sites[site].cell, slopes.start)
            kinds[slopes.start : storage.stop] += start - slopes.start
            own[lags] = OWN_WIRING**2
        return np.diag(own) + (kinds == kinds[:, None])

    def weights(self, parameters: Floats, site: int, codes: Ints) -> Floats:
        """One cell's weight, by chip and then by each of that chip's `codes`."""
        table = code_table(self.hardware.sites[site].cell)
        own = parameters[:, self._columns[site][0], None]
        return (table.siemens[codes] + (table.slopes[codes] @ own)[..., 0]) / self.size.unit_siemens

    def equations(self, parameters: Floats, codes: Ints) -> tuple[Floats, Floats]:
        """The matrix A and the vector b of x' = A x + b, for the volts x that the pins show."""
        size, states = self.size, np.arange(count := self.hardware.neuron_count)
        chips = max(len(parameters), len(codes))
        (weights, lags), drive = np.zeros((2, chips, count, count)), np.zeros((chips, count))
        for site in self.hardware.weight_sites:
            _, target, source, cell = self.hardware.sites[site]
            table, code = code_table(cell), codes[:, site]
            _, skew, lagging, storing = (parameters[:, each] for each in self._columns[site])
            weights[:, target, source] += self.weights(parameters, site, code[:, None])[:, 0]
            typical = table.lags[code, :2].sum(axis=1) - self._lead_seconds * table.siemens[code]
            farads = typical + np.vecdot(table.lags[code], lagging)
            lags[:, target, source] += farads / size.farads
            lags[:, target, target] += np.vecdot(table.storage[code], storing) / size.farads
            skews = np.c_[table.siemens[code], table.summed[code] * np.sign(table.siemens[code])]
            drive[:, target] += SKEW_VOLTS * np.vecdot(skews, skew) / size.unit_siemens

        driven, summed = (each / size.unit_siemens for each in self.hardware.loads_at(codes))
        neurons = parameters[:, : NEURON_PARAMETERS * count].reshape(-1, NEURON_PARAMETERS, count)
        loss, by_sum, by_both, lag, by_load, offset, steady, shown = neurons.transpose(1, 0, 2)
        losses = loss + summed * (by_sum + by_both * driven / 4)
        weights[:, states, states] -= LOSS_SPREAD * losses
        slowing = summed * size.lag_seconds * size.rate * (1 + lag) + GAIN_SPREAD * by_load * driven
        lags[:, states, states] += 1 + slowing
        drive += OFFSET_VOLTS * (steady + offset * summed)
        found = np.linalg.solve(lags, np.concatenate([weights, drive[..., None]], axis=-1))
        matrix = found[..., :-1]
        return matrix, found[..., -1] - BUFFER_OFFSET_VOLTS * np.vecdot(matrix, shown[:, None])

    @cached_property
    def _lead_seconds(self) -> float:
        """What the neurons' lead resistors take off every synapse's lag."""
        return self.hardware.neurons[0].lead_ohms * self.size.farads - self.size.lag_seconds

    @cached_property
    def _columns(self) -> dict[int, list[slice]]:
        """By site, the parameters of its weight, skew, lag and storage. The neurons' come first."""
        columns, last = {}, NEURON_PARAMETERS * self.hardware.neuron_count
        for site in self.hardware.weight_sites:
            table = code_table(self.hardware.sites[site].cell)
            counts = len(table.slopes.T), DRIVE_PARAMETERS, len(table.lags.T), len(table.storage.T)
            columns[site] = [slice(last, last := last + count) for count in counts]
        return columns
