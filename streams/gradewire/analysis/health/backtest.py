"""Compares systems and settings on a pool's history.

Settings are chosen on the earlier part of the history alone, and then scored on the later part.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, islice, pairwise
from math import sqrt
from typing import NamedTuple

import numpy as np

from gradewire.analysis.errors import AnalysisError
from gradewire.analysis.health.curve import Floats, log_losses, same_scale
from gradewire.analysis.health.history import PoolHistory, ResultAndStates
from gradewire.analysis.health.models import Scores
from gradewire.analysis.health.samples import Z_95
from gradewire.analysis.health.search import SearchSpace, Settings, search
from gradewire.engine.state.schema import Config
from gradewire.events.fields import Kind
from gradewire.events.results import Match
from gradewire.ingest.progress import Progress
from gradewire.systems import SYSTEMS, make_system, system_type
from gradewire.systems.base import AnySystem
from gradewire.systems.rulebook import Rulebook

FEWEST_RESULTS = {"games": 50, "sessions": 5}

_KEPT_SETTINGS = ("unequal_sides",)
"""These settings decide which results count, so every system that has them uses the pool's values."""


class Predictions(NamedTuple):
    """Expected and actual scores: from 0 to 1 for games and matches, and percentages for bridge pairs."""

    expected: Floats
    actual: Floats

    @property
    def squared_errors(self) -> Floats:
        return (self.expected - self.actual) ** 2


def predict(history: PoolHistory, rulebook: Rulebook, *cuts: int) -> list[Predictions]:
    """Rate the history, and return the predictions for each part of it between two consecutive cuts.

    A cut is a position in `history.results`. Each prediction uses only the grades before its result.
    """
    steps = islice(history.replay(rulebook, cuts[-1]), cuts[0], None)
    return [_predictions(islice(steps, end - start)) for start, end in pairwise(cuts)]


def _predictions(steps: Iterable[ResultAndStates]) -> Predictions:
    rows = [row for rule, result, before in steps for row in rule.predictions(result, before)]
    if not rows:
        raise AnalysisError("these results hold nothing to predict: no pair has a field, or every side ties")
    return Predictions(*np.array(rows).T)


def error_of(predictions: Predictions, kind: Kind) -> float:
    """Return the Brier score for games, or the root mean square error of par for sessions."""
    error = float(predictions.squared_errors.mean())
    return error if kind == "games" else sqrt(error)


def scores_of(predictions: Predictions, kind: Kind) -> Scores:
    results, error = len(predictions.actual), error_of(predictions, kind)
    if kind == "games":
        return Scores(results=results, brier_score=error, log_loss=log_losses(*predictions).mean())
    return Scores(results=results, par_error=error)


def gain_interval(old: Predictions, new: Predictions) -> tuple[float, float]:
    """Return the 95% interval of the reduction in mean squared error from `old` to `new`."""
    gains = old.squared_errors - new.squared_errors
    margin = Z_95 * gains.std() / sqrt(len(gains))
    return float(gains.mean() - margin), float(gains.mean() + margin)


@dataclass(frozen=True)
class Entrant:
    """A system with some settings, and how well it predicted."""

    origin: str  # current, given, default or searched.
    system: str
    settings: Settings
    earlier_error: float
    later: Scores


@dataclass(frozen=True)
class Backtest:
    earlier: int
    later: int
    later_from: int
    baseline: Scores
    entrants: list[Entrant]  # Best on the earlier part first, so the first is the winner.
    # The 95% interval of how much the winner lowers the mean squared error on the later part, compared with
    # the pool's current settings.
    gain_low: float
    gain_high: float


class Backtester:
    def __init__(self, history: PoolHistory, config: Config, earlier: int) -> None:
        self._history, self._config, self._earlier = history, config, earlier
        self._kind = system_type(config.system).kind
        self._later = len(history.results) - earlier
        if min(earlier, self._later) < (fewest := FEWEST_RESULTS[self._kind]):
            raise AnalysisError(
                f"there is too little data: a backtest needs {fewest} rated {self._kind} in each part, "
                f"and has {earlier:,} in the earlier and {self._later:,} in the later"
            )

    def run(self, given: Sequence[tuple[str, Settings]], trials: int, progress: Progress) -> Backtest:
        for system, settings in given:
            self._check(system, settings)
        has_matches = any(isinstance(result, Match) for result in self._history.results)
        own = self._config
        field = [("current", own.system, own.settings), *(("given", *one) for one in given)]
        systems = [system for system in SYSTEMS if self._suits(system)]
        field += [("default", system, self._defaults(system)) for system in systems]
        for system in systems if trials else ():
            if system == own.system or has_matches or system_type(system).tuning_type.always_searched:
                field.append(("searched", system, self._search(system, trials, progress)))
        entrants: list[tuple[Entrant, Predictions]] = []
        for done, (origin, system, settings) in enumerate(field):
            if all((system, settings) != (other.system, other.settings) for other, _ in entrants):
                progress("scoring", done, len(field))
                entrants.append(self._enter(origin, system, settings))
        return self._ranked(entrants)

    def _ranked(self, entrants: list[tuple[Entrant, Predictions]]) -> Backtest:
        """Rank the entrants by their error on the earlier part. The current settings win a tie."""
        current = entrants[0][1]
        entrants = sorted(entrants, key=lambda entrant: entrant[0].earlier_error)
        even = np.full(len(current.actual), 0.5 if self._kind == "games" else 50)
        return Backtest(
            self._earlier,
            self._later,
            self._history.results[self._earlier].at,
            scores_of(Predictions(even, current.actual), self._kind),
            [entrant for entrant, _ in entrants],
            *gain_interval(current, entrants[0][1]),
        )

    def _check(self, system: str, settings: Settings) -> None:
        try:
            rule = self._rulebook(system, settings).base
        except ValueError as error:
            raise AnalysisError(str(error)) from None
        if why := self._why_unsuited(rule):
            raise AnalysisError(why)

    def _why_unsuited(self, rule: AnySystem) -> str | None:
        if rule.kind != self._kind:
            return f"{rule.name} does not rate {self._kind}"
        return next(filter(None, map(rule.why_refused, self._history.results)), None)

    def _suits(self, system: str) -> bool:
        """Return whether a system can rate this history. If grades were given, it must be on their scale."""
        rule = make_system(system, self._defaults(system))
        if self._why_unsuited(rule):
            return False
        own = self._config.rulebook().base
        return system == own.name or same_scale(rule, own) or not self._history.has_given_grades

    def _defaults(self, system: str) -> Settings:
        own, known = self._config.settings, system_type(system).settings_type.model_fields
        return {name: own[name] for name in _KEPT_SETTINGS if name in own and name in known}

    def _rulebook(self, system: str, settings: Settings) -> Rulebook:
        """Return the rulebook that a `pool` event would give. Only a new system drops the dated changes."""
        return Rulebook(system, settings, self._config.changes if system == self._config.system else [])

    def _search(self, system: str, trials: int, progress: Progress) -> Settings:
        done = count()

        def error_with(settings: Settings) -> float:
            progress(f"searching {system}", next(done), trials)
            try:
                self._rulebook(system, settings)
            except ValueError:  # The search has stepped past a setting's bounds.
                return float("inf")
            return error_of(self._predict(system, settings)[0], self._kind)

        given = self._config.settings if system == self._config.system else self._defaults(system)
        return search(SearchSpace(system, given, self._history.results[: self._earlier]), error_with, trials)

    def _predict(self, system: str, settings: Settings, *later_cuts: int) -> list[Predictions]:
        """Predict the history, except for the first half of the earlier part, which warms up the grades."""
        rulebook = self._rulebook(system, settings)
        return predict(self._history, rulebook, self._earlier // 2, self._earlier, *later_cuts)

    def _enter(self, origin: str, system: str, settings: Settings) -> tuple[Entrant, Predictions]:
        earlier, later = self._predict(system, settings, len(self._history.results))
        return Entrant(
            origin, system, settings, error_of(earlier, self._kind), scores_of(later, self._kind)
        ), later
