"""The worse of the two mismatch models, against ngspice's Monte Carlo on the stock libraries."""

from dataclasses import replace

import numpy as np
import pytest

from hamvlsi.pdk.corners import as_corner
from hamvlsi.pdk.devices import Mismatched, Transistor
from hamvlsi.pdk.includes import whole_section
from hamvlsi.pdk.sky130.devices import NFET, PFET, PFET_LOW_THRESHOLD, capacitor, resistor
from hamvlsi.pdk.sky130.library import binned_library
from hamvlsi.pdk.sky130.mismatch import draw_count, mismatch_models
from hamvlsi.pdk.sky130.process import SKY130
from hamvlsi.spice import ngspice
from hamvlsi.variation.binned import worse_sigmas
from hamvlsi.variation.instances import DeviceInstance

COPIES = 100
PAIR = Transistor(NFET, 3_600, 1_500, 4)
WORSE_WHEN_BINNED = [  # with the volts on each terminal
    (PAIR, (0.64, 0.36, 0, 0)),  # in weak inversion
    (Transistor(NFET, 500, 5_000), (0.64, 0.5, 0, -0.2)),
    (Transistor(PFET, 2_000, 1_000, 2), (-0.64, -0.8, 0, 0)),
    (Transistor(PFET_LOW_THRESHOLD, 1_000, 8_000), (-0.64, -0.8, 0, 0)),  # in strong inversion
    (capacitor(5_000, 5_000, 4), (0, 0)),
]
WORSE_WHEN_CONTINUOUS = [
    (Transistor(NFET, 700, 17_500, 2), (0.64, 0.9, 0, 0)),  # in strong inversion
    (replace(resistor(10_000), count=4), (0.1, 0, 0)),
]


def factors(cases, corner=SKY130.typical):
    """A list for each device, with one factor for each of its draws."""
    instances, volts, first = [], {}, 0
    for k, (device, terminals) in enumerate(cases):
        nets = {f"n{k}_{t}": each for t, each in enumerate(terminals)}
        draws = range(first, first := first + draw_count(device))
        instances.append(DeviceInstance(f"x{k}", "", device, tuple(nets), draws))
        volts |= nets
    found = worse_sigmas(instances, volts, corner)
    assert len(found) == first
    return [found[site.columns].tolist() for site in instances]


def log_currents(instances, models):
    """Each instance is a model, its parameters and its volts. A capacitor's current alternates."""
    lines = ["* devices", ".include models", ".option keepopinfo seed=1", ".ac lin 1 1k 1k"]
    for k, (model, parameters, volts) in enumerate(instances):
        nets = [f"n{k}_{t}" if v or not t else "0" for t, v in enumerate(volts)]
        given = " ".join(f"{key}={value}" for key, value in parameters.items())
        lines.append(f"x{k} {' '.join(nets)} {model} {given}")
        lines += [f"v{n} {n} 0 {v} ac 1" for n, v in zip(nets, volts, strict=True) if n != "0"]
    run = ngspice.run("\n".join([*lines, ".end\n"]), {"models": models}, 600).analyses
    names = ["operating" if volts[0] else "ac" for *_, volts in instances]
    return np.log([abs(run[name][f"i(vn{k}_0)"][0]) for k, name in enumerate(names)])


def drawn_spread(device, volts, factor):
    """Of the logarithm of the current, with each of our draws at its factor either way."""
    draws = np.r_[np.diag(factor), -np.diag(factor)].tolist()
    instances = [(device.model, Mismatched(device, tuple(z)).parameters, volts) for z in draws]
    up, down = np.split(log_currents(instances, mismatch_models([device])), 2)
    return np.linalg.norm(up - down) / 2


def test_each_device_gets_the_larger_spread():
    cases = WORSE_WHEN_BINNED + WORSE_WHEN_CONTINUOUS
    # The binned library's capacitor takes its count as mf.
    instances = [
        (device.model, device.parameters | {"mf": device.count}, volts)
        for device, volts in cases
        for _ in range(COPIES)
    ]
    # `.lib` would take half a minute, over the other corners' files
    stock = log_currents(instances, whole_section(binned_library(), "tt_mm"))
    found = factors(cases)
    ours = [drawn_spread(*case, factor) for case, factor in zip(cases, found, strict=True)]
    ratios = stock.reshape(-1, COPIES).std(axis=1, ddof=1) / ours
    count, error = len(WORSE_WHEN_BINNED), (2 * COPIES) ** -0.5
    assert ratios[:count] == pytest.approx(1, abs=3 * error)
    assert ratios[:count].mean() == pytest.approx(1, abs=3 * error / np.sqrt(count))
    assert min(map(min, found[:count])) > 1
    assert max(ratios[count:]) < 1
    assert found[count:] == [[1], [1, 1]]


@pytest.mark.parametrize("corner", ["tt", "ss,hh,85C"])
def test_the_factors_follow_from_the_foundrys_coefficients(corner):
    """Deep in weak inversion, voff (7 mV um) acts as the threshold (3.356 mV um) does."""
    plates = capacitor(20_000, 20_000)
    cases = [(replace(PAIR, count=count), (0.64, 0.2, 0, 0)) for count in (1, 9)]
    cases += [(replace(plates, count=count), (0, 0)) for count in (1, 9)]
    one, nine, *capacitors = np.ravel(factors(cases, as_corner(corner, SKY130)))
    assert one == pytest.approx(np.hypot(7, 3.356) / 3.356, rel=0.1)
    assert nine == pytest.approx(one, rel=0.01)
    assert capacitors == pytest.approx([2.8 / 0.47] * 2, rel=0.02)


def test_a_device_is_not_tried_at_voltages_that_it_never_sees():
    """In this corner, this size's bin has no solution once its gate is 1.7 V above its source."""
    case = Transistor(NFET, 420, 20_000), (0.64, 0.7, 0, -0.6)
    ((factor,),) = factors([case], as_corner("ss,-40C", SKY130))
    assert 1 < factor < np.hypot(7, 3.356) / 3.356
