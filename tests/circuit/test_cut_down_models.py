"""The cut-down models against the foundry's libraries, and a user's own PDK, whole or broken."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import sigmoid
from bench import EXAMPLES, plain_ngspice, probed

import hamvlsi
from hamvlsi.cli import main
from hamvlsi.flow.netlist import write_circuit
from hamvlsi.pdk.corners import as_corner
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.includes import whole_section
from hamvlsi.pdk.sky130 import library
from hamvlsi.pdk.sky130.devices import NFET, PFET, PFET_LOW_THRESHOLD, capacitor, resistor
from hamvlsi.pdk.sky130.mismatch import draw_count
from hamvlsi.pdk.sky130.models import models_for, stock_models
from hamvlsi.pdk.sky130.process import SKY130
from hamvlsi.spice import ngspice

TRANSISTORS = [
    Transistor(NFET, 420, 300, 2),
    Transistor(NFET, 5_300, 1_400, 4),
    Transistor(NFET, 700, 20_000),
    Transistor(PFET, 2_000, 1_000, 2),
    Transistor(PFET, 500, 20_000),
    Transistor(PFET_LOW_THRESHOLD, 2_000, 350),
    Transistor(PFET_LOW_THRESHOLD, 1_000, 8_000, 3),
]
RESISTOR, CAPACITOR = resistor(37_500), capacitor(16_000, 9_000, 2)
DEVICES = [*TRANSISTORS, RESISTOR, CAPACITOR]
LEAST_AMPS, MOST_AMPS = 1e-11, 1e-6  # in one finger
TOLERANCE = 5e-4
NFET_FILE = "models_fet/sky130_fd_pr__nfet_01v8.spice"


def instance(name, nets, device):
    given = " ".join(f"{key}={value}" for key, value in device.parameters.items())
    return f"X{name} {nets} {device.model} {given}"


def by_the_card(celsius, sheet_ohms=2000):
    """The poly resistor against its value at 27 C, from the coefficients on the foundry's card."""
    return 1 + (-1.47e-3 - 5e-7 * sheet_ohms) * (celsius - 27) + 2.7e-6 * (celsius - 27) ** 2


def measured(models, corner):
    """Each transistor's currents over a sweep of its gate, each device's admittance, and the
    resistor's currents with one end at the supply."""
    supply = corner.supply_volts
    lines = [
        "* devices\n.include models\n.option reltol=1e-7 abstol=1e-15 gmin=1e-16",
        f".temp {corner.celsius}\nVgate gate 0 0.6 ac 1\nVdd vdd 0 {supply}",
        f"Egate gate_p vdd 0 gate 1\nVn source 0 0.2\nVp source_p 0 {supply - 0.2}",
        f".dc Vgate 0.3 {supply} 0.05\n.ac lin 1 10k 10k",
    ]
    for k, device in enumerate(TRANSISTORS):
        n_type = device.kind == NFET
        gate, rest = ("gate", "source 0") if n_type else ("gate_p", "source_p vdd")
        lines += [f"Vd{k} {'vdd' if n_type else 0} d{k} 0", f"Va{k} {gate} g{k} 0"]
        lines.append(instance(k, f"d{k} g{k} {rest}", device))
    lines += ["Vr gate r 0", instance("r", "r vdd 0", RESISTOR)]
    lines += ["Vc gate c 0", instance("c", "c 0", CAPACITOR), ".end\n"]
    run = ngspice.run("\n".join(lines), {"models": models}, 300)
    sweep, ac = run.require("dc", 20), run.require("ac", 1)
    numbers = range(len(TRANSISTORS))
    return {
        "amps": np.abs([sweep[f"i(vd{k})"] / TRANSISTORS[k].count for k in numbers]),
        "capacitances": np.array(
            [ac[f"i(v{k})"][0].imag for k in (*(f"a{k}" for k in numbers), "c")]
        ),
        "resistor": sweep["i(vr)"][:-1],
    }


def differences(ours, stock, corner):
    sheet_ohms = {"h": 2300, "l": 1700, "t": 2000}[(corner.passives or "t")[0]]
    resistor_amps = ours["resistor"] * by_the_card(corner.celsius, sheet_ohms)
    errors = np.abs(ours["amps"] - stock["amps"]) / np.maximum(stock["amps"], LEAST_AMPS)
    return {
        "amps": errors[stock["amps"] < MOST_AMPS].max(),
        "capacitances": np.abs(ours["capacitances"] / stock["capacitances"] - 1).max(),
        "resistor": np.abs(resistor_amps / stock["resistor"] - 1).max(),
    }


@pytest.mark.parametrize(
    "name",
    [
        *("ss,-40C,1.4V", "ff,125C,2V", "sf,85C,1.62V", "fs,0C,1.98V"),
        *("ll,125C,1.4V", "hh,-40C,2V", "hl,0C", "lh,85C"),
    ],
)
def test_each_device_is_the_stock_one_but_for_the_resistors_drift(name):
    corner = as_corner(name, SKY130)
    stock = measured(stock_models(name.split(",")[0]), corner)
    ours = measured(models_for(DEVICES, corner), corner)
    assert max(differences(ours, stock, corner).values()) < TOLERANCE
    typical = differences(measured(models_for(DEVICES), corner), stock, corner)
    moved = ("resistor", "capacitances") if corner.passives else ("amps",)
    assert min(typical[each] for each in moved) > 100 * TOLERANCE


def test_a_stacked_corner_has_the_transistors_of_one_section_and_the_passives_of_another():
    corner = as_corner("fs,hl,85C", SKY130)
    models = models_for(DEVICES, corner)
    assert "sky130.lib.spice fs_hl\n" in models
    transistors, passives = (measured(stock_models(each), corner) for each in ("fs", "hl"))
    stock = transistors | {"resistor": passives["resistor"]}
    stock["capacitances"][-1] = passives["capacitances"][-1]
    assert max(differences(measured(models, corner), stock, corner).values()) < TOLERANCE


@pytest.fixture
def own_pdk(tmp_path, monkeypatch):
    """The folder of the models in a PDK_ROOT, which has a file for each transistor."""
    root = tmp_path / "pdk"
    folder = shutil.copytree(library.stock_library().parent, root / library.MODELS_IN_PDK)
    whole = folder / "models_fet.spice"
    first, *subcircuits = re.split(r"(?m)^(?=\.subckt)", whole.read_text("latin-1"))
    names = [f"models_fet/{text.split()[1]}.spice" for text in subcircuits]
    (folder / "models_fet").mkdir()
    for name, text in zip(names, subcircuits, strict=True):
        (folder / name).write_text(text.rstrip(), "latin-1")
    whole.write_text(first + "".join(f'.include "{name}"\n' for name in names), "latin-1")
    monkeypatch.setenv("PDK_ROOT", str(root))
    return folder


def edit(path, old, new):
    text = path.read_text("latin-1")
    assert old in text
    path.write_text(text.replace(old, new), "latin-1")


def short_oscillator(folder, corner="tt"):
    """Writes two periods of it, and returns a function that runs them on the given models."""
    network = sigmoid.example("oscillator")
    (frequency,) = hamvlsi.analyze(network).frequencies
    circuit = hamvlsi.netlist(replace(network, duration=4 * np.pi / frequency))
    circuit = circuit.at(corner)
    write_circuit(circuit, folder)
    facts = circuit.to_json()

    def run(models=None):
        if models:
            (folder / "models.spice").write_text(models)
        vectors = plain_ngspice(folder, facts["testbench"])
        assert vectors["time"][-1] >= circuit.bench.stop_seconds
        times = np.linspace(0.01, 1, 500) * circuit.bench.run_seconds / facts["seconds_per_unit"]
        return probed(vectors, facts, ["q[0]", "p[0]"])(times)

    return run


def distance(waveforms, others):
    return np.abs(waveforms - others).max() / np.abs(others).max()


def test_the_stock_library_gives_the_same_waveforms_in_a_process_corner(tmp_path):
    run = short_oscillator(tmp_path, "ss,1.62V")
    assert distance(run(), run(stock_models("ss"))) < TOLERANCE


def test_when_hot_the_waveforms_differ_only_by_the_resistors_drift(tmp_path, request):
    run = short_oscillator(tmp_path / "out", "hl,85C")
    ours = run()
    assert distance(ours, run(stock_models("hl"))) > 0.1
    # The coefficients go on the resistor's own line, where the binned library has them.
    resistors = request.getfixturevalue("own_pdk") / "models_resistors.spice"
    last_factor = "/ (sub1+sub2*tanh(sub3*sub5)) }"
    edit(resistors, last_factor, f"{last_factor} tc1={-1.47e-3 - 5e-7 * 2300} tc2=2.7e-6")
    assert distance(ours, run(stock_models("hl"))) < TOLERANCE


@pytest.mark.parametrize("change", ["", ".param rcvia3=0.1"], ids=["stock", "more round-off"])
def test_the_testbench_runs_on_the_binned_library(tmp_path, change):
    """Whether round-off stops a run is luck. With thirty times more of it, it is certain."""
    run = short_oscillator(tmp_path)
    # `.lib` would take half a minute, over the files of the other corners.
    binned = whole_section(library.binned_library(), "tt")
    phasor = run(f"{binned}{change}\n") @ [1, 1j]
    radius, turns = np.abs(phasor), np.ptp(np.unwrap(np.angle(phasor))) / (2 * np.pi)
    # Its capacitors and its currents are a few percent from those that the cells were sized on.
    assert turns == pytest.approx(2, rel=0.05)
    assert radius == pytest.approx(np.linalg.norm(sigmoid.example("oscillator").start), rel=0.05)
    assert np.ptp(radius) < 0.01 * radius[0]


def test_a_pdk_with_a_file_for_each_transistor_gives_the_same_models(request, monkeypatch):
    wanted = models_for(DEVICES, as_corner("ss,hl", SKY130), every_bin=True)
    folder = request.getfixturevalue("own_pdk")
    # A name counts from the file that holds it, and ngspice takes any case and either quote.
    (folder / "models_fet" / "index.spice").write_bytes(
        b"  .INC 'sky130_fd_pr__nfet_01v8.spice' ; the NFET\r\n"
    )
    edit(folder / "models_fet.spice", "/sky130_fd_pr__nfet_01v8.spice", "/index.spice")
    root = folder.parents[3].rename(folder.parents[4] / "my pdk")
    monkeypatch.setenv("PDK_ROOT", str(root))
    assert library.stock_library().parent == root / library.MODELS_IN_PDK
    assert models_for(DEVICES, as_corner("ss,hl", SKY130), every_bin=True) == wanted
    assert hamvlsi.doctor().passed
    before = library.fingerprint()
    edit(root / library.MODELS_IN_PDK / NFET_FILE, "443.5", "444.5")
    assert library.fingerprint() != before


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("models_fet.spice", "nfet_01v8.spice", "lost.spice", "lost.spice cannot be read"),
        ("models_fet.spice", NFET_FILE, "models_fet.spice", "models_fet.spice includes itself"),
        (NFET_FILE, "nfet_01v8 ", "other ", "no subcircuit sky130_fd_pr__nfet_01v8"),
        (NFET_FILE, "nrd = {nrd}", "nrd = {2*nrd}", "lacks the text 'nrd = "),
        ("models_resistors.spice", "(1-bp2+bp2*", "(2-bp2+bp2*", "lacks the text 'rbody t1"),
        ("sky130.lib.spice", ".lib fs\n", ".lib other\n", "no corner named 'fs'"),
        ("models_capacitors.spice", "AGAUSS(0,1.0,1)", "0", "no mismatch in a known form"),
        ("models_global.spice", "sw_mm_cmim =", "other =", "ngspice did not finish"),
        (NFET_FILE, "89.1*nf/w", "1e6*nf/w", "in hamvlsi's copy"),
    ],
)
def test_doctor_names_what_is_wrong_with_a_pdk(own_pdk, capsys, file, old, new, words):
    draw_count.cache_clear()
    edit(own_pdk / file, old, new)
    assert main(["doctor", "--json"]) == 3
    items = json.loads(capsys.readouterr().out)["items"]
    assert words in next(each["detail"] for each in items if each["name"] == "SKY130 models")


def test_a_build_on_a_broken_pdk_is_exit_3(own_pdk, tmp_path, capsys):
    (own_pdk / NFET_FILE).unlink()
    assert main(["netlist", str(EXAMPLES / "oscillator.toml"), "-o", str(tmp_path), "--json"]) == 3
    assert NFET_FILE in json.loads(capsys.readouterr().out)["error"]
