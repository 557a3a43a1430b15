"""A player's record under the ECF's rule. Each named tuple is stored by position."""

from typing import Annotated, NamedTuple

from pydantic import Field

from gradewire.events.fields import Figure, Id, Year
from gradewire.rules import Packed
from gradewire.systems.periods import (
    Count,
    Moment,
    Some,
    Sum,
)

PAST_SEASONS = 125


class GradedSeason(NamedTuple):
    """A season that has been graded."""

    end: Moment
    games: Count
    points: Sum
    starting: Figure | None = None  # The estimate, if the player was ungraded or a junior.
    unanchored: Count = 0
    settled: bool = True


class GamesAgainst(NamedTuple):
    """Games of the open season against one opponent, or against any adults of one grade."""

    opponent: Id | None  # Given if the season's end will estimate their grade.
    grade: Figure | None  # On the list in force.
    games: Some
    score: Sum


class OpenSeason(NamedTuple):
    """The season being played."""

    end: Moment
    grade: Figure | None  # On the list in force.
    met: tuple[GamesAgainst, ...] = ()
    games: Count = 0  # Those played before a grade was set, which count at that grade.
    points: Sum = 0.0
    last: tuple[Figure | None, Sum] | None = None  # The latest opponent's grade, and the score.


class GivenGrade(NamedTuple):
    """A grade that was set. It is in force until the next list, and up to `until` if there is no category."""

    grade: Figure
    at: Moment | None = None  # None for a starting grade, until the player's first game.
    until: Moment | None = None
    games: Count = 0  # How many games it stands for, if they are not among the seasons.


class EcfState(Packed, frozen=True):
    played: Count = 0
    born: Year | None = None
    given: GivenGrade | None = None
    seasons: Annotated[tuple[GradedSeason, ...], Field(max_length=PAST_SEASONS)] = ()
    open: OpenSeason | None = None


class EcfEntry(Packed, frozen=True, omit_defaults=True):
    """One player's side of a game, or with `season` the grading of their season."""

    at: int
    own: float | None = None
    grade: float | None = None
    score: float = 0.0
    opponent: str | None = None
    first: bool = False
    season: GradedSeason | None = None
