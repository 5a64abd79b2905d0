"""netlists/ and layouts/ hold what the compiler writes today. `make samples` renews them."""

import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
import sigmoid
from bench import EXAMPLES, example

import hamvlsi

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
    for name in NETWORKS:
        with tempfile.TemporaryDirectory() as scratch:
            for kept, fresh in samples(name, Path(scratch)):
                kept.parent.mkdir(exist_ok=True)
                shutil.copyfile(fresh, kept)
