import re
import tomllib

import pytest
from samples import ROOT

from hamvlsi.models import Chip, Limits, load

PAGE = (ROOT / "docs/network-file.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", ["network-file", "reduction"])
def test_the_python_snippet_runs(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], {})


def test_the_sample_file_loads(tmp_path):
    (tmp_path / "a.toml").write_text(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])
    assert load(tmp_path / "a.toml").system.pairs == 3


def test_the_defaults_are_the_ones_listed():
    for key, default in (Chip().model_dump(exclude={"range"}) | Limits().model_dump()).items():
        listed = re.search(rf"\| `{key}` \| `?(.*?)`? \|", PAGE)[1]
        assert tomllib.loads(f"value = {listed}")["value"] == default
