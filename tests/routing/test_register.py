"""The register's wires, against a count from the nets of the chip's own top cell."""

import json
from collections import defaultdict
from dataclasses import asdict, replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from counting import cost

import hamvlsi
from hamvlsi.cli import main
from hamvlsi.routing import Placement, Wiring, place, score
from hamvlsi.routing.register import register_cost, suited_to_register

EXAMPLES = Path(__file__).parents[2] / "examples"


def dense(pairs, seed):
    random = np.random.default_rng(seed)
    root = random.normal(size=(pairs, pairs))
    return hamvlsi.mechanical(root @ root.T + np.eye(pairs), q=random.normal(size=pairs))


def counted_on(hardware):
    """Each synapse and trim stands at the neuron that it feeds."""
    pairs, analog, on_scan = len(hardware.facing), set(), defaultdict(set)
    walk = {above: k for k, (above, _) in enumerate(hardware.facing)}
    walk |= {below: 2 * pairs - 1 - k for k, (_, below) in enumerate(hardware.facing)}
    for part in hardware.top.parts:
        nets = dict(zip(part.of.ports, part.nets, strict=True))
        if part.of.kind in ("synapse", "trim"):
            target = walk[nets["sum_p"].split("_")[1]]
            analog.add(frozenset({target, walk.get(nets["in_p"][:-2], target)}))
            for port in {"d_p", "q_p"} & nets.keys():
                on_scan[nets[port]].add(target)
    analog, scan = ([sorted(x) for x in each if len(x) == 2] for each in (analog, on_scan.values()))
    spans = [sorted(min(end, 2 * pairs - 1 - end) for end in wire) for wire in analog + scan]
    tracks = max(sum(a <= gap < b for a, b in spans) for gap in range(pairs))
    crossings = sum(a < c < b < d for (a, b), (c, d) in combinations(sorted(analog + scan), 2))
    return len(analog), len(scan), (crossings, sum(b - a for a, b in spans), tracks)


@pytest.mark.parametrize(
    "network",
    [
        hamvlsi.load(EXAMPLES / "chain.toml"),
        pytest.param(hamvlsi.load(EXAMPLES / "benzene.toml"), marks=pytest.mark.slow),
        hamvlsi.mechanical(np.diag([1, 1, 2]), q=[1, 0.01, 0]),
        replace(dense(3, 0), chip=hamvlsi.Chip(order="given")),
        pytest.param(dense(4, 1), marks=pytest.mark.slow),
    ],
)
def test_route_needs_no_start_to_count_the_wires_that_the_chip_has(network):
    routed = hamvlsi.route(replace(network, start=None))
    hardware, register = hamvlsi.netlist(network).design.hardware, routed.register
    whole = register.whole_chip
    assert routed.placement == hardware.placement and register.trims == len(hardware.trims)
    assert counted_on(hardware) == (
        routed.wires + register.trim_wires,
        register.scan_wires,
        (whole.crossings, whole.wire_length, whole.tracks),
    )
    assert routed.cost == score(network.system, place(network.system, network.chip))
    assert (
        cost(network.system, *asdict(routed.placement).values()).items()
        <= asdict(routed.cost).items()
    )


def test_the_register_breaks_a_tie_and_nothing_else():
    apart, trims = Wiring.between(3, [0, 1, 2], [3, 4, 5]), [(0, 2)]
    found = suited_to_register(apart, trims, Placement.given(3), "crossings")
    assert abs(found.slots[0] - found.slots[2]) == 1
    chain = Wiring.between(3, [0, 1], [4, 5])
    found = suited_to_register(chain, trims, Placement.given(3), "crossings")
    assert register_cost(chain, trims, found).whole_chip.wire_length == 4


def test_a_chip_without_trims_and_a_bare_pattern_have_no_register():
    assert hamvlsi.route(dense(2, 0), weights="fixed").register is None
    assert hamvlsi.route(dense(2, 0), cells="sigmoid").register is None
    assert hamvlsi.route(-np.eye(2)).register is None
    assert hamvlsi.route(hamvlsi.hamiltonian(np.eye(2), 1)).register is None  # it runs away


def test_the_command_prints_the_whole_chips_cost(capsys, tmp_path):
    assert main(["route", str(EXAMPLES / "two_pair.toml"), "-o", str(tmp_path)]) == 0
    whole = json.loads((tmp_path / "two_pair_route.json").read_text())["register"]["whole_chip"]
    [row] = (x for x in capsys.readouterr().out.splitlines() if "with the register" in x)
    assert row.split()[-4:] == [str(each) for each in whole.values()]
