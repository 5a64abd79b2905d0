"""The netlist holds only devices that can be drawn, and the testbench only drives pins."""

import re
from dataclasses import replace

import numpy as np
import pytest
import sigmoid
from bench import example, plain_ngspice
from hypothesis import given, settings
from hypothesis import strategies as st

import hamvlsi
from hamvlsi.cells.sigmoid.bias import LINES
from hamvlsi.cells.sigmoid.characterise import characterise, measure_synapses
from hamvlsi.cells.sigmoid.sizing import size_synapses
from hamvlsi.cells.sigmoid.synapse import MIN_WEIGHT, Synapse, first_tail, pair_for, tail_for
from hamvlsi.dynamics.scaling import scale
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130.devices import NFET
from hamvlsi.pdk.sky130.process import SKY130


def elements(text):
    return [line.split() for line in text.splitlines() if line[:1].isalpha()]


@pytest.mark.parametrize("load", [example, sigmoid.example], ids=["default", "sigmoid"])
def test_the_chip_is_made_of_the_foundrys_devices_in_sizes_that_can_be_drawn(load):
    text = hamvlsi.netlist(load("chain")).design.netlist
    cells = set(re.findall(r"(?m)^\.subckt (\S+)", text))
    assert "chain" in cells
    assert set(re.findall(r"(?m)^\.\w+", text)) == {".subckt", ".ends"}
    for words in elements(text):
        values = dict(word.split("=") for word in words if "=" in word)
        model = words[len(words) - len(values) - 1]
        assert words[0][0] == "X"
        if model not in cells:
            assert re.fullmatch(
                r"sky130_fd_pr__([np]fet_01v8(_lvt)?|res_xhigh_po|cap_mim_m3_1)", model
            )
            assert all(round(float(values[key]) * 1e6) % 5000 == 0 for key in "wl")
            assert values.get("m", "1").isdigit()
            assert values.get("m") == values.get("mult")


def test_the_testbench_only_drives_pins():
    circuit = hamvlsi.netlist(sigmoid.example("chain"))
    text = circuit.bench.deck.text
    assert not re.search(r"(?im)^\.(ic|nodeset|lib|model)|\buic\b", text)
    assert re.findall(r"(?m)^\.include (.*)", text) == ["models.spice", "chain.spice"]
    *sources, chip = sorted(elements(text), key=lambda words: words[0][0] == "X")
    assert all(words[0][0] in "VI" and set(words[1:3]) <= set(chip) for words in sources)


@pytest.mark.parametrize("name", ["two_pair", "co2"])
def test_without_inputs_the_chip_does_not_depend_on_the_start(name):
    network = sigmoid.example(name)
    other = replace(network, start=np.roll(network.start, 1) * 7)
    first, second = map(hamvlsi.netlist, (network, other))
    assert first.design.hash == second.design.hash
    assert first.bench.deck.text != second.bench.deck.text


def test_with_a_stated_range_another_start_changes_only_the_testbench():
    network = sigmoid.example("chain", range={"q": 0.06})
    first, second = (hamvlsi.netlist(replace(network, start=network.start * k)) for k in (1, -0.3))
    assert first.design.netlist == second.design.netlist
    assert first.to_json()["probes"] == second.to_json()["probes"]
    assert first.bench.deck.text != second.bench.deck.text
    with pytest.raises(hamvlsi.InputError, match=r"reaches .* widen the range"):
        hamvlsi.netlist(replace(network, start=network.start * 20))


def test_the_hash_follows_the_weights_and_the_placement():
    S = np.array([[2, 0, -1], [0, 2, -1], [-1, -1, 3]])
    variants = [(S, "optimised"), (S, "given"), (S + np.diag([1e-3, 0, 0]), "optimised")]
    networks = (
        hamvlsi.hamiltonian(each, -1, q=[1, 0, 0], chip=sigmoid.chip(order=order))
        for each, order in variants
    )
    assert len({hamvlsi.netlist(network).design.hash for network in networks}) == 3


def test_synapses_are_sized_to_their_weights_over_five_decades():
    weights = np.exp(np.random.default_rng(5).uniform(np.log(MIN_WEIGHT), np.log(2), 24)).tolist()
    wanted = {
        (weight, k % 2, first_tail(weight, 40 * (k % 3)))
        for k, weight in enumerate([*weights, MIN_WEIGHT, 0.125, 1.0])
    }
    for (weight, *_), sized in size_synapses(wanted, characterise(SKY130.typical)).items():
        half_a_step = weight * 2.5 / sized.synapse.tail.length_nm  # of the 5 nm grid
        assert abs(sized.weight - weight) < min(max(2e-5, half_a_step), 1e-3 * weight)


def test_synapses_that_follow_a_neighbour_are_sized_as_well(monkeypatch):
    monkeypatch.setattr("hamvlsi.cells.sigmoid.sizing.MANY", 0)
    weights = np.outer([0.005, 0.06, 0.7], np.linspace(1, 1.06, 4)).ravel().tolist()
    cells, wanted = (
        characterise(SKY130.typical),
        {(weight, 1, first_tail(weight)) for weight in weights},
    )
    sized = size_synapses(wanted, cells)
    synapses = [each.synapse for each in sized.values()]
    responses = measure_synapses(synapses, cells.sigmoid, cells.rest_volts, cells.corner)
    found = [each.siemens / cells.unit.siemens for each in responses]
    # Half a step of the grid is 3.4e-5 of the shortest strong tail.
    assert found == pytest.approx([weight for weight, *_ in sized], abs=2e-5, rel=3.4e-5)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.floats(np.log(MIN_WEIGHT), np.log(30)), st.floats(0.8, 1.25))
def test_any_weight_has_a_drawable_synapse_whose_fingers_add_up(log_weight, correction):
    weight = float(np.exp(log_weight))
    first = first_tail(weight)
    for goal, tail in (weight, first), (weight * correction, tail_for(weight * correction, first)):
        line, links = LINES[tail.line], [each.of for each in tail.parts]
        total = line.weight * tail.count * 20_000 / sum(each.length_nm for each in links)
        assert total == pytest.approx(goal, rel=2e-4)
        assert list(Synapse(pair_for(goal), tail).cell.devices())


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 2**32))
def test_scaling_keeps_the_frequencies_and_removes_the_units(seed):
    random = np.random.default_rng(seed)
    pairs = int(random.integers(1, 6))
    root, units = random.normal(size=(pairs, pairs)), 10 ** random.uniform(-9, 9, pairs)
    stiffness = (root @ root.T + np.eye(pairs)) * np.outer(units, units)
    system = hamvlsi.mechanical(stiffness, units**2 * 1e-26).system
    motion = random.normal(size=(5, 2 * pairs))
    scaling = scale(system, motion, np.zeros(2 * pairs))
    weights = scaling.apply(system).weights.toarray()
    fastest = np.sqrt(np.linalg.eigvalsh(root @ root.T + np.eye(pairs))[-1] / 1e-26)
    assert np.abs(np.linalg.eigvals(weights)).max() == pytest.approx(fastest)
    assert np.abs(weights).max() < 2.5 * fastest
    assert np.abs(scaling.to_sigmoid(motion)).max() == pytest.approx(0.55)


@pytest.mark.parametrize(
    "sizes", [(421, 1000, 1), (400, 1000, 1), (420, 30_000, 1), (420, 150, 1.5)]
)
def test_a_transistor_that_cannot_be_drawn_is_refused(sizes):
    with pytest.raises(ValueError, match=r"grid|bins|whole"):
        Transistor(NFET, *sizes)


@pytest.mark.parametrize("name", ["models.spice", ".spiceinit", "oscillator.spice"])
def test_a_users_own_spice_file_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("* mine\n")
    with pytest.raises(hamvlsi.InputError, match="was not written by hamvlsi"):
        hamvlsi.netlist(example("oscillator"), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["* mine\n"]


@pytest.mark.parametrize("name", ["oscillator.gds", "oscillator.png"])
def test_a_users_own_layout_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(hamvlsi.InputError, match="was not written by hamvlsi"):
        hamvlsi.layout(example("oscillator"), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_new_chip_removes_the_old_ones_layout_and_verdict(tmp_path):
    def kept():
        return {path.name for path in tmp_path.iterdir()} & stale

    stale = {"oscillator.gds", "oscillator.png", "oscillator_build.json", "oscillator_verify.png"}
    hamvlsi.build(sigmoid.example("oscillator"), tmp_path, quick=True)
    hamvlsi.netlist(sigmoid.example("oscillator"), tmp_path)
    assert kept() == stale
    hamvlsi.netlist(example("oscillator"), tmp_path)  # the same network, in the default cells
    assert not kept()


def test_two_networks_can_share_a_folder(tmp_path):
    first = hamvlsi.netlist(sigmoid.hamiltonian([[1, 0.01], [0.01, 2]], -1, q=[1, 0]), tmp_path)
    hamvlsi.netlist(example("oscillator"), tmp_path)
    assert plain_ngspice(tmp_path, first.testbench_file)["time"][-1] >= first.bench.stop_seconds


def test_a_stated_range_is_of_the_users_states_though_a_zero_mode_is_removed():
    chip = hamvlsi.Chip(range={"q": 0.3})
    circuit = hamvlsi.netlist(hamvlsi.mechanical([[1, -1], [-1, 1]], 1, q=[0.3, -0.3], chip=chip))
    assert np.abs(circuit.design.scaling.to_sigmoid(circuit.ideal.start)).max() == pytest.approx(
        0.55
    )


def test_a_name_stays_text():
    network = replace(example("oscillator"), name="a\n.control\nshell rm x\n.endc ../b")
    files = hamvlsi.netlist(network).files
    assert all("/" not in name and ".control" not in text for name, text in files.items())


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"name": "Models"}, "collide"),
        ({"name": "gnd"}, "collide"),
        ({"name": "Temper"}, "collide"),
        ({"duration": 1e-6}, "periods of the fastest mode"),
        ({"duration": 1e9}, "periods of the fastest mode"),
        ({"start": None}, "no initial state"),
        ({"chip": hamvlsi.Chip(range={"x": 1})}, "range names 'x'"),
    ],
)
def test_what_cannot_be_built_is_refused(change, words):
    with pytest.raises(hamvlsi.InputError, match=words):
        hamvlsi.netlist(replace(example("oscillator"), **change))


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(hamvlsi.InputError, match="limits for verification are 250"):
        hamvlsi.verify(hamvlsi.hamiltonian(np.ones(251), -1, q=np.ones(251)))
    with pytest.raises(hamvlsi.InputError, match="Shorten the duration"):
        hamvlsi.verify(sigmoid.hamiltonian(np.ones(9), -1, q=np.ones(9), duration=6000))
