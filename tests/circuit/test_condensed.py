"""A transient runs on strings of resistors without their joints, and must not show it."""

import re
from itertools import pairwise

import numpy as np
import pytest

import hamvlsi
from hamvlsi.flow.layout import post_layout
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.spice import ngspice
from hamvlsi.spice.condensed import MAX_SECONDS, condensed
from hamvlsi.variation.instances import mismatched_files
from hamvlsi.verification.waveforms import captured_volts

PORTS = "abcd"


def segment(k, ohms, farads, slope=0.0, parallel=1):
    return (
        f".subckt evaluated{k} port0 port1 port2\n"
        f"rbody port0 port1 r={ohms:e} tc1={slope:e} tc2={slope**2:e} m={parallel}\n"
        f"c0 port0 port2 c={farads / 2:e} m={parallel}\n"
        f"c1 port1 port2 c={farads / 2:e} m={parallel}\n.ends\n"
    )


def cell(devices, lines):
    return "".join(devices) + "\n".join([".subckt cell a b c d vss", *lines, ".ends cell\n"])


def line_of(count, ohms, farads):
    nets = ["a", *(f"joint{k}" for k in range(1, count)), "b"]
    lines = [f"X{k} {nets[k]} {nets[k + 1]} vss evaluated0" for k in range(count)]
    return cell([segment(0, ohms / count, farads / count)], lines)


def random_strings(random):
    """Strings between any two ports or a shared tap, with capacitors between any two nets."""
    ends, devices, lines = [*PORTS, "vss", "tap"], [], []
    nets = [*ends]
    for string, (first, last) in enumerate([("a", "tap"), *random.choice(ends, (8, 2))]):
        way = [first, *(f"joint{string}_{k}" for k in range(random.integers(1, 7))), last]
        nets += way[1:-1]
        for pair in pairwise(way):
            k, sizes = len(devices), random.uniform([1e4, 2e-16, -3e-3], [4e5, 3e-15, -2e-3])
            devices.append(segment(k, *sizes, random.integers(1, 4)))
            lines.append(f"X{k} {' '.join(random.permutation(pair))} vss evaluated{k}")
    couplings = (random.choice(nets, 2, replace=False) for _ in range(30))
    lines += [f"C{k} {a} {b} {random.uniform(0, 2e-15):g}" for k, (a, b) in enumerate(couplings)]
    return cell(devices, random.permutation(lines))


def admittances(netlist, hertz=32e3, celsius=27):
    sources = "".join(f"V{x} {x} 0 0 ac {(k + 1) ** 2}\n" for k, x in enumerate(PORTS))
    deck = f"* Ports\n{netlist}{sources}Xcell a b c d 0 cell\n.temp {celsius}\n"
    ac = ngspice.run(f"{deck}.ac lin 1 {hertz} {hertz}\n.end\n", {}, 60).require("ac", 1)
    return np.array([-ac[f"i(v{x})"][0] for x in PORTS])


def test_a_uniform_line_becomes_the_pi_of_its_first_order_admittances():
    """Those of an RC line are 1/R + sC/3 at an end, and -1/R + sC/6 between its ends."""
    found = condensed(line_of(100, 1e6, 12e-15), "").partition(".subckt cell")[2]
    (ohms,) = re.findall(r"(?m)^R\S+ [ab] [ab] (\S+)", found)
    capacitors = re.findall(r"(?m)^C\S+ (\S+) (\S+) (\S+)", found)
    farads = {" ".join(sorted(ends)): float(value) for *ends, value in capacitors}
    assert float(ohms) == pytest.approx(1e6)
    assert farads == pytest.approx({"a b": -2e-15, "a vss": 6e-15, "b vss": 6e-15}, 1e-3, 0)


@pytest.mark.parametrize("seed", range(8))
def test_any_strings_draw_the_same_currents_in_ngspice(seed):
    whole = random_strings(np.random.default_rng(seed))
    short = condensed(whole, "")
    assert "joint" not in short
    hot = [admittances(each, 1, celsius=85).real for each in (short, whole)]
    assert hot[0] == pytest.approx(hot[1], abs=1e-9 * abs(hot[1]).max())
    found, wanted = map(admittances, (short, whole))
    assert found.real == pytest.approx(wanted.real, abs=1e-5 * abs(wanted.real).max())
    assert found.imag == pytest.approx(wanted.imag, abs=1e-5 * abs(wanted.imag).max())


def test_a_slow_string_keeps_enough_joints_to_stay_right():
    whole = line_of(100, 1e7, 50 * MAX_SECONDS / 1e7)
    short = condensed(whole, "")
    assert 7 <= short.count("Rstring") <= 8  # the root of 50
    assert admittances(short) == pytest.approx(admittances(whole), rel=1e-3)
    as_one = line_of(1, 1e7, 50 * MAX_SECONDS / 1e7)
    assert admittances(as_one) != pytest.approx(admittances(whole), rel=1e-2)


def test_a_net_stays_if_the_deck_or_another_device_names_it():
    whole = line_of(6, 1e6, 1e-14).replace(".ends cell", "Mgate c joint4 d vss n\n.ends cell")
    found = condensed(whole, ".save v(XCELL.JOINT2)")
    assert set(re.findall(r"joint\d", found)) == {"joint2", "joint4"}


@pytest.mark.parametrize("mismatched", [False, True])
def test_a_laid_out_chip_moves_as_it_does_with_every_joint(mismatched):
    circuit = post_layout(hamvlsi.netlist(hamvlsi.mechanical(1, q=1)))
    design, bench, files = circuit.design, circuit.bench, circuit.design.files
    if mismatched:
        run = monte_carlo_run_of(circuit)
        files = mismatched_files(design, run.instances, run.draws(0, [0])[0])
    deck, netlist = design.guided(bench.deck), files[design.netlist_file]
    assert condensed(netlist, deck.text).count("joint") < netlist.count("joint") / 4
    seconds = np.linspace(0, bench.run_seconds, 500)
    found, wanted = (
        captured_volts(each.require("transient", 1), bench, seconds, None)
        for each in (deck.run(files), ngspice.run(deck.text, files, 300))
    )
    assert np.std(found - wanted) < 3e-4 * np.std(wanted)
