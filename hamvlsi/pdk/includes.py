"""A SPICE library's text, with its includes followed as ngspice follows them."""

import re
from pathlib import Path

from hamvlsi.errors import ToolError

FILE = r"""(?P<file>"[^"\n]+"|'[^'\n]+'|\S+)"""
INCLUDE = re.compile(rf"(?im)^\.(?:inc\w*|(?P<lib>lib))[ \t]+{FILE}(?(lib)[ \t]+(?P<name>\w+)).*\n")


def section_text(library: Path, name: str) -> str:
    """What `.lib LIBRARY NAME` stands for, without comment lines."""
    return _expanded(library, name, ())


def files_read(library: Path) -> list[Path]:
    """The library, and each file that any of its sections includes, however indirectly."""
    files = [library.resolve()]
    for path in files:  # the list grows as it is read
        included = dict.fromkeys(_target(path, line) for line in INCLUDE.finditer(_text(path)))
        files += [each for each in included if each not in files]
    return files


def _expanded(path: Path, name: str | None, outer: tuple[tuple[Path, str | None], ...]) -> str:
    if (path, name) in outer:
        raise ToolError(f"The model file {path} includes itself.")
    text = _text(path)
    if name is not None:
        section = re.search(rf"(?ims)^\.lib[ \t]+{re.escape(name)}[ \t]*\n(.*?)^\.endl", text)
        if section is None:
            raise ToolError(f"{path} has no corner named {name!r}.")
        text = section[1]
    within = (*outer, (path, name))
    return INCLUDE.sub(lambda line: _expanded(_target(path, line), line["name"], within), text)


def _target(path: Path, line: re.Match[str]) -> Path:
    """A relative name counts from the folder of the file that holds it."""
    return (path.parent / Path(line["file"].strip("\"'")).expanduser()).resolve()


def _text(path: Path) -> str:
    try:
        lines = path.read_text(encoding="latin-1").split("\n")
    except OSError as error:
        raise ToolError(f"The model file {path} cannot be read: {error.strerror}.") from None
    return "".join(f"{line}\n" for line in map(str.lstrip, lines) if line and line[0] != "*")
