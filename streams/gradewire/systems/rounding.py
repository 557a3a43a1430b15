"""Rounding as the regulations define it. Python's `round` would take halves to the even neighbour."""

from math import floor

from gradewire import limits

_NOISE = 1e-9  # Float error can leave a sum of hundredths just short of an exact half.


def half_up(x: float, places: int = 0) -> float:
    """Halves go to the higher number: 2.5 to 3, and -2.5 to -2."""
    scale: int = 10**places
    return floor(x * scale + 0.5 + _NOISE) / scale


def half_away(x: float) -> int:
    """Halves go away from zero: 2.5 to 3, and -2.5 to -3."""
    size = floor(abs(x) + 0.5 + _NOISE)
    return size if x >= 0 else -size


def to_precision(x: float, precision: int | None) -> float:
    """Round to a system's `precision` setting. A precision of None leaves the number as it is."""
    return x if precision is None else half_up(x, precision)


def bounded(grade: float) -> float:
    """Clamp a grade to the limit on grades."""
    return float(max(-limits.GRADE, min(limits.GRADE, grade)))


def is_visible(change: float, places: int) -> bool:
    """Whether a change is large enough to show as more than zero with this many decimals."""
    return abs(change) >= 0.5 * 10.0**-places
