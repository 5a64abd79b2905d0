"""One programmable memory runs other Hopfield networks, on the very same netlist."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import hamvlsi
from hamvlsi.circuit.deck import MODELS_FILE, difference
from hamvlsi.circuit.periphery import Stimulus
from hamvlsi.circuit.testbench import driven_chip, transient
from hamvlsi.errors import InputError
from hamvlsi.flow.verify import verify_circuit

# A dense macro of three nodes, as the first release with such chips saved it.
SAVED, SAVED_HASH = Path(__file__).with_name("three_nodes_chip.json"), "f083f56a3dbd9e15"
EXAMPLE = Path(__file__).parents[2] / "examples/programmable_memory.toml"
PAIR = {"T": [[0.3, -0.6], [-0.6, 0]], "I": [0.1, -0.2], "mu": [1, 1.7], "gain": [2, 3]}
CUE = [0.4, 0.1]


def programmable(network, **settings):
    return replace(network, chip=hamvlsi.Chip(weights="programmable", **settings))


def final_state(T, I, mu, gain, u, duration):
    def rates(_, u):
        return (np.array(T) @ np.tanh(np.multiply(gain, u)) + I - u) / mu

    return solve_ivp(rates, (0, duration), u, rtol=1e-9).y[:, -1]


def test_a_saved_chip_runs_a_smaller_memory_with_its_own_gains_and_time_constants():
    result = hamvlsi.verify(hamvlsi.hopfield(**PAIR, u=CUE, duration=8), chip=SAVED)
    assert result.passed, result.failures
    found = result.to_json()
    assert found["design_hash"] == SAVED_HASH
    assert found["final_state"]["u"] == pytest.approx(final_state(**PAIR, u=CUE, duration=8), 0.02)


def test_a_program_changes_the_testbench_and_not_the_netlist(tmp_path):
    first = hamvlsi.netlist(programmable(hamvlsi.hopfield(**PAIR, u=CUE)), tmp_path / "chip")
    other = hamvlsi.hopfield(patterns=[[1, 1]], u=[0.5, -0.1], name="other")
    second = hamvlsi.program(other, tmp_path / "other", chip=tmp_path / "chip")
    for name, same in (first.netlist_file, True), (first.testbench_file, False):
        texts = {(tmp_path / folder / name).read_bytes() for folder in ("chip", "other")}
        assert (len(texts) == 1) == same
    assert first.design.register != second.design.register


@pytest.mark.parametrize(("pattern", "synapses"), [("own", 2), ("chain", 7), ("dense", 9)])
def test_the_pattern_says_which_synapses_a_chip_has(pattern, synapses):
    network = hamvlsi.hopfield([[0, 1, 0], [1, 0, 0], [0, 0, 0]], gain=2, u=[0.5, 0.1, 0.2])
    hardware = hamvlsi.netlist(programmable(network, pattern=pattern)).design.hardware
    assert hardware.register_bits == 8 * synapses + 3 * (3 + 7 + 8)  # a gain, a leak and an input


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (
            {"T": np.ones((4, 4)), "I": 0, "mu": 1, "gain": 1, "u": 0.1},
            "4 nodes, and the chip only",
        ),
        ({"gain": 20}, "holds gain x state only up to"),
        ({"mu": [1, 200]}, r"would round the rate of u\[1\]"),
    ],
)
def test_a_network_that_does_not_fit_is_refused_with_the_reason(changes, reason):
    with pytest.raises(InputError, match=reason):
        hamvlsi.program(hamvlsi.hopfield(**PAIR | {"u": CUE} | changes), chip=SAVED)


def test_a_weight_needs_its_synapse_and_another_model_another_chip(tmp_path):
    hamvlsi.netlist(programmable(hamvlsi.hopfield(**PAIR, u=CUE)), tmp_path)
    with pytest.raises(InputError, match=r"no synapse .* T\[1, 1\]"):
        hamvlsi.program(hamvlsi.hopfield(np.ones((2, 2)), u=CUE), chip=tmp_path)
    with pytest.raises(InputError, match="only the hopfield model"):
        hamvlsi.program(hamvlsi.mechanical(1.0, q=[1.0]), chip=tmp_path)


def test_one_wrong_bit_fails_the_verdict():
    circuit = hamvlsi.netlist(programmable(hamvlsi.hopfield([[0.8]], I=0.2, gain=3, u=0.1)))
    design, bits = circuit.design, list(circuit.design.bits)
    bits[design.hardware.register_stems.index("xu0_input.bit5")] ^= 1
    result = verify_circuit(replace(circuit, design=replace(design, bits=tuple(bits))))
    assert {"final_state_error", "term_error"} <= set(result.failures)


@pytest.mark.slow
def test_the_register_is_loaded_and_read_back_through_the_pins():
    """Every latch is simulated. The register starts out with the inverse of each bit."""
    node = {"T": [[0.8]], "I": -0.3, "mu": 1, "gain": 3}
    circuit = hamvlsi.netlist(programmable(hamvlsi.hopfield(**node, u=-0.1, duration=6)))
    design, script, level_seconds, readings = circuit.design, Stimulus(), 1e-7, []
    (plus,), (minus,) = design.load_volts(design.scaling.to_sigmoid(circuit.ideal.start))
    script.drive(0, reset=1.8, load_u0_p=plus, load_u0_m=minus, scan_a=0, scan_b=0)
    for bit in design.register:
        script.drive(level_seconds, scan_in=1.8 * int(bit))
        readings.append(script.seconds - level_seconds / 2)
        for clock in "scan_a", "scan_b":
            script.drive(level_seconds, **{clock: 1.8})
            script.drive(level_seconds, **{clock: 0})
    script.drive(50e-6)
    script.release(6 * design.seconds_per_unit, reset=0)
    deck = design.guided(driven_chip(design, script)).adding(
        analyses=[transient(1e-6, script.seconds)],
        saved=["v(scan_out)", "v(xchip.u0_p)", "v(xchip.u0_m)"],
        initial={net: 1.8 * (not high) for net, high in design.tied_nets.items()},
    )
    files = {design.netlist_file: design.netlist, MODELS_FILE: design.models}
    run = deck.run(files).require("transient", 1)
    shown = np.interp(readings, run["time"], run["v(scan_out)"]) > 0.9
    assert shown.tolist() == [bit == "0" for bit in design.register]
    found = difference(run, "xchip.u0")[-1] / design.volts_per_unit
    assert found == pytest.approx(final_state(**node, u=[-0.1], duration=6), rel=0.02)


@pytest.mark.slow
def test_a_steep_memory_gets_a_chip_of_higher_gain():
    network = programmable(hamvlsi.hopfield(patterns=[[1, -1, 1]], gain=20, u=[0.5, 0.2, 0.5]))
    result = hamvlsi.verify(network)
    assert result.circuit.design.hardware.top_gain == 32
    assert result.passed, result.failures


@pytest.mark.slow
def test_a_program_holds_in_the_corners():
    network = programmable(hamvlsi.hopfield(**PAIR, u=CUE))
    assert hamvlsi.corners(network, ["ss", "ff", "85C", "1.62V"]).passed


@pytest.mark.slow
def test_both_engines_find_that_fabricated_tiles_run_another_memory(tmp_path):
    own = hamvlsi.hopfield(patterns=[[1, -1, 1]], u=[0.5, 0.2, 0.5])
    hamvlsi.netlist(programmable(own, pattern="dense", target="tinytapeout"), tmp_path)
    other = hamvlsi.hopfield(**PAIR, u=CUE)
    assert hamvlsi.verify(other, chip=tmp_path, post_layout=True).passed
    result = hamvlsi.montecarlo(other, chip=tmp_path, cross_checks=1)
    assert result.agreement and result.passed, result.failures


@pytest.mark.slow
def test_six_fully_connected_nodes_fit_a_tile(tmp_path):
    network = programmable(hamvlsi.load(EXAMPLE), pattern="dense", target="tinytapeout")
    layout = hamvlsi.layout(network, tmp_path)
    assert layout.passed
    assert layout.circuit.design.register in (tmp_path / "docs/info.md").read_text()
