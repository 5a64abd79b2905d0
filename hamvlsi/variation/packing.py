"""Named arrays as one string, which a job can return and the cache can hold."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array

SPARSE_PARTS = ("data", "indices", "indptr", "shape")


def pack(arrays: Mapping[str, Any]) -> str:
    plain: dict[str, Any] = {}
    for name, array in arrays.items():
        if isinstance(array, csr_array):
            plain |= {f"{name}.{part}": getattr(array, part) for part in SPARSE_PARTS}
        else:
            plain[name] = array
    np.savez(stream := io.BytesIO(), **plain)
    return base64.b64encode(stream.getvalue()).decode()


def unpack(text: str) -> dict[str, Any]:
    arrays = {
        name: array[()] for name, array in np.load(io.BytesIO(base64.b64decode(text))).items()
    }
    for name in [name.removesuffix(".data") for name in arrays if name.endswith(".data")]:
        *parts, shape = (arrays.pop(f"{name}.{part}") for part in SPARSE_PARTS)
        arrays[name] = csr_array(tuple(parts), tuple(shape))
    return arrays
