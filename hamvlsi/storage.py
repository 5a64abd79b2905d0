"""Files that are whole or absent, and the cache that is made of them."""

import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path, with the same suffix, that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> Path:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
    return path


def digest(*parts: str | bytes) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return hasher.hexdigest()[:16]


def cache_folder() -> Path:
    return Path(os.environ.get("HAMVLSI_CACHE") or platformdirs.user_cache_dir("hamvlsi"))


def cached(kind: str, key: str, compute: Callable[[], Any]) -> Any:
    """`compute()`, a JSON value, kept under `key`, which must cover all that it depends on."""
    path = cache_folder() / kind / f"{key}.json"
    with suppress(OSError, ValueError):
        checksum, text = path.read_text(encoding="utf-8").split("\n", 1)
        if checksum == digest(text):
            return json.loads(text)
    text = json.dumps(compute())
    write_text(path, f"{digest(text)}\n{text}")
    return json.loads(text)
