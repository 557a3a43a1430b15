"""Elo by the season: ratings stay fixed, and each event is rated against its average opponent."""

from typing import Any

from gradewire.events.fields import Figure
from gradewire.rules import Game
from gradewire.systems.curves import CURVES, Curve
from gradewire.systems.fide.display import EloSeasonDisplay
from gradewire.systems.fide.period_elo import K, KCap, PeriodElo, PeriodEloSettings
from gradewire.systems.fide.state import FirstRatingGames, PeriodEloEntry, PeriodEloState, PeriodTotals
from gradewire.systems.fide.tuning import PeriodEloTuning
from gradewire.systems.fide_tables import dp
from gradewire.systems.periods import Games, Months
from gradewire.systems.rounding import half_up


class EloSeasonSettings(PeriodEloSettings):
    rating_games: Games = 20
    """The games that turn a partial rating into a rating."""
    pool_months: Months = 36
    """Seasons are added together over this many months to reach rating_games."""
    floor: Figure | None = None
    """A player whose rating is under this is unrated."""
    rounding: bool = False
    """Keep ratings in whole numbers."""
    lapse: bool = True
    """A rated player with fewer than rating_games in pool_months becomes unrated."""
    unrated_as: Figure = 2000
    """The artificial rating of an unrated player."""
    k_new: K = 25
    """K until a player is rated."""
    k: K = 15
    """K for a rated player."""
    k_top: K = 10
    """K from top_rating."""
    top_rating: Figure = 2400
    """The rating from which k_top applies."""
    k_cap: KCap | None = 700
    """The most that K × a season's games can be."""
    curve: Curve = "logistic"
    """How a gap becomes an expected score: logistic, normal, fide-table or ratio."""


class EloSeason(PeriodElo):
    """Elo by the season, with partial ratings."""

    name = "elo-season"
    title = "Elo by season"
    forecast_settings = ("unrated_as",)
    display_type = EloSeasonDisplay
    tuning_type = PeriodEloTuning
    settings_type = EloSeasonSettings
    settings: EloSeasonSettings

    def __init__(self, settings: EloSeasonSettings) -> None:
        super().__init__(settings)
        self.unrated_as = float(settings.unrated_as)

    def expect(self, gap: float) -> float:
        return CURVES[self.settings.curve](gap)

    def entry_for(
        self, game: Game, own: PeriodEloState, opponent: PeriodEloState, score: float
    ) -> PeriodEloEntry:
        """Every game counts: an unrated player has the artificial rating."""
        return PeriodEloEntry(
            game.at, self.event_of(game), own.rating(game.at), opponent.rating(game.at), score
        )

    def k(self, player: PeriodEloState, period: PeriodTotals, games: int) -> float:
        """K depends on the player's status at the start of the season."""
        rules = self.settings
        if period.before is None:
            k = rules.k_new
        else:
            k = rules.k_top if period.before >= rules.top_rating else rules.k
        return k if rules.k_cap is None else min(k, rules.k_cap / games)

    def first_rating(self, games: FirstRatingGames) -> float:
        """A partial rating is the artificial rating plus the player's changes."""
        partial = self.unrated_as + games.change
        return half_up(partial) if self.settings.rounding else partial

    def progress(self, games: FirstRatingGames) -> dict[str, Any]:
        """The performance is the opponents' average + dp, from FIDE's table. It does not enter the rating."""
        details = super().progress(games)
        details.pop("score_needed", None)
        if games.games:
            details["performance"] = half_up(games.average + dp(games.score / games.games))
        return details | {"partial_rating": self.first_rating(games) if games.games else None}

    def lapse(self, player: PeriodEloState) -> int | None:
        """A player becomes unrated once fewer than `rating_games` of their games are within `pool_months`."""
        if not self.settings.lapse:
            return None
        games = 0
        for end, counted in reversed(player.recent):
            games += counted
            if games >= self.settings.rating_games:
                return self.expiry(end)
        return player.recent[-1][0]
