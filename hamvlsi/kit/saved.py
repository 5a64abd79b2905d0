"""One chip's calibration as a versioned file."""

from dataclasses import dataclass, fields, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError

from hamvlsi.cells.linear.design import LinearDesign
from hamvlsi.errors import InputError
from hamvlsi.kit.values import Values, calibration_from
from hamvlsi.models.text import read_text
from hamvlsi.storage import write_json

FORMAT = 1
Numbers = FiniteFloat | list[FiniteFloat] | list[list[FiniteFloat]]


class SimulatedChip(BaseModel):
    """A simulated chip is named as `montecarlo` names it."""

    model_config = ConfigDict(frozen=True)
    seed: int
    trial: int
    corner: str

    def __str__(self) -> str:
        return f"the simulated chip {self.trial} of seed {self.seed}, in the corner {self.corner}"


class _Versioned(BaseModel):
    format: int


class _Document(_Versioned):
    release: str  # of hamvlsi
    name: str
    design_hash: str
    simulated: SimulatedChip | None
    common_volts: FiniteFloat
    droop_volts_a_second: FiniteFloat
    runs: int
    values: dict[str, Numbers]


@dataclass(frozen=True, eq=False)
class SavedCalibration:
    """A saved calibration is all that the bench has learnt of one fabricated chip."""

    name: str
    design_hash: str
    simulated: SimulatedChip | None  # None for a real chip
    common_volts: float
    droop_volts_a_second: float
    runs: int
    values: Values
    release: str = version("hamvlsi")

    def save(self, path: Path | str) -> Path:
        document = {"format": FORMAT} | {x.name: getattr(self, x.name) for x in fields(self)}
        document["simulated"] = self.simulated and self.simulated.model_dump()
        return write_json(Path(path), document, indent=1)

    @staticmethod
    def load(path: Path | str) -> "SavedCalibration":
        text = read_text(Path(path))
        try:
            if _Versioned.model_validate_json(text).format > FORMAT:
                raise InputError(f"{path} is from a later release of hamvlsi. Upgrade to open it.")
            found: dict[str, Any] = dict(_Document.model_validate_json(text))
            found["values"] = {name: np.array(x, float) for name, x in found["values"].items()}
        except (ValidationError, ValueError):
            raise InputError(
                f"{path} is damaged, or is no calibration. Give a file that `calibrate` wrote."
            ) from None
        del found["format"]
        return SavedCalibration(**found)

    def applied_to(self, design: LinearDesign) -> LinearDesign:
        """The design as this chip runs it."""
        if design.hash != self.design_hash:
            raise InputError(
                f"The calibration is of {self.name}, whose design is {self.design_hash}, and this "
                f"design is {design.hash}. Use the network and the [chip] table that the chip was "
                f"made from, with hamvlsi {self.release} if that is an earlier release."
            )
        if (given := calibration_from(self.values, self.runs, design)) is None:
            raise InputError(
                f"The calibration of {self.name} is damaged. Calibrate the chip again."
            )
        return replace(design, given=given, on_bench=True)


def opened(
    given: SavedCalibration | Path | str, simulated: SimulatedChip | None
) -> SavedCalibration:
    """The calibration, which must be of this simulated chip, or else of a real one."""
    found = given if isinstance(given, SavedCalibration) else SavedCalibration.load(given)
    if found.simulated != simulated:
        raise InputError(
            f"The calibration is of {found.simulated or 'a real chip'}, and the bench has "
            f"{simulated or 'a real chip'}. Each chip needs its own."
        )
    return found
