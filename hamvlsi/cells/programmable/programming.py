"""This module finds the codes that run one network on a calibrated chip. It needs no bench."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hamvlsi.cells.linear.bench import PinBench
from hamvlsi.cells.linear.calibration import Calibration, Calibrator
from hamvlsi.cells.linear.modal import ModalBasis
from hamvlsi.cells.programmable.calibration import ChipCalibration, ChipCalibrator
from hamvlsi.cells.programmable.switched import code_table
from hamvlsi.cells.programmable.synapse import OFF
from hamvlsi.models.system import Floats, Ints

POLE_TOLERANCE = 2e-5  # it costs as much as moving one cell by one of the next two
SYNAPSE_FREEDOM, TRIM_FREEDOM = 0.004, 0.01  # of a synapse's own weight, and of a weight of 1
NEAR_CODES, CANDIDATES, BEAM, PASSES = 1_024, 48, 24, 3

Options = tuple[Ints, Floats]  # the codes near a site's weight, and their weights on each chip


@dataclass(frozen=True, eq=False)
class ProgramCalibration(Calibration):
    """Its `load_matrix` and `load_volts` give what the pins must show at the start."""

    start_parameters: Floats = field(kw_only=True)


@dataclass(frozen=True, eq=False)
class Programmer(Calibrator):
    """A programmer sets the codes that put a network's modes right, and returns the state map."""

    chip: ChipCalibrator
    basis: ModalBasis  # the network, in the chip's units

    def calibrate(self, bench: PinBench) -> Calibration:
        return self.programmed(self.chip.calibrate(bench))

    def programmed(self, chip: ChipCalibration) -> ProgramCalibration:
        basis, codes = self.basis, self._codes(chip.parameters)
        matrix, drive = self.chip.model.equations(chip.parameters, codes)
        own, errors = basis.separated(matrix, 6)
        shapes = (basis.right @ own @ basis.left).real
        speed = 1 + basis.speed(np.diagonal(errors, 0, 1, 2)).clip(-0.1, 0.1)
        rest = -np.linalg.solve(matrix, drive[..., None])[..., 0].astype(float)
        delay = chip.delays_seconds.mean(axis=1)
        beyond = (chip.delays_seconds - delay[:, None]) / chip.seconds_a_radian[:, None]
        late = np.eye(len(basis.poles)) - beyond[..., None] * matrix
        return ProgramCalibration(
            bits=self.chip.model.hardware.bits_of(codes),
            seconds_a_radian=chip.seconds_a_radian / speed,
            delay_seconds=delay,
            load_matrix=shapes,
            load_volts=rest,
            read_matrix=np.linalg.inv(late @ shapes),
            held_matrix=np.linalg.inv(shapes),
            rest_volts=rest,
            input_gains=np.ones((len(codes), 0)),
            runs=chip.runs,
            start_parameters=chip.start_parameters,
        )

    def start_cost(self, start: Floats) -> Floats:
        return np.eye(len(start))

    def load_volts(self, calibration: Calibration, start: Floats, step_volts: float) -> Floats:
        """The DACs' codes that come nearest to a start, named as `start_codes` names them."""
        assert isinstance(calibration, ProgramCalibration)
        hardware, parameters = self.chip.model.hardware, calibration.start_parameters
        wanted = (calibration.load_matrix @ start + calibration.load_volts)[:, None]
        volts, table = wanted.copy(), code_table(hardware.dac)
        for _ in range(3):
            volts += wanted - self.chip.loaded_volts(parameters, hardware.start_codes(volts))
        codes = table.around(volts[:, 0] / hardware.start_volts_a_siemens, 2 * CANDIDATES).mT
        best = np.abs(self.chip.loaded_volts(parameters, codes) - wanted).argmin(axis=1)
        return hardware.typical_start_volts(np.take_along_axis(codes, best[:, None], 1)[:, 0])

    @cached_property
    def wanted(self) -> Floats:
        """The ideal weight of each site. A link has none, nor has a start."""
        hardware, wanted = self.chip.model.hardware, np.zeros(len(self.chip.model.hardware.sites))
        for k in hardware.weight_sites:
            _, target, source, _ = hardware.sites[k]
            if k in hardware.synapse_sites or target == source:
                wanted[k] = self.basis.weights[target, source]
        return wanted

    def _codes(self, parameters: Floats) -> Ints:
        """The synapses set the frequencies, and the trims the losses.

        A new code has a new lag, which the other step must then answer. So they take turns.
        """
        hardware = self.chip.model.hardware
        synapses = [k for k in hardware.synapse_sites if self.wanted[k]]
        synapses.sort(key=lambda k: -np.abs(self.wanted[k]).round(6))  # the coarsest steps go first
        trims = [k for k in hardware.weight_sites if k not in hardware.synapse_sites]
        codes = np.zeros((len(parameters), len(hardware.sites)), int)
        codes[:, hardware.synapse_sites] = OFF
        codes[:, hardware.start_sites] = hardware.start_codes(np.zeros(1))
        options = {k: self._options(parameters, k) for k in synapses + trims}
        for k, (own, weights) in options.items():
            codes[:, k] = own[np.abs(weights - self.wanted[k]).argmin(axis=1)]
        tried = [codes := self._moved(parameters, codes, trims, options)]
        for _ in range(PASSES):
            for sites in synapses, trims:
                codes = self._moved(parameters, codes, sites, options)
            tried.append(codes)
        costs = [(self._errors(parameters, each) ** 2).sum(axis=1) for each in tried]
        return np.array(tried)[np.argmin(costs, axis=0), np.arange(len(codes))]

    def _options(self, parameters: Floats, site: int) -> Options:
        model = self.chip.model
        table = code_table(model.hardware.sites[site].cell)
        codes = table.around(self.wanted[site] * model.size.unit_siemens, NEAR_CODES)
        return codes, model.weights(parameters, site, codes[None])

    def _errors(self, parameters: Floats, codes: Ints) -> Floats:
        _, couplings = self.basis.separated(self.chip.model.equations(parameters, codes)[0], 3)
        rows, columns = self.basis.entries
        return self.basis.residuals(couplings[:, rows, columns]) / POLE_TOLERANCE

    def _moved(
        self, parameters: Floats, codes: Ints, sites: list[int], options: dict[int, Options]
    ) -> Ints:
        """The codes with those of these sites changed, as little as will cancel the errors."""
        model, codes, chips = self.chip.model, codes.copy(), np.arange(len(codes))
        targets, sources = np.transpose([model.hardware.sites[k][1:3] for k in sites])
        effects = self.basis.of_weights(targets, sources) / POLE_TOLERANCE
        are_synapses = sites[0] in model.hardware.synapse_sites
        freedom = SYNAPSE_FREEDOM * np.abs(self.wanted[sites]) if are_synapses else TRIM_FREEDOM
        cost = effects @ effects.T + np.eye(len(sites)) / freedom**2
        now = np.hstack([model.weights(parameters, k, codes[:, [k]]) for k in sites])
        wanted = now - self._errors(parameters, codes) @ np.linalg.solve(cost, effects).T
        nearest = [
            np.argpartition(np.abs(options[k][1] - each[:, None]), CANDIDATES)[:, :CANDIDATES]
            for k, each in zip(sites, wanted.T, strict=True)
        ]
        weights = [options[k][1][chips[:, None], x] for k, x in zip(sites, nearest, strict=True)]
        for k, own, chosen in zip(
            sites, nearest, beam_search(wanted, cost, weights).T, strict=True
        ):
            codes[:, k] = options[k][0][own[chips, chosen]]
        return codes


def beam_search(wanted: Floats, cost: Floats, options: list[Floats]) -> Ints:
    """By chip, which of each value's `options` keep e' `cost` e small, for their errors e.

    It is Babai's nearest-plane method, with the best few choices kept at each step.
    """
    factor, chips = np.linalg.cholesky(np.linalg.inv(cost)), np.arange(len(wanted))[:, None]
    values, totals = wanted[:, None].copy(), np.zeros((len(wanted), 1))
    chosen = np.zeros((len(wanted), 1, 0), int)
    for k, own in enumerate(options):
        misses = (values[..., k, None] - own[:, None]) / factor[k, k]
        misses, totals = (
            x.reshape(len(chips), -1) for x in (misses, totals[..., None] + misses**2)
        )
        kept = np.argpartition(totals, BEAM, axis=1)[:, :BEAM]
        parents, numbers = np.divmod(kept, own.shape[1])
        values = values[chips, parents] - misses[chips, kept][..., None] * factor[:, k]
        chosen, totals = np.dstack([chosen[chips, parents], numbers]), totals[chips, kept]
    return chosen[chips[:, 0], totals.argmin(axis=1)]
