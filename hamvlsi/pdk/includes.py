"""A SPICE library's text, with its includes followed as ngspice follows them."""

import functools
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hamvlsi.errors import ToolError
from hamvlsi.storage import digest

# `.include FILE`, which may be cut short to `.inc`, or `.lib FILE SECTION`, after a line's end.
INCLUDE = re.compile(
    r"""(?i)\n[ \t]*\.(?:inc\w*|(?P<lib>lib))[ \t]+(?P<file>"[^"\n]+"|'[^'\n]+'|\S+)"""
    r"(?(lib)[ \t]+(?P<section>\w+)).*"
)


def whole_section(library: Path, name: str) -> str:
    """All the text that `.lib LIBRARY NAME` stands for."""
    return expanded(section_of(library, name), library)


def section_of(library: Path, name: str) -> str:
    """The lines of one section as they stand, without comments."""
    pattern = rf"(?is)\n\.lib[ \t]+{re.escape(name)}\b[^\n]*(.*?\n)\.endl"
    if section := re.search(pattern, _without_comments(library)):
        return section[1]
    raise ToolError(f"{library} has no corner named {name!r}.")


def expanded(text: str, path: Path, within: tuple[tuple[Path, str | None], ...] = ()) -> str:
    """Text from the file `path`, with each include replaced by what it stands for."""

    def included(line: re.Match[str]) -> str:
        file, section = source = _target(path, line), line["section"]
        if source in within:
            raise ToolError(f"The model file {file} includes itself.")
        lines = section_of(file, section) if section else _without_comments(file)
        return expanded(lines, file, (*within, source)).rstrip()

    return INCLUDE.sub(included, text)


@functools.cache
def files_read(library: Path) -> tuple[Path, ...]:
    """The library, and each file that any of its sections includes, however indirectly."""
    files = [library.resolve()]
    for path in files:  # the list grows as it is read
        lines = INCLUDE.finditer(f"\n{read_model_file(path)}")
        included = dict.fromkeys(_target(path, line) for line in lines)
        files += [each for each in included if each not in files]
    return tuple(files)


def read_model_file(path: Path) -> str:
    with _reading(path):
        return path.read_text(encoding="latin-1")


def fingerprint_of(paths: Iterable[Path]) -> str:
    """A digest of these model files. Every cache key holds it, so each is read only once."""
    found = []
    for path in paths:
        with _reading(path):
            status = path.stat()
        found.append((path, status.st_size, status.st_ctime_ns))
    return _digest(*found)


@functools.cache
def _digest(*versions: tuple[Path, int, int]) -> str:
    return digest(*(read_model_file(path) for path, _, _ in versions))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ToolError(f"The model file {path} cannot be read: {error.strerror}.") from None


def _target(path: Path, line: re.Match[str]) -> Path:
    """A relative name counts from the folder of the file that holds it."""
    return (path.parent / Path(line["file"].strip("\"'")).expanduser()).resolve()


def _without_comments(path: Path) -> str:
    lines = map(str.lstrip, read_model_file(path).split("\n"))
    return "".join(f"\n{line}" for line in lines if line and line[0] != "*") + "\n"
