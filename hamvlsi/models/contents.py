"""A digest of all that a value holds, which changes whenever any part of it does."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy.sparse import issparse

from hamvlsi.storage import digest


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
