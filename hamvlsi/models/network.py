"""This module defines `Network`, which every command takes."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from hamvlsi.contents import digest_of
from hamvlsi.errors import InputError
from hamvlsi.manifest import Entry, Manifest
from hamvlsi.models.settings import Chip, Limits
from hamvlsi.models.state_map import PopulationMap, StateMap
from hamvlsi.models.system import Floats, System
from hamvlsi.storage import digest


class Definition(NamedTuple):
    """A definition is the model and the checked values that a network was built from."""

    model: str
    keys: dict[str, Any]  # by the names of the model function's parameters


@dataclass(frozen=True, eq=False)
class Network:
    """A network is the user's equations, with their initial state and the chip's settings."""

    name: str
    model: str
    system: System
    start: Floats | None = None
    duration: float | None = None  # in the network's own time unit
    chip: Chip = field(default_factory=Chip)
    limits: Limits = field(default_factory=Limits)
    original: StateMap | None = None  # maps its states to those of the network it was reduced from
    sources: tuple[Path, ...] = ()  # the files it was read from
    patterns: Floats | None = None  # a memory's stored patterns, as one row of signs each
    definition: Definition | None = field(default=None, repr=False)  # what `save` writes
    further_starts: tuple[Floats, ...] = ()

    @property
    def starts(self) -> tuple[Floats, ...]:
        """Every initial state that the chip must hold. `start` is the first."""
        return () if self.start is None else (self.start, *self.further_starts)

    @property
    def stated_window(self) -> float | None:
        """The duration or, if none is given, the end of the longest record."""
        ends = [drive.signal.end for drive in self.system.drives if drive.signal.end]
        return self.duration or max(ends, default=None)

    @property
    def identifier(self) -> str:
        """The name, made safe for SPICE, GDS, Verilog and file names."""
        if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", self.name):
            return self.name
        letters = unicodedata.normalize("NFKD", self.name)
        plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
        words = "_".join(re.findall(r"[A-Za-z0-9]+", plain))[:64]
        return words if words[:1].isalpha() else f"network_{words}".rstrip("_")

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the network, without the sizing and the copies, which `size` chooses."""
        chip = self.chip.model_dump(exclude={"sizing", "copies"})
        return digest_of([replace(self, chip=Chip(), sources=(), definition=None), chip])

    def listed(self, state: Floats) -> dict[str, list[float]]:
        """List a state by group, with the populations x if it stands for those."""
        if isinstance(self.original, PopulationMap):
            return {"x": self.original.apply(state).tolist()} | self.system.listed(state)
        return self.system.listed(state)

    def require_start(self) -> Floats:
        if self.start is None:
            names = (" and " if self.system.exponentials else " or ").join(self.system.names)
            names = "x" if isinstance(self.original, PopulationMap) else names
            raise InputError(
                f"The network has no initial state. Give {names}: in a file, under [initial]."
            )
        return self.start

    def output(self, folder: Path, file_name: str) -> Path:
        """Claim a path that is free, or holds a file that hamvlsi wrote for this network."""
        path = folder / file_name
        if path.exists() and any(s.exists() and path.samefile(s) for s in self.sources):
            raise InputError(f"{path} is an input of this network. Choose another folder with -o.")
        return Manifest(folder).claim(file_name, Entry(self.name, self.fingerprint))

    def default_folder(self) -> Path:
        """The folder out/NAME, with a digest of the name added if another name could share it."""
        usual = Path("out", self.identifier)
        own = Path("out", f"{self.identifier}_{digest(ascii(self.name))[:8]}")
        if own.exists() or not (self.name.isascii() or re.search("[A-Za-z]", self.name)):
            return own
        owners = {each.network for each in Manifest(usual).entries.values() if each.network}
        taken = {replace(self, name=owner).identifier.lower() for owner in owners}
        return own if self.name not in owners and self.identifier.lower() in taken else usual
