"""A pool's regrade: its new grades, their level, and a trial of whether they predict better."""

from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from gradewire.analysis.errors import AnalysisError
from gradewire.analysis.health.curve import Floats, same_scale
from gradewire.analysis.health.history import rated_results
from gradewire.analysis.health.models import Stretch
from gradewire.analysis.health.period import FittedLine, RegradeMethod, RegradePeriod, fitted_line
from gradewire.engine.state.schema import Standing
from gradewire.events.results import Game
from gradewire.events.times import SECOND, format_date
from gradewire.queries.view import PoolView
from gradewire.systems.base import AnySystem

_FEWEST_IN_CORE = 4
_TRIAL_SHARE = 0.2


class RegradedPlayer(NamedTuple):
    player: str
    name: str | None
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
    changes: list[RegradedPlayer]  # Highest new grade first.
    unchanged: int  # Players with a grade but no new one.
    apart: int  # Regraded players who have no chain of games to the largest group.
    held: float | None  # The grade that stays the same on average. None if the level comes from another pool.
    adults: FittedLine | None
    juniors: FittedLine | None
    before: Stretch
    after: Stretch


class Regrader:
    """Reads all that a regrade needs at the start, so the pool may change during the long calculation."""

    def __init__(self, view: PoolView, method: RegradeMethod) -> None:
        games, self._method = _games_of(view), method
        until = games[-1].at - games[-1].at % SECOND + SECOND if method.until is None else method.until
        self._period = period = RegradePeriod(view, games, until, method)
        if period.core.sum() < _FEWEST_IN_CORE:
            raise AnalysisError(
                f"there is too little data: a regrade needs {_FEWEST_IN_CORE} adults with "
                f"{method.core_games} games each among themselves from {format_date(period.since)} to "
                f"{format_date(until)}; try more --years or fewer --core-games"
            )
        cut = period.dates[int(len(period.dates) * (1 - _TRIAL_SHARE))]
        self._earlier = RegradePeriod(view, games, cut, method)
        self._later = self._earlier.crosstable([game for game in games if cut <= game.at < until])

    def grades_to_match(self, other: PoolView) -> dict[str, float]:
        """Return another pool's grades for the adults who are established in both pools."""
        period = self._period
        if other.kind != "games" or not same_scale(other.rule, period.rule):
            raise AnalysisError(f"pool {other.name} is on another scale, so it cannot be matched")
        rows = zip(period.standings, period.played, period.junior, strict=True)
        ours = {
            one.player
            for one, games, junior in rows
            if games and not junior and _is_established(one, period.rule)
        }
        theirs = [one for one in other.standings_at(period.until) if _is_established(one, other.rule)]
        if grades := {one.player: one.grade for one in theirs if one.player in ours}:
            return grades
        raise AnalysisError(f"no adult is established both here and in pool {other.name}")

    def regrade(self, match: dict[str, float] | None = None) -> Regrade:
        """Work out the new grades. With `match`, shift them to have the same mean as those grades."""
        period = self._period
        # In a list system, setting an unrated player's grade would make them rated, so skip them.
        rated = np.array([standing.official or not period.rule.calendar for standing in period.standings])
        chosen = rated & (period.played > 0)
        adults, juniors = chosen & ~period.junior, chosen & period.junior
        old, new, held = period.old, period.new_grades(), None
        if match:
            rows = zip(period.standings, new.tolist(), strict=True)
            new += fmean(match[one.player] - grade for one, grade in rows if one.player in match)
        else:
            held = (
                round(float(old[period.core].mean()), 1) if self._method.hold is None else self._method.hold
            )
            line = fitted_line(old[adults], new[adults]) or FittedLine(1, 0, 0)
            new += held - (line.slope * held + line.intercept)
        new = _as_published(period, new)
        changes = self._changes(new, np.flatnonzero(chosen).tolist())
        _, groups = connected_components(period.games.links(np.ones(len(period.games.a))), directed=False)
        return Regrade(
            period.since,
            period.until,
            len(period.dates),
            changes,
            len(old) - len(changes),
            len(changes) - int(np.bincount(groups[chosen], minlength=1).max()),
            held,
            fitted_line(old[adults], new[adults]),
            fitted_line(old[juniors], new[juniors]),
            *self._trial(),
        )

    def _changes(self, new: Floats, numbers: list[int]) -> list[RegradedPlayer]:
        period = self._period
        columns = period.old, new, period.played.astype(int), period.core, period.junior
        changes = [
            RegradedPlayer(
                period.standings[n].player, period.profiles[n].name, *(column[n].item() for column in columns)
            )
            for n in numbers
        ]
        return sorted(changes, key=lambda change: (-change.new, change.player))

    def _trial(self) -> tuple[Stretch, Stretch]:
        """Return the stretch of the old and the new grades on held-out games.

        Grades always fit the games that they came from. So this regrades without the latest games, and
        measures on those.
        """
        earlier = self._earlier
        if earlier.core.sum() < _FEWEST_IN_CORE:
            return Stretch(), Stretch()
        later = self._later.among(earlier.played > 0)
        return earlier.stretch(later, earlier.old), earlier.stretch(later, earlier.new_grades())


def _games_of(view: PoolView) -> list[Game]:
    if view.kind != "games":
        raise AnalysisError(
            f"pool {view.name} is graded by sessions, and a regrade is for pools rated by games"
        )
    if why := view.rule.tuning.why_no_regrade:
        raise AnalysisError(f"{view.rule.name} has no regrade: {why}")
    results = rated_results(view)
    games = [result for result in results if isinstance(result, Game)]
    if len(games) < len(results):
        raise AnalysisError(f"pool {view.name} has matches, and a regrade is for games of one against one")
    if not games:
        raise AnalysisError(f"pool {view.name} has no rated games")
    return games


def _as_published(period: RegradePeriod, grades: Floats) -> Floats:
    tuning = period.rule.tuning
    grades = np.floor(grades + 0.5) if tuning.whole_grades else grades.round(1)
    return grades if tuning.lowest_grade is None else np.maximum(grades, tuning.lowest_grade)


def _is_established(standing: Standing, rule: AnySystem) -> bool:
    return standing.official and rule.tuning.is_reliable(standing.details)
