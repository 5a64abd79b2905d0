"""How far long work has got. It is logged at level INFO, which the command shows."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG = logging.getLogger("hamvlsi")
EVERY_SECONDS = 5.0  # work that ends sooner reports nothing
MIN_FRACTION = 0.02  # of the work must be done before the time left is estimated


@contextmanager
def watching(title: str, fraction_done: Callable[[], float]) -> Iterator[None]:
    """While the block runs, report `fraction_done()`, from 0 to 1, and the time that is left."""

    def report(seconds: float) -> None:
        LOG.info("%s: %s", title, estimate(seconds, fraction_done()))

    with _repeating(report, _pause):
        yield


@contextmanager
def never_silent() -> Iterator[None]:
    """While the block runs, say that it goes on whenever no step of it has reported for a while."""
    heard = time.monotonic()

    def hear(_: logging.LogRecord) -> bool:
        nonlocal heard
        heard = time.monotonic()
        return True

    def report(seconds: float) -> None:
        if time.monotonic() - heard > 1.1 * _pause(seconds):  # a step that reports comes first
            LOG.info("Still working: %s", estimate(seconds, 0))

    LOG.addFilter(hear)
    try:
        with _repeating(report, lambda _: EVERY_SECONDS / 10):
            yield
    finally:
        LOG.removeFilter(hear)


def _pause(seconds: float) -> float:
    """Long work reports less often."""
    return max(EVERY_SECONDS, seconds / 10)


@contextmanager
def _repeating(report: Callable[[float], None], pause: Callable[[float], float]) -> Iterator[None]:
    """Both functions are given the seconds so far."""
    started, finished = time.monotonic(), threading.Event()

    def watch() -> None:
        while not finished.wait(pause(time.monotonic() - started)):
            report(time.monotonic() - started)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


def estimate(seconds: float, fraction: float) -> str:
    if not MIN_FRACTION <= fraction < 1:
        return f"{in_words(seconds)} so far"
    left = seconds / fraction - seconds
    return f"{fraction:.0%} after {in_words(seconds)}, about {in_words(left)} left"


def in_words(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
