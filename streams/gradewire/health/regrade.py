"""The ECF's regrade: grade a core of busy adults over some years at once, and then everyone from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from gradewire.engine.lists import standings_at
from gradewire.engine.stored import Standing
from gradewire.engine.view import PoolView
from gradewire.events.results import Game
from gradewire.events.times import SECOND, format_date, month_of, month_start
from gradewire.health.curve import Curve, Floats, class_gap
from gradewire.health.fitting import Crosstable, Fitter, Mask
from gradewire.health.history import Unfit, rated_results
from gradewire.health.models import Stretch
from gradewire.health.population import is_junior
from gradewire.health.samples import Games

FEWEST_IN_CORE = 4

_TRIAL_SHARE = 0.2
_SPREAD_ABOUT_THE_LINE = 0.5  # In classes.
_FEWEST_ON_A_LINE = 3
_MATCHED_CATEGORIES = ("X", "A", "B", "C")


@dataclass(frozen=True)
class Method:
    until: int | None = None
    years: int = 4
    core_games: int = 25
    hold: float | None = None  # By default, the core's mean grade.
    keep_luck: bool = False


class Line(NamedTuple):
    """New = slope × old + intercept, on average."""

    slope: float
    intercept: float
    players: int


class Change(NamedTuple):
    player: str
    old: float
    new: float
    games: int
    core: bool
    junior: bool


@dataclass(frozen=True)
class Regrade:
    since: int
    until: int
    games: int
    changes: list[Change]  # Highest new grade first.
    unchanged: int  # Players with a grade but no new one.
    apart: int  # Regraded players whom no chain of games joins to the largest group.
    held: float | None  # None if the level comes from another pool.
    adults: Line | None
    juniors: Line | None
    before: Stretch
    after: Stretch


class _Period:
    """The games of the years before a time, and their players' grades at that time."""

    def __init__(self, view: PoolView, games: Sequence[Game], until: int, method: Method) -> None:
        self.rule, self._method = view.books.rulebook.at(until), method
        self.since = month_start(month_of(until - 1) + 1 - 12 * method.years)
        self.standings = standings_at(view.books, until)
        self._number = {standing.player: number for number, standing in enumerate(self.standings)}
        self.old = np.array([standing.grade for standing in self.standings])
        self.dates = [game.at for game in games if self.since <= game.at < until]
        self.games = self.crosstable([game for game in games if self.since <= game.at < until])
        self.played = self.games.counts()
        born = [player.profile.start.born for player in view.players(self._number)]
        self.junior = np.array([is_junior(self.rule, year, self.since + 1) for year in born], dtype=bool)
        self.core = self._core()

    def crosstable(self, games: Sequence[Game]) -> Crosstable:
        """Of those games whose players have grades."""
        a = np.array([self._number.get(game.a, -1) for game in games], dtype=np.int64)
        b = np.array([self._number.get(game.b, -1) for game in games], dtype=np.int64)
        scores = np.array([game.score for game in games], dtype=float)
        advantage = float(getattr(self.rule.settings, "advantage", 0))
        advantages = np.array([0 if game.neutral else advantage for game in games], dtype=float)
        return Crosstable(len(self._number), a, b, scores, advantages).where((a >= 0) & (b >= 0))

    def _core(self) -> Mask:
        """Drop juniors' games, and then players with too few games until none is left."""
        core, games = ~self.junior, self.games
        while True:
            games = games.among(core)
            busy = games.counts() >= self._method.core_games
            if (busy == core).all():
                return busy
            core = busy

    def new_grades(self) -> Floats:
        """With the core's mean where it was. Those outside the core start from the core's line."""
        fitter, core, games = Fitter(self.rule), self.core, self.games.among(self.core)
        new = fitter.fit(games, self.old, core)
        if not self._method.keep_luck:
            new = fitter.without_luck(games, new, core)
        new = new + (self.old - new)[core].mean()
        line = fitted_line(self.old[core], new[core]) or Line(1, 0, 0)
        new = np.where(core, new, line.slope * self.old + line.intercept)
        rest = self.games.where(~(core[self.games.a] & core[self.games.b]))
        return fitter.fit(rest, new, ~core, _SPREAD_ABOUT_THE_LINE) if len(rest.a) else new

    def stretch(self, games: Crosstable, grades: Floats) -> Stretch:
        step = class_gap(self.rule) / 200
        return Games.of(games.gaps(grades), games.score, Curve(self.rule), step).stretch()


def regrade(view: PoolView, method: Method, match: PoolView | None = None) -> Regrade:
    """Changes nothing. With `match`, the adults who are well established in both pools get the same mean."""
    games = _games_of(view)
    until = games[-1].at - games[-1].at % SECOND + SECOND if method.until is None else method.until
    period = _Period(view, games, until, method)
    if period.core.sum() < FEWEST_IN_CORE:
        raise Unfit(
            f"there is too little data: a regrade needs {FEWEST_IN_CORE} adults with {method.core_games} "
            f"games each among themselves from {format_date(period.since)} to {format_date(until)}; "
            "try more --years or fewer --core-games"
        )
    old, new = period.old, period.new_grades()
    # A grade that is set would make an unrated player rated.
    rated = np.array([standing.official or not period.rule.calendar for standing in period.standings])
    chosen = rated & (period.played > 0)
    adults, juniors = chosen & ~period.junior, chosen & period.junior
    held = None
    if match:
        new += _shift_to_match(period, new, adults, match, until)
    else:
        held = round(float(old[period.core].mean()), 1) if method.hold is None else method.hold
        line = fitted_line(old[adults], new[adults]) or Line(1, 0, 0)
        new += held - (line.slope * held + line.intercept)
    new = _as_published(period, new)
    changes = [
        Change(standing.player, standing.grade, grade, int(played), core, junior)
        for standing, grade, played, core, junior, is_chosen in zip(
            period.standings,
            *(column.tolist() for column in (new, period.played, period.core, period.junior, chosen)),
            strict=True,
        )
        if is_chosen
    ]
    groups = connected_components(period.games.links(np.ones(len(period.games.a))), directed=False)[1][chosen]
    return Regrade(
        period.since,
        until,
        len(period.dates),
        sorted(changes, key=lambda change: (-change.new, change.player)),
        len(old) - len(changes),
        len(changes) - int(np.bincount(groups, minlength=1).max()),
        held,
        fitted_line(old[adults], new[adults]),
        fitted_line(old[juniors], new[juniors]),
        *_trial(view, games, period, until, method),
    )


def fitted_line(old: Floats, new: Floats) -> Line | None:
    if len(old) < _FEWEST_ON_A_LINE or not np.ptp(old):
        return None
    slope, intercept = np.polyfit(old, new, 1)
    return Line(float(slope), float(intercept), len(old))


def _games_of(view: PoolView) -> list[Game]:
    if view.kind != "games":
        raise Unfit(f"pool {view.name} is graded by sessions, and a regrade is for pools rated by games")
    if games := [result for result in rated_results(view) if isinstance(result, Game)]:
        return games
    raise Unfit(f"pool {view.name} has no rated games")


def _as_published(period: _Period, grades: Floats) -> Floats:
    settings = period.rule.settings
    lowest = getattr(settings, "lowest", getattr(settings, "floor", None))
    whole = getattr(settings, "rounding", period.rule.calendar is not None)
    grades = np.floor(grades + 0.5) if whole else grades.round(1)
    return grades if lowest is None else np.maximum(grades, lowest)


def _shift_to_match(period: _Period, new: Floats, adults: Mask, match: PoolView, until: int) -> float:
    if match.kind != "games" or not 0.5 < class_gap(match.rule) / class_gap(period.rule) < 2:
        raise Unfit(f"pool {match.name} is on another scale, so it cannot be matched")
    theirs = {one.player: one.grade for one in standings_at(match.books, until) if _is_established(one)}
    gaps = [
        theirs[standing.player] - grade
        for standing, grade, adult in zip(period.standings, new.tolist(), adults.tolist(), strict=True)
        if adult and standing.player in theirs and _is_established(standing)
    ]
    if not gaps:
        raise Unfit(f"no adult is well established both here and in pool {match.name}")
    return fmean(gaps)


def _is_established(standing: Standing) -> bool:
    """Category C or better, in a system that has categories."""
    return standing.official and standing.details.get("category", "A") in _MATCHED_CATEGORIES


def _trial(
    view: PoolView, games: Sequence[Game], period: _Period, until: int, method: Method
) -> tuple[Stretch, Stretch]:
    """Grades always fit their own games. So regrade without the latest ones, and measure on those."""
    cut = period.dates[int(len(period.dates) * (1 - _TRIAL_SHARE))]
    earlier = _Period(view, games, cut, method)
    if earlier.core.sum() < FEWEST_IN_CORE:
        return Stretch(), Stretch()
    later = earlier.crosstable([game for game in games if cut <= game.at < until]).among(earlier.played > 0)
    return earlier.stretch(later, earlier.old), earlier.stretch(later, earlier.new_grades())
