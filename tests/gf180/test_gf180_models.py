"""GF180MCU's cut-down models, against the foundry's stock library and against theory."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from hamvlsi.cells.linear.characterise import device_line
from hamvlsi.circuit.deck import MODELS_FILE, Deck
from hamvlsi.circuit.schematic import part
from hamvlsi.errors import ToolError
from hamvlsi.pdk.corners import as_corner
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.gf180 import library
from hamvlsi.pdk.gf180.devices import NFET, PFET, capacitor, resistor
from hamvlsi.pdk.gf180.models import stock_text
from hamvlsi.pdk.gf180.process import GF180
from hamvlsi.results.health import _models

SAMPLES = {
    Transistor(NFET, 3_000, 280, 4): ("{0} {0} 0 0", 0.9),
    Transistor(PFET, 10_000, 3_000, 6): ("{0} {0} 0 0", -0.9),
    resistor(100_000): ("{0} 0 0", 0.5),
    resistor(1_200): ("{0} 0 0", 0.5),
    capacitor(44_000, 51_000): ("{0} 0", 0.5),
    replace(capacitor(9_000, 9_000), count=3): ("{0} 0", 0.5),
}


def siemens(devices, models, corner=GF180.typical, draws=()):
    """The admittance of each at 100 kHz. It is biased as the sample of its own kind is."""
    biases, lines = {device.kind: bias for device, bias in SAMPLES.items()}, []
    for k, device in enumerate(devices):
        nets, volts = biases[device.kind]
        lines.append(device_line(part(f"{k}", device, nets.format(f"n{k}")), draws))
        lines.append(f"V{k} n{k} 0 {volts} ac 1")
    deck = Deck("Samples", corner, biased=False).adding(lines, [".ac lin 1 100k 100k"])
    found = deck.run({MODELS_FILE: models}).require("ac", 1)
    return -np.array([found[f"i(v{k})"][0] for k in range(len(devices))])


@pytest.mark.parametrize("name", ["tt", "ss,hl,0C", "fs,lh,85C"])
def test_each_device_is_what_the_stock_library_makes_it(name):
    corner = as_corner(name, GF180)
    ours = siemens(SAMPLES, GF180.models.nominal(SAMPLES, corner), corner)
    stock = siemens(SAMPLES, stock_text(corner.transistors, corner.passives), corner)
    assert ours / stock == pytest.approx(1, abs=1e-4)
    assert ours.imag / stock.imag == pytest.approx(1, abs=0.01)


def test_a_resistor_of_a_hundred_squares_has_103_kilohms_and_strands_share_it():
    devices = resistor(100_000), replace(resistor(100_000), count=4)
    for models in GF180.models.nominal(devices, GF180.typical), stock_text():
        assert 1 / siemens(devices, models).real == pytest.approx([103e3, 103e3 / 4], rel=1e-3)


def test_the_passives_have_the_stated_mismatch_which_falls_as_the_root_of_the_area():
    devices = [resistor(100_000), capacitor(20_000, 25_000)]
    devices += [replace(each, count=4) for each in devices]
    models = GF180.models.mismatch.text(devices, GF180.typical)
    nominal, drawn = (abs(siemens(devices, models, draws=(z,))) for z in (0.0, 1.0))
    pairs = np.sqrt(2) * abs(np.log(drawn / nominal))
    assert pairs == pytest.approx([0.0058, 0.01 / 3, 0.0029, 0.005 / 3], rel=0.03)


@pytest.mark.parametrize("device", list(SAMPLES)[:2], ids=lambda each: each.model)
def test_a_transistor_spreads_as_it_does_with_the_foundrys_own_random_numbers(device):
    models = GF180.models.mismatch.text([device], GF180.typical)
    nominal, *nudged = (siemens([device], models, draws=z).real for z in [(), (1.0,), (0.0, 1.0)])
    stock = siemens([device] * 400, f"{stock_text()}.param sw_stat_mismatch=1\n.option seed=1\n")
    assert stock.real.std() == pytest.approx(np.linalg.norm(nudged - nominal), rel=0.12)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("", "", None),
        ("+ r_vc1=0\n", "+ r_vc1=1e-3\n", "depends on the voltage"),
        ("mis_k=agauss(0,var_k,1)", "mis_k=0", "lacks the text"),
        ("r_n='r_l/r_w'", "r_n='r_w/r_l'", "ppolyf_u_1k draws"),
    ],
)
def test_the_users_own_pdk_is_used_unless_it_has_another_form(
    old, new, words, tmp_path, monkeypatch
):
    folder = shutil.copytree(library.stock_library().parent, tmp_path / library.MODELS_IN_PDK)
    path, before = folder / library.LIBRARY, library.fingerprint()
    path.write_text(path.read_text("latin-1").replace(old, new) + "* edited\n", "latin-1")
    monkeypatch.setenv("PDK_ROOT", str(tmp_path))
    assert library.fingerprint() != before
    if words:
        with pytest.raises(ToolError, match=words):
            _models(GF180)
    else:
        assert _models(GF180) == str(path)


def test_the_plate_has_the_capacitance_that_sizing_uses():
    [found] = siemens([GF180.sizes.plate], stock_text())
    assert found.imag / (2 * np.pi * 1e5) == pytest.approx(
        GF180.sizes.plate_farads, rel=1e-3, abs=0
    )
