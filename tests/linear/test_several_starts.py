"""One chip is built for all of a network's starts, and must pass from each."""

from dataclasses import replace

import numpy as np
import pytest

import hamvlsi
from hamvlsi.cells.library import planned_trims
from hamvlsi.flow.montecarlo import monte_carlo_run_of, montecarlo_circuit
from hamvlsi.variation.sizing_search import SizingSearch
from hamvlsi.variation.trials import worse_figures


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


def test_the_search_for_a_size_counts_a_later_start():
    def yield_from(*starts):
        run = monte_carlo_run_of(hamvlsi.netlist(oscillator(*starts)))
        return SizingSearch(lambda *_: run, lambda _: (1, True), 0.9, 20, 0).point(1).yield_

    assert yield_from(1) == 1 and yield_from(1, 0.002) == 0


def test_a_replayed_chip_has_a_testbench_for_each_start(tmp_path):
    circuit = hamvlsi.netlist(oscillator(1, 0.002))
    result = montecarlo_circuit(circuit, tmp_path, trial=3, cross_checks=0)
    first, second = (tmp_path / each for each in result.files if "testbench" in each)
    assert first.read_text() != second.read_text() and not result.passed


def test_a_chip_has_the_worst_modes_of_any_start():
    first, second = (
        dict.fromkeys(("frequency_error", "offset", "min_q"), np.array(each))
        for each in ([1, 4], [3, 2])
    )
    found = {name: each.tolist() for name, each in worse_figures(first, second).items()}
    assert found == {"frequency_error": [3, 4], "offset": [3, 4], "min_q": [1, 2]}


def test_the_planned_trims_do_not_depend_on_the_starts():
    """`netlist` plans them for the system without its zero modes, which the starts do not fit."""
    springs = hamvlsi.mechanical([[2, -1], [-1, 2]])
    trims = planned_trims(springs)
    assert trims and planned_trims(replace(springs, further_starts=(np.ones(6),))) == trims


def test_the_modes_of_a_second_well_and_a_trajectory_past_its_horizon_are_not_claimed():
    wells = hamvlsi.formula("p**2/2 + x**4/4 - x**2/2", ["x"], ["p"], q=[[-1.3], [1.2]], duration=7)
    circuit = hamvlsi.netlist(wells)
    first, second = monte_carlo_run_of(circuit).from_each_start
    assert first.judge.modes and second.judge.modes is None
    [omission] = circuit.not_checked
    assert "modes" in omission and "start 1" in omission
    vars(circuit.ideal)["judged_until"] = 5  # one pair has no chaos of its own
    assert "from start 0 after t = 5" in circuit.not_checked[0]
