"""The FIDE Rating Regulations from March 2024, as amended in October 2025, for standard, rapid and blitz."""

from collections.abc import Iterator, Sequence
from datetime import date
from math import floor
from typing import Annotated, Literal

from pydantic import Field

from gradewire.events.fields import NUMBER, Figure
from gradewire.events.times import month_of, month_start, to_datetime
from gradewire.rules import Game, Reading
from gradewire.systems.fide.display import FideDisplay
from gradewire.systems.fide.period_elo import UNRATED_OPPONENT, K, KCap, PeriodElo, PeriodEloSettings
from gradewire.systems.fide.state import (
    FirstRatingGames,
    PeriodEloEntry,
    PeriodEloState,
    PeriodTotals,
    PooledGames,
)
from gradewire.systems.fide.tuning import FideTuning
from gradewire.systems.fide_tables import dp, expectancy
from gradewire.systems.periods import Age, Games, Months, PeriodMonths, Points, age
from gradewire.systems.rounding import half_up


class FideSettings(PeriodEloSettings):
    period_months: PeriodMonths = 1
    """The months from one list to the next: 1, 2, 3, 4, 6 or 12."""
    rating_games: Games = 5
    """The games against rated opponents that a first rating needs."""
    pool_months: Months = 26
    """The months within which those games must fall."""
    floor: Figure | None = 1400
    """A player whose rating is under this is unrated."""
    rounding: bool = True
    """Round each period's change to a whole number, halves away from zero."""
    speed: Literal["standard", "rapid", "blitz"] = "standard"
    """Which regulations apply: standard, rapid or blitz."""
    event_months: Months = 12
    """An event that began longer ago than this uses the list of this many months back."""
    gap_cap: Points = 400
    """A greater gap counts as this."""
    real_gap_rating: Figure = 2650
    """Standard: a player rated at least this uses the real gap."""
    real_gap_from: date | None = date(2025, 10, 1)
    """The day from which real_gap_rating applies."""
    mismatch_gap: Points = 600
    """Rapid and blitz: a game with at least this gap is not rated, if a player is above mismatch_rating."""
    mismatch_rating: Figure = 2600
    """See mismatch_gap."""
    mismatch_from: date | None = date(2024, 12, 1)
    """The day from which mismatch_gap applies."""
    k_top: K = 10
    """K once a published rating has reached top_rating."""
    top_rating: Figure = 2400
    """See k_top."""
    k_junior: K = 40
    """K through the year of the junior_age birthday, if the rating has never reached junior_rating."""
    junior_age: Age = 18
    """See k_junior."""
    junior_rating: Figure = 2300
    """See k_junior."""
    k_new: K = 40
    """K for a player who began the period with under new_games games."""
    new_games: Games = 30
    """See k_new."""
    k: K = 20
    """K for everyone else."""
    k_cap: KCap | None = 700
    """The most that K × a period's games can be."""
    added_draws: Annotated[int, Field(ge=0, le=100), NUMBER] = 2
    """The draws that are added to the games of a first rating."""
    added_rating: Figure = 1800
    """The rating of the opponents in those draws."""
    highest_first_rating: Figure = 2200
    """A first rating is at most this."""
    drop_first_zero: bool = True
    """Leave out an unrated player's first event if they scored nothing in it."""
    inactive_months: Months = 12
    """A player with no rated game in this many months is inactive."""
    list_inactive: bool = True
    """Keep inactive players on the list, marked in their details."""


class Fide(PeriodElo):
    """FIDE's regulations from March 2024, in monthly lists."""

    name = "fide"
    title = "FIDE"
    forecast_settings = ("added_rating",)
    display_type = FideDisplay
    tuning_type = FideTuning
    settings_type = FideSettings
    settings: FideSettings

    def __init__(self, settings: FideSettings) -> None:
        super().__init__(settings)
        self.unrated_as = float(settings.added_rating)
        self.lists_months = settings.event_months

    # Regulation 8.2.4, for a player who gets a first rating during an event.
    def entry_for(
        self, game: Game, own: PeriodEloState, opponent: PeriodEloState, score: float
    ) -> PeriodEloEntry:
        """An event uses the list that is in force on its first day.

        A player who gets a first rating during the event is rated from that rating, but still counts as
        unrated for their opponents.
        """
        day = game.at
        if game.event_start is not None:
            day = min(day, max(game.event_start, month_start(month_of(day) - self.settings.event_months)))
        mine, theirs = own.rating(day), opponent.rating(day)
        event = self.event_of(game)
        if mine is not None and theirs is not None and self._mismatched(mine, theirs, game.at):
            why = f"a gap of {abs(mine - theirs):g} is not rated at {self.settings.speed}"
            return PeriodEloEntry(game.at, event, mine, theirs, score, skipped=why, unrated=True)
        if mine is None:
            mine = own.rating(game.at)
        return PeriodEloEntry(
            game.at, event, mine, theirs, score, skipped=UNRATED_OPPONENT if theirs is None else None
        )

    def _mismatched(self, one: float, other: float, at: int) -> bool:
        """Rapid and blitz, from December 2024: a gap of 600 is not rated if a player is above 2600."""
        rules = self.settings
        return (
            rules.speed != "standard"
            and abs(one - other) >= rules.mismatch_gap
            and max(one, other) > rules.mismatch_rating
            and _in_force(rules.mismatch_from, at)
        )

    # Regulation 8.3.1.
    def expect(self, gap: float) -> float:
        """A gap of more than 400 points counts as 400."""
        return expectancy(gap, self.settings.gap_cap)

    # Regulations 8.3.1 and 8.3.2.
    def expected_score(self, entry: PeriodEloEntry) -> float:
        """Each game has its own.

        At standard, from October 2025, a player rated 2650 or more has no gap cap.
        """
        rules, own = self.settings, self.or_stand_in(entry.own)
        gap = own - self.or_stand_in(entry.opponent)
        elite = rules.speed == "standard" and own >= rules.real_gap_rating
        return expectancy(gap) if elite and _in_force(rules.real_gap_from, entry.at) else self.expect(gap)

    # Regulation 8.3.3.
    def k(self, player: PeriodEloState, period: PeriodTotals, games: int) -> float:
        """The development coefficient. If K × games is over 700, it is the largest whole number that fits."""
        if period.before is None:
            return 0
        rules, years = self.settings, age(player.born, period.end)
        peak = period.before if player.peak is None else player.peak
        if peak >= rules.top_rating:
            k = rules.k_top
        elif years is not None and years <= rules.junior_age and peak < rules.junior_rating:
            k = rules.k_junior
        elif period.experience is not None and period.experience < rules.new_games:
            k = rules.k_new
        else:
            k = rules.k
        return floor(rules.k_cap / games) if rules.k_cap is not None and k * games > rules.k_cap else k

    # Regulation 8.2.1.
    def counting(self, pooled: Sequence[PooledGames]) -> Sequence[PooledGames]:
        """A zero in the player's first event is disregarded."""
        if not self.settings.drop_first_zero or any(batch.score for batch in pooled if batch.first_event):
            return pooled
        return [batch for batch in pooled if not batch.first_event]

    # Regulations 8.2.2 and 8.2.3.
    def first_rating(self, games: FirstRatingGames) -> float:
        """Add two draws against 1800, and return the opponents' average + dp, up to 2200."""
        rules = self.settings
        if not games.games:
            return self.unrated_as
        count = games.games + rules.added_draws
        average = (games.opponents + rules.added_draws * rules.added_rating) / count
        rating = average + dp((games.score + rules.added_draws / 2) / count)
        return min(half_up(rating) if rules.rounding else rating, rules.highest_first_rating)

    # Regulation 7.2.2.
    def _inactive_from(self, state: PeriodEloState) -> int | None:
        """A rated player is inactive after a year without a rated game."""
        if state.period is None or not state.recent or state.rating(state.period.end) is None:
            return None
        return self.list_later(state.recent[-1][0], self.settings.inactive_months)

    def change_dates(self, state: PeriodEloState) -> Iterator[int]:
        yield from super().change_dates(state)
        if (inactive := self._inactive_from(state)) is not None:
            yield inactive

    def read(self, state: PeriodEloState, at: int) -> Reading:
        reading = super().read(state, at)
        if (inactive := self._inactive_from(state)) is not None and inactive <= at:
            reading.details["inactive"] = True
            if not self.settings.list_inactive:
                reading.official = False
                reading.details["provisional"] = f"inactive for {self.settings.inactive_months} months"
        return reading


def _in_force(since: date | None, at: int) -> bool:
    return since is not None and to_datetime(at).date() >= since
