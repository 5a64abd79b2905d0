import uuid
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Two worker processes on loopback. Their cache is a file, so they share none of ours."""
    from distributed import LocalCluster

    no_cache = tmp_path_factory.mktemp("workers") / "file"
    no_cache.touch()
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        env={"HAMVLSI_CACHE": str(no_cache), "PDK_ROOT": ""},
    ) as started:
        yield started


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[2] / "examples"


@pytest.fixture
def fresh_seed():
    """One whose trials no earlier run has kept."""
    return uuid.uuid4().int % 2**60
