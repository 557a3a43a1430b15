"""Elo by periods: ratings stay fixed from one list to the next, and a period's changes are added up.

This is the bookkeeping that `elo-season`, `fide` and `fide-2001` share, and each supplies its own regulation.
The next list's rating is updated after every game, so nothing is left to do when a period ends.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from msgspec.structs import replace
from pydantic import Field

from gradewire.events.fields import NUMBER, Figure
from gradewire.events.times import EARLIEST, format_date
from gradewire.rules import Forecast, Game, Reading, Start
from gradewire.systems.fide import details as period_details
from gradewire.systems.fide.state import (
    PAST_LISTS,
    FirstRatingGames,
    LastGame,
    PeriodEloEntry,
    PeriodEloState,
    PeriodTotals,
    PooledGames,
    add_up,
    pooled_with,
    total,
)
from gradewire.systems.periods import (
    Games,
    ListSystem,
    Months,
    PeriodSettings,
    carried_in,
    same_grade,
    with_particulars,
)
from gradewire.systems.phrases import count
from gradewire.systems.rounding import bounded, half_away, half_up

K = Annotated[float, Field(gt=0, le=1000), NUMBER]
KCap = Annotated[float, Field(ge=1, le=1_000_000), NUMBER]

UNRATED_OPPONENT = "the opponent is unrated"


class PeriodEloSettings(PeriodSettings):
    rating_games: Games
    pool_months: Months
    floor: Figure | None
    rounding: bool


class PeriodElo(ListSystem[PeriodEloState, PeriodEloEntry]):
    state_type = PeriodEloState
    entry_type = PeriodEloEntry
    settings: PeriodEloSettings
    unrated_as: float
    """The rating that is assumed for an unrated player."""
    lists_months = 1
    """A game may use a list that is up to this many months old."""

    # What each regulation supplies.

    @abstractmethod
    def k(self, player: PeriodEloState, period: PeriodTotals, games: int) -> float:
        """Return K for a period in which `games` games count."""

    @abstractmethod
    def first_rating(self, games: FirstRatingGames) -> float:
        """Return the rating that an unrated player's games would give, if there were enough of them."""

    def entry_for(
        self, game: Game, own: PeriodEloState, opponent: PeriodEloState, score: float
    ) -> PeriodEloEntry:
        """Return one player's entry for a game. By default, only a game against a rated opponent counts."""
        theirs = opponent.rating(game.at)
        skipped = UNRATED_OPPONENT if theirs is None else None
        return PeriodEloEntry(
            game.at, self.event_of(game), own.rating(game.at), theirs, score, skipped=skipped
        )

    def expected_score(self, entry: PeriodEloEntry) -> float | None:
        """Return one game's expected score, or None if each event is rated against its average opponent."""
        return None

    def counting(self, pooled: Sequence[PooledGames]) -> Sequence[PooledGames]:
        """Return the games that count toward an unrated player's first rating."""
        return pooled

    def lapse(self, player: PeriodEloState) -> int | None:
        """Return the date of the list at which a rated player who plays no more becomes unrated, or None."""
        return None

    def progress(self, games: FirstRatingGames) -> dict[str, Any]:
        """Return the details of an unrated player's progress toward a first rating."""
        return period_details.progress(
            games, self.settings.rating_games, self.settings.floor, self.first_rating
        )

    # Rating a game.

    def event_of(self, game: Game) -> tuple[str | None, int | None]:
        if game.event is None and game.event_start is None:
            return None, self.list_before(game.at)
        return game.event, game.event_start

    def or_stand_in(self, rating: float | None) -> float:
        return self.unrated_as if rating is None else rating

    def rate(self, result: Game, before: Sequence[PeriodEloState]) -> tuple[PeriodEloEntry, PeriodEloEntry]:
        a, b = before
        return (
            replace(self.entry_for(result, a, b, result.score), first=True),
            self.entry_for(result, b, a, 1 - result.score),
        )

    def add(self, state: PeriodEloState, entry: PeriodEloEntry) -> PeriodEloState:
        period = state.open_period(entry.at)
        if period is None:
            state, period = self._start_period(state, entry.at)
        expected_score = None if entry.skipped else self.expected_score(entry)
        period = period._replace(
            last=LastGame(entry.own, entry.opponent, entry.score, entry.skipped, expected_score)
        )
        if entry.skipped:
            return replace(state, played=state.played + (not entry.unrated), period=period)
        event = period.event(entry.event).plus(1, entry.score, self.or_stand_in(entry.opponent))
        if expected_score is None:
            expected = event.games * self.expect(self.or_stand_in(entry.own) - event.opponents / event.games)
        else:
            expected = half_up(event.expected + expected_score, 2)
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
            return self._with_pooled_game(state, period.end, entry, change)
        state = replace(state, experience=None if state.experience is None else state.experience + 1)
        return self._with_change(state, period.end, period.before, change)

    def _start_period(self, state: PeriodEloState, at: int) -> tuple[PeriodEloState, PeriodTotals]:
        """Start a period, and drop the lists and games that are too old to matter."""
        end, rating = self.list_after(at), state.rating(at)
        pooled = self._still_pooled(state, end)

        recent = tuple(period for period in state.recent if self.expiry(period[0]) > end)
        # Treat a given rating as having come from just enough games.
        if rating is not None and not state.recent:
            recent = ((self.list_before(at), self.settings.rating_games),)

        # Drop the lists that are too old for any game to use, except the newest, which may still be in force.
        out_of_reach = sum(self.list_later(date, self.lists_months + 1) < end for date, _ in state.lists)
        lists = state.lists[max(out_of_reach - 1, 0) :]

        # Trim each sequence to its limit, leaving room for what this period will add.
        state = replace(
            state,
            peak=_highest(state.peak, rating),
            lists=lists[-PAST_LISTS:],
            recent=recent[-(PAST_LISTS - 1) :] or state.recent[-1:],
            pooled=pooled[-2 * (PAST_LISTS - 1) :],
            first_event=state.first_event if pooled else None,
        )
        return state, PeriodTotals(end, rating, state.experience)

    # Regulations 8.3.4 (the change is rounded once a period) and 7.2.1 (under the floor is unrated).
    def _with_change(self, state: PeriodEloState, end: int, before: float, change: float) -> PeriodEloState:
        """Set the next list's rating to the rating before the period plus `change`."""
        rating = bounded(before + (half_away(change) if self.settings.rounding else change))
        if self._under_floor(rating):
            return self._with_listing(replace(state, fallen=rating), end, None)
        return self._with_listing(replace(state, fallen=None), end, rating)

    # Regulation 7.1.4: enough games against rated opponents, pooled over some months, and the floor.
    def _with_pooled_game(
        self, state: PeriodEloState, end: int, entry: PeriodEloEntry, change: float
    ) -> PeriodEloState:
        first_event = state.first_event or entry.event
        game = PooledGames(
            end, entry.event == first_event, 1, entry.score, self.or_stand_in(entry.opponent), change
        )
        pooled = pooled_with(state.pooled, game)
        games = add_up(self.counting(pooled))
        rating = bounded(self.first_rating(games))
        enough = games.games >= self.settings.rating_games and not self._under_floor(rating)
        state = replace(state, pooled=pooled, first_event=first_event, experience=games.games, fallen=None)
        return self._with_listing(state, end, rating if enough else None)

    def _with_listing(self, state: PeriodEloState, date: int, rating: float | None) -> PeriodEloState:
        lists = (*[old for old in state.lists if old[0] < date][-PAST_LISTS:], (date, rating))
        if rating is not None and (lapse := self.lapse(state)):
            lists = (*lists, (max(lapse, self.list_after(date)), None))
        return replace(state, lists=lists)

    def _under_floor(self, rating: float) -> bool:
        return self.settings.floor is not None and rating < self.settings.floor

    def expiry(self, end: int) -> int:
        """Return the first list for which the games of the period that ends at `end` no longer count."""
        return self.list_later(end, self.settings.pool_months)

    def _still_pooled(self, state: PeriodEloState, date: int) -> tuple[PooledGames, ...]:
        """Return the games that can still give a first rating: none that has expired or already given one."""
        if state.period is not None and state.rating(state.period.end) is not None:
            return ()
        return tuple(batch for batch in state.pooled if self.expiry(batch.end) > date)

    # Reading a state.

    def read(self, state: PeriodEloState, at: int) -> Reading:
        period = state.open_period(at)
        date = period.end if period else at
        rating = state.rating(date)
        details = period_details.working(state.period) if state.period else {}
        if rating is None:
            grade = self._read_unrated(state, date, details)
        else:
            grade = rating
            if state.period and state.period.before is None:
                details["first_rating"] = self.progress(add_up(self.counting(state.pooled)))
            if period:
                details["provisional"] = f"until the list of {format_date(date)}"
        since = None if period else self.since(state, at)
        return Reading(grade, state.played, rating is not None, details, since)

    def _read_unrated(self, state: PeriodEloState, date: int, details: dict[str, Any]) -> float:
        pooled = self._still_pooled(state, date)
        games = add_up(self.counting(pooled))
        progress = details["first_rating"] = self.progress(games)
        if state.fallen is not None:
            details["provisional"] = "unrated: the rating fell under the floor"
            return state.fallen
        progress["games_needed"] = needed = max(progress["games_needed"], 1)
        if games.games < self.settings.rating_games:
            details["provisional"] = f"unrated: needs {count(needed, 'more game')}"
        else:
            details["provisional"] = "unrated: the games so far do not reach the floor"
        return bounded(self.first_rating(games if games.games else add_up(pooled)))

    def change_dates(self, state: PeriodEloState) -> Iterator[int]:
        if state.period:
            yield state.period.end
            yield from (date for date, _ in state.lists[-1:] if date > state.period.end)
            if state.rating(state.period.end) is None:
                yield from (self.expiry(batch.end) for batch in state.pooled)

    def gap(self, first: PeriodEloState, second: PeriodEloState, at: int, neutral: bool) -> float:
        return self.or_stand_in(first.rating(at)) - self.or_stand_in(second.rating(at))

    def forecast(self, entry: PeriodEloEntry) -> Forecast | None:
        if not entry.first or entry.unrated:
            return None
        own, opponent = self.or_stand_in(entry.own), self.or_stand_in(entry.opponent)
        established = entry.own is not None and entry.opponent is not None
        return Forecast(own - opponent, entry.score, (own + opponent) / 2, established)

    # Ratings that come from no game.

    def start(self, start: Start) -> PeriodEloState:
        state = carried_in(PeriodEloState, start)
        state = replace(state, peak=state.peak if start.peak is None else start.peak)
        if start.grade is None or (start.state and self._gives_grade(state, start.grade)):
            return state
        return self.reset(state, start, EARLIEST)

    def _gives_grade(self, state: PeriodEloState, grade: float) -> bool:
        """Return whether an imported state gives this grade.

        If not, the grade was edited after the export.
        """
        readings = [self.read(state, date) for date in list(self.change_dates(state)) or [EARLIEST]]
        if state.period is None and state.lists:
            readings.append(self.read(state, state.lists[-1][0]))
        unrated = state.period is not None and not any(reading.official for reading in readings)
        return unrated or any(same_grade(reading.grade, grade) for reading in readings)

    def reset(self, state: PeriodEloState, start: Start, at: int) -> PeriodEloState:
        """Set the rating. The period's games so far no longer count toward the next list."""
        assert start.grade is not None
        rated = state.rating(at) is not None or (at == EARLIEST and bool(state.lists))
        peak = _highest(state.peak, state.rating(at)) if start.peak is None else start.peak
        lists = [old for old in state.lists if old[0] < at][-PAST_LISTS:]
        return PeriodEloState(
            played=(known := with_particulars(state, start)).played,
            born=known.born,
            peak=_highest(peak, start.grade),
            experience=state.experience if start.played is None and rated else start.played,
            lists=(*lists, (at, float(start.grade))),
        )

    def adjust(self, state: PeriodEloState, by: float, at: int) -> PeriodEloState:
        """Move both the rating in force and the next list's, so that the period's games still count.

        An unrated player has no rating to move.
        """
        in_force = state.rating(at)
        if in_force is None or not by:
            return state
        earlier = [listed for listed in state.lists if listed[0] < at][1 - PAST_LISTS :]
        later = [(at, in_force), *(listed for listed in state.lists if listed[0] > at)]
        moved = [(date, None if rating is None else bounded(rating + by)) for date, rating in later]
        state = replace(state, lists=(*earlier, *moved))
        period = state.open_period(at)
        if period is None or period.before is None:
            return state
        before = bounded(period.before + by)
        state = replace(state, period=period._replace(before=before))
        whole = total(period.events)
        if not whole.games:
            return state
        return self._with_change(state, period.end, before, period.k * (whole.score - whole.expected))

    def rounded(self, grade: float) -> float:
        return half_up(grade) if self.settings.rounding else grade


def _highest(*ratings: float | None) -> float | None:
    return max((rating for rating in ratings if rating is not None), default=None)
