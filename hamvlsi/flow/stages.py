"""Stages of a build that are redone only if their inputs, their files or the tools have changed."""

import dataclasses
import io
import pickle
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel
from scipy.sparse import issparse

from hamvlsi.progress import LOG
from hamvlsi.storage import cache_folder, digest, recording, replacing, sha256

Value = TypeVar("Value")

KEPT_SECONDS = 30 * 24 * 3600


class Stages:
    """Results are pickled, so they are kept in the user's own cache and never in a shared folder.

    `current` names objects of this build that results refer to. They are not stored: a result that
    is reused refers to today's. `shared` are the files that each build writes before any stage.
    """

    def __init__(
        self, folder: Path, name: str, tools: object, current: Mapping[str, Any], shared: set[Path]
    ) -> None:
        self.folder, self.name, self.tools = folder, name, tools
        self.current, self.shared = current, shared
        self.reused: list[str] = []
        for old in cache_folder().glob("stages/*"):
            with suppress(FileNotFoundError):
                if time.time() - old.stat().st_mtime > KEPT_SECONDS:
                    old.unlink()

    def run(self, stage: str, doing: str, inputs: object, compute: Callable[[], Value]) -> Value:
        """`compute()`, whose result and files must depend on nothing but `inputs`."""
        entry = cache_folder() / "stages" / digest(bytes(self.folder.resolve()), self.name, stage)
        key = digest_of([self.tools, str(self.folder), inputs])
        with suppress(OSError):
            checksum, _, stored = entry.read_bytes().partition(b"\n")
            if checksum.decode("latin-1") == digest(key, stored):
                result, files = self._load(stored)
                if all(sha256(path) == then for path, then in files.items()):
                    self.reused.append(stage)
                    return result
        LOG.info(doing)
        with recording(self.folder) as written:
            result = compute()
        stored = self._dump((result, {path: sha256(path) for path in written - self.shared}))
        with replacing(entry) as scratch:
            scratch.write_bytes(f"{digest(key, stored)}\n".encode() + stored)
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


def digest_of(value: Any) -> str:
    return digest(*_contents(value))


def _contents(value: Any) -> Iterator[str | bytes]:
    """All that a value holds. A function counts by its name: its parameters are held beside it."""
    yield type(value).__name__
    if isinstance(value, np.ndarray):
        yield from (f"{value.dtype} {value.shape}", value.tobytes())
    elif issparse(value):
        entries = value.tocoo()
        yield from _contents([entries.shape, entries.data, *entries.coords])
    elif isinstance(value, BaseModel):  # a limit that is stated holds in the corners too
        yield from _contents([value.model_dump(), sorted(value.model_fields_set)])
    elif dataclasses.is_dataclass(value):
        yield from _contents([getattr(value, each.name) for each in dataclasses.fields(value)])
    elif isinstance(value, dict | list | tuple):
        yield str(len(value))
        for each in value.items() if isinstance(value, dict) else value:
            yield from _contents(each)
    else:
        yield getattr(value, "__qualname__", "") if callable(value) else ascii(value)
