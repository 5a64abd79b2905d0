"""The one cache of results, which are kept under all their inputs and the code that made them."""

import functools
import pickle
import re
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from hamvlsi.contents import contents
from hamvlsi.storage import cache_folder, digest, replacing

Function = TypeVar("Function", bound=Callable[..., Any])
Value = TypeVar("Value")

SOURCE = Path(__file__).parent
# It begins with a literal, which is found many times as fast as the start of a line.
IMPORT = re.compile(
    r" hamvlsi(?:(?<=from hamvlsi)|(?<=import hamvlsi))(?:\.(\w+)| import (\([^)]*|.*))"
)

_computing: dict[Path, threading.Lock] = {}


class cached_property(functools.cached_property[Value]):
    """A cached property that may wait for ngspice.

    Python 3.11 has one lock for all the objects with such a property, so corners would take turns.
    """

    def __init__(self, function: Callable[[Any], Value]) -> None:
        super().__init__(function)
        self.lock = nullcontext()


def cached(*tools: Callable[[], str]) -> Callable[[Function], Function]:
    """Keeps the results of a function that depends on nothing but its arguments and `tools`.

    Each of those gives the fingerprint of an outside program.
    """

    def decorate(function: Any) -> Any:
        @functools.wraps(function)
        def with_cache(*inputs: Any) -> Any:
            entry = entry_for(function.__name__, function, inputs, [tool() for tool in tools])
            with _computing.setdefault(entry, threading.Lock()):  # another thread may be at it
                with suppress(LookupError):
                    return read_entry(entry)
                write_entry(entry, result := function(*inputs))
                return result

        return with_cache

    return cast(Callable[[Function], Function], decorate)


def entry_for(folder: str, *inputs: Any) -> Path:
    """The file for a result of these inputs. It changes with any code of ours that they name."""
    parts, packages = [], set()
    for each in contents(inputs):
        if not isinstance(each, str | bytes):  # a class or a function
            home, _, inner = each.__module__.partition(".")
            if home == SOURCE.name:
                packages.add(inner.partition(".")[0])
            each = f"{each.__module__}.{each.__qualname__}"
        parts.append(each)
    code = (code_digest(SOURCE / package) for package in sorted(packages))
    return cache_folder() / folder.strip("_") / digest(*parts, *code)


def read_entry(entry: Path) -> Any:
    """It raises LookupError if the entry is absent, damaged or no longer readable."""
    with suppress(Exception):  # unpickling can raise almost anything
        checksum, _, stored = entry.read_bytes().partition(b"\n")
        if checksum == digest(stored).encode():
            return pickle.loads(stored)
    raise LookupError(entry)


def write_entry(entry: Path, value: Any) -> None:
    stored = pickle.dumps(value)
    with replacing(entry) as scratch:
        scratch.write_bytes(digest(stored).encode() + b"\n" + stored)


@functools.cache
def code_digest(package: Path) -> str:
    """Covers all of one of our packages, and all of each that it imports, however indirectly."""
    root, names = package.parent, [package.name]
    for name in names:  # the list grows as it is read
        names += _package(root, name)[1] - set(names)
    return digest(*(_package(root, name)[0] for name in sorted(names)))


@functools.cache
def source_digest() -> str:
    """Covers all of hamvlsi."""
    return digest(*(path.read_bytes() for path in sorted(SOURCE.rglob("*.py"))))


@functools.cache
def _package(root: Path, name: str) -> tuple[str, set[str]]:
    """The digest of a package's own files, and the names that they import from hamvlsi."""
    paths = sorted([*root.glob(f"{name}.py"), *root.glob(f"{name}/**/*.py")])
    texts = [path.read_text(encoding="utf-8") for path in paths]
    imported = " ".join("".join(each) for text in texts for each in IMPORT.findall(text))
    return digest(*texts), set(re.findall(r"\w+", imported))
