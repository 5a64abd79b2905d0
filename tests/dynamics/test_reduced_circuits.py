"""Reduced networks in ngspice."""

from dataclasses import replace

from samples import bcsstk01, dense

from hamvlsi.flow.reduce import reduce
from hamvlsi.flow.verify import verify
from hamvlsi.models import Chip, load


def verdict(network, folder, **options):
    path = reduce(replace(network, chip=Chip(order="given")), folder, **options).path
    return verify(load(path)).verdict


def test_the_chain_of_a_dense_network_of_32_pairs_passes(tmp_path):
    result = verdict(dense(32), tmp_path, keep=7)
    assert result.passed, result.failures


def test_the_eight_lowest_modes_of_bcsstk01_pass(tmp_path):
    result = verdict(bcsstk01(), tmp_path, lowest=8)
    assert result.passed, result.failures
