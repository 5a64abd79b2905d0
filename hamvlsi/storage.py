"""Files that are whole or absent, and the cache that is made of them."""

import hashlib
import json
import math
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs

# Near the start of each file that is ours to replace. A CSV has no room for more than its headings.
SIGNATURE = re.compile(
    rb"(?:Written|Extracted|Cut down) by hamvlsi"
    rb'|"written_by": "hamvlsi"'
    rb"|(?:Software\0|\x02\x06)hamvlsi"  # a PNG's author, and the name of a GDS library
    rb"|\At,\w+\[0\],"
)
SIGNED_BYTES = 200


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


def is_ours(path: Path) -> bool:
    """Whether the path is free, or holds a file that hamvlsi wrote."""
    try:
        with path.open("rb") as file:
            return bool(SIGNATURE.search(file.read(SIGNED_BYTES)))
    except (FileNotFoundError, NotADirectoryError):
        return True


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
