"""All that a pool's grades come from, and a plain loop that runs any rule over it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs

from gradewire.engine.participants import seat
from gradewire.engine.profiles import set_grade_of
from gradewire.engine.rulebook import Rulebook, usable
from gradewire.engine.state.schema import Config, Profile
from gradewire.events.models import PlayerEvent
from gradewire.events.results import Game, Result
from gradewire.events.times import LATEST
from gradewire.queries.view import PoolView
from gradewire.systems.base import AnySystem, Start, Subject


class AnalysisError(ValueError):
    """The pool cannot be used as asked. The message is fit to show."""


def rated_results(view: PoolView, standing: Iterable[Result] | None = None) -> list[Result]:
    """In order, and as the rule sees them: after merges and exclusions."""
    results = [result for result in standing or view.standing_results() if result.rated]
    if not view.meta.has_identities:
        return results
    seatings = (seat(view.pool_state, result) for result in results)
    return [seating.result for seating in seatings if not seating.unrated]


@dataclass(frozen=True)
class History:
    results: Sequence[Result]
    profiles: dict[str, Profile]
    set_grades: list[tuple[int, str, PlayerEvent]]  # In order of time.
    ratings: dict[Subject, float] = field(default_factory=dict)  # From each player's earliest game.

    @classmethod
    def of(cls, view: PoolView) -> "History":
        events = [event for event in view.instructions() if isinstance(event, PlayerEvent)][::-1]
        dated = [(e.effective_at, view.identity(e.player), e) for e in events if e.effective_at is not None]
        profiles = {player.id: player.profile for player in view.players()}
        standing = list(view.standing_results())
        set_grades = sorted(dated, key=lambda row: row[0])
        return cls(rated_results(view, standing), profiles, set_grades, _first_ratings(view, standing))

    @property
    def has_given_grades(self) -> bool:
        """Such grades tie a pool to its scale."""
        starts = (profile.start.grade for profile in self.profiles.values())
        return bool(self.set_grades or self.ratings) or any(grade is not None for grade in starts)


def _first_ratings(view: PoolView, standing: list[Result]) -> dict[Subject, float]:
    by_id: dict[str, float | None] = {}
    for game in standing:
        if isinstance(game, Game):
            by_id.setdefault(game.a, game.rating_a)
            by_id.setdefault(game.b, game.rating_b)
    by_player = {view.identity(id_): rating for id_, rating in reversed(by_id.items())}
    return {player: rating for player, rating in by_player.items() if rating is not None}


class Replay:
    def __init__(self, history: History, config: Config) -> None:
        self._history = history
        self._rulebook = Rulebook(config)
        self._changes = sorted(at for at, _ in config.changes)
        self._states: dict[Subject, Any] = {}
        self._set_grades = history.set_grades[::-1]
        self._period_end: int | None = None
        self._in_period: set[Subject] = set()

    def steps(self, count: int) -> Iterator[tuple[AnySystem, Any, list[Any]]]:
        """Each of the first results, between the rule in force and its subjects' states before it."""
        rule, states, due = self._rulebook.base, self._states, -LATEST
        for result in self._history.results[:count]:
            if result.at >= due:
                rule, due = self._rulebook.at(result.at), self._pass_time(result.at)
            subjects = rule.subjects(result)
            before = [states.get(subject) or self._start(rule, subject, result) for subject in subjects]
            yield rule, result, before
            entries = rule.rate(result, before)
            if not isinstance(entries, str):
                for subject, state, entry in zip(subjects, before, entries, strict=True):
                    if entry is not None:
                        states[subject] = rule.add(state, entry)
                if rule.closes_together:
                    self._in_period.update(subjects)

    def _start(self, rule: AnySystem, subject: Subject, result: Result | None) -> Any:
        profile = self._history.profiles.get(subject) if isinstance(subject, str) else None
        start = usable(profile.start, profile.scale, rule) if profile else Start()
        if start.grade is None and result is not None:
            start = structs.replace(start, grade=self._history.ratings.get(subject))
        return rule.start(start)

    def _pass_time(self, until: int) -> int:
        """Set grades and close periods, in order. Gives the next time that there is such a thing to do."""
        while self._set_grades and self._set_grades[-1][0] <= until:
            at, player, event = self._set_grades.pop()
            self._close_by(at)
            rule = self._rulebook.at(at)
            start = usable(set_grade_of(event), event.scale, rule)
            if start.grade is not None:
                self._states[player] = rule.reset(
                    self._states.get(player) or self._start(rule, player, None), start, at
                )
                self._in_period.add(player)
        self._close_by(until)
        return min(
            self._set_grades[-1][0] if self._set_grades else LATEST,
            LATEST if self._period_end is None else self._period_end,
            *(at for at in self._changes if at > until),
        )

    def _close_by(self, at: int) -> None:
        rule = self._rulebook.at(self._period_end)
        if not (rule.closes_together and rule.calendar):
            return
        if self._period_end is not None and self._period_end <= at:
            played = {p: self._states[p] for p in sorted(map(str, self._in_period)) if p in self._states}
            for player, entry in rule.close(self._period_end, played).items():
                self._states[player] = rule.add(played[player], entry)
            self._in_period.clear()
        self._period_end = rule.calendar.end_after(at)
