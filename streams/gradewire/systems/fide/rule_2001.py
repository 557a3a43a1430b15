"""FIDE's ratings as they stood in 2001: quarterly lists from 2000 up, with partial and full first ratings."""

from typing import Any

from gradewire.events.fields import Figure
from gradewire.systems.fide.display import Fide2001Display
from gradewire.systems.fide.period_elo import K, PeriodElo, PeriodEloSettings
from gradewire.systems.fide.state import FirstRatingGames, PeriodEloState, PeriodTotals
from gradewire.systems.fide.tuning import PeriodEloTuning
from gradewire.systems.fide_tables import dp, expectancy
from gradewire.systems.periods import Games, Months, PeriodMonths, Points
from gradewire.systems.rounding import half_up


class Fide2001Settings(PeriodEloSettings):
    period_months: PeriodMonths = 3
    """The months from one list to the next: 1, 2, 3, 4, 6 or 12."""
    rating_games: Games = 9
    """The games against rated opponents that a full rating needs."""
    pool_months: Months = 120
    """An unrated player's games are pooled across lists for this many months."""
    floor: Figure = 2000
    """The performance that a rating needs. A player who falls under it leaves the list."""
    rounding: bool = True
    """Keep ratings in whole numbers."""
    partial_games: Games = 4
    """The games against rated opponents that a partial rating needs."""
    half_point_bonus: Points = 12.5
    """What a performance gains for each half point over 50%."""
    gap_cap: Points = 350
    """A greater gap to the average opponent counts as this."""
    k_new: K = 25
    """K for a player who began the period with under new_games games."""
    new_games: Games = 30
    """See k_new."""
    k: K = 15
    """K after that."""
    k_top: K = 10
    """K after that, once a published rating has reached top_rating."""
    top_rating: Figure = 2400
    """See k_top."""


class Fide2001(PeriodElo):
    """FIDE's quarterly lists of 2001, with partial ratings.

    Only rated opponents count, each at their rating on the day of the game.
    """

    name = "fide-2001"
    title = "FIDE, 2001"
    forecast_settings = ("floor",)
    display_type = Fide2001Display
    tuning_type = PeriodEloTuning
    settings_type = Fide2001Settings
    settings: Fide2001Settings

    def __init__(self, settings: Fide2001Settings) -> None:
        super().__init__(settings)
        self.unrated_as = float(settings.floor)

    def expect(self, gap: float) -> float:
        """A gap of more than 350 points counts as 350."""
        return expectancy(gap, self.settings.gap_cap)

    def k(self, player: PeriodEloState, period: PeriodTotals, games: int) -> float:
        """K is 25 for a player's first 30 games, then 15, and 10 once their rating has reached 2400."""
        rules = self.settings
        if period.before is None:
            return 0
        if period.experience is not None and period.experience < rules.new_games:
            return rules.k_new
        return rules.k_top if player.peak is not None and player.peak >= rules.top_rating else rules.k

    def first_rating(self, games: FirstRatingGames) -> float:
        """Return the opponents' average, plus dp for a score under 50%, or 12.5 for each half point over."""
        if not games.games:
            return self.unrated_as
        half_points_over = 2 * games.score - games.games
        if half_points_over < 0:
            performance = games.average + dp(games.score / games.games)
        else:
            performance = games.average + self.settings.half_point_bonus * half_points_over
        return half_up(performance) if self.settings.rounding else performance

    def progress(self, games: FirstRatingGames) -> dict[str, Any]:
        """A partial rating needs four rated opponents, and a performance of at least 2000."""
        performance = self.first_rating(games)
        partial = games.games >= self.settings.partial_games and performance >= self.settings.floor
        return super().progress(games) | {"partial_rating": performance if partial else None}
