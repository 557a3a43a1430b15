"""A player's record under Elo by periods, as `elo-season`, `fide` and `fide-2001` keep it.

Like a `Packed` class, each named tuple is stored by position.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated, NamedTuple

from pydantic import Field

from gradewire.events.fields import Figure, Text, Year
from gradewire.rules import Packed
from gradewire.systems.periods import Count, Moment, Some, Sum

OPEN_EVENTS = 20
"""A period keeps separate totals for this many events. Older events are merged."""

PAST_LISTS = 150

EventKey = tuple[Text | None, Moment | None]
"""An event's name and first day. A period's games that have neither are one event."""

_EARLIER_EVENTS: EventKey = (None, None)


class PeriodEloEntry(Packed, frozen=True, omit_defaults=True):
    """One player's side of a game. It holds list ratings only, and None for an unrated player."""

    at: int
    event: EventKey
    own: float | None
    opponent: float | None
    score: float
    first: bool = False  # This is player A's side.
    skipped: str | None = None  # Why the game does not count for this player.
    unrated: bool = False  # True if the game does not count in `played` either.


class EventTotals(NamedTuple):
    """The games that count, of one event within one period."""

    key: EventKey
    games: Count = 0
    score: Sum = 0.0
    opponents: Sum = 0.0  # The sum of their ratings.
    expected: Sum = 0.0

    def plus(self, games: int, score: float, opponents: float, expected: float = 0.0) -> "EventTotals":
        sums = self.score + score, self.opponents + opponents, self.expected + expected
        return EventTotals(self.key, self.games + games, *sums)


class LastGame(NamedTuple):
    own: Figure | None
    opponent: Figure | None
    score: Sum
    skipped: Text | None
    expected: Sum | None = None  # Only if the regulation has an expected score for each game.


class PeriodTotals(NamedTuple):
    """The latest period with a game, worked out as if it ended after that game."""

    end: Moment
    before: Figure | None  # The rating in force during the period.
    experience: Count | None  # The games that had counted when the period began.
    events: Annotated[tuple[EventTotals, ...], Field(max_length=OPEN_EVENTS)] = ()
    k: Sum = 0.0
    last: LastGame | None = None

    def event(self, key: EventKey) -> EventTotals:
        return next((event for event in self.events if event.key == key), EventTotals(key))

    def with_event(self, event: EventTotals) -> "PeriodTotals":
        events = [other for other in self.events if other.key != event.key]
        if len(events) >= OPEN_EVENTS:
            events[:2] = [total(events[:2])]
        return self._replace(events=(*events, event))


class PooledGames(NamedTuple):
    """Games of one period that count toward a first rating."""

    end: Moment
    first_event: bool
    games: Some
    score: Sum
    opponents: Sum
    change: Sum


class FirstRatingGames(NamedTuple):
    """The sums over all the games that count toward a first rating."""

    games: int = 0
    score: float = 0.0
    opponents: float = 0.0
    change: float = 0.0

    @property
    def average(self) -> float:
        return self.opponents / self.games


class PeriodEloState(Packed, frozen=True):
    played: Count = 0
    born: Year | None = None
    peak: Figure | None = None  # The highest rating on any list that has been in force.
    experience: Count | None = 0  # Games that counted. None for an established player whose count is unknown.
    # Each change of rating, with the date that it holds from. The last may be still to come.
    lists: Annotated[tuple[tuple[Moment, Figure | None], ...], Field(max_length=PAST_LISTS + 2)] = ()
    period: PeriodTotals | None = None
    # The end of each recent period, and the games that counted in it.
    recent: Annotated[tuple[tuple[Moment, Count], ...], Field(max_length=PAST_LISTS)] = ()
    pooled: Annotated[tuple[PooledGames, ...], Field(max_length=2 * PAST_LISTS)] = ()
    first_event: EventKey | None = None
    fallen: Figure | None = None  # The rating, under the floor, that took the player off the list.

    def rating(self, at: int) -> float | None:
        """The rating on the list in force."""
        for date, rating in reversed(self.lists):
            if date <= at:
                return rating
        return None

    def open_period(self, at: int) -> PeriodTotals | None:
        return self.period if self.period and at < self.period.end else None


def total(events: Iterable[EventTotals]) -> EventTotals:
    whole = EventTotals(_EARLIER_EVENTS)
    for event in events:
        whole = whole.plus(*event[1:])
    return whole


def add_up(pooled: Iterable[PooledGames]) -> FirstRatingGames:
    return FirstRatingGames(*(sum(column) for column in zip(*(batch[2:] for batch in pooled), strict=True)))


def pooled_with(pooled: Sequence[PooledGames], game: PooledGames) -> tuple[PooledGames, ...]:
    """Return the batches with one more game.

    The game's `change` covers its whole period, so any other batch of that period gets a change of 0.
    """
    same = add_up(batch for batch in (*pooled, game) if batch[:2] == game[:2])
    others = (b._replace(change=0.0) if b.end == game.end else b for b in pooled if b[:2] != game[:2])
    return (*others, game._replace(games=same.games, score=same.score, opponents=same.opponents))
