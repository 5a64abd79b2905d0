"""netlists/, layouts/ and docs/pictures/ are the compiler's work. `make samples` renews them."""

import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
import sigmoid
from bench import EXAMPLES, example

import hamvlsi
from hamvlsi.cells.linear.synapse import ResistorSynapse
from hamvlsi.circuit.start_up import start_up
from hamvlsi.report.floorplan import floorplan
from hamvlsi.report.schematics.pictures import whole_schematic
from hamvlsi.report.svg import as_file
from hamvlsi.report.timing import timing_diagram

ROOT = EXAMPLES.parent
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


def pictures():
    """The manual's pictures, by their paths."""
    small, chain = (hamvlsi.netlist(NETWORKS[name]) for name in ("oscillator", "chain"))
    hardware, process = small.design.hardware, small.design.hardware.process
    cells = {cell.kind: cell for cell in reversed(hardware.top.inner_names(""))}
    cells["synapse"] = ResistorSynapse.of(process, 30e6).cell
    drawn = {
        x: whole_schematic(cells[x], process.sizes, 900) for x in ("neuron", "synapse", "trim")
    }
    drawn["timing"] = timing_diagram(small.design, start_up(small.design, small.ideal))
    drawn["floorplan"] = floorplan(chain.target.draw(chain.design.hardware), chain.design.hardware)
    return {ROOT / f"docs/pictures/{name}.svg": as_file(each) for name, each in drawn.items()}


def test_the_manuals_pictures_are_current():
    for path, fresh in pictures().items():
        assert path.read_text("utf-8") == fresh, "run `make samples`"


@pytest.mark.parametrize("name", NETWORKS)
def test_the_samples_are_current(name, tmp_path):
    for kept, fresh in samples(name, tmp_path):
        if kept.suffix == ".spice":
            old, new = kept.read_text(), fresh.read_text()
            assert re.sub(NUMBER, "", old) == re.sub(NUMBER, "", new), "run `make samples`"
            numbers = [list(map(float, re.findall(NUMBER, text))) for text in (old, new)]
            assert numbers[0] == pytest.approx(numbers[1], rel=1e-4, abs=0), "run `make samples`"
        elif kept.suffix == ".gds":
            assert kept.read_bytes() == fresh.read_bytes(), "run `make samples`"


if __name__ == "__main__":
    for path, fresh in pictures().items():
        path.write_text(fresh, "utf-8")
    for name in NETWORKS:
        with tempfile.TemporaryDirectory() as scratch:
            for kept, fresh in samples(name, Path(scratch)):
                kept.parent.mkdir(exist_ok=True)
                shutil.copyfile(fresh, kept)
