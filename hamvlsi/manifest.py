"""The record, in each output folder, of which network each file was written for."""

import json
import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hamvlsi.errors import InputError
from hamvlsi.progress import LOG
from hamvlsi.storage import is_signed, sha256, when_written, write_text

MANIFEST_FILE = ".hamvlsi.json"
# A CSV has no room for a signature, nor has a sign-off log. Where the manifest is missing, a signed
# file that is always written with it shows that it may be ours.
WRITTEN_WITH = {
    r"(.*)_(?:ideal|original)\.csv": r"\1_ideal.png",
    r"(.*_verify)\.csv": r"\1.png",
    r"(.*)waveforms\.csv": r"\1models.spice",
    r"signoff/.*": "signoff/schematic.spice",
}

_updating = threading.Lock()


class Entry(NamedTuple):
    network: str | None  # its name; None for a file that all the networks in the folder share
    inputs: str  # stands for all that the file was made from
    sha256: str | None = None  # of a file that has no signature


class Manifest:
    """As it was when it was read. Its keys are paths relative to the folder."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.entries = folder, dict[str, Entry]()
        if (path := folder / MANIFEST_FILE).is_file():
            try:
                files = json.loads(path.read_bytes())["files"]
                self.entries = {name: Entry(**each) for name, each in files.items()}
            except (ValueError, LookupError, TypeError, AttributeError):
                raise InputError(f"{path} is damaged. Delete it, and run again.") from None
        self.entries = {name: each for name, each in self.entries.items() if self._holds(name)}

    def _holds(self, name: str) -> bool:
        inside = not Path(name).is_absolute() and ".." not in Path(name).parts
        return inside and (self.folder / name).is_file()

    def entry(self, name: str) -> Entry | None:
        """On some file systems, names that differ only in case are one file."""
        path = self.folder / name
        if not path.exists():
            return None
        alike = (other for other in self.entries if other.lower() == name.lower())
        return next((self.entries[x] for x in alike if path.samefile(self.folder / x)), None)

    def other_owner(self, name: str, network: str) -> str | None:
        entry = self.entry(name)
        return entry.network if entry and entry.network != network else None

    def is_ours(self, name: str) -> bool:
        """Whether hamvlsi wrote the file: it is signed, or is byte for byte as recorded."""
        path, entry = self.folder / name, self.entry(name)
        if entry and entry.sha256:
            return entry.sha256 == sha256(path)
        return is_signed(path)

    def set_aside(self, name: str) -> bool:
        """Renames an unrecorded file that may be ours, since it may as well be the user's."""
        path, backup = self.folder / name, self.folder / f"{name}.bak"
        if self.entry(name) or backup.exists() or not path.is_file():
            return False
        for pattern, template in WRITTEN_WITH.items():
            if match := re.fullmatch(pattern, name):
                companion = match.expand(template)
                if is_signed(self.folder / companion) and not self.entry(companion):
                    LOG.info("Kept the earlier %s as %s", path, backup.name)
                    path.rename(backup)
                    return True
        return False

    def adopt(self, name: str, network: str) -> None:
        """Takes a file as this network's own, so that it may be replaced."""
        _record(self.folder, name, Entry(network, ""))

    def require_free(self, name: str) -> Path:
        """A path that holds nothing of the user's."""
        path = self.folder / name
        if path.exists() and not self.is_ours(name) and not self.set_aside(name):
            raise InputError(
                f"{path} was not written by hamvlsi, or has been edited since. Move it, or "
                "choose another folder."
            )
        return path

    def claim(self, name: str, entry: Entry) -> Path:
        """A path that this network may write to. It is recorded once it is written."""
        path = self.require_free(name)
        if entry.network and (owner := self.other_owner(name, entry.network)):
            raise InputError(
                f"{path} belongs to the network {owner!r}, and this one is {entry.network!r}. "
                "Choose another folder with -o."
            )
        when_written(path, lambda: _record(self.folder, name, entry))
        return path

    def remove(self, name: str, network: str) -> None:
        """Deletes the file if hamvlsi wrote it for this network, and its folder if that is all."""
        path = self.folder / name
        if not path.is_file() or self.other_owner(name, network):
            return
        if not self.is_ours(name):
            self.set_aside(name)
            return
        path.unlink()
        if path.parent != self.folder:
            with suppress(OSError):  # it is not empty
                path.parent.rmdir()


def _record(folder: Path, name: str, entry: Entry) -> None:
    path = folder / name
    if not is_signed(path):
        entry = entry._replace(sha256=sha256(path))
    with _updating:
        entries = Manifest(folder).entries | {name: entry}
        files = {key: entries[key]._asdict() for key in sorted(entries)}
        text = json.dumps({"written_by": "hamvlsi", "files": files}, indent=1)
        try:
            write_text(folder / MANIFEST_FILE, text + "\n")
        except OSError:
            if entry.sha256:  # the next run would take it for the user's
                path.unlink()
            raise
