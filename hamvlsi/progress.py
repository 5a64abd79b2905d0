"""How far long work has got. It is logged at level INFO, which the command shows."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG = logging.getLogger("hamvlsi")
EVERY_SECONDS = 10.0  # work that ends sooner reports nothing
MIN_FRACTION = 0.02  # of the work must be done before the time left is estimated


@contextmanager
def watching(title: str, fraction_done: Callable[[], float]) -> Iterator[None]:
    """While the block runs, report `fraction_done()`, from 0 to 1, and the time that is left."""
    started, finished = time.monotonic(), threading.Event()

    def report() -> None:
        while not finished.wait(max(EVERY_SECONDS, (time.monotonic() - started) / 10)):
            LOG.info("%s: %s", title, estimate(time.monotonic() - started, fraction_done()))

    watcher = threading.Thread(target=report, daemon=True)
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
