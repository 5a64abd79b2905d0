"""What each code does to a network of resistors and switches: a synapse, a trim or a start's DAC.

A table gives every code's typical weight, and how that would change with each of the cell's
devices. Calibration fits a chip's own changes to those slopes.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from hamvlsi.cells.linear.resistors import PORTS, port_siemens
from hamvlsi.cells.linear.trim import Trim
from hamvlsi.cells.programmable.synapse import MINUS, OFF, PLUS, SwitchedSynapse
from hamvlsi.models.system import Floats, Ints
from hamvlsi.pdk.devices import Transistor

Switched = SwitchedSynapse | Trim

# These bound what calibration expects of a chip, as standard deviations. None is a figure of it.
SWITCH_SPREAD = 1.5  # of a switch's resistance, over the corners
LENGTH_SPREAD = 0.003  # of a resistor's, for its ends
SCALE_SPREAD, SIGN_SPREAD = 0.03, 1e-3
TERMINAL_FARADS = 10e-15  # of a switch, with its wire
# From any one net: to ground, to a signal's wire, and to a capacitor's plate.
WIRE_FARADS, COUPLING_FARADS, PLATE_FARADS = 10e-15, 2e-15, 20e-15
BYPASS_SHARE = 0.2  # of a resistor's capacitance, which lies between its own segments
MIN_FARADS = 0.05e-15  # a smaller effect needs no parameter
LAG_SECONDS, STRAY_FARADS = 60e-9, 1e-15  # whatever the code is


class Switch(NamedTuple):
    name: str
    ends: tuple[str, str]
    bit: int
    fingers: int


@cache
def switches_of(cell: Switched) -> list[Switch]:
    bits = {f"{cell.bit_net(bit)}_p": bit for bit in range(cell.bits)}
    return [
        Switch(x.name, (x.nets[0], x.nets[2]), bits[x.nets[1]], x.of.count)
        for x in cell.cell.parts
        if isinstance(x.of, Transistor)
    ]


def _ends(cell: Switched) -> list[tuple[str, str]]:
    return [each.ends for each in cell.branches] + [each.ends for each in switches_of(cell)]


def _ohms(cell: Switched, codes: Ints, ohms: Floats, finger_ohms: Floats | float) -> Floats:
    """Those of its branches and then of its switches, on the last axis."""
    _, _, bits, fingers = zip(*switches_of(cell), strict=True)
    switches = np.where(
        codes[:, None] >> np.array(bits) & 1, finger_ohms / np.array(fingers), np.inf
    )
    count = max(len(ohms), len(switches))
    return np.hstack([np.broadcast_to(x, (count, x.shape[1])) for x in (ohms, switches)])


def ports_of(cell: Switched, codes: Ints, ohms: Floats, finger_ohms: Floats) -> Floats:
    """The conductance matrix of each chip's cell, from its branches and its switches' fingers."""
    return port_siemens(_ends(cell), _ohms(cell, codes, ohms, finger_ohms))


@dataclass(frozen=True, eq=False)
class CodeTable:
    """A code table describes a typical cell. The first axis of each array runs over its codes.

    Each column of `slopes`, `lags` and `storage` is the effect of one likely error.
    """

    siemens: Floats  # the transfer conductance
    driven: Floats  # its load on its source
    summed: Floats  # and on its summing lines
    slopes: Floats  # of `siemens`
    lags: Floats  # farads: the current is less by this times the rate of the input
    storage: Floats  # farads that add to its target's capacitor, whose plates may lie over it
    switch_levels: Floats  # by switch: the fraction of the way from `in_m` to `in_p`
    nets: tuple[str, ...]
    forward: Floats  # by net: its volts for one volt at the input
    back: Floats  # and for one volt between the summing lines
    usable: Ints  # the codes that may be set

    @cached_property
    def ascending(self) -> Ints:
        """The usable codes, in the order of their weights."""
        return self.usable[np.argsort(self.siemens[self.usable], kind="stable")]

    @cached_property
    def _sorted_siemens(self) -> Floats:
        return self.siemens[self.ascending]

    def around(self, siemens: Floats | float, count: int) -> Ints:
        """So many codes on both sides of each conductance, along a new last axis."""
        first = np.searchsorted(self._sorted_siemens, siemens) - count // 2
        return self.ascending[first.clip(0, len(self.usable) - count)[..., None] + np.arange(count)]

    def nearest(self, siemens: Floats | float) -> Ints:
        codes = self.around(siemens, 2)
        misses = np.abs(self.siemens[codes] - np.asarray(siemens)[..., None])
        return np.where(misses[..., 0] <= misses[..., 1], codes[..., 0], codes[..., 1])


@cache
def code_table(cell: Switched) -> CodeTable:
    if isinstance(cell, Trim):
        return _solved(cell, np.arange(2**cell.bits))
    plus = _solved(cell, PLUS + np.arange(PLUS))

    def by_sign(values: Floats, minus: Floats | int) -> Floats:
        return np.concatenate([0 * values, values, minus * values])

    sides = [0.5 if net.endswith("p") else -0.5 for net in plus.nets]  # all follow an idle input
    odd = np.r_[-np.ones(plus.slopes.shape[1] - 1), 1]  # the last slope is that of the sign itself
    return CodeTable(
        siemens=by_sign(plus.siemens, -1),
        driven=by_sign(plus.driven, 1),
        summed=by_sign(plus.summed, 1),
        slopes=by_sign(plus.slopes, odd),
        lags=np.c_[by_sign(plus.lags[:, :-1], -1), np.full(3 * PLUS, STRAY_FARADS)],
        switch_levels=by_sign(plus.switch_levels, 1),
        storage=by_sign(plus.storage, -1),
        nets=plus.nets,
        forward=np.concatenate([np.tile(sides, (PLUS, 1)), plus.forward, plus.forward]),
        back=by_sign(plus.back, -1),
        usable=np.r_[OFF, PLUS : MINUS + PLUS],
    )


def _solved(cell: Switched, codes: Ints) -> CodeTable:
    """By reciprocity, a device's effect is the product of its volts when each end is driven."""
    sizes, branches, ends = cell.process.sizes, cell.branches, _ends(cell)
    siemens = 1 / _ohms(cell, codes, np.array([[x.ohms for x in branches]]), sizes.switch_ohms)
    nets = list(dict.fromkeys([*PORTS, *(net for pair in ends for net in pair)]))
    ones, others = (np.eye(len(nets))[[nets.index(x) for x in side]] for side in np.transpose(ends))
    level = cell.level if isinstance(cell, Trim) else 0.5  # of the summing lines' common mode
    incidence, ports = ones - others, np.array([[1 - level, -level, 0, 0], [0, 0, 0.5, -0.5]]).T
    nodal = np.tensordot(siemens, incidence[:, :, None] * incidence[:, None], 1)
    inner = np.linalg.solve(nodal[:, 4:, 4:], -nodal[:, 4:, :4] @ ports)
    forward, back = np.hstack([np.broadcast_to(ports, (len(codes), 4, 2)), inner]).T.mT
    (v0, v1), (u0, u1) = ((each @ ones.T, each @ others.T) for each in (forward, back))
    effects = 2 * siemens * (v0 - v1) * (u0 - u1)  # of the logarithm of each resistance
    transfer, count = -effects.sum(axis=1), len(branches)

    slopes = []
    for stem in dict.fromkeys(each.stem for each in branches):
        own = [k for k, each in enumerate(branches) if each.stem == stem]
        mismatch = sizes.resistor_mismatch / np.sqrt(branches[own[0]].whole_um)
        spread = mismatch + LENGTH_SPREAD + SWITCH_SPREAD * sizes.switch_ohms * siemens[0, own[0]]
        slopes.append(spread * effects[:, own].sum(axis=1))
    levels = level + (v0 + v1)[:, count:] / 2
    # Across the supply, a switch's resistance depends on where the other bits have put it.
    for power in range(1 if level == 0.5 else 4):
        slopes.append(SWITCH_SPREAD * np.vecdot(effects[:, count:], (3 * levels) ** power))
    slopes += [SCALE_SPREAD * transfer, SIGN_SPREAD * np.abs(transfer)]

    farads = np.array([each.whole_um for each in branches]) * sizes.resistor_farads_per_um[1]
    lines = (2 * v0 * u0 + v0 * u1 + v1 * u0 + 2 * v1 * u1)[:, :count] @ farads / 3
    terminals = 2 * TERMINAL_FARADS * (v0 * u0 + v1 * u1)[:, count:].sum(axis=1)
    bypass = BYPASS_SHARE * (effects[:, :count] / siemens[:, :count]) @ farads
    # Any inner net may have capacitance to ground, to the input, or to the summing lines.
    v, u = forward[:, 4:], back[:, 4:]
    wires = np.c_[2 * WIRE_FARADS * v * u, COUPLING_FARADS * v, COUPLING_FARADS * u, bypass]
    wires = _principal(np.c_[wires, LAG_SECONDS * transfer])
    return CodeTable(
        siemens=transfer,
        driven=2 * np.vecdot(siemens, (v0 - v1) ** 2),
        summed=2 * np.vecdot(siemens, (u0 - u1) ** 2),
        slopes=np.transpose(slopes),
        lags=np.c_[lines, terminals, wires, np.full(len(codes), STRAY_FARADS)],
        storage=_principal(PLATE_FARADS * u),
        nets=tuple(nets),
        forward=forward,
        back=back,
        switch_levels=levels,
        usable=np.arange(len(codes)),
    )


def _principal(effects: Floats) -> Floats:
    """Fewer columns with about the same covariance, since neighbouring nets act much alike."""
    squares, axes = np.linalg.eigh(effects.T @ effects / len(effects))
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])  # alike everywhere
    return effects @ axes[:, squares > MIN_FARADS**2]
