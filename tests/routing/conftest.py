import pytest


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    """So that every test searches, and none reads an earlier answer."""
    monkeypatch.setenv("HAMVLSI_CACHE", str(tmp_path / "cache"))
