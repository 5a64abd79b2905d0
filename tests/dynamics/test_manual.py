import re
import tomllib

from samples import ROOT

from hamvlsi.models import Chip, Limits

PAGE = (ROOT / "docs/network-file.md").read_text(encoding="utf-8")


def test_the_defaults_are_the_ones_listed():
    defaults = Chip().model_dump(exclude_none=True) | Limits().model_dump(exclude_none=True)
    for key, default in defaults.items():
        listed = re.search(rf"\| `{key}` \| `?(.*?)`? \|", PAGE)[1]
        assert tomllib.loads(f"value = {listed}")["value"] == default
