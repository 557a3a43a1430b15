"""What the backtest, the health report, the regrade and advice need to know of a system."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from gradewire.events.results import Game, Result
from gradewire.systems.display import Details

_WINNERS_FIRST = 0.8  # If player A's mean score is over this, the file probably lists the winner first.


class Knob(NamedTuple):
    """A number that the search for better settings moves in steps."""

    first: float
    stride: float | None = None  # The amount that a step adds. If it is None, a step doubles the value.
    whole: bool = False

    def at(self, steps: float) -> float:
        """Return the value `steps` steps from the first, rounded to two or three significant digits."""
        value = self.first * 2**steps if self.stride is None else self.first + steps * self.stride
        value = float(f"{value:.{2 if self.stride is None else 3}g}")
        return round(value) if self.whole or value == round(value) else value


class Tuning:
    """The defaults for analysis. A system's subclass overrides whatever does not suit it."""

    always_searched = False
    """True if the backtest searches this system's settings even for a pool that uses another system."""
    doubled: tuple[str, ...] = ()
    """The settings that the search doubles and halves."""
    junior_age = 18
    categories: tuple[str, ...] = ()
    """The names that a grade's `category` can have, the most reliable first."""
    advantage = 0.0
    """Player A's advantage in a game that is not neutral."""
    lowest_grade: float | None = None
    whole_grades = False
    grade_per_gap = 1.0
    """The difference in grades that one point of a forecast's gap stands for."""
    established_deviation = 60.0
    """The uncertainty that advice assumes for an opponent who is given only as a grade."""
    why_no_regrade: str | None = None

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    def knobs(self, results: Sequence[Result]) -> dict[str, Knob]:
        """Return the numbers to vary for a pool with these results, starting from the current settings."""
        fields = type(self.settings).model_fields
        return {
            name: Knob(value, whole=fields[name].annotation is int)
            for name in self.doubled
            if (value := getattr(self.settings, name))
        }

    def settings_for(self, values: Mapping[str, float]) -> dict[str, Any]:
        """Convert the knobs' values to settings."""
        return dict(values)

    def luck_variance(self, details: Details) -> float:
        """Return the variance of a grade around the true strength of a player whose strength is constant."""
        return 0.0

    def is_reliable(self, details: Details) -> bool:
        """Return whether an official grade is reliable enough to set another pool's level in a regrade."""
        return True

    def games_toward_first_rating(self, details: Details) -> int | None:
        """Return the games that count toward a first rating.

        Returns None unless the system has unrated players, and this player is one or has just been one.
        """
        return None


def game_knobs(results: Sequence[Result], advantage: float, margin_scale: float | None) -> dict[str, Knob]:
    """Return knobs for `advantage` and `margin_scale`, each only if the games hold evidence for it."""
    games = [result for result in results if isinstance(result, Game)]
    knobs = {}
    scores = [game.score for game in games if not game.neutral]
    if scores and abs(fmean(scores) - 0.5) < _WINNERS_FIRST - 0.5:
        knobs["advantage"] = Knob(advantage, stride=40, whole=True)
    if margins := [game.margin for game in games if game.margin]:
        knobs["margin_scale"] = Knob(margin_scale or max(fmean(margins) / 4, 0.01))
    return knobs
