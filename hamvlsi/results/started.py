"""The result of `new`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hamvlsi.results.result import Result


@dataclass(frozen=True, repr=False)
class Started(Result):
    """A started project is a first network file, with any matrix files that it names."""

    files: tuple[Path, ...]  # the network file first
    model: str

    def to_json(self) -> dict[str, Any]:
        network, *matrices = (str(path.absolute()) for path in self.files)
        return {"network": network, "matrices": matrices, "model": self.model}
