"""The base class of every command's result."""

from abc import ABC, abstractmethod
from keyword import iskeyword
from pkgutil import resolve_name
from typing import Any

# `report` is above this package, so its notebook view is named here and imported on first use.
NOTEBOOK_VIEW = "hamvlsi.report.datasheet:fragment"
# A repr shows the first few of these JSON keys that the result has.
REPR_KEYS = (
    *("name", "passed", "yield", "trajectory_error", "area_um2", "kind", "model", "crossings"),
    *("synapses", "synapses_before", "synapses_after", "samples"),
)
MAX_REPR_KEYS = 4


class Result(ABC):
    """A result is a frozen value that has the top-level keys of its JSON as attributes."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """The object that the command prints with `--json`."""

    def __getattr__(self, name: str) -> Any:
        """Python calls this only for a name that the class lacks. `yield` is spelt `yield_`."""
        if not name.startswith("_") and name not in dir(type(self)):
            figures = {_attribute(key): value for key, value in self.to_json().items()}
            if name in figures:
                return figures[name]
        return object.__getattribute__(self, name)  # raises Python's usual error

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *map(_attribute, self.to_json())})

    def __repr__(self) -> str:
        figures = self.to_json()
        keys = [key for key in REPR_KEYS if figures.get(key) is not None][:MAX_REPR_KEYS]
        shown = (f"{_attribute(key)}={_brief(figures[key])}" for key in keys)
        return f"<{' '.join([type(self).__name__, *shown])}>"

    def _repr_html_(self) -> str:
        return resolve_name(NOTEBOOK_VIEW)(self)


def _attribute(key: str) -> str:
    return f"{key}_" if iskeyword(key) else key


def _brief(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else repr(value)
