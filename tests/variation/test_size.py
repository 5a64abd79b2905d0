"""Yield at the default sizing, and the search for another."""

import json

import numpy as np
import pytest
import sigmoid

import hamvlsi
from hamvlsi.cli import main
from hamvlsi.variation.sizing_search import SizingPoint, SizingSearch


def soft_pair(**given):
    """Its slow mode rests on a difference of weights: d ln(frequency) = 2.5 d ln(S[0, 0])."""
    return sigmoid.hamiltonian([[1, -0.9], [-0.9, 1]], -1, q=[1, 0], duration=5, **given)


def tail_um2(connection):
    return (
        sum(
            part.of.count * part.of.width_nm * part.of.length_nm
            for part in connection.sized.synapse.tail.parts
        )
        / 1e6
    )


def test_the_chain_of_four_fits_the_tile():
    assert hamvlsi.netlist(sigmoid.example("chain", target="tinytapeout")).tile == "2x2"


def test_area_goes_to_the_weights_that_the_frequencies_depend_on():
    design = hamvlsi.netlist(soft_pair(chip=sigmoid.chip(sizing=16))).design
    areas = {
        (each.term.target, *each.term.sources): tail_um2(each)
        for each in design.hardware.connections
    }
    assert areas[2, 0] >= 16 * 80 * 2.5 * 0.97
    assert 16 * 80 * 0.25 * 0.97 <= areas[0, 2] < areas[2, 0] / 3


@pytest.mark.slow
def test_a_larger_sizing_buys_a_yield_that_the_default_misses(tmp_path):
    network = soft_pair(limits=hamvlsi.Limits(chip_error=1, frequency_error=0.036))
    result = hamvlsi.size(network, tmp_path, min_yield=0.95)
    assert result.passed and result.confirmation.interval[0] >= 0.95
    assert result.confirmation.agreement and result.confirmation.seed != 0
    assert result.best.sizing > 1
    # A smaller chip misses the yield, or is so near it that fresh trials may not confirm it.
    assert all(p.interval[0] < 0.96 for p in result.points if p.area_um2 < result.best.area_um2)
    assert result.points[0].interval[1] < 0.95
    assert hamvlsi.netlist(result.network).design.hash == result.to_json()["design_hash"]
    assert hamvlsi.verify(result.network).passed
    assert (tmp_path / result.plot).read_bytes().startswith(b"\x89PNG")


EXACT = 'model = "hamiltonian"\nS = 1\nT = -1\ninitial.q = [1]\nrun.duration = 7\n'


@pytest.fixture(scope="module")
def error_of_one_copy():
    network = sigmoid.hamiltonian(1, -1, q=[1], duration=7)
    return hamvlsi.montecarlo(network, trials=2_000, cross_checks=0).chip_error


@pytest.fixture
def size_to(tmp_path, capsys):
    def run(chip_error):
        (path := tmp_path / "exact.toml").write_text(f"{EXACT}limits.chip_error = {chip_error}\n")
        status = main(["size", str(path), "-o", str(tmp_path), *sigmoid.FLAGS, "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


@pytest.mark.slow
def test_copies_lower_the_chip_error_by_their_root(size_to, error_of_one_copy):
    status, facts = size_to(error_of_one_copy.p90 / np.sqrt(3.3))
    assert (status, facts["copies"]) == (0, 4)
    assert facts["chip_error"]["p90"] == pytest.approx(error_of_one_copy.p90 / 2, rel=0.1)


def test_a_yield_that_cannot_be_had_is_said_to_be_so(size_to, error_of_one_copy):
    status, facts = size_to(error_of_one_copy.median / 4)
    assert (status, facts["ceiling"]) == (1, pytest.approx(0.5, abs=0.1))
    assert "even 16 copies of an endless sizing" in facts["obstacle"]
    assert "state `chip_error =" in facts["advice"][-1]


@pytest.mark.slow
def test_a_calibrated_chip_that_meets_its_limit_is_left_at_its_smallest():
    result = hamvlsi.size(hamvlsi.hamiltonian(1, -1, q=[1], duration=30))
    assert result.passed and result.confirmation.agreement
    assert result.best.area_um2 == min(point.area_um2 for point in result.points)
    assert hamvlsi.netlist(result.network).design.hash == result.best.design_hash


@pytest.mark.parametrize(("floor", "reached", "largest"), [(0, True, 8), (1, False, 4)])
def test_a_calibrated_chip_is_enlarged_while_that_helps(floor, reached, largest):
    """Its error is a floor, with a noise that falls as the root of a whole-number scale."""
    search = SizingSearch(None, None, 0.9, 2_000, 0)

    def point(sizing):
        scale = max(1, round(sizing))
        error = np.hypot(floor, scale**-0.5)
        good = 1.0 * (error < 0.6)
        found = SizingPoint(sizing, 1, str(scale), scale, True, error, good, (good, good))
        return search._points.setdefault(found.design_hash, found)

    search.point = point
    assert search.enlarge() == reached
    assert search.points[-1].sizing == largest
    assert search.candidates[0].area_um2 == (3 if reached else 1)


def test_a_chip_that_already_has_copies_is_not_multiplied_again():
    """Its copies would be foretold from a chip that is not the one that then gets built."""
    search, tried = SizingSearch(None, None, 0.9, 2_000, 0), []
    search._points = {"a": SizingPoint(1, 3, "a", 1.0, True, 0.1, 0.5, (0.4, 0.6))}
    search._would_reach = lambda point, copies: tried.append(point) or True
    search.multiply()
    assert (tried, len(search.points)) == ([], 1)


@pytest.mark.slow
def test_copies_are_the_same_circuit_with_less_noise():
    networks = [soft_pair(chip=sigmoid.chip(copies=k)) for k in (1, 4)]
    one, four = (hamvlsi.verify(each).to_json() for each in networks)
    assert four["final_state"]["q"] == pytest.approx(one["final_state"]["q"], abs=1e-4)
    assert four["power_watts"] == pytest.approx(4 * one["power_watts"], rel=0.05)
    one, four = (hamvlsi.montecarlo(each, trials=1, cross_checks=0) for each in networks)
    assert four.noise_error == pytest.approx(one.noise_error / 2, rel=0.05)


@pytest.mark.parametrize("wanted", [0, 1, 99, -0.5, np.nan, 0.99999])
def test_a_yield_that_makes_no_sense_is_refused(wanted):
    with pytest.raises(hamvlsi.InputError, match="yield"):
        hamvlsi.size(soft_pair(), min_yield=wanted)
