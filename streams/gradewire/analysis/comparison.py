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
    """Those whose ranks differ most come first. Ranks compare even where the grades have different scales."""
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
    """Equal grades share a rank."""
    ranks: dict[float, int] = {}
    in_order = enumerate(sorted(grades, key=lambda player: (-grades[player], player)), 1)
    return {player: (grades[player], ranks.setdefault(grades[player], place)) for place, player in in_order}


def contest(history: PoolHistory, own: Rulebook, other: Rulebook, since: int | None) -> Contest:
    """Rate one history under both rulebooks, and score the results from a time on, or else the later half."""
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
