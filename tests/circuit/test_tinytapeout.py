"""The submission folder, and verification through the tile's pins."""

import json
import re
from dataclasses import replace

import gdstk
import numpy as np
import pytest
import sigmoid
import yaml
from bench import EXAMPLES

import hamvlsi
from hamvlsi.circuit.testbench import limit_seconds_for, time_limit_seconds
from hamvlsi.cli import main
from hamvlsi.flow.verify import run_checks

TILE = sigmoid.chip(target="tinytapeout", author='A "B": C')


def chain(pairs, tile="auto", **given):
    springs = 2 * np.eye(pairs) - np.eye(pairs, k=1) - np.eye(pairs, k=-1)
    chip = TILE.model_copy(update={"tile": tile})
    return sigmoid.hamiltonian(springs, -1, q=np.eye(pairs)[0], chip=chip, **given)


def test_a_chain_of_four_makes_a_whole_submission(tmp_path, capsys):
    arguments = [str(EXAMPLES / "chain.toml"), "--target", "tinytapeout", "-o", str(tmp_path)]
    assert main(["layout", *arguments, *sigmoid.FLAGS, "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["gds"], facts["lef"]) == ("gds/tt_um_chain.gds", "lef/tt_um_chain.lef")
    assert (facts["tile"], facts["width_um"], facts["height_um"]) == ("2x2", 334.88, 225.76)
    assert "module tt_um_chain (" in (tmp_path / "src/project.v").read_text()
    assert "| p[3] | 111 |" in (tmp_path / "docs/info.md").read_text()

    # The places are those of the shuttle's template.
    lef = (tmp_path / facts["lef"]).read_text()
    pins = dict(re.findall(r"(?s)PIN (\S+)\n.*?RECT (.*?) ;", lef))
    assert len(pins) == 53
    assert pins["ua[0]"] == "151.810 0.000 152.710 1.000"
    assert pins["rst_n"] == "141.070 224.760 141.370 225.760"
    for supply, use in {"VDPWR": "POWER", "VGND": "GROUND"}.items():
        left, bottom, right, top = map(float, pins[supply].split())
        assert right - left >= 1.2 and bottom <= 10 and top >= 215.76
        assert re.search(rf"PIN {supply}\n.*\n *USE {use} ;", lef)

    (top,) = gdstk.read_gds(tmp_path / facts["gds"]).top_level()
    wires = gdstk.boolean(top.get_polygons(depth=0, layer=71, datatype=20), [], "or")
    places = {label.text: label.origin for label in top.labels}
    (ground,) = (wire for wire in wires if wire.contain(places["VGND"]))
    tied = {name for name in pins if ground.contain(places[name])}
    assert tied == {
        "VGND",
        *(f"{bus}[{k}]" for bus in ("uo_out", "uio_out", "uio_oe") for k in range(8)),
    }


def test_a_uniform_chain_with_forces_fits_and_the_users_text_stays_text(tmp_path):
    network = chain(4, J=[0.1, 0.2, 0, 0.1], name="my: #chain")
    ranged = replace(network, chip=TILE.model_copy(update={"range": {"q": 1}}))  # so not centred
    assert hamvlsi.layout(ranged, tmp_path).passed
    info = yaml.safe_load((tmp_path / "info.yaml").read_text())
    project = info["project"]
    assert (project["title"], project["author"]) == ("my: #chain", TILE.author)
    assert (project["top_module"], project["analog_pins"]) == ("tt_um_my_chain", 5)
    assert [bool(info["pinout"][f"ua[{k}]"]) for k in range(6)] == [True] * 5 + [False]


def test_a_network_that_does_not_fit_is_told_by_how_much(tmp_path):
    with pytest.raises(hamvlsi.InputError, match=r"[\d.]+ um too wide \(\d+.\d%\)"):
        hamvlsi.layout(chain(6, "2x2"), tmp_path)
    assert not list(tmp_path.iterdir())
    with pytest.raises(hamvlsi.InputError, match="has 66 neurons"):
        hamvlsi.netlist(chain(33))


@pytest.mark.slow
def test_every_state_is_loaded_by_address_and_read_at_the_pads():
    network = sigmoid.hamiltonian(
        [[2, -1], [-1, 3]], -1, q=[1, -0.4], p=[0, 0.7], duration=7, chip=TILE
    )
    result = hamvlsi.verify(network)
    facts = result.to_json()
    assert facts["passed"]
    assert facts["trajectory_error"] < 0.005
    assert {capture["plus"] for capture in facts["captures"].values()} == {"bench_pad_p"}
    assert "Cpad_p bench_pad_p 0 5e-12" in result.circuit.bench.deck.text


@pytest.mark.slow
def test_the_drawn_tile_passes():
    network = replace(sigmoid.example("oscillator"), chip=TILE)
    facts = hamvlsi.verify(network, post_layout=True).to_json()
    assert facts["passed"]


def test_a_fault_behind_the_multiplexer_fails_though_the_neurons_are_right():
    circuit = hamvlsi.netlist(replace(sigmoid.example("oscillator"), chip=TILE, duration=7))
    crossed = circuit.design.netlist.replace("Xselect_p0 p0_p p0_m", "Xselect_p0 p0_m p0_p")
    verdict = run_checks(circuit.simulating(crossed))
    assert "trajectory_error" in verdict.failures
    assert "modes" not in verdict.failures


# The widths are those of the shuttle's templates.
@pytest.mark.parametrize(
    ("stated", "size", "width_um"),
    [("auto", "1x2", 161), ("3x2", "3x2", 508.76), ("4x2", "4x2", 682.64), ("6x2", "6x2", 1030.4)],
)
def test_a_chip_takes_the_smallest_tile_unless_one_is_stated(stated, size, width_um):
    circuit = hamvlsi.netlist(chain(1, stated))
    texts = circuit.target.texts(circuit.network, circuit.design, circuit.ideal)
    assert circuit.tile == yaml.safe_load(texts["info"])["project"]["tiles"] == size
    assert circuit.target.draw(circuit.design.hardware).width_nm == round(1000 * width_um)


def test_a_tile_without_a_target_is_refused():
    with pytest.raises(hamvlsi.InputError, match="needs target"):
        hamvlsi.netlist(sigmoid.example("oscillator", tile="2x2"))


def test_the_time_that_ngspice_is_allowed_counts_the_loads():
    """Loading one state takes it some 400 steps, and a chain of 4 loads 8 states 8 times."""
    circuit = hamvlsi.netlist(chain(4, duration=1))
    design, bench = circuit.design, circuit.bench
    assert time_limit_seconds(design, bench) > limit_seconds_for(design, 400 * 8 * 8)
