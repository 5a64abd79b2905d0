"""This module sets how Numba compiles the kernels, and gives them random numbers.

A result must be the same on every machine. So the kernels use only whole numbers and the
operations that IEEE 754 rounds exactly (+, -, *, /, sqrt): no fast-math, no BLAS, no libm.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

from hamvlsi.models.system import Ints

Stream = NDArray[np.uint64]  # the one word of a generator's state
Flag = NDArray[np.bool_]  # of one element, so that a running kernel sees it change
Result = TypeVar("Result")

kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
inlined = numba.njit(forceinline=True, error_model="numpy")  # a part of a kernel

INTERRUPTED: ContextVar[Flag | None] = ContextVar("interrupted", default=None)


def interruptible(search: Callable[[], Result]) -> Result:
    """Run `search()` on its own thread, since a thread inside a kernel cannot receive Ctrl-C."""
    flag, context, pool = np.zeros(1, np.bool_), copy_context(), ThreadPoolExecutor(1)
    context.run(INTERRUPTED.set, flag)
    try:
        return pool.submit(context.run, search).result()
    finally:
        flag[0] = True
        pool.shutdown(wait=False)


def interruption_flag() -> Flag:
    """The flag that a long kernel polls for Ctrl-C. If it is set already, the search ends here."""
    flag = INTERRUPTED.get()
    if flag is None:
        return np.zeros(1, np.bool_)
    if flag[0]:
        raise CancelledError
    return flag


def in_parallel(task: Callable[..., Result], *arguments: Sequence[Any]) -> list[Result]:
    """`map`, on as many threads as there are cores, or as NUMBA_NUM_THREADS says."""
    threads = min(numba.config.NUMBA_NUM_THREADS, len(arguments[0]))  # type: ignore[attr-defined]
    if threads <= 1:
        return list(map(task, *arguments))
    flag = interruption_flag()
    with ThreadPoolExecutor(threads, initializer=lambda: INTERRUPTED.set(flag)) as pool:
        return list(pool.map(task, *arguments))


def forked(random: Stream, count: int) -> list[Stream]:
    return [stream(draw(random)) for _ in range(count)]


def stream(seed: int) -> Stream:
    return np.array([seed % 2**64], dtype=np.uint64)


@kernel
def draw(random: Stream) -> int:
    """53 random bits, by the SplitMix64 generator of Steele, Lea and Flood."""
    random[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = random[0]
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(11))  # type: ignore[return-value]


@kernel
def uniform(random: Stream) -> float:
    return draw(random) / 2.0**53


@kernel
def shuffled(size: int, random: Stream) -> Ints:
    items = np.arange(size)
    for last in range(1, size):
        other = draw(random) % (last + 1)
        items[last], items[other] = items[other], items[last]
    return items
