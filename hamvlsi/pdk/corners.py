"""The conditions that a chip meets: how it came out of the fab, and how it is run."""

import re
from dataclasses import dataclass
from typing import Any

from hamvlsi.errors import InputError
from hamvlsi.pdk.devices import BIAS_AMPS, SUPPLY_VOLTS

# The foundry's sections. A passive one gives the resistors, then the capacitors: high or low.
TRANSISTORS = ("tt", "ss", "ff", "sf", "fs")
PASSIVES = ("ll", "hh", "hl", "lh")
# By the unit that is written: the field, how many units make one of it, and the range in units.
QUANTITIES = {
    "C": ("celsius", 1, -40, 125),
    "V": ("supply_volts", 1, 1.4, 2),
    "nA": ("bias_amps", 1e9, 250, 1_000),
}


@dataclass(frozen=True)
class Corner:
    transistors: str = "tt"
    passives: str | None = None  # None is nominal
    celsius: float = 27.0
    supply_volts: float = SUPPLY_VOLTS
    bias_amps: float = BIAS_AMPS

    def __post_init__(self) -> None:
        if self.transistors not in TRANSISTORS or self.passives not in (None, *PASSIVES):
            raise InputError(f"The foundry has no corner {self.transistors}, {self.passives}.")
        for unit, (field, units, least, most) in QUANTITIES.items():
            if not least <= (value := round(getattr(self, field) * units, 9)) <= most:
                raise InputError(f"A corner takes {least} to {most} {unit}, not {value:g}.")

    @property
    def name(self) -> str:
        """What is not typical, in the form that `as_corner` reads."""
        words = [each for each in (self.transistors, self.passives) if each not in ("tt", None)]
        for unit, (field, units, *_) in QUANTITIES.items():
            if getattr(self, field) != getattr(TYPICAL, field):
                words.append(f"{getattr(self, field) * units:g}{unit}")
        return ",".join(words) or "tt"


TYPICAL = Corner()


def as_corner(corner: Corner | str) -> Corner:
    """From a name such as "ss" or "ss,hh,85C,1.62V,450nA". What is left out is typical."""
    if isinstance(corner, Corner):
        return corner
    fields: dict[str, Any] = {}
    for word in re.split(r"[,_]", str(corner)):
        field, value = _read_word(word.strip())
        if field in fields:
            raise InputError(f"The corner {corner!r} gives its {field.split('_')[0]} twice.")
        fields[field] = value
    return Corner(**fields)


def _read_word(word: str) -> tuple[str, Any]:
    if word.lower() in TRANSISTORS + PASSIVES:
        return "transistors" if word.lower() in TRANSISTORS else "passives", word.lower()
    for unit, (field, units, *_) in QUANTITIES.items():
        if number := re.fullmatch(rf"(?i)([-+]?\d+(?:\.\d*)?) ?{unit}", word):
            return field, float(number[1]) / units
    raise InputError(
        f"Unknown corner: {word!r}. Join with commas any of: the transistors "
        f"({', '.join(TRANSISTORS)}), the resistors and capacitors ({', '.join(PASSIVES)}), a "
        "temperature (85C), a supply (1.62V) and a bias (450nA)."
    )
