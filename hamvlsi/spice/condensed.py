"""The same circuit for a transient, with each short string of resistors as one resistor.

Resistors are drawn and modelled in segments, whose joints are most of a chip's nodes. A joint's
voltage lies between those of its string's ends, so its capacitors can be moved there. That keeps
every DC current and every lag to first order, and the circuit stays passive.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, triu

# A string's ohms times its farads. At 32 kHz, its admittance is then right to 1e-5.
MAX_SECONDS = 100e-9
MIN_FARADS = 1e-24  # round-off
SUBCIRCUIT = re.compile(r"(?ms)^(\.subckt (\S+)[^\n]*\n)(.*?)^(?=\.ends)")
NUMBER = r"([-+.\de]+)"
PARALLEL = rf"(?: +m={NUMBER})?"
RESISTOR = re.compile(rf"r\S* (\S+) (\S+) r={NUMBER} +tc1={NUMBER} +tc2={NUMBER}{PARALLEL}")
CAPACITOR = re.compile(rf"[cC]\S* (\S+) (\S+) (?:c=)?{NUMBER}{PARALLEL}")

# For each joint, the two ends of its string, each with its share in the joint's voltage.
Shares = dict[str, Sequence[tuple[str, float]]]


class Passive(NamedTuple):
    """A passive is a linear resistor or capacitor between two nets."""

    one: str
    other: str
    ohms: tuple[float, ...] = ()  # and their change with temperature, and with its square
    farads: float = 0.0


def condensed(netlist: str, deck: str) -> str:
    """It takes evaluated devices, and keeps any net that is named outside its cell."""
    joined, devices = re.sub(r"\n\+ *", " ", netlist), {}
    named = set(re.findall(r"\w+", (deck + SUBCIRCUIT.sub("", joined)).lower()))
    for _, name, body in SUBCIRCUIT.findall(joined):
        elements = [*map(_passive, body.splitlines())]
        if name.startswith("evaluated") and all(elements):
            devices[name] = [*filter(None, elements)]

    def rewritten(cell: re.Match[str]) -> str:
        heading, name, body = cell.groups()
        if name in devices:
            return cell[0]
        passives, others = _split(body, devices)
        kept = {*heading.split(), *" ".join(others).split()}
        nets = {net for each in passives for net in each[:2]}
        free = {net for net in nets - kept if net.rpartition(".")[2].lower() not in named}
        return heading + "".join(f"{line}\n" for line in (*others, *_lines(passives, free)))

    return SUBCIRCUIT.sub(rewritten, joined)


def _passive(line: str) -> Passive | None:
    if found := CAPACITOR.fullmatch(line):
        return Passive(found[1], found[2], farads=float(found[3]) * float(found[4] or 1))
    if found := RESISTOR.fullmatch(line):
        ohms, first, second, parallel = map(float, found.groups("1")[2:])
        return Passive(found[1], found[2], tuple(ohms / parallel * x for x in (1, first, second)))
    return None


def _split(body: str, devices: dict[str, list[Passive]]) -> tuple[list[Passive], list[str]]:
    """A cell's passives, with those inside its devices, and the rest of its lines."""
    passives, others = [], []
    for line in filter(None, body.splitlines()):
        name, *words = line.split()
        if words and words[-1] in devices:
            nets = {f"port{k}": net for k, net in enumerate(words)}
            for each in devices[words[-1]]:
                one, other = (nets.get(net) or f"{name}.{net}" for net in each[:2])
                passives.append(Passive(one, other, each.ohms, each.farads))
        elif passive := _passive(line):
            passives.append(passive)
        else:
            others.append(line)
    return passives, others


def _lines(passives: Sequence[Passive], free: Collection[str]) -> Iterator[str]:
    """These passives, without the joints among the `free` nets."""
    shares: Shares = {}
    for k, (nets, ohms) in enumerate(_strings(passives, free)):
        whole, first, second = ohms[-1]
        for joint, share in zip(nets[1:-1], ohms[:-1, 0] / whole, strict=True):
            shares[joint] = (nets[0], 1 - share), (nets[-1], share)
        values = f"{whole:.12g} tc1={first / whole:.12g} tc2={second / whole:.12g}"
        yield f"Rstring{k} {nets[0]} {nets[-1]} {values}"
    yield from _capacitors([each for each in passives if each.farads], shares)


def _strings(
    passives: Sequence[Passive], free: Collection[str]
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Each string's nets in order, with the `ohms` from its first net to each later one."""
    resistors = {k: each for k, each in enumerate(passives) if each.ohms}
    meeting, farads = defaultdict[str, list[int]](list), defaultdict[str, float](float)
    for k, each in enumerate(passives):
        for net in each[:2]:
            farads[net] += each.farads
            meeting[net] += [k] * bool(each.ohms)
    joints = {net for net in free if len(meeting[net]) == 2}
    starts = [(net, k) for net, its in meeting.items() if net not in joints for k in its]
    while starts:
        net, k = starts.pop()
        nets, ohms, total_ohms, total_farads = [net], [], 0.0, 0.0
        while resistor := resistors.pop(k, None):
            net = resistor.other if resistor.one == net else resistor.one
            nets.append(net)
            ohms.append(resistor.ohms)
            if net not in joints:
                break
            k = sum(meeting[net]) - k
            total_ohms, total_farads = total_ohms + resistor.ohms[0], total_farads + farads[net]
            if (total_ohms + passives[k].ohms[0]) * total_farads > MAX_SECONDS:
                starts.append((net, k))
                break
        if ohms:
            yield nets, np.cumsum(ohms, axis=0)


def _capacitors(capacitors: Sequence[Passive], shares: Shares) -> Iterator[str]:
    """One for each two nets, so that the same energy is stored. Some are negative."""
    numbers: dict[str, int] = {}
    entries = [
        (sign * share, k, numbers.setdefault(end, len(numbers)))
        for k, each in enumerate(capacitors)
        for net, sign in ((each.one, 1), (each.other, -1))
        for end, share in shares.get(net, [(net, 1.0)])
    ]
    if not entries:
        return
    weights, *places = zip(*entries, strict=True)
    across, nets = csr_array((weights, places)), [*numbers]
    matrix = triu(across.T @ diags_array([each.farads for each in capacitors]) @ across, 1)
    for k, (one, other, entry) in enumerate(zip(*matrix.coords, matrix.data, strict=True)):
        if abs(entry) > MIN_FARADS:
            yield f"Cmerged{k} {nets[one]} {nets[other]} {-entry:.9g}"
