"""The draws, against the foundry's own library."""

from dataclasses import replace

import numpy as np
import pytest
import sigmoid

import hamvlsi
from hamvlsi.flow.montecarlo import monte_carlo_run_of
from hamvlsi.pdk.devices import Mismatched, Transistor
from hamvlsi.pdk.sky130.devices import NFET, PFET, PFET_LOW_THRESHOLD, capacitor, resistor
from hamvlsi.pdk.sky130.mismatch import draw_count, mismatch_models
from hamvlsi.pdk.sky130.models import stock_models
from hamvlsi.spice import ngspice

COPIES = 100
DEVICES = {  # with the volts on each terminal
    Transistor(NFET, 500, 1_000): (1, 0.6, 0, 0),
    Transistor(NFET, 500, 1_000, 9): (1, 0.6, 0, 0),
    Transistor(PFET, 500, 8_000, 4): (-1, -1.2, 0, 0),
    Transistor(PFET_LOW_THRESHOLD, 2_000, 1_500): (-1, -0.6, 0, 0),
    resistor(10_000): (0.1, 0, 0),
    replace(resistor(10_000), count=4): (0.1, 0, 0),
    capacitor(5_000, 5_000, 4): (0, 0),
}


def currents(instances, models):
    """The logarithm of each one's steady current or, for a capacitor, of its alternating one."""
    lines = ["* devices", ".include models", ".option keepopinfo seed=1", ".ac lin 1 1k 1k"]
    for k, (instance, volts) in enumerate(instances):
        nets = [f"n{k}_{t}" if v or not t else "0" for t, v in enumerate(volts)]
        given = " ".join(f"{key}={value}" for key, value in instance.parameters.items())
        lines.append(f"x{k} {' '.join(nets)} {instance.model} {given}")
        lines += [f"v{n} {n} 0 {v} ac 1" for n, v in zip(nets, volts, strict=True) if n != "0"]
    run = ngspice.run("\n".join([*lines, ".end\n"]), {"models": models}, 600).analyses
    names = ["operating" if volts[0] else "ac" for _, volts in instances]
    return np.log([abs(run[name][f"i(vn{k}_0)"][0]) for k, name in enumerate(names)])


def spread(device):
    """Of that logarithm, from each of our draws at one standard deviation either way."""
    ones = np.eye(draw_count(device))
    drawn = [(Mismatched(device, tuple(z)), DEVICES[device]) for z in np.r_[ones, -ones].tolist()]
    return np.linalg.norm(np.subtract(*np.split(currents(drawn, mismatch_models([device])), 2))) / 2


def test_each_device_spreads_as_in_the_stock_library():
    instances = [each for each in DEVICES.items() for _ in range(COPIES)]
    stock = currents(instances, stock_models("tt_mm")).reshape(-1, COPIES).std(axis=1, ddof=1)
    ratios = stock / [spread(device) for device in DEVICES]
    error = (2 * COPIES) ** -0.5
    assert ratios == pytest.approx(1, abs=3.5 * error)
    assert ratios.mean() == pytest.approx(1, abs=3.5 * error / np.sqrt(len(DEVICES)))


def test_the_spread_falls_as_the_root_of_all_the_fingers_area():
    one, nine, *_, plates = DEVICES
    assert spread(one) / spread(nine) == pytest.approx(3, rel=0.01)
    assert spread(plates) == pytest.approx(4.7e-3 / np.sqrt(4 * 5.15**2), rel=0.01)


def test_a_trial_depends_on_its_seed_and_number_alone():
    network = sigmoid.example("two_pair")
    monte_carlo, given = (
        monte_carlo_run_of(hamvlsi.netlist(replace(network, chip=sigmoid.chip(order=order))))
        for order in ("optimised", "given")
    )
    assert monte_carlo.design.hash != given.design.hash
    assert [(x.path, x.columns) for x in monte_carlo.instances] == [
        (x.path, x.columns) for x in given.instances
    ]
    draws = monte_carlo.draws(5, range(200))
    assert (monte_carlo.draws(5, [17])[0] == draws[17]).all()
    assert not np.isin(monte_carlo.draws(6, range(200)), draws).any()
    normal = draws / monte_carlo.sampler.sigmas
    assert (normal.mean(), normal.std()) == pytest.approx((0, 1), abs=0.02)
    assert (
        monte_carlo.sampler.noise(5, [17])[0] == monte_carlo.sampler.noise(5, range(20))[17]
    ).all()
