"""The random networks that a programmable chip is calibrated on. They depend on the chip alone."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import hadamard

from hamvlsi.cells.linear.sizing import RANGE_VOLTS
from hamvlsi.cells.programmable.equations import CodeModel
from hamvlsi.cells.programmable.switched import code_table
from hamvlsi.cells.programmable.synapse import OFF, SwitchedSynapse
from hamvlsi.models.system import Floats, Ints

NETWORKS = 80  # each synapse has some 25 parameters, and is on in half of these or more
COUPLED = True, True, False, True, False, True, False, True, False, False  # in turn
RUN_RADIANS = 1.2, 8.0, 56.0
MIN_WEIGHT, MIN_DEFINITENESS = 0.03, 0.3
CHOICES = 64  # of codes with nearly one weight, so that every bit takes both values
MAX_DECAY, MAX_CONDITION, ATTEMPTS = 0.02, 6, 20
# Most programs trim only the chip's own losses, so most networks have trims as small as those.
DAMPED_EVERY, SMALL_TRIM, SMALL_TRIM_SECONDS = 4, 0.002, 60e-9
FASTEST_SHARE = 0.3  # of the frequencies are near 1, as that of each program's fastest mode is
SWING = 0.85  # of the range: the rest is for offset, growth and a high supply
START_VOLTS = RANGE_VOLTS * 0.85 ** np.arange(24)  # few values, so that a model can tabulate them


class CalibrationNetwork(NamedTuple):
    """A calibration network is a bounded motion, with starts that keep it within the range."""

    codes: Ints  # by site
    weights: Floats  # of a typical chip
    start_volts: Floats  # by run and state


def calibration_networks(model: CodeModel) -> list[CalibrationNetwork]:
    """Half are separate oscillators, as a network's modes are. The last are the fastest."""
    random = np.random.default_rng(0)
    kinds = [
        (COUPLED[k % len(COUPLED)], MIN_WEIGHT, k % DAMPED_EVERY == 1) for k in range(NETWORKS - 1)
    ]
    return [_well_conditioned(model, random, *kind) for kind in (*kinds, (False, 0.7, False))]


def _well_conditioned(
    model: CodeModel, random: np.random.Generator, coupled: bool, least: float, damped: bool
) -> CalibrationNetwork:
    tried = list[tuple[Any, ...]]()
    for _ in range(ATTEMPTS):
        codes = _codes(model, random, _hamiltonian(model, random, coupled, least), damped)
        weights = model.equations(model.typical, codes[None])[0][0]
        poles, right = np.linalg.eig(weights)
        badness = max(np.linalg.cond(right) / MAX_CONDITION, -poles.real.min() / MAX_DECAY)
        tried.append((max(badness, 1), len(tried), codes, weights, poles, right))
        if badness <= 1:
            break
    *_, codes, weights, poles, right = min(tried)
    size = len(poles)
    signs = hadamard(1 << size.bit_length())[:, 1 : size + 1] * random.choice([-1, 1], size)
    times = np.linspace(0, RUN_RADIANS[-1], 101)[:, None, None]
    peak = np.abs((right * np.exp(poles * times) @ np.linalg.solve(right, signs.T)).real).max()
    volts = START_VOLTS[np.abs(START_VOLTS * peak / RANGE_VOLTS - SWING).argmin()]
    return CalibrationNetwork(codes, weights, volts * signs)


def _hamiltonian(
    model: CodeModel, random: np.random.Generator, coupled: bool, least: float
) -> Floats:
    """The weights of a definite energy on the chip's pattern, with a norm of at most 1."""
    hardware, size = model.hardware, model.hardware.neuron_count
    couplings = np.zeros((size, size))
    for _, target, source, _ in (hardware.sites[k] for k in hardware.synapse_sites):
        couplings[(target + size // 2) % size, source] = coupled
    couplings = np.triu(couplings * random.uniform(-1, 1, couplings.shape), 1)
    couplings += couplings.T
    lowest = np.linalg.eigvalsh(couplings)[0]
    couplings *= min(1, (1 - MIN_DEFINITENESS) / max(-lowest, 1e-9))
    frequencies = random.uniform(least**0.75, 1, size // 2) ** (1 / 0.75)
    frequencies[random.random(size // 2) < FASTEST_SHARE] = 1
    unequal = np.exp(random.uniform(-0.12, 0.12, size // 2))
    roots = np.sqrt(np.r_[frequencies * unequal, frequencies / unequal])
    hessian = roots[:, None] * (np.eye(size) + couplings) * roots
    hessian /= max(1, np.abs(np.linalg.eigvalsh(hessian)).max() / 1.2)
    signs = np.tile(random.choice([-1, 1], 1 if coupled else size // 2), size if coupled else 2)
    return np.kron([[0, 1], [-1, 0]], np.eye(size // 2)) @ hessian * signs


def _codes(model: CodeModel, random: np.random.Generator, weights: Floats, damped: bool) -> Ints:
    """The dampings of a q and its p nearly cancel, so they can be large, and nothing grows."""
    hardware, unit, pairs = model.hardware, model.size.unit_siemens, len(weights) // 2
    codes, dampings = np.zeros(len(hardware.sites), int), dict[int, int]()
    most = 1 if damped else SMALL_TRIM + SMALL_TRIM_SECONDS * model.size.rate
    for k in hardware.weight_sites:
        _, target, source, cell = hardware.sites[k]
        table, wanted = code_table(cell), weights[target, source] * unit
        if isinstance(cell, SwitchedSynapse):
            codes[k] = random.choice(table.around(wanted, CHOICES)) if wanted else OFF
        elif target == source:
            dampings[target] = k
        else:
            codes[k] = table.nearest(
                min(cell.reach_siemens / 2, most * unit) * random.uniform(-1, 1)
            )
    sites = [dampings[state] for state in range(len(weights))]
    table = code_table(hardware.sites[sites[0]].cell)
    frequencies = np.sqrt(np.abs(np.diag(weights, pairs) * np.diag(weights, -pairs)))
    reach = (frequencies / 4).clip(max=min(table.siemens.max() / unit, most))
    wanted = np.kron([1, -1], reach * random.uniform(-1, 1, pairs))
    for _ in range(2):
        codes[sites] = table.nearest(wanted * unit)
        matrix = model.equations(model.typical, codes[None])[0][0]
        wanted -= np.linalg.eigvals(matrix).real.max()
    return codes
