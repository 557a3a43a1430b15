"""The fast loop: rates results in order, in memory, and keeps only each subject's latest state.

`rate`, `verify`, the backtest and advice all use it. The service uses `engine.rating`, which keeps history.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec import structs

from gradewire.events.results import Result
from gradewire.events.times import EARLIEST, LATEST
from gradewire.systems.base import AnySystem, Start, Subject
from gradewire.systems.changes import GradeChange, apply_change, set_grade, usable_start
from gradewire.systems.rulebook import Rulebook


class DatedChange(NamedTuple):
    type: str  # The type of the event that makes the change.
    id: str | None
    at: int
    player: str | None  # None for a new season, which is for everyone who has a grade.
    change: Start  # A `GradeChange`, or a grade to set that may be on another scale.
    scale: str | None = None


class PeriodClose(NamedTuple):
    at: int
    type: str = "close"
    id: None = None


Step = tuple[AnySystem, Any, Sequence[Subject], Sequence[Any], Sequence[Any] | str]
"""What the loop yields for each event. `RatingLoop.states` already holds the states after the event.

The fields are the rule in force; a result, `DatedChange` or `PeriodClose`; its subjects; their states before
the event; and their entries, or the reason that a result is not rated.
"""


@dataclass(frozen=True)
class GivenGrades:
    """A pool's starting grades and dated changes of grade. Ids that are merged into others are left out."""

    starts: Mapping[Subject, tuple[Start, str | None]] = field(default_factory=dict)  # With the scale.
    changes: Sequence[DatedChange] = ()  # In order.
    first_ratings: Mapping[Subject, float | None] = field(default_factory=dict)
    """The rating in a player's earliest game. It is needed only if the loop will not be given that game."""


_NOTHING_GIVEN = GivenGrades()


class RatingLoop:
    def __init__(
        self,
        rulebook: Rulebook,
        given: GivenGrades = _NOTHING_GIVEN,
        states: Mapping[Subject, Any] | None = None,
    ) -> None:
        self.states: dict[Subject, Any] = dict(states or {})
        self._rulebook = rulebook
        self._starts = given.starts
        self._changes = list(reversed(given.changes))
        self._first_ratings = dict(given.first_ratings)
        self._to_close: defaultdict[int, set[Subject]] = defaultdict(set)  # By the end of the period.
        rule = rulebook.base
        for subject, (start, _) in given.starts.items() if rule.closes_together else ():
            # Someone who moved in from another pool may be part-way through a period.
            if start.state and (end := rule.due(self._start(rule, subject), EARLIEST)) is not None:
                self._to_close[end].add(subject)

    def run(self, results: Iterable[Result], horizon: int | None = None) -> Iterator[Step]:
        """Rate results, which must be in order and have merges and exclusions applied. Yields each step.

        With a `horizon` it then closes the periods that end by that time, and makes the remaining changes.
        """
        states, find = self.states, self.states.get
        rule, next_stop = self._rulebook.base, -LATEST
        for result in results:
            if result.at >= next_stop:
                yield from self._pass_time(result.at, result.at)
                rule, next_stop = self._rulebook.at(result.at), self._next_stop(result.at)
                closing = self._closing_after(rule, result.at)
            subjects = rule.subjects(result)
            before = [find(subject) or self._first_state(rule, subject, result) for subject in subjects]
            entries = entries_for(rule, result, before)
            if type(entries) is not str:
                for index, entry in enumerate(entries):  # For two subjects this is twice as quick as `zip`.
                    if entry is not None:
                        states[subjects[index]] = rule.add(before[index], entry)
            if closing is not None:
                closing.update(subjects)
            yield rule, result, subjects, before, entries
        if horizon is not None:
            yield from self._pass_time(LATEST, horizon)

    def _start(self, rule: AnySystem, subject: Subject, rating: float | None = None) -> Any:
        given = self._starts.get(subject)
        return starting_state(rule, usable_start(*given, rule) if given else Start(), rating)

    def _first_state(self, rule: AnySystem, subject: Subject, result: Result) -> Any:
        return self._start(rule, subject, self._first_ratings.setdefault(subject, result.rating_of(subject)))

    def _closing_after(self, rule: AnySystem, at: int) -> set[Subject] | None:
        return self._to_close[rule.calendar.end_after(at)] if rule.closes_together and rule.calendar else None

    def _next_stop(self, at: int) -> int:
        """Return the next time at which the settings change, a period closes or a grade is changed."""
        rule, stops = self._rulebook.base, [self._rulebook.next_change_after(at), *self._to_close]
        if rule.closes_together and rule.calendar:
            stops.append(rule.calendar.end_after(at))
        return min([*stops, *(change.at for change in self._changes[-1:])])

    def _pass_time(self, changes_until: int, closes_until: int) -> Iterator[Step]:
        while self._changes and self._changes[-1].at <= changes_until:
            dated = self._changes.pop()
            yield from self._close_periods(min(dated.at, closes_until))
            yield self._change(dated)
        yield from self._close_periods(closes_until)

    def _change(self, dated: DatedChange) -> Step:
        rule, change = self._rulebook.at(dated.at), dated.change
        if not isinstance(change, GradeChange):
            change = set_grade(change, dated.scale, rule)
        subjects = self._graded(rule) if dated.player is None else [dated.player]
        before = [self.states.get(subject) or self._start(rule, subject) for subject in subjects]
        if not change.has_effect:
            return rule, dated, subjects, before, [None] * len(subjects)
        for subject, state in zip(subjects, before, strict=True):
            self.states[subject] = apply_change(rule, state, change, dated.at)
        return rule, dated, subjects, before, [change] * len(subjects)

    def _graded(self, rule: AnySystem) -> list[Subject]:
        starters = [
            one for one, given in self._starts.items() if usable_start(*given, rule).grade is not None
        ]
        return list(dict.fromkeys([*self.states, *starters]))

    def _close_periods(self, until: int) -> Iterator[Step]:
        for end in sorted(end for end in self._to_close if end <= until):
            players = sorted(map(str, self._to_close.pop(end)))
            states = {player: state for player in players if (state := self._closing_state(player))}
            entries = self._rulebook.at(end - 1).close(end, states) if states else {}
            rule = self._rulebook.at(end)
            for player, entry in entries.items():
                self.states[player] = rule.add(states[player], entry)
            yield rule, PeriodClose(end), list(states), list(states.values()), list(map(entries.get, states))

    def _closing_state(self, player: str) -> Any:
        given = self._starts.get(player)
        moved_in = given is not None and bool(given[0].state)
        return self.states.get(player) or (self._start(self._rulebook.base, player) if moved_in else None)


def entries_for(rule: AnySystem, result: Result, before: Sequence[Any]) -> Sequence[Any] | str:
    """Return an entry or None for each subject, or else the reason that the result is not rated."""
    if not result.rated:
        return result.reason or "it was sent as unrated"
    # The pool's system or settings may have changed since it accepted the result.
    return rule.why_refused(result) or rule.rate(result, before)


def starting_state(rule: AnySystem, start: Start, first_rating: float | None) -> Any:
    """Return a starting state. A player with no starting grade takes the rating in their first result."""
    if start.grade is None and first_rating is not None:
        start = structs.replace(start, grade=first_rating)
    return rule.start(start)
