"""A large resistance is drawn, and simulated, as a line of poly segments in series."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.circuit.schematic import Part
from hamvlsi.models.system import Floats
from hamvlsi.pdk.process import Process

# The foundry's model is lumped. A line of k segments has all but 1 / k^2 of a true RC line's lag,
# so a resistor whose lag matters has at least four, unless it is too short to lag at all.
RC_SEGMENTS = 4

PORTS = ("in_p", "in_m", "sum_p", "sum_m")  # of every network between two neurons


@dataclass(frozen=True)
class Branch:
    """A branch is one resistance between two nets, made of equal segments in series."""

    process: Process
    stem: str
    side: str  # "p" or "m" in a matched pair, and otherwise empty
    ends: tuple[str, str]
    segments: int
    length_nm: int  # of each segment
    strands: int = 1  # in parallel, in each segment

    @staticmethod
    def of(process: Process, name: str, ends: str, ohms: float, lags: bool = False) -> "Branch":
        """The branch nearest to `ohms`. If its lag matters, it `lags`."""
        sizes, shortest = process.sizes, process.sizes.shortest_segment
        whole_nm = ohms / sizes.ohms_per_nm
        segments = math.ceil(whole_nm / sizes.max_segment_nm)
        if lags:
            segments = max(segments, min(RC_SEGMENTS, int(whole_nm / sizes.rc_segment_nm)))
        length_nm = shortest.kind.on_grid((ohms / segments - sizes.end_ohms) / sizes.ohms_per_nm)
        stem, side = (name[:-2], name[-1]) if name[-2:] in ("_p", "_m") else (name, "")
        one, other = ends.split()
        return Branch(
            process, stem, side, (one, other), segments, max(length_nm, shortest.length_nm)
        )

    @property
    def ohms(self) -> float:
        sizes = self.process.sizes
        return self.segments * (sizes.end_ohms + sizes.ohms_per_nm * self.length_nm) / self.strands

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
        suffix, shortest = f"_{self.side}" if self.side else "", self.process.sizes.shortest_segment
        device = replace(shortest, length_nm=self.length_nm, count=self.strands)
        inner = (f"{self.stem}_joint{k}{suffix}" for k in range(1, self.segments))
        nets = [self.ends[0], *inner, self.ends[1]]
        return [
            Part(name, device, (nets[k], nets[k + 1], "vss")) for k, name in enumerate(self.names)
        ]


def matched(
    process: Process,
    stem: str,
    one: str,
    other: str,
    ohms: float,
    lags: bool = False,
    min_strand_ohms: float = 1,
) -> list[Branch]:
    """A branch on each wire, between the differential nets `one` and `other`.

    A short resistor matches badly, so a small resistance may be several longer strands in parallel.
    """
    strands = math.ceil(min_strand_ohms / ohms)
    pair = (
        Branch.of(process, f"{stem}_{s}", f"{one}_{s} {other}_{s}", ohms * strands, lags)
        for s in "pm"
    )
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
    nodal = np.tensordot(1 / ohms, incidence[:, :, None] * incidence[:, None], 1)
    outer, inner = slice(len(ports)), slice(len(ports), None)
    through = np.linalg.solve(nodal[..., inner, inner], nodal[..., inner, outer])
    return nodal[..., outer, outer] - nodal[..., outer, inner] @ through


def differential_siemens(ports: Floats) -> tuple[Floats, Floats, Floats]:
    """For one wire of each net: the transfer conductance, and the loads on input and sum."""
    difference = np.array([[1, -1, 0, 0], [0, 0, 1, -1]])
    halves = difference @ ports @ difference.T / 2
    return -halves[..., 1, 0], halves[..., 0, 0], halves[..., 1, 1]
