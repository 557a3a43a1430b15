"""Elo by periods: ratings stand still from one list to the next, and a period's changes are added up.

This is the bookkeeping that `elo-season`, `fide` and `fide-2001` share. Each of them supplies its regulation.
Every game works out the next list at once, so the end of a period has nothing left to do.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from msgspec.structs import replace
from pydantic import Field

from gradewire.events.fields import NUMBER, Figure
from gradewire.events.results import Game
from gradewire.events.times import EARLIEST, format_date
from gradewire.systems import elo_details
from gradewire.systems.accounts import (
    PAST_LISTS,
    Account,
    Entry,
    LastGame,
    Period,
    Pooled,
    Tally,
    pooled_with,
    tally,
    total,
)
from gradewire.systems.base import Forecast, Reading, Start
from gradewire.systems.periods import (
    Games,
    ListSystem,
    Months,
    PeriodSettings,
    bounded,
    carried_in,
    plural,
    same_grade,
    with_particulars,
)
from gradewire.systems.rounding import half_away, half_up

K = Annotated[float, Field(gt=0, le=1000), NUMBER]
KCap = Annotated[float, Field(ge=1, le=1_000_000), NUMBER]

UNRATED_OPPONENT = "the opponent is unrated"


class EloListSettings(PeriodSettings):
    rating_games: Games
    pool_months: Months
    floor: Figure | None
    rounding: bool


class EloList(ListSystem[Account, Entry]):
    state_type = Account
    entry_type = Entry
    settings: EloListSettings
    unrated_as: float
    """What stands in for a rating that a player lacks."""
    lists_months = 1
    """How far back a game can reach for a list."""

    # The regulation.

    @abstractmethod
    def k(self, player: Account, period: Period, games: int) -> float:
        """K for a period with so many games that count."""

    @abstractmethod
    def first_rating(self, games: Tally) -> float:
        """The rating that an unrated player's games would give, were they enough."""

    def side(self, game: Game, own: Account, opponent: Account, score: float) -> Entry:
        """One player's side of a game. Unless a regulation says otherwise, only rated opponents count."""
        theirs = opponent.rating(game.at)
        skipped = UNRATED_OPPONENT if theirs is None else None
        return Entry(game.at, self.event_of(game), own.rating(game.at), theirs, score, skipped=skipped)

    def chance(self, entry: Entry) -> float | None:
        """One game's expected score. None where an event is judged against its average opponent instead."""
        return None

    def counting(self, pooled: Sequence[Pooled]) -> Sequence[Pooled]:
        """Those of an unrated player's games that count."""
        return pooled

    def lapse(self, player: Account) -> int | None:
        """The list at which a rated player who plays no more becomes unrated."""
        return None

    def progress(self, games: Tally) -> dict[str, Any]:
        """Where an unrated player stands."""
        return elo_details.progress(games, self.settings.rating_games, self.settings.floor, self.first_rating)

    # A game.

    def event_of(self, game: Game) -> tuple[str | None, int | None]:
        if game.event is None and game.event_start is None:
            return None, self.list_before(game.at)
        return game.event, game.event_start

    def or_stand_in(self, rating: float | None) -> float:
        return self.unrated_as if rating is None else rating

    def rate(self, result: Game, before: Sequence[Account]) -> tuple[Entry, Entry]:
        a, b = before
        return (
            replace(self.side(result, a, b, result.score), first=True),
            self.side(result, b, a, 1 - result.score),
        )

    def add(self, state: Account, entry: Entry) -> Account:
        period = state.open_period(entry.at)
        if period is None:
            state, period = self._opened(state, entry.at)
        chance = None if entry.skipped else self.chance(entry)
        period = period._replace(last=LastGame(entry.own, entry.opponent, entry.score, entry.skipped, chance))
        if entry.skipped:
            return replace(state, played=state.played + (not entry.unrated), period=period)
        event = period.event(entry.event).plus(1, entry.score, self.or_stand_in(entry.opponent))
        if chance is None:
            expected = event.games * self.expect(self.or_stand_in(entry.own) - event.opponents / event.games)
        else:
            expected = half_up(event.expected + chance, 2)
        period = period.with_event(event._replace(expected=expected))
        whole = total(period.events)
        k = float(self.k(state, period, whole.games))
        state = replace(
            state,
            played=state.played + 1,
            period=period._replace(k=k),
            recent=(*(old for old in state.recent if old[0] < period.end), (period.end, whole.games)),
        )
        change = k * (whole.score - whole.expected)
        if period.before is None:
            return self._toward_a_rating(state, period.end, entry, change)
        return self._changed(state, period.end, period.before, change)

    def _opened(self, state: Account, at: int) -> tuple[Account, Period]:
        """Start a period, and forget what it can no longer need."""
        end, rating = self.list_after(at), state.rating(at)
        pooled = self._unexpired(state, end)
        if state.period and state.rating(state.period.end) is not None:
            pooled = ()
        recent = tuple(old for old in state.recent if self.expiry(old[0]) > end)[1 - PAST_LISTS :]
        if rating is not None and not state.recent:
            recent = ((self.list_before(at), self.settings.rating_games),)  # What a given rating stands for.
        old = sum(self.list_later(date, self.lists_months + 1) < end for date, _ in state.lists)
        return replace(
            state,
            peak=_highest(state.peak, rating),
            lists=state.lists[max(old - 1, 0) :][-PAST_LISTS:],
            recent=recent or state.recent[-1:],
            pooled=pooled[2 - 2 * PAST_LISTS :],
            first_event=state.first_event if pooled else None,
        ), Period(end, rating, state.experience)

    def _changed(self, state: Account, end: int, before: float, change: float) -> Account:
        rating = bounded(before + (half_away(change) if self.settings.rounding else change))
        state = replace(state, experience=None if state.experience is None else state.experience + 1)
        if self._under_floor(rating):
            return self._listed(replace(state, fallen=rating), end, None)
        return self._listed(replace(state, fallen=None), end, rating)

    def _toward_a_rating(self, state: Account, end: int, entry: Entry, change: float) -> Account:
        first_event = state.first_event or entry.event
        game = Pooled(
            end, entry.event == first_event, 1, entry.score, self.or_stand_in(entry.opponent), change
        )
        pooled = pooled_with(state.pooled, game)
        games = tally(self.counting(pooled))
        rating = bounded(self.first_rating(games))
        enough = games.games >= self.settings.rating_games and not self._under_floor(rating)
        state = replace(state, pooled=pooled, first_event=first_event, experience=games.games, fallen=None)
        return self._listed(state, end, rating if enough else None)

    def _listed(self, state: Account, date: int, rating: float | None) -> Account:
        lists = (*[old for old in state.lists if old[0] < date][-PAST_LISTS:], (date, rating))
        if rating is not None and (lapse := self.lapse(state)):
            lists = (*lists, (max(lapse, self.list_after(date)), None))
        return replace(state, lists=lists)

    def _under_floor(self, rating: float) -> bool:
        return self.settings.floor is not None and rating < self.settings.floor

    def expiry(self, end: int) -> int:
        """The first list that no longer pools a period's games."""
        return self.list_later(end, self.settings.pool_months)

    def _unexpired(self, state: Account, date: int) -> tuple[Pooled, ...]:
        return tuple(batch for batch in state.pooled if self.expiry(batch.end) > date)

    # A reading.

    def read(self, state: Account, at: int) -> Reading:
        period = state.open_period(at)
        date = period.end if period else at
        rating = state.rating(date)
        details = elo_details.working(state.period) if state.period else {}
        if rating is None:
            grade = self._read_unrated(state, date, details)
        else:
            grade = rating
            if state.period and state.period.before is None:
                details["first_rating"] = self.progress(tally(self.counting(state.pooled)))
            if period:
                details["provisional"] = f"until the list of {format_date(date)}"
        since = None if period else self.since(state, at)
        return Reading(grade, state.played, rating is not None, details, since)

    def _read_unrated(self, state: Account, date: int, details: dict[str, Any]) -> float:
        lapsed = state.period is not None and state.rating(state.period.end) is not None
        pooled = () if lapsed else self._unexpired(state, date)
        games = tally(self.counting(pooled))
        progress = details["first_rating"] = self.progress(games)
        if state.fallen is not None:
            details["provisional"] = "unrated: the rating fell under the floor"
            return state.fallen
        progress["games_needed"] = needed = max(progress["games_needed"], 1)
        if games.games < self.settings.rating_games:
            details["provisional"] = f"unrated: needs {plural(needed, 'more game')}"
        else:
            details["provisional"] = "unrated: the games so far do not reach the floor"
        return bounded(self.first_rating(games if games.games else tally(pooled)))

    def turns(self, state: Account) -> Iterator[int]:
        if state.period:
            yield state.period.end
            yield from (date for date, _ in state.lists[-1:] if date > state.period.end)
            if state.rating(state.period.end) is None:
                yield from (self.expiry(batch.end) for batch in state.pooled)

    def gap(self, first: Account, second: Account, at: int, neutral: bool) -> float:
        return self.or_stand_in(first.rating(at)) - self.or_stand_in(second.rating(at))

    def forecast(self, entry: Entry) -> Forecast | None:
        if not entry.first or entry.unrated:
            return None
        own, opponent = self.or_stand_in(entry.own), self.or_stand_in(entry.opponent)
        established = entry.own is not None and entry.opponent is not None
        return Forecast(own - opponent, entry.score, (own + opponent) / 2, established)

    # A rating from elsewhere.

    def start(self, start: Start) -> Account:
        state = carried_in(Account, start)
        state = replace(state, peak=state.peak if start.peak is None else start.peak)
        if start.grade is None or (start.state and self._shows(state, start.grade)):
            return state
        return self.reset(state, start, EARLIEST)

    def _shows(self, state: Account, grade: float) -> bool:
        """Whether this is a grade that the state gives. If not, someone has set another since the export."""
        readings = [self.read(state, date) for date in list(self.turns(state)) or [EARLIEST]]
        if state.period is None and state.lists:
            readings.append(self.read(state, state.lists[-1][0]))
        unrated = state.period is not None and not any(reading.official for reading in readings)
        return unrated or any(same_grade(reading.grade, grade) for reading in readings)

    def reset(self, state: Account, start: Start, at: int) -> Account:
        """The set rating takes the place of the period's games so far."""
        assert start.grade is not None
        rated = state.rating(at) is not None or (at == EARLIEST and bool(state.lists))
        peak = _highest(state.peak, state.rating(at)) if start.peak is None else start.peak
        lists = [old for old in state.lists if old[0] < at][-PAST_LISTS:]
        return Account(
            played=(known := with_particulars(state, start)).played,
            born=known.born,
            peak=_highest(peak, start.grade),
            experience=state.experience if start.played is None and rated else start.played,
            lists=(*lists, (at, float(start.grade))),
        )


def _highest(*ratings: float | None) -> float | None:
    return max((rating for rating in ratings if rating is not None), default=None)
