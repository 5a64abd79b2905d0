"""Non-linear Hamiltonians in the piecewise cells, at transistor level."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import hamvlsi
from hamvlsi.cells.linear.anchor import measure_anchor
from hamvlsi.cells.linear.checks import calibrated_small_signal
from hamvlsi.cells.linear.engine import build_engine
from hamvlsi.cells.piecewise.characterise import comparator_model
from hamvlsi.cells.piecewise.field import measure_field, readout_checks
from hamvlsi.errors import InputError
from hamvlsi.flow.layout import post_layout
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.pdk.corners import as_corner
from hamvlsi.pdk.sky130.process import SKY130
from hamvlsi.variation.agreement import cross_check
from hamvlsi.variation.instances import mismatch_models, mismatched_netlist
from hamvlsi.verification.field import field_errors
from hamvlsi.verification.terms import MAX_TERM_ERROR

EXAMPLES = Path(__file__).parents[2] / "examples"


def one_pair(H, **keys):
    return hamvlsi.formula(H, ["x"], ["p"], **keys)


PENDULUM = one_pair("p**2/2 - cos(x)", q=[1.5], duration=8)
DRIVEN = one_pair("p**2/2 + x**2/2 + x**4/4 - 0.4*x*cos(1.2*t)", damping=0.15, duration=8)
MATHIEU = one_pair("p**2/2 + x**2/2 + 0.15*x**2*cos(2*t)", q=[1], duration=8)


@cache
def circuit(name):
    hares = hamvlsi.lotka_volterra(1, 1, 1, 1, x=1.6, y=1, duration=7)
    networks = {"pendulum": PENDULUM, "driven": DRIVEN, "mathieu": MATHIEU, "hares": hares}
    return hamvlsi.netlist(networks[name])


def broken(name, pattern, replacement):
    netlist, found = re.subn(f"(?m){pattern}", replacement, circuit(name).design.netlist)
    assert found
    return circuit(name).simulating(netlist).design


def plain_error(network, folder, flow, start):
    """The written testbench against SciPy, by the JSON alone and with no fitted number."""
    facts = hamvlsi.netlist(network, folder).to_json()
    command = ["ngspice", "-b", "-r", "out.raw", facts["testbench"]]
    subprocess.run(command, cwd=folder, capture_output=True, timeout=600, env=os.environ)
    header, data = (folder / "out.raw").read_bytes().split(b"Binary:\n")
    names = re.findall(r"(?m)^\t\d+\t(\S+)", header.decode())
    raw = dict(zip(names, np.frombuffer(data).reshape(-1, len(names)).T, strict=True))
    times = np.linspace(0.1, network.duration, 200)
    seconds, read = facts["start_seconds"] + times * facts["seconds_per_unit"], []
    for probe in (facts["probes"][name] for name in ("q[0]", "p[0]")):
        volts = raw[f"v({probe['plus']})"] - raw[f"v({probe['minus']})"]
        read.append(
            np.interp(seconds, raw["time"], volts) / probe["volts_per_unit"] + probe["offset"]
        )
    found = (facts["state_map"]["matrix"] @ np.array(read)).T + facts["state_map"]["offset"]
    wanted = solve_ivp(flow, (0, times[-1]), start, t_eval=times, rtol=1e-9, atol=1e-11).y.T
    return (np.sqrt(np.mean((found - wanted) ** 2, axis=0)) / wanted.std(axis=0)).max()


@pytest.mark.slow
def test_a_damped_and_driven_duffing_oscillator_follows_scipy(tmp_path):
    def flow(t, x):
        return [x[1], -x[0] - x[0] ** 3 - 0.15 * x[1] + 0.4 * np.cos(1.2 * t)]

    assert plain_error(DRIVEN, tmp_path, flow, [0, 0]) < 0.01


@pytest.mark.slow
def test_a_pendulum_follows_scipy(tmp_path):
    assert plain_error(PENDULUM, tmp_path, lambda _, x: [x[1], -np.sin(x[0])], [1.5, 0]) < 0.01


@pytest.mark.slow
def test_a_signal_that_multiplies_the_state_follows_scipy(tmp_path):
    def flow(t, x):
        return [x[1], -x[0] * (1 + 0.3 * np.cos(2 * t))]

    assert plain_error(MATHIEU, tmp_path, flow, [1, 0]) < 0.01


def test_crossed_pins_of_a_signal_that_multiplies_the_state_show_in_the_field():
    whole = circuit("mathieu").design
    crossed = broken(
        "mathieu", r"^(Xrectifier.*) drive0_(\w) drive0_(\w)", r"\1 drive0_\3 drive0_\2"
    )
    errors = [field_errors(each, measure_field(each)).max() for each in (whole, crossed)]
    assert errors[0] < MATHIEU.limits.field_error < errors[1]


def test_a_pendulum_passes_and_is_drawn_cleanly(tmp_path):
    facts = hamvlsi.verify(PENDULUM).to_json()
    assert facts["passed"] and facts["cells"] == "piecewise" and facts["trajectory_error"] < 0.005
    assert hamvlsi.layout(PENDULUM, tmp_path).passed


@pytest.mark.parametrize(
    "name", [pytest.param("pendulum", marks=pytest.mark.slow), "driven", "mathieu"]
)
def test_mismatched_chips_are_calibrated_through_their_pins(name):
    run = monte_carlo_run_of(circuit(name))
    assert np.percentile(run.figures(0, range(30))["chip_error"], 90) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pendulum", "driven", "mathieu"])
def test_the_engines_agree(name):
    for found in cross_check(monte_carlo_run_of(circuit(name)), 0, [0, 1]):
        assert found.passed and found.checks[-1].value < 0.005


@pytest.mark.slow
def test_the_engines_agree_on_the_error_of_a_chip_whose_speed_is_far_from_nominal():
    run = monte_carlo_run_of(post_layout(hamvlsi.netlist(EXAMPLES / "duffing.toml")))
    speeds = run.figures(0, range(30))["time_scale_error"]
    [found] = cross_check(run, 0, [int(np.abs(speeds).argmax())])
    assert found.passed and np.abs(speeds).max() > 0.01


@pytest.mark.parametrize("volts", [1.62, 1.98])
def test_the_calibration_finds_that_the_scale_follows_the_supply(volts):
    calibration = circuit("pendulum").at(f"{volts}V").design.calibration
    assert np.diag(calibration.read_matrix[0]) == pytest.approx([1.8 / volts] * 2, rel=0.01)


def test_comparators_that_never_switch_show_in_the_field():
    design = broken("pendulum", r"^(Xthird \S+) \S+", r"\1 vss")
    field = measure_field(design)
    assert field_errors(design, field).max() > PENDULUM.limits.field_error
    assert field.worst_term.error > MAX_TERM_ERROR


@pytest.mark.slow
def test_the_readouts_show_the_populations_unless_they_are_miswired():
    assert {"x[0]", "y[0]"} < circuit("hares").probes.keys()
    assert readout_checks(circuit("hares").design)[0].passed
    assert not readout_checks(broken("hares", r"^Xx0_from_supply .*\n", ""))[0].passed


@pytest.mark.parametrize("corner", ["ss,0C,1.62V", "ff,85C,1.98V"])
def test_a_comparator_never_closes_both_its_switches(corner):
    """A switch at the summing lines' 0.7 V needs over 1.1 V on its gate."""
    model = comparator_model(as_corner(corner, SKY130))
    assert np.minimum(model.transfers["above"], model.transfers["below"]).max() < 1.1
    assert abs(model.offset_volts) < 2e-3 and 0 < model.delay_seconds < 300e-9


@pytest.mark.parametrize(
    ("network", "reason"),
    [
        (one_pair("p**2/2 - cos(x)", p=[30], duration=30), "breakpoints"),
        (one_pair("p**2/2 + x**2/2 + x**4", q=[1], chip={"weights": "fixed"}), "need their trims"),
    ],
)
def test_what_cannot_be_built_is_refused(network, reason):
    with pytest.raises(InputError, match=reason):
        hamvlsi.netlist(network)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pendulum", "duffing", "lynx_hare", "restoring", "opposing"])
def test_an_example_yields_at_the_default_limits(name):
    assert hamvlsi.montecarlo(EXAMPLES / f"{name}.toml", trials=300, cross_checks=1).passed


def test_the_calibration_finds_the_speed_of_the_fastest_corner():
    typical = hamvlsi.netlist(hamvlsi.load(EXAMPLES / "pendulum.toml"))
    designs = typical.design, typical.at("ll").design
    found = [x.calibration.seconds_a_radian[0] for x in designs]
    # A radian takes R C, whatever the calibration does.
    wanted = [x.cells.resistance * x.model.anchor.farads.mean() for x in designs]
    assert found[1] / found[0] == pytest.approx(wanted[1] / wanted[0], rel=1e-3)


def test_close_breakpoints_leave_every_tap_five_deviations_clear_of_its_comparators_offset():
    rectifiers = hamvlsi.netlist(EXAMPLES / "henon_heiles.toml").design.hardware.rectifiers
    slopes = comparator_model(SKY130.typical).slopes.values()
    taps = [abs(each.tap_volts([0] * len(sources), 1.8)) for sources, _, each in rectifiers]
    assert min(taps) > 5 * np.linalg.norm(np.concatenate([*slopes]))


def test_the_model_has_the_loss_that_ngspice_finds_in_a_synapse_of_unequal_wires():
    """It comes by way of the summing lines' common mode, and the orbit is slower than its rate."""
    run = monte_carlo_run_of(hamvlsi.netlist(one_pair("p**2/2 + x**2/2 + x**4", q=[1], duration=4)))
    engine, mismatch, losses = build_engine(run.design, run.judge.experiment), run.no_mismatch, []
    bits, s = engine.anchor.bits, 1j * run.design.plan.frequency
    for sigmas in 0, 6:
        for each in run.instances:
            if re.search(r"xq0_from_p0\.x\w+_p$", each.path):
                mismatch[0, each.columns] = sigmas
        netlist = mismatched_netlist(run.design, run.instances, mismatch[0])
        files = run.design.files_with(netlist, mismatch_models(run.design), bits)
        swept = measure_anchor(run.design, bits, engine.anchor.rate, files).siemens
        modelled = [x.squeeze() for x in engine.chips(mismatch).polynomial(bits[None])[0]]
        weights = [sum(x[0, 1] * s**k for k, x in enumerate(each)) for each in (modelled, swept)]
        losses.append(np.imag(weights) / np.real(weights))
    found, wanted = losses[1] - losses[0]
    assert abs(s) < 0.6 and abs(wanted) > 2e-5
    assert found == pytest.approx(wanted, rel=0.25)  # the sweep fits a polynomial to a pole


def test_small_motions_grow_by_the_loss_of_a_large_swing_that_was_trimmed_out(monkeypatch):
    def growth_a_radian(loss):
        monkeypatch.setattr("hamvlsi.cells.piecewise.design._unmodelled_loss", lambda _: loss)
        design = hamvlsi.netlist(PENDULUM).design
        rates = calibrated_small_signal(design, np.zeros(2)).rates
        return np.trace(rates) / 2 / design.unit_rate

    assert growth_a_radian(5e-4) - growth_a_radian(0) == pytest.approx(5e-4, rel=0.2)
