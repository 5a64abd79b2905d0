"""A network as the user gave it: its equations, its start, and what is asked of the chip."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from hamvlsi.errors import InputError
from hamvlsi.manifest import Entry, Manifest
from hamvlsi.models.contents import digest_of
from hamvlsi.models.settings import Chip, Limits
from hamvlsi.models.state_map import StateMap
from hamvlsi.models.system import Floats, System
from hamvlsi.storage import digest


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

    @cached_property
    def fingerprint(self) -> str:
        """Changes with all but the sizing and the copies, which `size` chooses."""
        chip = self.chip.model_dump(exclude={"sizing", "copies"})
        return digest_of([replace(self, chip=Chip(), sources=()), chip])

    def require_start(self) -> Floats:
        if self.start is None:
            names = (" and " if self.system.exponentials else " or ").join(self.system.names)
            raise InputError(
                f"The network has no initial state. Give {names}: in a file, under [initial]."
            )
        return self.start

    def output(self, folder: Path, file_name: str) -> Path:
        """A path to write to: it is free, or holds a file that hamvlsi wrote for this network."""
        path = folder / file_name
        if path.exists() and any(s.exists() and path.samefile(s) for s in self.sources):
            raise InputError(f"{path} is an input of this network. Choose another folder with -o.")
        return Manifest(folder).claim(file_name, Entry(self.name, self.fingerprint))

    def default_folder(self) -> Path:
        """out/NAME, with a digest of the name after it if another name could have that folder."""
        usual = Path("out", self.identifier)
        own = Path("out", f"{self.identifier}_{digest(ascii(self.name))[:8]}")
        if own.exists() or not (self.name.isascii() or re.search("[A-Za-z]", self.name)):
            return own
        owners = {each.network for each in Manifest(usual).entries.values() if each.network}
        taken = {replace(self, name=owner).identifier.lower() for owner in owners}
        return own if self.name not in owners and self.identifier.lower() in taken else usual
