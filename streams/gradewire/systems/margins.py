"""Margins of victory: a close game says less about who is stronger than a rout does."""

from typing import Annotated

from pydantic import Field

from gradewire.events.fields import NUMBER

MarginScale = Annotated[float, Field(ge=0.01, le=10_000), NUMBER]


def counted_score(score: float, margin: float, scale: float) -> float:
    """Return the score that a margin counts as.

    A win by `scale` counts as 0.75, a win by twice that as 0.9, and so on toward 1. A draw stays 0.5.
    """
    odds_against: float = 3.0 ** (-margin / scale)
    return 0.5 + (score - 0.5) * (1 - odds_against) / (1 + odds_against)
