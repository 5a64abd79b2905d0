"""Tiny Tapeout's template repository for analog projects, which a submission is written over."""

from importlib.resources import files
from pathlib import Path

from hamvlsi.storage import sha256

LICENCE_FILE = "LICENSE"
# The files that a project replaces, as they are in ttsky-analog-template of May 2026.
PLACEHOLDERS_SHA256 = {
    "info.yaml": "65487e6334306aadd78a304cf3c97f4d6eab3027b03eaad473ced21aad9b04d5",
    "src/project.v": "073ab762ed5869385245de38a727c30728b855a9581c143bebaa216076d05f9d",
    "docs/info.md": "5136c8e93ed18107c6524a964cfe46f72282f02b6c6b83790e35ffad7a873b8a",
}


def licence() -> str:
    """Apache 2.0 is the template's licence, and the shuttle's terms ask for it or its like."""
    return files(__package__).joinpath("apache-2.0.txt").read_text(encoding="utf-8")


def placeholders_in(folder: Path) -> list[str]:
    """The template's own files in the folder, if nobody has edited them."""
    found = (name for name in PLACEHOLDERS_SHA256 if (folder / name).is_file())
    return [name for name in found if sha256(folder / name) == PLACEHOLDERS_SHA256[name]]
