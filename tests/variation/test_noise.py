"""Device noise, against ngspice's own analysis of the running chip, and against theory."""

from dataclasses import replace

import numpy as np
import pytest

import hamvlsi
from hamvlsi.circuit.deck import deck, held_at_dc
from hamvlsi.circuit.testbench import released_chip
from hamvlsi.flow.montecarlo import lot_of
from hamvlsi.spice import ngspice
from hamvlsi.variation.noise import HERTZ, measure_noise
from hamvlsi.verification.small_signal import kept_volts


def test_noise_is_what_ngspice_finds_in_the_running_oscillator(examples):
    circuit = hamvlsi.netlist(hamvlsi.load(examples / "oscillator.toml"))
    design, lot = circuit.design, lot_of(circuit)
    kept = kept_volts(design, circuit.netlist_file, circuit.files, 300)
    lines = [
        *released_chip(design, circuit.netlist_file, kept),
        "Itest 0 test 0 ac 1",
        "Rtest test 0 1",
    ]
    for nets in design.nets:
        holds = held_at_dc(f"xchip.x{nets.out}", f"xchip.{nets.sum}", f"xchip.{nets.u}", 0)
        lines += [line + " noisy=0" * line.startswith("R") for line in holds]
    lines.append(f".noise v(xchip.u0_p,xchip.u0_m) Itest lin 2 {HERTZ[14]} {HERTZ[15]}")
    text = deck("Noise", lines, ["onoise_spectrum"], 1e-4)
    volts = ngspice.run(text, circuit.files, 300).require("noise", 1)["onoise_spectrum"][0]
    noise = measure_noise(design, lot.sites, lot.fast.curves)
    own, test = 1 / design.seconds_per_unit, 2 * np.pi * HERTZ[14]
    gain = (own**2 + test**2) / (own**2 - test**2) ** 2
    found = (volts / design.cells.sigmoid.potential_volts) ** 2
    assert noise.densities[14] * gain == pytest.approx(found, rel=0.05)
    assert 3e-5 < noise.kept_volts < 2e-3  # no less than the root of 2 kT / C

    # White noise of density S makes each state walk by S t / 2 in variance.
    density, seconds = 1e-2, lot.judge.experiment.seconds[-1]
    walked = np.sqrt(density * seconds / 4) / (lot.judge.experiment.start[0] / np.sqrt(2))
    vars(lot)["spectra"] = replace(noise, densities=density + 0 * HERTZ, kept_volts=0)
    assert lot.noise_error() == pytest.approx(walked, rel=0.15)
