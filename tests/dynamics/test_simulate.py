import json

import networkx as nx
import numpy as np
import pytest
from samples import example, laplacian
from scipy.integrate import solve_ivp

from hamvlsi.errors import InputError
from hamvlsi.flow.analyze import analyze
from hamvlsi.flow.reduce import reduce
from hamvlsi.flow.simulate import simulate
from hamvlsi.models import hamiltonian, mechanical, schrodinger


@pytest.mark.parametrize(
    "network",
    [
        *map(example, ["oscillator", "chain", "co2", "benzene", "dense8"]),
        mechanical(1, 1, 100, q=100.1),
        mechanical([1e9, 0], 1e-26, q=[1e-12, 2e-12]),
    ],
)
def test_the_potentials_solve_de_wildes_equation_11(network):
    run = simulate(network, samples=200)
    system, scaling, end = network.system, run.scaling, run.times[-1]

    def flow(_, potentials):
        outputs = np.tanh(potentials)
        velocity = system.weights @ (scaling.centre + scaling.full_scale * outputs) + system.inputs
        return end * velocity / scaling.full_scale / (1 - outputs**2)

    start = np.arctanh((network.start - scaling.centre) / scaling.full_scale)
    solved = solve_ivp(flow, (0, 1), start, "DOP853", run.times / end, rtol=1e-11, atol=1e-12)
    assert run.potentials == pytest.approx(solved.y.T, abs=1e-8)
    assert 0.5 <= np.abs(np.tanh(run.potentials)).max() < 0.8


def test_the_files_hold_the_motion(tmp_path):
    result = simulate(example("oscillator"), tmp_path).to_json()
    assert (tmp_path / result["csv"]).read_text().startswith("t,q[0],p[0],u[0],w[0],H\n")
    t, q, p, u, _, H = np.loadtxt(tmp_path / result["csv"], delimiter=",", skiprows=1).T
    assert t[-1] == pytest.approx(20 * np.pi)
    assert q + 1j * p == pytest.approx(0.6 * np.exp(-1j * t), abs=1e-12)
    assert np.tanh(u) * result["full_scale"]["q"] == pytest.approx(q, abs=1e-12)
    assert np.abs(H - 0.18).max() < 1e-13
    assert (tmp_path / result["plot"]).read_bytes().startswith(b"\x89PNG")


def test_a_reduced_network_also_gives_the_original_states(tmp_path):
    network = hamiltonian([[2, -1], [-1, 2]], -1, q=[2, 0], chip={"order": "given"})
    result = simulate(reduce(network, to="modes").network, tmp_path).to_json()
    t, first, *_ = np.loadtxt(tmp_path / result["original_csv"], delimiter=",", skiprows=1).T
    assert first == pytest.approx(np.cos(t) + np.cos(3**0.5 * t), abs=1e-12)


@pytest.mark.parametrize(
    ("network", "samples", "words"),
    [
        (hamiltonian(1, -1), None, r"no initial state.*\[initial\]"),
        (hamiltonian(1, 1, q=1), None, "runs away"),
        (hamiltonian(0, 0, q=1, duration=1), None, "nothing moves"),
        (mechanical(1e9, 1e-26, q=1, duration=1), None, "Check its unit"),
        (hamiltonian(1, -1, q=1), 1, "choose from 2"),
    ],
)
def test_what_cannot_be_simulated_is_refused(network, samples, words):
    with pytest.raises(InputError, match=words):
        simulate(network, samples=samples)


def test_analyze_finds_total_momentum(tmp_path):
    result = analyze(example("co2"), tmp_path).to_json()
    saved = json.loads((tmp_path / "co2_analysis.json").read_text())
    assert saved == {"written_by": "hamvlsi"} | result
    assert result["hamiltonian"]
    assert result["bounded"]
    assert result["kinds"] == ["zero", "oscillating", "oscillating"]
    assert result["constants"] == [{"q": [0, 0, 0], "p": pytest.approx([1, 1, 1])}]


@pytest.mark.parametrize(
    ("network", "count"),
    [
        (example("dense8"), 0),
        (schrodinger(nx.cycle_graph(4)), 4),
        (mechanical(laplacian(nx.path_graph(3)), 1, [0.1, 0.2, -0.3]), 1),
        (mechanical(laplacian(nx.path_graph(3)), 1, [1, 0, 0]), 0),
        (mechanical([0, 0], 1, [1, 2]), 1),
    ],
)
def test_each_constant_of_motion_is_constant(network, count):
    constants, system = analyze(network).constants, network.system
    assert len(constants) == count
    assert np.abs(constants @ np.c_[system.weights.toarray(), system.inputs]).max(initial=0) < 1e-14


def test_analyze_describes_what_other_commands_refuse():
    runaway = analyze(hamiltonian([-4, 1], -1, q=1)).to_json()
    assert not runaway["bounded"]
    assert runaway["kinds"] == ["runaway", "oscillating"]
    assert runaway["growth_rates"] == pytest.approx([2, 0])
    falling = analyze(mechanical(0, 1, 9.8))
    assert falling.equilibrium is None
    assert not falling.bounded
