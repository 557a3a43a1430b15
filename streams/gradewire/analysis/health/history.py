"""All that a pool's grades come from, ready to be rated again under any system."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gradewire.events.models import PlayerEvent
from gradewire.events.results import Result
from gradewire.queries.view import PoolView
from gradewire.systems.base import AnySystem, Start
from gradewire.systems.loop import DatedChange, GivenGrades, RatingLoop
from gradewire.systems.rulebook import Rulebook

ResultAndStates = tuple[AnySystem, Result, Sequence[Any]]
"""The rule in force, a result, and its subjects' states before it."""


@dataclass(frozen=True)
class PoolHistory:
    results: Sequence[Result]
    """Those that count, in order, as merges and exclusions leave them."""
    given: GivenGrades = field(default_factory=GivenGrades)

    @classmethod
    def of(cls, view: PoolView) -> "PoolHistory":
        results, given = _loop_input(view)
        counted, first_ratings = [], dict(given.first_ratings)
        for result in results:
            for player in result.players:  # An unrated game can give a player's starting grade too.
                if player not in first_ratings:
                    first_ratings[player] = result.rating_of(player)
            if result.rated and not view.rule_at(result.at).why_refused(result):
                counted.append(result)
        return cls(counted, replace(given, first_ratings=first_ratings))

    @property
    def has_given_grades(self) -> bool:
        """Such grades tie a pool to its scale."""
        given = self.given
        grades = [*(start.grade for start, _ in given.starts.values()), *given.first_ratings.values()]
        return any(grade is not None for grade in grades) or any(change.player for change in given.changes)

    def replay(self, rulebook: Rulebook, count: int) -> Iterator[ResultAndStates]:
        """Rate the first results again."""
        for rule, step, _, before, _ in RatingLoop(rulebook, self.given).run(self.results[:count]):
            if isinstance(step, Result):
                yield rule, step, before


def _loop_input(view: PoolView) -> tuple[list[Result], GivenGrades]:
    counted = (view.participants(result) for result in view.standing_results())
    results = [one.result for one in counted if not one.unrated or not one.result.rated]
    players = [player for player in view.players() if not player.merged_into]
    events = [event for event in view.instructions() if isinstance(event, PlayerEvent)][::-1]
    changes = [
        DatedChange(
            "player",
            e.id,
            e.effective_at,
            e.player,
            Start(e.grade, e.played, None, e.peak, e.deviation, e.volatility, e.state),
            e.scale,
        )
        for e in events
        if e.effective_at is not None and view.identity(e.player) == e.player
    ]
    starts: Any = {player.id: (player.profile.start, player.profile.scale) for player in players}
    return results, GivenGrades(starts, sorted(changes, key=lambda change: change.at))
