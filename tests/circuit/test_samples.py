"""netlists/, layouts/ and docs/pictures/ are the compiler's work. `make samples` renews them."""

import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sigmoid
from bench import EXAMPLES, example

import hamvlsi
from hamvlsi.cells.linear.synapse import ResistorSynapse
from hamvlsi.cells.piecewise.rectifier import Rectifier
from hamvlsi.circuit.start_up import start_up
from hamvlsi.report.datasheet.chart import WIDE, Axis, OnChip, chart, trace
from hamvlsi.report.floorplan import floorplan
from hamvlsi.report.schematics.pictures import whole_schematic
from hamvlsi.report.svg import as_file, moved, svg
from hamvlsi.report.timing import timing_diagram

ROOT = EXAMPLES.parent
PICTURES = ROOT / "docs/pictures"
NETWORKS = {
    "oscillator": example("oscillator"),
    "chain": example("chain"),
    "oscillator_sigmoid": replace(sigmoid.example("oscillator"), name="oscillator_sigmoid"),
}
KEPT = {"netlists": ("{}.spice", "{}_testbench.spice"), "layouts": ("{}.gds", "{}.png")}
NUMBER = r"(?<![\w.])\d[\d.]*(?:e[-+]?\d+)?"


def samples(name, folder):
    """Each kept file, beside a fresh one."""
    assert hamvlsi.layout(NETWORKS[name], folder).passed
    for home, patterns in KEPT.items():
        for pattern in patterns:
            yield ROOT / home / pattern.format(name), folder / pattern.format(name)


def cells_of(circuit):
    """The first cell of each kind."""
    return {cell.kind: cell for cell in reversed(circuit.design.hardware.top.inner_names(""))}


def without_latches(cell):
    return replace(cell, parts=tuple(x for x in cell.parts if not x.name.startswith("latch")))


def pictures():
    """The manual's diagrams, by their paths."""
    small, chain, older = map(hamvlsi.netlist, NETWORKS.values())
    process, linear, others = small.design.hardware.process, cells_of(small), cells_of(older)
    programmable = hamvlsi.netlist(hamvlsi.mechanical(1, q=1, chip={"weights": "programmable"}))
    cells = {x: linear[x] for x in ("neuron", "bias")}
    cells["trim"] = without_latches(linear["trim"])
    cells["programmable_synapse"] = without_latches(cells_of(programmable)["weight"])
    cells |= {f"sigmoid_{x}": others[x] for x in ("neuron", "synapse")}
    cells["synapse"] = ResistorSynapse.of(process, 30e6).cell
    cells["rectifier"] = Rectifier.of(np.ones(1), 0.3, np.array([1e-7])).cell
    drawn = {name: whole_schematic(each, process.sizes, 900) for name, each in cells.items()}
    for name, each in {"timing": small, "sigmoid_timing": older}.items():
        drawn[name] = timing_diagram(each.design, start_up(each.design, each.ideal))
    drawn["floorplan"] = floorplan(chain.target.draw(chain.design.hardware), chain.design.hardware)
    return {PICTURES / f"{name}.svg": as_file(each) for name, each in drawn.items()}


def waveforms():
    """The README's picture: the demo's first fabricated chip, calibrated and run in ngspice."""
    result = hamvlsi.montecarlo(NETWORKS["chain"], trial=0, engine="ngspice")
    judge = result.judge
    times = judge.experiment.seconds / judge.seconds_per_unit
    runs = {
        "circuit": judge.shown(result.trials.outputs[0]),
        "ideal": result.circuit.ideal.motion(times),
    }
    time = Axis("time, s", on_chip=OnChip("on the chip", "s", judge.seconds_per_unit))
    width, height = WIDE
    charts = []
    for title, mass in {"The first mass": 0, "The last mass": 3}.items():
        lines = (trace(times, 1e3 * run[:, mass], style) for style, run in runs.items())
        drawn = chart(title, time, Axis("displacement, mm"), *lines)
        charts.append(moved([drawn], width * len(charts), 0))
    return as_file(svg("A simulated chip over its equations", (2 * width, height), charts, "chart"))


def assert_near(old, new, **tolerance):
    """The texts differ only in their numbers, and those by no more than this."""
    assert re.sub(NUMBER, "", old) == re.sub(NUMBER, "", new), "run `make samples`"
    numbers = [list(map(float, re.findall(NUMBER, text))) for text in (old, new)]
    assert numbers[0] == pytest.approx(numbers[1], **tolerance), "run `make samples`"


def test_the_manuals_pictures_are_current():
    for path, fresh in pictures().items():
        assert path.read_text("utf-8") == fresh, "run `make samples`"


@pytest.mark.slow
def test_the_readmes_waveforms_are_current():
    assert_near((PICTURES / "waveforms.svg").read_text("utf-8"), waveforms(), abs=0.5)  # pixels


@pytest.mark.parametrize("name", NETWORKS)
def test_the_samples_are_current(name, tmp_path):
    for kept, fresh in samples(name, tmp_path):
        if kept.suffix == ".spice":
            assert_near(kept.read_text(), fresh.read_text(), rel=1e-4, abs=0)
        elif kept.suffix == ".gds":
            assert kept.read_bytes() == fresh.read_bytes(), "run `make samples`"


if __name__ == "__main__":
    for path, fresh in pictures().items():
        path.write_text(fresh, "utf-8")
    (PICTURES / "waveforms.svg").write_text(waveforms(), "utf-8")
    for name in NETWORKS:
        with tempfile.TemporaryDirectory() as scratch:
            for kept, fresh in samples(name, Path(scratch)):
                kept.parent.mkdir(exist_ok=True)
                shutil.copyfile(fresh, kept)
