"""The score expected of a player who leads by some gap, on the Elo scale."""

from collections.abc import Callable
from math import erfc
from typing import Literal

from gradewire.systems.fide_tables import expectancy

Curve = Literal["logistic", "normal", "fide-table", "ratio"]

POINTS_PER_LOG_ODDS = 173.7178
"""400 / ln 10, as Glickman rounds it."""

_PLAYER_DEVIATION = 200
_RATIO_HOLDS_TO = 700


def logistic(gap: float) -> float:
    try:
        odds_against: float = 10.0 ** (-gap / 400)
    except OverflowError:
        return 0.0
    return 1 / (1 + odds_against)


def normal(gap: float) -> float:
    """Elo's own model: each player's performance has a deviation of 200, so the gap's is 200√2."""
    return erfc(-gap / (2 * _PLAYER_DEVIATION)) / 2


def ratio(gap: float) -> float:
    """Return the expected score from a formula for the ratio of the weaker score to the stronger."""
    points = min(abs(gap), _RATIO_HOLDS_TO)
    fraction: float = (0.337046 - 0.0001063 * points) ** (points / 200)
    return (1 if gap >= 0 else fraction) / (1 + fraction)


CURVES: dict[Curve, Callable[[float], float]] = {
    "logistic": logistic,
    "normal": normal,
    "fide-table": expectancy,
    "ratio": ratio,
}
