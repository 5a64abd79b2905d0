"""Stages of a build that are redone only if their inputs, their files or the tools have changed."""

import io
import pickle
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from hamvlsi.cache import read_entry, write_entry
from hamvlsi.contents import digest_of
from hamvlsi.manifest import MANIFEST_FILE
from hamvlsi.progress import LOG
from hamvlsi.storage import cache_folder, digest, recording, sha256

Value = TypeVar("Value")

KEPT_SECONDS = 30 * 24 * 3600


class Stages:
    """A build's stages keep their results, so that the next build can reuse them.

    Results are pickled, so they are kept in the user's own cache and never in a shared folder.
    `current` names objects of this build that results refer to. They are not stored: a result that
    is reused refers to today's. `shared` are the files that each build writes before any stage.
    """

    def __init__(
        self, folder: Path, name: str, tools: object, current: Mapping[str, Any], shared: set[Path]
    ) -> None:
        self.folder, self.name, self.tools = folder, name, tools
        self.current, self.shared = current, shared | {folder / MANIFEST_FILE}
        self.reused: list[str] = []
        for old in cache_folder().glob("stages/*"):
            with suppress(FileNotFoundError):
                if time.time() - old.stat().st_mtime > KEPT_SECONDS:
                    old.unlink()

    def run(self, stage: str, doing: str, inputs: object, compute: Callable[[], Value]) -> Value:
        """Reuse or redo `compute()`, whose result and files must depend only on `inputs`."""
        entry = cache_folder() / "stages" / digest(bytes(self.folder.resolve()), self.name, stage)
        key = digest_of([self.tools, str(self.folder), inputs])
        with suppress(OSError, LookupError):
            its_key, _, stored = read_entry(entry).partition(b"\n")
            if its_key == key.encode():
                result, files = self._load(stored)
                if all(sha256(path) == then for path, then in files.items()):
                    self.reused.append(stage)
                    return result
        LOG.info(doing)
        with recording(self.folder) as written:
            result = compute()
        stored = self._dump((result, {path: sha256(path) for path in written - self.shared}))
        write_entry(entry, key.encode() + b"\n" + stored)
        return result

    def _dump(self, value: object) -> bytes:
        names, stream = {id(each): name for name, each in self.current.items()}, io.BytesIO()

        class Pickler(pickle.Pickler):
            def persistent_id(self, each: object) -> str | None:
                return names.get(id(each))

        Pickler(stream).dump(value)
        return stream.getvalue()

    def _load(self, stored: bytes) -> Any:
        current = self.current

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, name: str) -> Any:
                return current[name]

        return Unpickler(io.BytesIO(stored)).load()
