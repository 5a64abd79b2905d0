"""A network as the user gave it: its equations, its start, and what is asked of the chip."""

from dataclasses import dataclass, field

from hamvlsi.models.settings import Chip, Limits
from hamvlsi.models.system import Floats, System


@dataclass(frozen=True, eq=False)
class Network:
    name: str
    model: str
    system: System
    start: Floats | None = None
    duration: float | None = None  # in the network's own time unit
    chip: Chip = field(default_factory=Chip)
    limits: Limits = field(default_factory=Limits)
