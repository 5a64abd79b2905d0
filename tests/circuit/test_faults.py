"""Each check fails, for its own reason, on a circuit with a planted fault."""

import re

import numpy as np
import pytest
import sigmoid

import hamvlsi
from hamvlsi.flow.verify import run_checks


def planted(network, *changes):
    circuit = hamvlsi.netlist(network)
    text = circuit.design.netlist
    for pattern, replacement in changes:
        text, count = re.subn(pattern, replacement, text, flags=re.M)
        assert count, pattern
    return run_checks(circuit.simulating(text))


def flip(synapse):
    return rf"^(X{synapse} \S+ \S+) (\S+) (\S+)", r"\1 \3 \2"


def add(*lines):
    return "^Xbias ", "\n".join([*lines, "Xbias "])


def across(neuron, element, value, same_side=False):
    """Two elements beside a neuron's two capacitors or, on the same side, against them."""
    sides = ("pp", "mm") if same_side else ("pm", "mp")
    return add(*(f"{element}{neuron}{a} {neuron}_{a} sum_{neuron}_{b} {value}" for a, b in sides))


def check(verdict, name):
    return next(each for each in verdict.checks if each.name == name)


def separate(*stiffnesses):
    """Oscillators that do not touch. The start moves only the first."""
    return sigmoid.hamiltonian(list(stiffnesses), -1, q=np.eye(len(stiffnesses))[0])


def test_a_flipped_synapse():
    network = sigmoid.hamiltonian([[2, -1], [-1, 3]], -1, q=[1, 0])
    verdict = planted(network, flip("p1_from_q0"))
    assert {"trajectory_error", "modes"} <= set(verdict.failures)
    assert verdict.weights[2:, :2] == pytest.approx(np.array([[-2, 1], [-1, -3]]), abs=1e-3)
    assert verdict.symplectic_defect > 0.1


def test_two_flipped_synapses_that_keep_every_frequency_and_are_not_excited():
    network = sigmoid.hamiltonian([[1, 0, 0], [0, 2, -1], [0, -1, 2]], -1, q=[1, 0, 0])
    verdict = planted(network, flip("p1_from_q2"), flip("p2_from_q1"))
    assert verdict.failures == ["modes", "term_error"]
    assert all(abs(mode.frequency_error) < 1e-3 or mode.faults for mode in verdict.modes)


def test_a_leak_across_a_capacitor():
    ohms, circuit = 2e9, hamvlsi.netlist(separate(1))
    verdict = planted(circuit.network, across("q0", "R", ohms))
    # One leaky integrator takes energy at 1 / RC.
    seconds = circuit.ideal.duration * circuit.design.seconds_per_unit
    loss = seconds / (ohms * circuit.design.cells.farads)
    assert "energy_drift" in verdict.failures
    assert check(verdict, "energy_drift").detail == "a loss"
    assert check(verdict, "energy_drift").value == pytest.approx(-np.expm1(-loss), rel=0.03)
    assert verdict.modes[0].q == pytest.approx(20 * np.pi / loss, rel=0.02)
    assert verdict.transient.identified.qualities == pytest.approx([20 * np.pi / loss], rel=0.02)
    assert verdict.transient.identified.symplectic_defect == pytest.approx(
        loss / 40 / np.pi, rel=0.1
    )


def test_leaks_that_cancel_in_an_indefinite_energy():
    network = sigmoid.schrodinger([1, -1], q=[1, 1])
    verdict = planted(network, across("q0", "R", 2e10), across("q1", "R", 2e10))
    assert verdict.failures == ["energy_drift"]
    assert np.abs(verdict.transient.energy).max() < 1e-3


def test_a_growing_mode_that_the_start_does_not_excite():
    verdict = planted(separate(1, 0.3), across("q1", "R", 5e8, same_side=True))
    assert verdict.failures == ["modes"]
    slow, fast = verdict.modes
    assert (slow.faults, slow.exercised, fast.faults, fast.exercised) == (
        ("growth",),
        False,
        (),
        True,
    )
    assert any("mode 0:" in each for each in verdict.not_checked)


def test_a_runaway_mode_is_blamed_alone():
    verdict = planted(separate(0.25, 0.5, 1), flip("p2_from_q2"))
    assert [bool(mode.faults) for mode in verdict.modes] == [False, False, True]
    assert verdict.modes[2].growth == pytest.approx(1, rel=1e-3)


def test_a_wrong_frequency_that_the_start_does_not_excite():
    verdict = planted(separate(1, 0.3), across("q1", "C", "0.3p"))
    assert verdict.failures == ["modes"]
    assert verdict.modes[0].faults == ("frequency",)
    assert verdict.modes[0].frequency_error == pytest.approx((1 + 0.3 / 2.8) ** -0.5 - 1, rel=0.05)


def test_a_neuron_of_tanh_and_a_capacitor():
    """Its capacitors follow u, not f(u). Small signals cannot tell; the trajectory can."""
    network = sigmoid.example("two_pair")
    curve = hamvlsi.netlist(network).design.cells.sigmoid
    gain = curve.out_volts[1] / curve.load_volts[1] / 2
    drivers = rf"Bp linear_p vss v=0.7+{gain}*v(u_p,u_m)\nBm linear_m vss v=0.7-{gain}*v(u_p,u_m)\n"
    verdict = planted(
        network,
        (r"^(X(?:integrator|trim_resistor)_(.)) out_.", r"\1 linear_\2"),
        ("^Xfast_tail", drivers + "Xfast_tail"),
    )
    assert "trajectory_error" in verdict.failures
    assert "modes" not in verdict.failures


def test_a_chip_that_runs_slow():
    verdict = planted(separate(1), across("q0", "C", "0.07p"), across("p0", "C", "0.07p"))
    assert verdict.failures == ["time_scale_error"]
    assert check(verdict, "time_scale_error").value == pytest.approx(0.07 / 2.8, rel=0.05)


def test_an_offset_in_a_mode_too_slow_for_the_window():
    """It flows only once the chip has zeroed itself, which would otherwise cancel it."""
    current = add("Goffset sum_p1_p sum_p1_m zero_n vss 25p")
    verdict = planted(separate(1, 2.5e-5), current)
    assert verdict.failures == ["offset"]
    assert check(verdict, "offset").detail == "q[1]"


def test_a_steady_offset_is_cancelled_until_it_outgrows_the_zeroing_pair():
    # Uncancelled, 2 nA of a unit's 50 would move the rest by 0.07 of the range.
    small, large = (
        planted(separate(1), add(f"Ioffset sum_p0_p sum_p0_m {amps}")) for amps in ("2n", "20n")
    )
    assert small.passed and check(small, "offset").value < 0.07 / 10
    assert "offset" in large.failures


def test_a_hidden_resonance_that_the_linear_model_cannot_explain():
    tank = add("Ltank q1_p tank 2e3", "Rtank tank tank2 1e6", "Ctank tank2 sum_q1_m 100f")
    assert "small_signal_misfit" in planted(separate(1, 0.3), tank).failures


def test_a_run_that_stops_early():
    trap = add("Btrap q0_p vss i=time>3e-4 ? 1e-3*sgn(v(q0_p)-0.7) : 0")
    verdict = planted(separate(1), trap)
    assert verdict.failures == ["run_missing"]
    assert check(verdict, "run_missing").value == pytest.approx(0.75, abs=0.05)
    assert "stopped early" in check(verdict, "run_missing").detail
    assert verdict.transient is None


def test_a_weight_too_small_to_build_is_reported_and_judged_against_the_users_network():
    # The slow mode rests on the small weight: without it, its frequency is 41% higher.
    S = [[1, 1e-5], [1e-5, 2e-10]]
    network = sigmoid.hamiltonian(S, [[-1, 0], [0, -1e-2]], q=[1, 0])
    facts = hamvlsi.verify(network).to_json()
    assert facts["dropped_weights"]
    assert "too small to build" in facts["notes"][0]
    assert abs(facts["dropped_frequency_shifts"][0]) > 0.3
    assert "modes" in facts["failures"]
    assert [mode["held"] for mode in facts["modes"]] == [False, True]
