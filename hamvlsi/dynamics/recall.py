"""This module measures how well a memory recalls its patterns from cues with bits flipped."""

from dataclasses import dataclass

import numpy as np

from hamvlsi.dynamics.fates import FAINT, FIRM, settle
from hamvlsi.dynamics.field import Field
from hamvlsi.models.system import Floats, Ints

FRACTIONS = np.linspace(0, 0.5, 11)  # of the bits, rounded to whole bits
MIN_CUES, MAX_CUES = 4, 100  # for each fraction
MAX_WORK = 4_000_000  # cues times weights


@dataclass(frozen=True, eq=False)
class Recall:
    """Recall is the share of cues that settle on the very pattern that they were made from."""

    flipped_bits: Ints
    noise: Floats  # those bits as a fraction of all
    recalled: Floats
    cues: int  # at each level of noise
    seed: int


def noisy_cues(patterns: Floats, flips: int, count: int, seed: int) -> tuple[Floats, Floats]:
    """The patterns in turn, a row each, and each again with so many random bits flipped."""
    wanted = patterns[np.arange(count) % len(patterns)]
    ranks = np.random.default_rng([seed, flips]).random(wanted.shape).argsort(axis=1)
    return wanted, np.where(ranks < flips, -wanted, wanted)


def recall_of(field: Field, patterns: Floats, seed: int) -> Recall:
    flips = np.unique(np.floor(FRACTIONS * field.size + 1e-9).astype(np.int64))
    count = int(np.clip(MAX_WORK // field.size**2, MIN_CUES, MAX_CUES))
    wanted, cues = np.concatenate([noisy_cues(patterns, n, count, seed) for n in flips], axis=1)
    ends, settled = settle(field, FIRM * (cues * field.units).T)
    right = settled & (ends.T * wanted > FAINT * field.units).all(axis=1)
    return Recall(flips, flips / field.size, right.reshape(-1, count).mean(axis=1), count, seed)
