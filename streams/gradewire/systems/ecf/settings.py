"""The settings of `ecf`."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from gradewire.events.fields import NUMBER, Figure
from gradewire.rules import SystemSettings
from gradewire.systems.periods import (
    Age,
    Games,
    Month,
    Months,
    PeriodMonths,
    PeriodSettings,
    Points,
)


class EcfCategory(SystemSettings):
    name: Annotated[str, Field(pattern="^[A-Z*]$")]
    games: Games
    months: Months
    recent_games: Annotated[int, Field(ge=0, le=200), NUMBER]


class JuniorIncrement(SystemSettings):
    under_age: Age
    points: Points


Categories = Annotated[tuple[EcfCategory, ...], Field(min_length=1, max_length=10)]

_CATEGORIES = (
    EcfCategory(name="A", games=30, months=12, recent_games=30),
    EcfCategory(name="B", games=30, months=24, recent_games=20),
    EcfCategory(name="C", games=30, months=36, recent_games=10),
    EcfCategory(name="D", games=15, months=36, recent_games=5),
    EcfCategory(name="E", games=9, months=36, recent_games=1),
)
_RAPIDPLAY = {
    "period_months": 6,
    "categories": (EcfCategory(name="X", games=30, months=6, recent_games=30), *_CATEGORIES),
}


class EcfSettings(PeriodSettings):
    period_months: PeriodMonths = 12
    """The months from one list to the next: 1, 2, 3, 4, 6 or 12."""
    first_month: Month = 6
    """A month in which a season starts."""
    speed: Literal["standard", "rapid"] = "standard"
    """With rapid, period_months defaults to 6, and the categories start with X: 30 games in 6 months."""
    win_points: Annotated[float, Field(ge=1, le=10_000), NUMBER] = 50
    """A win scores this much over the opponent's grade, and a loss this much under."""
    gap_cap: Points = 40
    """An opponent's grade is taken to be within this of the player's own."""
    fill_games: Games = 30
    """A season with fewer games is filled to this many from the seasons before."""
    fill_months: Months = 36
    """How far back the filling goes, counting the season itself."""
    categories: Categories = _CATEGORIES
    """Each has a name, games within months, and recent_games. The first that a player meets is theirs."""
    recent_months: Months = 12
    """The months in which a category's recent_games must fall."""
    junior_age: Age = 18
    """A player is a junior if their birthday in the year of the season's end is under this."""
    junior_fill_games: Games = 20
    """What fill_games is for a junior."""
    junior_categories: Categories | None = None
    """The categories for juniors, if they differ."""
    junior_increments: Annotated[tuple[JuniorIncrement, ...], Field(max_length=20)] = (
        JuniorIncrement(under_age=11, points=10),
        JuniorIncrement(under_age=18, points=5),
    )
    """Each has under_age and points. The first that fits is added to a junior's grade."""
    anchor: Figure = 100
    """The mean starting grade of a group that has no path to a graded player."""
    ungraded_as: Figure | None = None
    """Between lists an ungraded opponent counts at this. Null leaves those games until the season ends."""
    iterations: Annotated[int, Field(ge=1, le=20_000), NUMBER] = 5000
    """The most rounds in which starting grades must settle."""
    lowest: Figure | None = 0
    """A lower grade is published as this."""

    @model_validator(mode="before")
    @classmethod
    def _takes_defaults_from_the_speed(cls, given: Any) -> Any:
        return _RAPIDPLAY | given if isinstance(given, dict) and given.get("speed") == "rapid" else given
