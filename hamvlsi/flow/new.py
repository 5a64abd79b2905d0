"""`new` writes a first network file, from the examples that ship with the package."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from hamvlsi.errors import InputError
from hamvlsi.models import Network, load
from hamvlsi.models.keys import require_known
from hamvlsi.results.started import Started
from hamvlsi.storage import write_text

EXAMPLES = Path(__file__).parents[1] / "examples"
# These stand for the models that have several examples.
FIRST_CHOICES = {
    "hamiltonian": "two_pair",
    "mechanical": "chain",
    "formula": "pendulum",
    "schrodinger": "benzene",
    "lotka-volterra": "lynx_hare",
}


def examples() -> dict[str, Path]:
    """Every example's file by its name, and one example of each model by the model's name."""
    named = {path.stem: path for path in sorted(EXAMPLES.glob("*.toml"))}
    models = {_read(path)["model"]: path for path in reversed(named.values())}
    return models | {model: named[name] for model, name in FIRST_CHOICES.items()} | named


def new(model: str, path: Path | str | None = None) -> Started:
    """Write a commented file of a model, or an example. `path` is the file or its folder."""
    known = examples()
    require_known([model], sorted(known), "model or example")
    path = Path(path or ".")
    if path.suffix != ".toml":
        path /= f"{model}.toml"
    document, text = _read(known[model]), known[model].read_text(encoding="utf-8")
    text = re.sub(r"(?m)^name = .*\n", "", text)  # the network then takes its file's name
    files = {path: text + _options(document, load(known[model]))}
    for value in document.values():
        if isinstance(value, str) and value.endswith(".csv"):
            files[path.with_name(value)] = (EXAMPLES / value).read_text(encoding="utf-8")
    for each in files:
        if each.exists():
            raise InputError(f"{each} is there already. Choose another name with -o.")
    for each, content in files.items():
        write_text(each, content)
    return Started(tuple(files), document["model"])


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def _options(document: dict[str, Any], network: Network) -> str:
    """The optional tables that the example leaves out, with their defaults, as comments."""
    lines = []
    if "run" not in document:
        lines += ["", "# How long to follow it, in your own unit of time."]
        lines += ["# [run]", "# duration = 30.0"]
    for title, table in {"chip": network.chip, "limits": network.limits}.items():
        if title not in document:
            lines += ["", f"# {table.__doc__}", f"# [{title}]"]
            lines += [f"# {key} = {json.dumps(value)}" for key, value in table if value is not None]
    return "\n".join([*lines, ""])
