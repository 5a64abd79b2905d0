"""Captures of chips whose matrices are known, and of a mismatched chip in ngspice."""

import json
from dataclasses import replace

import numpy as np
import pytest
import sigmoid
from scipy.integrate import solve_ivp
from scipy.linalg import expm

import hamvlsi
from hamvlsi.circuit.deck import difference
from hamvlsi.cli import main
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.spice import ngspice

STARTS = ([0.4, 0, 0, 0], [0, 0.2, 0.3, 0])


@pytest.fixture(scope="module")
def two_pair():
    return hamvlsi.netlist(sigmoid.example("two_pair"))


def built(circuit, random, error=0.005):
    """A chip's matrix, in shares of the full scale, with every weight a little off."""
    ideal = circuit.design.scaling.apply(circuit.design.system).weights.toarray()
    return ideal * (1 + error * random.standard_normal(ideal.shape))


def captured(circuit, matrix, random, starts=STARTS, rest=0.0, noise=0.02, duration=40):
    design, times = circuit.design, np.linspace(0, duration, 1_001)
    step, captures = expm(matrix * times[1]), []
    for number, start in enumerate(starts):
        states = [np.array(start, float)]
        for _ in times[1:]:
            states.append(step @ states[-1])
        noisy = np.array(states) + rest + noise * random.standard_normal(np.shape(states))
        volts, seconds = (
            noisy * design.full_scale_volts,
            times * design.seconds_per_unit,
        )
        captures += [hamvlsi.Capture(k, seconds, each, number) for k, each in enumerate(volts.T)]
    return captures


def judged(circuit, captures):
    return hamvlsi.verify_measured(circuit.network, captures).to_json()


def test_the_uncertainties_are_the_errors_that_noise_gives(two_pair):
    scores = []
    for seed in range(15):
        matrix = built(two_pair, random := np.random.default_rng(seed))
        facts = judged(two_pair, captured(two_pair, matrix, random))
        assert facts["passed"]
        poles = sorted(np.linalg.eigvals(matrix), key=np.imag)[2:]
        for mode, pole in zip(facts["modes"], poles, strict=True):
            assert mode["frequency_uncertainty"] < 5e-4
            scores.append((mode["frequency"] - pole.imag) / mode["frequency_uncertainty"])
            scores.append((mode["growth"] - pole.real) / mode["growth_uncertainty"])
    assert np.sqrt(np.mean(np.square(scores))) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize(
    ("speed", "leak", "rest", "failure"),
    [
        (1.35, 0, 0, None),
        (0.7, 0, 0, None),
        (0.6, 0, 0, "wafer_speed"),
        (1, 0.01, 0, "min_q"),
        (1, -0.01, 0, "min_q"),
        (1, 0, 0.08, "offset"),
    ],
)
def test_each_fault_is_found_and_sized(speed, leak, rest, failure, two_pair):
    random = np.random.default_rng(0)
    matrix = speed * built(two_pair, random, 0) - leak * np.eye(4)
    facts = judged(two_pair, captured(two_pair, matrix, random, rest=rest))
    assert facts["failures"] == ([failure] if failure else [])
    assert facts["time_scale_error"] == pytest.approx(1 / speed - 1, abs=2e-3)
    assert facts["frequency_spread"] < 2e-3
    assert facts["offset"] == pytest.approx(rest / 0.55, abs=5e-3)
    if leak:
        assert facts["min_q"] == pytest.approx(1 / (2 * abs(leak)), rel=0.05)


def test_a_slow_wafer_does_not_excuse_a_mode_that_is_out_of_tune(two_pair):
    """Two unit oscillators with a coupling k have the frequencies 1 and (1 + 2 k)^0.5."""
    random = np.random.default_rng(0)
    matrix = built(two_pair, random, 0)
    matrix[2:, :2] += 0.4 * matrix[2, 1] * np.array([[-1, 1], [1, -1]])
    facts = judged(two_pair, captured(two_pair, 0.8 * matrix, random))
    faster = np.sqrt(3.8 / 3)
    assert facts["failures"] == ["frequency_error"]
    assert facts["frequency_spread"] == pytest.approx((faster - 1) / (faster + 1), abs=2e-3)


@pytest.mark.parametrize("time_scale", [0.75, 1.3])
def test_a_memory_on_another_wafer_is_judged_at_the_end_of_its_own_window(time_scale):
    circuit = hamvlsi.netlist(hamvlsi.hopfield(0.1, u=1, duration=1))  # it is still falling
    design, times = circuit.design, np.linspace(0, 1, 400)
    decay = solve_ivp(lambda _, u: 0.1 * np.tanh(u) - u, (0, 1), [1], t_eval=times, rtol=1e-8).y[0]
    seconds = time_scale * times * design.seconds_per_unit
    facts = judged(circuit, [hamvlsi.Capture(0, seconds, decay * design.volts_per_unit[0])])
    assert facts["passed"]
    assert facts["time_scale_error"] == pytest.approx(time_scale - 1, abs=0.01)


def test_a_leaky_chip_has_a_defect_and_a_detuned_one_has_none(two_pair):
    random, ideal = np.random.default_rng(1), built(two_pair, np.random.default_rng(0), 0)
    leaky = ideal - 0.02 * np.eye(4)
    found = [
        judged(two_pair, captured(two_pair, each, random, noise=0.005))
        for each in (leaky, ideal * [[1], [1], [1.05], [1.05]])
    ]
    defects = [(x["symplectic_defect"], x["uncertainties"]["symplectic_defect"]) for x in found]
    assert defects[0][0] == pytest.approx(0.04 / np.linalg.norm(leaky), abs=2 * defects[0][1])
    assert defects[0][0] > 5 * defects[0][1]
    assert defects[1][0] < 2 * defects[1][1]


def test_a_mode_that_no_start_excites_cannot_pass(two_pair):
    random = np.random.default_rng(2)
    captures = captured(two_pair, built(two_pair, random, 0), random, [[0.3, 0.3, 0, 0]])
    facts = judged(two_pair, captures)
    assert not facts["passed"]
    slow, fast = (mode["frequency_uncertainty"] for mode in facts["modes"])
    assert fast > max(0.03, 5 * slow)


def test_captures_of_no_linear_flow_fail(two_pair):
    random = np.random.default_rng(3)
    captures = captured(two_pair, built(two_pair, random), random, noise=0.002)
    clipped = [replace(x, volts=x.volts.clip(-x.volts.std(), x.volts.std())) for x in captures]
    assert "misfit" in judged(two_pair, clipped)["failures"]


@pytest.mark.slow
def test_a_shuttle_s_chip_is_identified_from_its_pads(examples, tmp_path, capsys):
    path, random = examples / "oscillator.toml", np.random.default_rng(4)
    network = sigmoid.example("oscillator", target="tinytapeout")
    monte_carlo = monte_carlo_run_of(circuit := hamvlsi.netlist(network))
    draws, bench = monte_carlo.draws(0, [0]), circuit.bench
    text = bench.deck.text.replace(".end\n", ".save v(rst_n)\n.end\n")
    run = ngspice.run(text, monte_carlo.reference.files(draws[0]), 600).require("transient", 1)
    flags = ["--target", "tinytapeout", *sigmoid.FLAGS, "-o", str(tmp_path), "--json"]
    for address, (_, release) in enumerate(bench.captures):
        seconds = release + np.arange(-20.3e-6, 0.98 * bench.run_seconds, 0.7e-6)
        volts, running = (
            np.interp(seconds, run["time"], each) + random.normal(0, 0.005, len(seconds))
            for each in (difference(run, "bench_pad"), run["v(rst_n)"])
        )
        table = np.c_[1e6 * (seconds + 1 + address), running, volts, address + 0 * volts]
        heading = "Model,Scope 1\nRecord length,1000\nTime (us),rst_n,Volts,Address"
        np.savetxt(
            file := tmp_path / f"{address}.csv", table, "%.12g", ",", header=heading, comments=""
        )
        flags += ["--waveforms", str(file)]
    status = main(["verify", str(path), *flags])
    facts, wanted = (
        json.loads(capsys.readouterr().out),
        monte_carlo.figures(0, [0], transient=False),
    )
    assert status == int(monte_carlo.judge.scores(wanted)[0] > 1)
    assert facts["modes"][0]["frequency_error"] == pytest.approx(
        wanted["frequency_errors"][0, 0], abs=2e-3
    )
    # A mismatched pair rectifies, so a full swing has another mean than a small one.
    (swings,) = monte_carlo.fast.observe(draws).outputs
    means = np.average(swings, axis=0, weights=np.hanning(len(swings))) / 0.55
    assert list(facts["offsets"].values()) == pytest.approx(means, abs=0.01)
    assert (tmp_path / facts["plot"]).stat().st_size


def test_a_calibrated_chip_is_refused_with_advice_for_a_sigmoid_one(examples):
    made = hamvlsi.netlist(sigmoid.example("oscillator"))
    random = np.random.default_rng(7)
    captures = captured(made, built(made, random, 0), random, [[0.4, 0]])
    assert judged(made, captures)["passed"]
    with pytest.raises(hamvlsi.InputError, match=r'a calibrated chip.*`cells = "sigmoid"`'):
        hamvlsi.verify_measured(examples / "oscillator.toml", captures)


def test_one_file_may_hold_several_starts_and_both_lines_of_each_state(two_pair, tmp_path):
    random = np.random.default_rng(5)
    captures = captured(two_pair, built(two_pair, random), random)
    rows = [
        np.c_[run[0].seconds, number + 0 * run[0].seconds]
        for number, run in enumerate((captures[:4], captures[4:]))
    ]
    lines = [1 + side * each.volts / 2 for each in captures for side in (1, -1)]
    table = np.vstack([np.c_[rows[k], np.transpose(lines[8 * k : 8 * k + 8])] for k in range(2)])
    names = [label + side for label in two_pair.design.system.labels for side in "+-"]
    header = ";".join(["t", "start", *names])
    np.savetxt(tmp_path / "a.csv", table, delimiter=";", header=header, comments="")
    read, given = judged(two_pair, tmp_path / "a.csv"), judged(two_pair, captures)
    assert (read["captures"], read["starts"]) == (8, 2)
    assert read["frequency_error"] == pytest.approx(given["frequency_error"], abs=1e-4)


@pytest.mark.parametrize(("sign", "failures"), [(1, []), (-1, ["final_state_error"])])
def test_a_memory_is_judged_on_where_it_ends(sign, failures):
    circuit = hamvlsi.netlist(hamvlsi.hopfield([[0, 1], [1, 0]], gain=4, u=[0.5, 0.3]))
    design, times = circuit.design, np.linspace(0, circuit.ideal.duration, 400)
    states = sign * circuit.ideal.motion(times) + np.random.default_rng(6).normal(0, 0.02, (400, 2))
    seconds, volts = times * design.seconds_per_unit, states * design.volts_per_unit
    captures = [hamvlsi.Capture(k, seconds, each) for k, each in enumerate(volts.T)]
    facts = judged(circuit, captures)
    assert (facts["failures"], facts["recall"]) == (failures, sign > 0)
    assert facts["final_state"]["u"] == pytest.approx([sign, sign], abs=0.03)
    with pytest.raises(hamvlsi.InputError, match=r"No capture shows u\[1\]"):
        judged(circuit, captures[:1])


def rows(form, count=200, step=5e-6):
    return "".join(form.format(t=k * step, v=0.1 * np.cos(k / 4)) + "\n" for k in range(1, count))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "needs a row of headings"),
        (rows("{t},{v}"), "needs a row of headings"),
        ("time,CH1\n" + rows("{t},{v}"), "unknown column 'CH1'"),
        ("time,volts\n" + rows("{t},{v}"), "which state it shows"),
        ("time,q[0],q[0]\n" + rows("{t},{v},{v}"), "two columns"),
        ("time,q[0]+\n" + rows("{t},{v}"), "both of its two lines"),
        ("time,volts,address\n" + rows("{t},{v},011"), "no address 11"),
        ("time,q[0],reset\n" + rows("{t},{v},1.8"), "has no release"),
        ("time,q[0]\n" + rows("{t},nan"), "not a plain number"),
        ("time,q[0]\n" + rows("{t},{v}") + "1e-3\n", "one value for each heading"),
        ("time,q[0]\n" + rows("{t},{v}", step=5), "must be in seconds"),
        ("time,q[0]\n" + rows("{t},{v}", step=1e-9), "lasts"),
        ("time,q[0]\n" + rows("{t},1.2"), "difference of its two lines"),
    ],
    ids=lambda each: each[:24],
)
def test_a_doubtful_file_is_refused(text, words, two_pair, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(hamvlsi.InputError, match=words):
        judged(two_pair, tmp_path / "a.csv")
