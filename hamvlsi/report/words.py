"""Numbers as a reader writes them."""

import math
from typing import Any

MISSING = "\N{EN DASH}"
OHMS, TIMES = "\N{GREEK CAPITAL LETTER OMEGA}", "\N{MULTIPLICATION SIGN}"
PREFIXES = dict(zip(range(-5, 4), [*"fpn\N{MICRO SIGN}m", "", *"kMG"], strict=True))


def number(value: Any, digits: int = 5) -> str:
    if isinstance(value, bool | None):
        return {True: "yes", False: "no", None: MISSING}[value]
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else str(value)
    if not math.isfinite(value):
        return MISSING if math.isnan(value) else "unbounded"
    rounded = float(f"{value:.{digits}g}") + 0.0  # which turns -0 into 0
    return f"{rounded:,.0f}" if 100 <= abs(rounded) < 1e7 and not rounded % 1 else f"{rounded:.12g}"


def percent(fraction: float | None, digits: int = 3) -> str:
    """A small one is rounded to a thousandth of a percent."""
    if fraction is None or not math.isfinite(fraction):
        return MISSING
    return f"{number(round(100.0 * fraction, 3), digits)}%"


def signed_percent(fraction: float | None) -> str:
    words = percent(fraction, 2)
    return words if words.startswith(("-", "0%", MISSING)) else f"+{words}"


def prefix(value: float) -> tuple[float, str]:
    """The SI prefix that suits a value, after the factor that it stands for."""
    power = math.floor(math.log10(abs(value)) / 3) if 0 < abs(value) < math.inf else 0
    return (1000.0**power, PREFIXES[power]) if power in PREFIXES else (1.0, "")


def si(value: float, unit: str, digits: int = 3) -> str:
    factor, letter = prefix(float(f"{value:.{digits}g}"))
    return f"{number(value / factor, digits)}\N{NO-BREAK SPACE}{letter}{unit}"


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
