"""Reduced networks in ngspice."""

import re
from dataclasses import replace

import numpy as np
import pytest
import sigmoid
from samples import bcsstk01, dense

from hamvlsi.circuit.testbench import auto_zeroing_chip
from hamvlsi.flow.netlist import netlist
from hamvlsi.flow.reduce import reduce
from hamvlsi.flow.verify import verify
from hamvlsi.models import load


def reduced(network, folder, **options):
    return load(reduce(replace(network, chip=sigmoid.chip(order="given")), folder, **options).path)


def verdict(network, folder, **options):
    return verify(reduced(network, folder, **options)).verdict


@pytest.mark.slow
def test_a_first_guess_leaves_a_crowded_bias_line_at_one_voltage(tmp_path):
    """Sources of 0 V join its branches, so they can differ only by the solver's round-off."""
    design = netlist(reduced(dense(32), tmp_path, keep=7)).design
    branches = re.findall(r"(?m)^V(strong_branch\d+) ", design.files[design.netlist_file])
    saved = [f"v(xchip.{net})" for net in ("strong", *branches)]
    found = design.run(auto_zeroing_chip(design).adding([], [".op"], saved)).require("operating", 1)
    assert len(branches) > 1
    assert np.ptp([found[each] for each in saved]) < 1e-9


@pytest.mark.slow
def test_the_chain_of_a_dense_network_of_32_pairs_passes(tmp_path):
    result = verdict(dense(32), tmp_path, keep=7)
    assert result.passed, result.failures


@pytest.mark.slow
def test_the_eight_lowest_modes_of_bcsstk01_pass(tmp_path):
    result = verdict(bcsstk01(), tmp_path, lowest=8)
    assert result.passed, result.failures
