"""The same circuit, in a form that ngspice's sparse solver orders quickly."""

from collections import Counter
from itertools import takewhile

MANY = 150  # instances on one net
GROUP = 40  # instances that share a branch of it


def branched(netlist: str, ground: str) -> str:
    """Cuts each crowded net of the last subcircuit into branches, joined by sources of 0 V.

    Every pivot walks the rows that it touches, so one row for a supply costs the square of the
    circuit's size. `ground` has no row.
    """
    before, keyword, top = netlist.rpartition("\n.subckt ")
    body, end, after = top.rpartition("\n.ends")
    lines = body.replace("\n+", " ").split("\n")
    instances = {k: line.split() for k, line in enumerate(lines) if k and line[:1] in ("X", "x")}
    counts = Counter(net for words in instances.values() for net in _nets(words))
    crowded = {net for net, count in counts.items() if count > MANY} - {ground}
    if not crowded:
        return netlist
    joins = {}
    for position, (k, words) in enumerate(instances.items()):
        for pin, net in enumerate(_nets(words), 1):
            if net in crowded:
                words[pin] = branch = f"{net}_branch{position // GROUP}"
                joins[branch] = f"V{branch} {net} {branch} 0"
        lines[k] = " ".join(words)
    return "".join([before, keyword, "\n".join([*lines, *joins.values()]), end, after])


def _nets(instance: list[str]) -> list[str]:
    """They stand between its name and its subcircuit's, and any parameters follow."""
    return [*takewhile(lambda word: "=" not in word, instance)][1:-1]
