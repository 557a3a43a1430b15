"""Compares a pool and its shadow, or any two pools: who moves, and which predicts better."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from gradewire.analysis.errors import AnalysisError
from gradewire.analysis.health.backtest import FEWEST_RESULTS, gain_interval, predict, scores_of
from gradewire.analysis.health.history import PoolHistory
from gradewire.analysis.health.models import Scores
from gradewire.events.outputs import Grade
from gradewire.systems.rulebook import Rulebook


@dataclass(frozen=True)
class Mover:
    """A player who has a grade in both pools. Ranks are among those players."""

    player: str
    grade: float
    other_grade: float
    rank: int
    other_rank: int
    places_gained: int


@dataclass(frozen=True)
class Contest:
    """How well two rules predicted the same results."""

    since: int
    own: Scores
    other: Scores
    better: Literal["own", "other"] | None  # None if luck could explain the difference.


def movers(own: Sequence[Grade], other: Sequence[Grade]) -> list[Mover]:
    """Return the players who are in both pools, with the largest change of rank first.

    Ranks can be compared even when the pools' grades are on different scales.
    """
    shared = {one.player for one in own} & {one.player for one in other}
    before, after = (
        _ranked({one.player: one.grade for one in pool if one.player in shared}) for pool in (own, other)
    )
    found = []
    for player, (grade, rank) in before.items():
        other_grade, other_rank = after[player]
        found.append(Mover(player, grade, other_grade, rank, other_rank, rank - other_rank))
    return sorted(found, key=lambda one: (-abs(one.places_gained), -abs(one.other_grade - one.grade)))


def _ranked(grades: dict[str, float]) -> dict[str, tuple[float, int]]:
    """Return each player's grade and rank. Equal grades share a rank."""
    ranks: dict[float, int] = {}
    in_order = enumerate(sorted(grades, key=lambda player: (-grades[player], player)), 1)
    return {player: (grades[player], ranks.setdefault(grades[player], place)) for place, player in in_order}


def contest(history: PoolHistory, own: Rulebook, other: Rulebook, since: int | None) -> Contest:
    """Rate one history under both rulebooks, and score their predictions.

    The results from `since` onward are scored, or the later half if `since` is None.
    """
    kind = own.base.kind
    results = [
        result
        for result in history.results
        if not (own.at(result.at).why_refused(result) or other.at(result.at).why_refused(result))
    ]
    first = len(results) // 2 if since is None else sum(result.at < since for result in results)
    if (scored := len(results) - first) < FEWEST_RESULTS[kind]:
        raise AnalysisError(
            f"there is too little data to tell which predicts better: that takes {FEWEST_RESULTS[kind]} "
            f"{kind} to score, and there are {scored:,}"
        )
    history = replace(history, results=results)
    (ours,), (theirs,) = (predict(history, rulebook, first, len(results)) for rulebook in (own, other))
    low, high = gain_interval(ours, theirs)
    better: Literal["own", "other"] | None = "other" if low > 0 else "own" if high < 0 else None
    return Contest(results[first].at, scores_of(ours, kind), scores_of(theirs, kind), better)
