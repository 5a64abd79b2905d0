"""A large resistance is drawn, and simulated, as a line of poly segments in series."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.circuit.schematic import Part
from hamvlsi.models.system import Floats
from hamvlsi.pdk.sky130.devices import on_grid, resistor

MIN_LENGTH_NM, MAX_LENGTH_NM = 500, 56_500  # of a segment: the rules' limit, and a neuron's width
# The foundry's model is lumped. A line of k segments has all but 1 / k^2 of a true RC line's lag,
# so a resistor whose lag matters has at least four, unless it is too short to lag at all.
RC_SEGMENTS, RC_SEGMENT_NM = 4, 10_000
# The typical segment, at the signals' common mode. A test holds these to the foundry's model.
OHMS_PER_NM, END_OHMS = 7.3734, -212.8
MIN_OHMS = END_OHMS + OHMS_PER_NM * MIN_LENGTH_NM

PORTS = ("in_p", "in_m", "sum_p", "sum_m")  # of every network between two neurons


@dataclass(frozen=True)
class Branch:
    """A branch is one resistance between two nets, made of equal segments in series."""

    stem: str
    side: str  # "p" or "m" in a matched pair, and otherwise empty
    ends: tuple[str, str]
    segments: int
    length_nm: int  # of each segment
    strands: int = 1  # in parallel, in each segment

    @staticmethod
    def of(name: str, ends: str, ohms: float, lags: bool = False) -> "Branch":
        """The branch nearest to `ohms`. If its lag matters, it `lags`."""
        whole_nm = ohms / OHMS_PER_NM
        segments = math.ceil(whole_nm / MAX_LENGTH_NM)
        if lags:
            segments = max(segments, min(RC_SEGMENTS, int(whole_nm / RC_SEGMENT_NM)))
        length_nm = max(MIN_LENGTH_NM, on_grid((ohms / segments - END_OHMS) / OHMS_PER_NM))
        stem, side = (name[:-2], name[-1]) if name[-2:] in ("_p", "_m") else (name, "")
        one, other = ends.split()
        return Branch(stem, side, (one, other), segments, length_nm)

    @property
    def ohms(self) -> float:
        return self.segments * (END_OHMS + OHMS_PER_NM * self.length_nm) / self.strands

    @property
    def whole_um(self) -> float:
        """The length of all its poly."""
        return self.strands * self.segments * self.length_nm / 1000

    @property
    def names(self) -> list[str]:
        """Those of its segments."""
        return [f"{self.stem}{k}{self.side and '_'}{self.side}" for k in range(self.segments)]

    @property
    def parts(self) -> list[Part]:
        suffix, device = (
            f"_{self.side}" if self.side else "",
            replace(resistor(self.length_nm), count=self.strands),
        )
        inner = (f"{self.stem}_joint{k}{suffix}" for k in range(1, self.segments))
        nets = [self.ends[0], *inner, self.ends[1]]
        return [
            Part(name, device, (nets[k], nets[k + 1], "vss")) for k, name in enumerate(self.names)
        ]


def matched(
    stem: str, one: str, other: str, ohms: float, lags: bool = False, min_strand_ohms: float = 1
) -> list[Branch]:
    """A branch on each wire, between the differential nets `one` and `other`.

    A short resistor matches badly, so a small resistance may be several longer strands in parallel.
    """
    strands = math.ceil(min_strand_ohms / ohms)
    pair = (Branch.of(f"{stem}_{s}", f"{one}_{s} {other}_{s}", ohms * strands, lags) for s in "pm")
    return [replace(each, strands=strands) for each in pair]


def parts_of(branches: Sequence[Branch]) -> list[Part]:
    return [part for branch in branches for part in branch.parts]


def port_siemens(
    ends: Sequence[tuple[str, str]], ohms: Floats, ports: Sequence[str] = PORTS
) -> Floats:
    """The conductance matrix at the `ports` of resistances between these nets.

    The last axis of `ohms` runs over the resistances, and any others over chips.
    """
    nets = list(dict.fromkeys([*ports, *(net for pair in ends for net in pair)]))
    incidence = np.array([[(net == a) - (net == b) for net in nets] for a, b in ends], float)
    nodal = incidence.T @ (incidence / ohms[..., None])
    outer, inner = slice(len(ports)), slice(len(ports), None)
    through = np.linalg.solve(nodal[..., inner, inner], nodal[..., inner, outer])
    return nodal[..., outer, outer] - nodal[..., outer, inner] @ through


def differential_siemens(ports: Floats) -> tuple[Floats, Floats, Floats]:
    """For one wire of each net: the transfer conductance, and the loads on input and sum."""
    difference = np.array([[1, -1, 0, 0], [0, 0, 1, -1]])
    halves = difference @ ports @ difference.T / 2
    return -halves[..., 1, 0], halves[..., 0, 0], halves[..., 1, 1]
