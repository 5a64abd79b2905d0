"""One chip is built for all of a network's starts, and must pass from each."""

import pytest

import hamvlsi
from hamvlsi.flow.montecarlo import montecarlo_circuit


def oscillator(*starts):
    return hamvlsi.hamiltonian(1, -1, initial=[{"q": each} for each in starts], duration=7)


def test_the_chip_holds_the_largest_start_and_each_has_its_testbench(tmp_path):
    facts = hamvlsi.verify(oscillator(0.5, -1), tmp_path).to_json()
    assert facts["passed"] and facts["range"]["q"] == pytest.approx(1, rel=0.01)
    ends = [each["final_state"]["q"][0] for each in facts["starts"]]
    assert ends == pytest.approx([0.5 * 0.7539, -0.7539], abs=0.005)  # cos 7
    further = tmp_path / facts["starts"][1]["testbench"]
    assert further.read_text() != (tmp_path / facts["testbench"]).read_text()
    hamvlsi.netlist(oscillator(1), tmp_path)
    assert not further.exists()


def test_a_later_start_that_drowns_in_noise_fails_the_chips():
    alone, both = (
        montecarlo_circuit(hamvlsi.netlist(oscillator(*starts)), trials=20, cross_checks=0)
        for starts in ([1], [1, 0.002])
    )
    assert alone.yield_ == 1 and both.yield_ == 0


def test_a_later_start_that_the_circuit_cannot_follow_fails_verify():
    result = hamvlsi.verify(oscillator(1, 1e-7))
    first, second = result.verdict.starts
    assert first.passed and not second.passed and not result.passed
    assert all("from start 1" in x.detail for x in result.verdict.checks if not x.passed)
