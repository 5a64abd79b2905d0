"""A network as the user gave it: its equations, its start, and what is asked of the chip."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from hamvlsi.errors import InputError
from hamvlsi.models.settings import Chip, Limits
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import Floats, System
from hamvlsi.storage import is_ours


@dataclass(frozen=True, eq=False)
class Network:
    name: str
    model: str
    system: System
    start: Floats | None = None
    duration: float | None = None  # in the network's own time unit
    chip: Chip = field(default_factory=Chip)
    limits: Limits = field(default_factory=Limits)
    original: StateMap | None = None  # leads back to the network that this one was reduced from
    sources: tuple[Path, ...] = ()  # the files it was read from
    patterns: Floats | None = None  # that a memory stores: a row of signs for each, by node

    @property
    def identifier(self) -> str:
        """The name, made safe for SPICE, GDS, Verilog and file names."""
        if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", self.name):
            return self.name
        letters = unicodedata.normalize("NFKD", self.name)
        plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
        words = "_".join(re.findall(r"[A-Za-z0-9]+", plain))[:64]
        return words if words[:1].isalpha() else f"network_{words}".rstrip("_")

    def require_start(self) -> Floats:
        if self.start is None:
            names = (" and " if self.system.exponentials else " or ").join(self.system.names)
            raise InputError(
                f"The network has no initial state. Give {names}: in a file, under [initial]."
            )
        return self.start

    def output(self, folder: Path, file_name: str) -> Path:
        """A path to write to: it is free, or holds a file that hamvlsi wrote and has not read."""
        path = folder / file_name
        if path.exists() and any(s.exists() and path.samefile(s) for s in self.sources):
            raise InputError(f"{path} is an input of this network. Choose another folder with -o.")
        if not is_ours(path):
            raise InputError(
                f"{path} was not written by hamvlsi. Move it, or choose another folder."
            )
        return path
