"""The `[chip]` and `[limits]` tables."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
MOST_COPIES = 16
STATED_LIMITS = "these limits of yours"


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Chip(Table):
    """What fixes the design, for every command."""

    target: Literal["macro", "tinytapeout"] = "macro"
    order: Literal["optimised", "given"] = "optimised"
    effort: Positive = 1.0
    objective: Literal["crossings", "wire_length", "tracks"] = "crossings"
    seed: Annotated[int, Field(ge=0)] = 0
    # The area of the tails that set the weights, against their mismatch. See `hamvlsi size`.
    sizing: Annotated[float, Field(ge=0, le=64)] = 1.0
    copies: Annotated[int, Field(ge=1, le=MOST_COPIES)] = 1  # of every device, in parallel
    author: str = "Unnamed"  # for a shuttle's datasheet
    # The largest size that the chip must hold of each named group of states, such as {"q": 0.7}.
    range: dict[str, Positive] | None = None


class Limits(Table):
    """What a chip must meet to pass. Errors are fractions."""

    trajectory_error: Positive = 0.02
    energy_drift: Positive = 0.01
    time_scale_error: Positive = 0.02
    final_state: Positive = 0.02
    energy_rise: Positive = 0.001
    field_error: Positive = 0.03
    frequency_error: Positive = 0.03
    min_q: Positive = 100.0
    offset: Positive = 0.1
    chip_error: Positive = 0.05  # of a fabricated chip: its mismatch, noise and wiring together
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
        """A line for a verdict's omissions, if it leaves out any limit that the user stated."""
        if keys := sorted(self.model_fields_set.difference(judged)):
            return [f"{STATED_LIMITS} {where}: {', '.join(keys)}"]
        return []

    def for_non_linear(self) -> "Limits":
        """With a non-linear model's defaults, which still count as not stated."""
        wider: dict[str, Any] = {"trajectory_error": 0.03, "energy_drift": 0.02}
        stated = self.model_dump(exclude_unset=True)
        return self.model_construct(set(stated), **(wider | stated))
