"""Everything that a pool's grades depend on, ready to be rated again under any system."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gradewire.events.results import Result
from gradewire.queries.view import PoolView
from gradewire.systems.base import AnySystem
from gradewire.systems.loop import GivenGrades, RatingLoop
from gradewire.systems.rulebook import Rulebook

ResultAndStates = tuple[AnySystem, Result, Sequence[Any]]
"""The rule in force, a result, and its subjects' states before it."""


@dataclass(frozen=True)
class PoolHistory:
    results: Sequence[Result]
    """The rated results in order, after merges and exclusions."""
    given: GivenGrades = field(default_factory=GivenGrades)

    @classmethod
    def of(cls, view: PoolView) -> "PoolHistory":
        given, results = view.loop_input()
        first_ratings = dict(given.first_ratings)
        for result in results:
            for player in result.players:  # An unrated game can give a player's starting grade too.
                if player not in first_ratings:
                    first_ratings[player] = result.rating_of(player)
        return cls(_rated(view, results), replace(given, first_ratings=first_ratings))

    @property
    def has_given_grades(self) -> bool:
        """Whether any grade was given or changed by an event, which ties the pool to its scale."""
        given = self.given
        grades = [*(start.grade for start, _ in given.starts.values()), *given.first_ratings.values()]
        return any(grade is not None for grade in grades) or any(change.player for change in given.changes)

    def replay(self, rulebook: Rulebook, count: int) -> Iterator[ResultAndStates]:
        """Rate the first `count` results again, and yield each with its rule and the states before it."""
        for rule, step, _, before, _ in RatingLoop(rulebook, self.given).run(self.results[:count]):
            if isinstance(step, Result):
                yield rule, step, before


def rated_results(view: PoolView) -> list[Result]:
    """Return only a history's `results`, which saves a pass over the journal."""
    return _rated(view, view.results_to_rate())


def _rated(view: PoolView, results: Sequence[Result]) -> list[Result]:
    return [one for one in results if one.rated and not view.rule_at(one.at).why_refused(one)]
