"""The ECF's settings, and a player's record under them. Each named tuple is stored by position."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, model_validator

from gradewire.events.fields import NUMBER, Figure, Id, Year
from gradewire.systems.base import Packed, Settings
from gradewire.systems.periods import (
    Age,
    Count,
    Games,
    Moment,
    Month,
    Months,
    PeriodMonths,
    PeriodSettings,
    Points,
    Some,
    Sum,
)

PAST_SEASONS = 125


class Category(Settings):
    name: Annotated[str, Field(pattern="^[A-Z*]$")]
    games: Games
    months: Months
    recent_games: Annotated[int, Field(ge=0, le=200), NUMBER]


class Increment(Settings):
    under_age: Age
    points: Points


Categories = Annotated[tuple[Category, ...], Field(min_length=1, max_length=10)]

_CATEGORIES = (
    Category(name="A", games=30, months=12, recent_games=30),
    Category(name="B", games=30, months=24, recent_games=20),
    Category(name="C", games=30, months=36, recent_games=10),
    Category(name="D", games=15, months=36, recent_games=5),
    Category(name="E", games=9, months=36, recent_games=1),
)
_RAPIDPLAY = {
    "period_months": 6,
    "categories": (Category(name="X", games=30, months=6, recent_games=30), *_CATEGORIES),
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
    junior_increments: Annotated[tuple[Increment, ...], Field(max_length=20)] = (
        Increment(under_age=11, points=10),
        Increment(under_age=18, points=5),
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


class Season(NamedTuple):
    """A season that has been graded."""

    end: Moment
    games: Count
    points: Sum
    starting: Figure | None = None  # The estimate, if the player was ungraded or a junior.
    unanchored: Count = 0
    settled: bool = True


class Met(NamedTuple):
    """Games of the open season against one opponent, or against any adults of one grade."""

    opponent: Id | None  # Given if the season's end will estimate their grade.
    grade: Figure | None  # On the list in force.
    games: Some
    score: Sum


class Open(NamedTuple):
    """The season being played."""

    end: Moment
    grade: Figure | None  # On the list in force.
    met: tuple[Met, ...] = ()
    games: Count = 0  # Those played before a grade was set, which count at that grade.
    points: Sum = 0.0
    last: tuple[Figure | None, Sum] | None = None  # The latest opponent's grade, and the score.


class Given(NamedTuple):
    """A grade that was set. It is in force until the next list, and up to `until` if there is no category."""

    grade: Figure
    at: Moment | None = None  # None for a starting grade, until the player's first game.
    until: Moment | None = None
    games: Count = 0  # How many games it stands for, if they are not among the seasons.


class Card(Packed, frozen=True):
    played: Count = 0
    born: Year | None = None
    given: Given | None = None
    seasons: Annotated[tuple[Season, ...], Field(max_length=PAST_SEASONS)] = ()
    open: Open | None = None


class Entry(Packed, frozen=True, omit_defaults=True):
    """One player's side of a game, or with `season` the grading of their season."""

    at: int
    own: float | None = None
    grade: float | None = None
    score: float = 0.0
    opponent: str | None = None
    first: bool = False
    season: Season | None = None
