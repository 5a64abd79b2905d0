"""Where a foundry's files come from: the user's PDK, or a wheel that is fetched into the cache."""

import functools
import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hamvlsi.errors import ToolError
from hamvlsi.storage import cache_folder, digest, replacing

FETCH_LIMIT_SECONDS = 600
CHECKSUM = "checksum"


@dataclass(frozen=True)
class Wheel:
    """A wheel is one release on the user's package index, which must have this hash."""

    holds: str  # as a message names it
    requirement: str
    sha256: str
    otherwise: str = ""  # what else a user can do, if it cannot be fetched

    def folder(self, home: str, suffix: str = "") -> Path:
        return cache_folder() / home / f"{self.sha256[:16]}{suffix}"

    @contextmanager
    def opened(self) -> Iterator[zipfile.ZipFile]:
        print(f"Fetching {self.holds} ({self.requirement}) into {cache_folder()}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            path = self._download(Path(scratch))
            if hashlib.sha256(path.read_bytes()).hexdigest() != self.sha256:
                raise ToolError(
                    f"the download of {self.requirement} is not the expected file: its hash differs"
                )
            with zipfile.ZipFile(path) as archive:
                yield archive

    def _download(self, folder: Path) -> Path:
        # Installing a wheel could pull in a hundred packages; pip alone knows the user's index.
        command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
        try:
            subprocess.run(
                [*command, "--dest", str(folder), self.requirement],
                check=True,
                capture_output=True,
                timeout=FETCH_LIMIT_SECONDS,
            )
        except subprocess.SubprocessError as error:
            raise ToolError(
                f"could not fetch {self.holds}: `pip download --no-deps {self.requirement}` "
                f"failed. Check pip's access to its index{self.otherwise}."
            ) from error
        return next(folder.glob("*.whl"))


def own_file(relative: str) -> Path | None:
    """A file of the user's PDK. PDK_ROOT may also name another process, or an older release."""
    if not (pdk_root := os.environ.get("PDK_ROOT")):
        return None
    own = Path(pdk_root, relative).absolute()
    try:
        return own if own.is_file() else None
    except OSError as error:
        raise ToolError(f"{own} cannot be read: {error.strerror}. Check PDK_ROOT.") from None


def is_fetched(folder: Path) -> bool:
    return (folder / CHECKSUM).is_file()


@functools.cache
def checked(folder: Path, fetch: Callable[[], None]) -> Path:
    """A folder of models in the cache, which is fetched again if it is absent or damaged."""
    if not is_fetched(folder) or (folder / CHECKSUM).read_bytes() != _digest_models(folder):
        fetch()
    return folder


def seal(folder: Path) -> None:
    """Marks a folder of models as whole."""
    write_bytes(folder / CHECKSUM, _digest_models(folder))


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def _digest_models(folder: Path) -> bytes:
    return digest(*(path.read_bytes() for path in sorted(folder.rglob("[!.]*spice")))).encode()
