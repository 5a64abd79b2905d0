"""This module defines the `[chip]` and `[limits]` tables of the network file."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from hamvlsi.registry import CELL_LIBRARIES, PROCESSES, TARGETS

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
if TYPE_CHECKING:
    TargetName = str
    ProcessName = str
    LibraryName = str
else:
    TargetName, ProcessName = Literal[*TARGETS], Literal[*PROCESSES]
    LibraryName = Literal["auto", *CELL_LIBRARIES]
MAX_COPIES = 16
STATED_LIMITS = "these limits of yours"


class Table(BaseModel):
    """A table is a frozen group of settings that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Chip(Table):
    """The `[chip]` table fixes the design for every command."""

    target: TargetName = "macro"
    # The size of a Tiny Tapeout tile. By default it is the smallest that holds the chip.
    tile: Literal["auto", "1x2", "2x2", "3x2", "4x2", "6x2"] = "auto"
    process: ProcessName = "sky130"
    cells: LibraryName = "auto"
    # By default a chip is trimmed if its cells allow that.
    weights: Literal["trimmed", "fixed", "programmable"] | None = None
    pattern: Literal["own", "chain", "dense"] = "own"  # the synapses of a programmable chip
    order: Literal["optimised", "given"] = "optimised"
    effort: Positive = 1.0
    objective: Literal["crossings", "wire_length", "tracks"] = "crossings"
    seed: Annotated[int, Field(ge=0)] = 0
    # The sizing scales the area of the tail current sources that set the weights, which lowers
    # their mismatch. `hamvlsi size` chooses it.
    sizing: Annotated[float, Field(ge=0, le=64)] = 1.0
    copies: Annotated[int, Field(ge=1, le=MAX_COPIES)] = 1  # parallel copies of every device
    author: str = "Unnamed"  # for a shuttle's datasheet
    # The range is the largest value that the chip must hold for each named group of states, such as
    # {"q": 0.7}.
    range: dict[str, Positive] | None = None


class Limits(Table):
    """The `[limits]` table is the specification that a chip must meet. Errors are fractions."""

    trajectory_error: Positive = 0.02
    energy_drift: Positive = 0.01
    time_scale_error: Positive = 0.02
    final_state: Positive = 0.02
    energy_rise: Positive = 0.001
    field_error: Positive = 0.03
    frequency_error: Positive = 0.03
    min_q: Positive = 100.0
    offset: Positive = 0.1
    # A fabricated chip's error from mismatch, noise and wiring together.
    chip_error: Positive = 0.05
    min_yield: Annotated[float, Field(gt=0, lt=1)] = 0.9

    def bounds_on_chips(self, conserved: bool) -> list[str]:
        """The keys whose limits a chip's error must meet.

        A `conserved` motion is judged on its trajectory, and any other on its final state.
        """
        stated = self.model_fields_set
        keys = ["trajectory_error"] if conserved else ["trajectory_error", "final_state"]
        keys = ["chip_error"] if "chip_error" in stated else [x for x in keys if x in stated]
        return ["chip_error" if conserved else "offset", *keys]

    def not_judged(self, judged: Iterable[str], where: str) -> list[str]:
        """The verdict's line that names the user's stated limits which it did not apply, if any."""
        if keys := sorted(self.model_fields_set.difference(judged)):
            return [f"{STATED_LIMITS} {where}: {', '.join(keys)}"]
        return []

    def for_non_linear(self) -> "Limits":
        """The same limits with a non-linear model's wider defaults, which count as not stated."""
        wider: dict[str, Any] = {"trajectory_error": 0.03, "energy_drift": 0.02}
        stated = self.model_dump(exclude_unset=True)
        return self.model_construct(set(stated), **(wider | stated))
