"""A digest of all that a value holds, which changes whenever any part of it does."""

import dataclasses
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy.sparse import issparse

from hamvlsi.storage import digest


def digest_of(value: Any) -> str:
    return digest(*(getattr(each, "__qualname__", each) for each in contents(value)))


def contents(value: Any) -> Iterator[Any]:
    """All that a value holds: texts, bytes, and the classes and functions that it refers to.

    A value with a `cache_key` has that stand for it.
    """
    yield type(value)
    if hasattr(type(value), "cache_key"):
        yield from contents(value.cache_key)
    elif isinstance(value, np.ndarray):
        yield from (f"{value.dtype} {value.shape}", value.tobytes())
    elif issparse(value):
        entries = value.tocoo()
        yield from contents([entries.shape, entries.data, *entries.coords])
    elif isinstance(value, BaseModel):  # a limit that is stated differs from its default
        yield from contents([value.model_dump(), sorted(value.model_fields_set)])
    elif dataclasses.is_dataclass(value):
        yield from contents([getattr(value, each.name) for each in dataclasses.fields(value)])
    elif isinstance(value, partial):
        yield from contents([value.func, value.args, value.keywords])
    elif isinstance(value, dict | list | tuple):
        yield str(len(value))
        for each in value.items() if isinstance(value, dict) else value:
            yield from contents(each)
    elif not callable(value):
        yield ascii(value)
    elif hasattr(value, "__qualname__") and getattr(value, "__module__", None):
        yield value  # a closure's parameters must be held beside it
