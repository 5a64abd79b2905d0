"""The linear cells in a Tiny Tapeout tile, and its bench sheet."""

import re

import numpy as np
import pytest
from linear_chips import circuit, drawn, faults, network

import hamvlsi
from hamvlsi import checks
from hamvlsi.cells.linear.sequence import READ_SECONDS

TILE = {"target": "tinytapeout"}


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    built = circuit("chain", **TILE)
    return built.design.hardware, drawn(built, tmp_path_factory.mktemp("chain"))[1]


def test_a_trimmed_chain_of_four_fits_and_is_clean(chain):
    hardware, gds = chain
    assert hardware.register_bits > 40
    assert faults(hardware, gds) == ()


def test_it_pays_for_four_analog_pins_and_drives_its_one_output(chain):
    hardware, gds = chain
    assert [pin for pin in hardware.pins.values() if pin.startswith("ua")] == [
        f"ua[{k}]" for k in range(4)
    ]
    assert len(set(hardware.pins.values())) == len(hardware.pins)
    # The next output is tied to ground, so a netlist that drove it would not match.
    wrong = hardware.netlist.replace(hardware.pins["scan_out"], "uo_out[1]")
    assert not checks.lvs(gds, hardware.name, wrong).match


@pytest.mark.parametrize(("pairs", "known_by"), [(5, "It takes"), (8, "It has 16 neurons")])
def test_a_longer_chain_is_refused_with_its_size(pairs, known_by):
    with pytest.raises(hamvlsi.InputError, match=f"tile. {known_by}.* too wide") as refusal:
        hamvlsi.netlist(network(pairs, **TILE, tile="2x2"), must_fit=True)
    assert "--sizing" not in str(refusal.value)


def numbers(sheet, heading):
    """The numbers of the table whose headings begin so."""
    rows = sheet.partition(f"| state | address | {heading} |")[2].partition("\n\n")[0]
    return np.array([row.split("|")[3:-1] for row in rows.splitlines()[2:]], float)


def test_the_bench_sheet_gives_what_the_testbench_does():
    built = circuit("oscillator", **TILE)
    design, start = built.design, built.ideal.start
    texts = built.target.texts(built.network, design, built.ideal)
    sheet = texts["bench_sheet"]
    assert "nominal chip" in sheet and f"\n       {design.register}\n" in sheet
    assert not re.search("nA|rst_n|Cancel the offsets", sheet)
    assert "analog_pins: 4" in texts["info"] and 'uo[0]: "the register' in texts["info"]

    strobe_us = int(re.search(r"raise `ui_in\[7\]` for (\d+) us", sheet)[1])
    assert 0 <= strobe_us - design.sequencer().load_seconds * 1e6 < 1
    assert int(re.search(r"wait (\d+) us", sheet)[1]) >= READ_SECONDS * 1e6
    *_, plus, minus = numbers(sheet, "offset").T
    volts = design.start_volts(design.scaling.to_sigmoid(start))
    assert plus - minus == pytest.approx(volts, abs=1e-5)
    assert numbers(sheet, "volts") @ np.r_[1, start] == pytest.approx(volts, abs=1e-5)

    shown = np.array([0.3, -0.2])
    wanted = design.state_map.apply(shown / design.volts_per_unit + design.scaling.centre)
    assert numbers(sheet, "constant") @ np.r_[1, shown] == pytest.approx(wanted, rel=1e-4)
