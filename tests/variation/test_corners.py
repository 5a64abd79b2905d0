"""The sweep, and one netlist through the corners."""

import json
import re
from collections import Counter
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import sigmoid

import hamvlsi
from hamvlsi.cells.sigmoid.characterise import characterise
from hamvlsi.cli import main
from hamvlsi.flow.corners import sweep_circuit
from hamvlsi.pdk.corners import as_corner, combined_variations, single_variations
from hamvlsi.pdk.sky130.process import SKY130
from hamvlsi.spice import ngspice

EXAMPLES = Path(__file__).parents[2] / "examples"


def oscillator(**given):
    return sigmoid.hamiltonian([[1]], -1, q=[1], duration=7, **given)


def test_a_corners_name_reads_back():
    for corner in single_variations(SKY130) + combined_variations(SKY130):
        assert as_corner(corner.name, SKY130).to_json() == pytest.approx(corner.to_json())
    assert as_corner("SS, 85 c", SKY130) == replace(SKY130.typical, transistors="ss", celsius=85)


@pytest.mark.parametrize("name", ["", "xx", "ss,ff", "200C", "3.3V", "1nA", "nanV"])
def test_a_corner_that_is_not_one_is_refused(name):
    with pytest.raises(hamvlsi.InputError, match="corner"):
        hamvlsi.corners(oscillator(), name)


def test_the_stacked_corners_hold_every_two_extremes_equally_often():
    columns = list(zip(*(x.to_json().values() for x in combined_variations(SKY130)), strict=True))
    assert [len(set(column)) for column in columns] == [4, 4, 2, 2, 2]
    for one, other in combinations(columns, 2):
        counts = Counter(zip(one, other, strict=True))
        assert len(counts) == len(set(one)) * len(set(other))
        assert len(set(counts.values())) == 1


def test_the_stacked_corners_of_a_chip_that_makes_its_own_bias_leave_that_alone():
    stacked = combined_variations(SKY130, biased=False)
    assert len(set(stacked)) == 16
    assert {each.bias_amps for each in stacked} == {SKY130.typical.bias_amps}


@pytest.mark.slow
def test_two_pairs_hold_through_each_variation_alone(capsys):
    assert main(["corners", str(EXAMPLES / "two_pair.toml"), *sigmoid.FLAGS, "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    runs = {run["corner"]: run for run in facts["corners"]}
    assert list(runs) == "tt ss ff sf fs ll hh hl lh 0C 85C 1.62V 1.98V 450nA 550nA".split()  # noqa: SIM905
    assert facts["trajectory_error"] == max(run["trajectory_error"] for run in runs.values())
    assert max(facts["trajectory_error"], facts["energy_drift"]) < 0.02

    # The time scale is R x C, whatever the bias. The full scale is the bias x R.
    def volts(name):
        return runs[name]["volts_per_unit"]["q[0]"] / runs["tt"]["volts_per_unit"]["q[0]"]

    slow = {name: 1 + run["time_scale_error"] for name, run in runs.items()}
    assert slow["550nA"] == pytest.approx(1, abs=0.01)
    assert volts("550nA") == pytest.approx(1.1, abs=0.02)
    assert slow["hh"] / slow["lh"] == pytest.approx(volts("hh") / volts("lh"), rel=0.01)
    assert slow["ll"] < slow["hl"] < slow["hh"]
    # The foundry's resistors lose 0.247% a kelvin, and a sigmoid's width goes as kT.
    assert slow["85C"] == pytest.approx(1 - 0.00247 * 58, abs=0.03)
    hot, cold = (runs[name]["volts_per_unit"]["u[0]"] for name in ("85C", "0C"))
    assert hot / cold == pytest.approx(358 / 273, rel=0.05)


@pytest.mark.parametrize("corner", ["ss,hh,0C,1.62V,550nA", "sf,ll,85C,1.98V,450nA"])
@pytest.mark.slow
def test_a_chain_with_a_slow_mode_is_within_3_percent_with_every_variation_stacked(corner):
    (run,) = hamvlsi.corners(sigmoid.example("chain"), corner).runs
    assert max(run.figure("trajectory_error"), run.figure("energy_drift")) < 0.03
    assert set(run.failures) <= {"trajectory_error", "energy_drift"}
    assert abs(run.time_scale_error) > 0.25


@pytest.mark.parametrize("name", ["oscillator", "restoring", "hopfield"])
def test_a_corner_has_the_limits_of_the_typical_one(name):
    circuit = hamvlsi.netlist(sigmoid.example(name))
    typical, slow = (
        each.ideal.limits.model_dump(exclude={"time_scale_error"})
        for each in (circuit, circuit.at("ss"))
    )
    assert slow == typical


@pytest.mark.parametrize("target", ["macro", "tinytapeout"])
def test_a_corner_is_loaded_with_volts_that_a_bench_can_find_and_set(target):
    """The bench has the typical chip's common mode, and sources that move by whole millivolts."""
    circuit = hamvlsi.netlist(oscillator(chip=sigmoid.chip(target=target)))
    hot = circuit.at("85C")
    sources = re.findall(r"(?m)^V(?:load|in)_\S+ \S+ 0 (.*(?:\n\+.*)*)", hot.bench.deck.text)
    volts = np.array([float(x) for each in sources for x in re.findall(r"1\.\d+(?!e|\d)", each)])
    assert len(volts) >= 4
    assert 1e3 * volts == pytest.approx(np.round(1e3 * volts), abs=1e-6)
    typical, true = (characterise(as_corner(each, SKY130)).sigmoid for each in ("tt", "85C"))
    assert abs(true.load_common_volts[0] - typical.load_common_volts[0]) > 0.01
    assert np.mean([volts.min(), volts.max()]) == pytest.approx(
        typical.load_common_volts[0], abs=2e-3
    )


def test_a_stated_limit_that_the_corners_do_not_apply_is_named():
    network = oscillator(limits=hamvlsi.Limits(time_scale_error=0.01, min_q=200))
    (named,) = (each for each in hamvlsi.corners(network, "hh").not_checked if "limits" in each)
    assert named.endswith(": time_scale_error")


def test_a_chip_that_fails_only_when_hot_fails_the_sweep():
    circuit = hamvlsi.netlist(oscillator())
    # Each resistor falls from 1e13 ohms at 27 C to 1e8 at 85 C.
    leaks = (f"Rleak{a} q0_{a} sum_q0_{b} 1e13 tc1={-(1 - 1e-5) / 58!r}\n" for a, b in ("pm", "mp"))
    leaky = circuit.design.netlist.replace("\nXbias ", f"\n{''.join(leaks)}Xbias ")
    result = sweep_circuit(
        circuit.simulating(leaky), (as_corner(each, SKY130) for each in ("0C", "85C"))
    )
    assert (result.passed, result.failures) == (False, ["85C"])
    drift = next(check for check in result.checks if check.name == "energy_drift")
    hot = characterise(as_corner("85C", SKY130))
    assert drift.value == pytest.approx(-np.expm1(-7 / hot.unit_rate / 1e8 / hot.farads), rel=0.2)
    assert (drift.limit, drift.detail, drift.passed) == (0.01, "in 85C", False)


def test_a_stated_limit_holds_in_the_corners_too(tmp_path, capsys):
    path = tmp_path / "strict.toml"
    path.write_text((EXAMPLES / "oscillator.toml").read_text() + "energy_drift = 1e-4\n")
    assert main(["corners", str(path), *sigmoid.FLAGS, "--corner", "85C"]) == 1
    assert "FAILED in: 85C" in capsys.readouterr().out


def test_a_cluster_gives_the_same_and_finished_corners_are_kept(cluster, monkeypatch):
    one, other = (oscillator(name=f"run{np.random.default_rng().integers(1e9)}") for _ in "12")
    remote = hamvlsi.corners(one, ["ss", "85C"], scheduler=cluster.scheduler_address)
    assert remote.runs == hamvlsi.corners(other, ["ss", "85C"]).runs
    monkeypatch.setattr(ngspice, "run", None)
    assert hamvlsi.corners(one, ["ss", "85C"]).runs == remote.runs


@pytest.mark.slow
def test_a_worker_needs_no_models_for_the_default_cells_either(cluster, fresh_seed):
    network = hamvlsi.hamiltonian(1, -1, q=1, duration=7, name=f"run{fresh_seed}")
    (run,) = hamvlsi.corners(network, "ss", scheduler=cluster.scheduler_address).runs
    assert run.passed and run.figure("power_up") is not None


@pytest.mark.slow
def test_a_network_that_settles_is_swept_too():
    (run,) = hamvlsi.corners(hamvlsi.load(EXAMPLES / "hopfield.toml"), "ss").runs
    assert run.passed and run.figure("final_state_error") is not None
    assert (run.figure("energy_drift"), run.min_q) == (None, None)
