"""The ECF's regrade of one period: fit a core of active adults together, and then everyone else to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gradewire.analysis.health.curve import ExpectationCurve, Floats, class_gap
from gradewire.analysis.health.fitting import Crosstable, Fitter, Mask
from gradewire.analysis.health.models import Stretch
from gradewire.analysis.health.population import is_junior
from gradewire.analysis.health.samples import GameSample
from gradewire.events.results import Game
from gradewire.events.times import month_of, month_start
from gradewire.queries.view import PoolView

_SPREAD_ABOUT_THE_LINE = 0.5  # In classes.
_FEWEST_ON_A_LINE = 3


@dataclass(frozen=True)
class RegradeMethod:
    until: int | None = None
    years: int = 4
    core_games: int = 25
    hold: float | None = None  # By default, the core's mean grade.
    keep_luck: bool = False


class FittedLine(NamedTuple):
    """New = slope × old + intercept, on average."""

    slope: float
    intercept: float
    players: int


class RegradePeriod:
    """The games of the years before a time, and their players' grades at that time."""

    def __init__(self, view: PoolView, games: Sequence[Game], until: int, method: RegradeMethod) -> None:
        self.rule, self._method = view.rule_at(until), method
        self.until = until
        self.since = month_start(month_of(until - 1) + 1 - 12 * method.years)
        self.standings = view.standings_at(until)
        self._number = {standing.player: number for number, standing in enumerate(self.standings)}
        self.old = np.array([standing.grade for standing in self.standings])
        self.dates = [game.at for game in games if self.since <= game.at < until]
        self.games = self.crosstable([game for game in games if self.since <= game.at < until])
        self.played = self.games.counts()
        self.profiles = [player.profile for player in view.players(self._number)]
        born = (profile.start.born for profile in self.profiles)
        self.junior = np.array([is_junior(self.rule, year, self.since + 1) for year in born], dtype=bool)
        self.core = self._core()

    def crosstable(self, games: Sequence[Game]) -> Crosstable:
        """Return the crosstable of the games in which both players have grades."""
        a = np.array([self._number.get(game.a, -1) for game in games], dtype=np.int64)
        b = np.array([self._number.get(game.b, -1) for game in games], dtype=np.int64)
        scores = np.array([game.score for game in games], dtype=float)
        advantage = self.rule.tuning.advantage
        advantages = np.array(
            [(0 if game.neutral else advantage) + (game.advantage or 0) for game in games], dtype=float
        )
        return Crosstable(len(self._number), a, b, scores, advantages).where((a >= 0) & (b >= 0))

    def _core(self) -> Mask:
        """Return the core: the adults who each have at least `core_games` games within the core."""
        core, games = ~self.junior, self.games
        while True:
            games = games.among(core)
            busy = games.counts() >= self._method.core_games
            if (busy == core).all():
                return busy
            core = busy

    def new_grades(self) -> Floats:
        """Return everyone's new grade.

        The core keeps its mean grade. The other players start from the line that maps the core's old grades
        to its new ones, and are then fitted to their games.
        """
        fitter, core, games = Fitter(self.rule), self.core, self.games.among(self.core)
        new = fitter.fit(games, self.old, core)
        if not self._method.keep_luck:
            new = fitter.without_luck(games, new, core)
        new = new + (self.old - new)[core].mean()
        line = fitted_line(self.old[core], new[core]) or FittedLine(1, 0, 0)
        new = np.where(core, new, line.slope * self.old + line.intercept)
        rest = self.games.where(~(core[self.games.a] & core[self.games.b]))
        return fitter.fit(rest, new, ~core, _SPREAD_ABOUT_THE_LINE) if len(rest.a) else new

    def stretch(self, games: Crosstable, grades: Floats) -> Stretch:
        step = class_gap(self.rule) / 200
        return GameSample.of(games.gaps(grades), games.score, ExpectationCurve(self.rule), step).stretch()


def fitted_line(old: Floats, new: Floats) -> FittedLine | None:
    if len(old) < _FEWEST_ON_A_LINE or not np.ptp(old):
        return None
    slope, intercept = np.polyfit(old, new, 1)
    return FittedLine(float(slope), float(intercept), len(old))
