"""Files that are whole or absent, and the cache that is made of them."""

import errno
import fcntl
import filecmp
import functools
import hashlib
import json
import math
import os
import re
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import platformdirs

from hamvlsi.errors import ToolError
from hamvlsi.progress import LOG

# Near the start of each file that is ours to replace.
SIGNATURE = re.compile(
    rb"(?:Written|Extracted|Cut down) by hamvlsi"
    rb'|"written_by": "hamvlsi"'
    rb"|(?:Software\0|\x02\x06)hamvlsi"  # a PNG's author, and the name of a GDS library
)
SIGNED_BYTES = 200
UNSHARED_KINDS = ("locks", "stages", "matplotlib", "numba")  # of a cache that is read-only

_written: ContextVar[set[Path] | None] = ContextVar("written", default=None)
_claimed: ContextVar[frozenset[Path]] = ContextVar("claimed", default=frozenset())
_awaiting: dict[Path, Callable[[], None]] = {}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path, with the same suffix, that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        disk = os.statvfs(path.parent)
        if disk.f_blocks and not disk.f_bfree:  # gdstk, for one, would only stop early
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if not (path.is_file() and filecmp.cmp(scratch, path, shallow=False)):
            scratch.replace(path)
    except OSError as error:  # the user knows nothing of the scratch file
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        scratch.unlink(missing_ok=True)
    if (written := _written.get()) is not None:
        written.add(path)
    if then := _awaiting.pop(path, None):
        then()


def when_written(path: Path, then: Callable[[], None]) -> None:
    """Calls `then()` once `replacing` has next written the path."""
    _awaiting[path] = then


@contextmanager
def recording(folder: Path) -> Iterator[set[Path]]:
    """After the block, the set holds the files that this thread wrote in it under `folder`."""
    written: set[Path] = set()
    token = _written.set(written)
    try:
        yield written
    finally:
        _written.reset(token)
        written -= {
            path for path in written if not path.absolute().is_relative_to(folder.absolute())
        }


@contextmanager
def claiming(folder: Path) -> Iterator[None]:
    """One run at a time writes in an output folder. Another waits, and a dead one lets go."""
    folder = folder.resolve()
    if folder in _claimed.get():
        yield
        return
    lock = cache_folder() / "locks" / digest(bytes(folder))
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            LOG.info("Waiting for another hamvlsi to finish in %s", folder)
            fcntl.flock(file, fcntl.LOCK_EX)
        token = _claimed.set(_claimed.get() | {folder})
        try:
            yield
        finally:
            _claimed.reset(token)


def write_text(path: Path, text: str) -> Path:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
    return path


def write_json(path: Path, document: dict[str, Any], indent: int | None = None) -> Path:
    signed = {"written_by": "hamvlsi"} | plain(document)
    return write_text(path, json.dumps(signed, indent=indent, allow_nan=False) + "\n")


def plain(value: Any) -> Any:
    """Strict JSON has no arrays, paths, NaN or infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def is_signed(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(SIGNATURE.search(file.read(SIGNED_BYTES)))


def digest(*parts: str | bytes) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return hasher.hexdigest()[:16]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cache_folder() -> Path:
    """The user's cache or, if that is read-only, a temporary one that starts with its entries."""
    chosen = os.environ.get("HAMVLSI_CACHE") or platformdirs.user_cache_dir("hamvlsi")
    return _writable_cache(Path(chosen).absolute())


@functools.cache
def _writable_cache(folder: Path) -> Path:
    if os.path.isfile(folder) or _is_writable(folder, "*/"):  # noqa: PTH113, which never raises
        return folder
    private = Path(tempfile.gettempdir(), f"hamvlsi-cache-{os.getuid()}")
    private.mkdir(mode=0o700, exist_ok=True)
    status = private.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o022:  # its entries are run as code
        raise ToolError(f"{folder} is read-only, and {private} is not private. Set HAMVLSI_CACHE.")
    stand_in = private / digest(bytes(folder))
    for parent, kinds, files in os.walk(folder):
        kinds[:] = [kind for kind in kinds if kind not in UNSHARED_KINDS]
        links = stand_in / Path(parent).relative_to(folder)
        links.mkdir(parents=True, exist_ok=True)
        for name in files:
            with suppress(FileExistsError):
                (links / name).symlink_to(Path(parent, name))
    return stand_in


def _is_writable(folder: Path, inside: str) -> bool:
    """Whether it can be made, and can be written in, with all in it that matches `inside`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return all(os.access(each, os.W_OK) for each in (folder, *folder.glob(inside)))
    except OSError:
        return False


def lend_cache_to_libraries() -> None:
    """With a read-only home, Numba may not start, and Matplotlib lists its fonts in every run."""
    home_cache = platformdirs.user_cache_path()
    if not _is_writable(home_cache, "matplotlib"):
        os.environ.setdefault("MPLCONFIGDIR", str(cache_folder() / "matplotlib"))
    if not (os.access(Path(__file__).parent, os.W_OK) or _is_writable(home_cache, "numba")):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(cache_folder() / "numba"))
