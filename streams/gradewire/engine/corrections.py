"""Every correction is one operation: re-rate forward in time through the subjects that it reaches.

Corrections only leave marks, and one pass serves them all. Reopening a subject cuts its timeline and queues
the rows that were cut. Rating one again reopens each other subject whose entry comes out differently.
Once that has reached half of those who played since, it is quicker to sweep: to rate all that follows.
"""

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import repeat
from math import inf
from typing import Any, cast

from gradewire.engine.closes import carried_end, closers, closing_calendar
from gradewire.engine.lane import Queued, rate_in_order, rate_without_history
from gradewire.engine.participants import entries_for, seat, starting_states
from gradewire.engine.profiles import set_grade_keys, set_grade_of
from gradewire.engine.state import keys
from gradewire.engine.state.id_index import type_of
from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.journal import date_of
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.rows import encode
from gradewire.engine.state.schema import AnyHead, Cause, StoredInstruction
from gradewire.engine.state.timelines import Place
from gradewire.events.models import PlayerEvent
from gradewire.events.results import Game, Result
from gradewire.events.times import LATEST
from gradewire.systems.base import AnySystem, Subject
from gradewire.systems.calendar import Calendar
from gradewire.systems.changes import usable_start

Trail = tuple[Iterator[bytes], Cause]
"""Keys to rate again, in order, and the correction that they stem from."""

# One round trip costs about as much as reading this many more subjects in it. Once a pass has reopened
# that share of the pool one by one, reading the rest at once can at most double what it has spent.
_SUBJECTS_A_ROUND_TRIP = 64
FEW_SUBJECTS = 8


class Rerate:
    def __init__(self, pool_state: PoolState) -> None:
        self._pool_state = pool_state
        self._marks: dict[Subject, tuple[bytes, Cause]] = {}
        self._heap: list[bytes] = []
        self._trails: dict[bytes, list[Trail]] = {}
        self._reached: dict[Subject, Cause] = {}
        self._put_off: tuple[int, Cause] | None = None
        self.may_skip_history = self.skipped_history = False

    def __bool__(self) -> bool:
        return bool(self._marks or self._heap or self._reached or self._put_off)

    def sweep_from(self, at: int, cause: Cause) -> None:
        """Results from this time on are in the journal, and have not been rated."""
        self._put_off = min(at, self._put_off[0]) if self._put_off else at, cause

    def add(self, key: bytes, cause: Cause) -> None:
        """Rate the row with this key, at its place in time."""
        self._follow((iter([key]), cause))

    def mark(self, head: AnyHead, key: bytes, cause: Cause) -> None:
        """Rate a subject's rows again from a key on."""
        marked = self._marks.get(head.subject)
        if marked is None or key < marked[0]:
            self._marks[head.subject] = key, cause

    def unseat(self, result: Result, key: bytes, cause: Cause) -> None:
        """A result is about to change hands or content, or to go."""
        seating = seat(self._pool_state, result)
        for head in *seating.heads, *seating.benched:
            self.mark(head, key, cause)

    def reopen_everyone(self, key: bytes, cause: Cause) -> None:
        """Cut every timeline now, under the rules that wrote it. `run` must follow at once."""
        for head in self._fetch_everyone(key):
            self._reopen(head, key, cause)

    def run(self) -> dict[Subject, Cause]:
        """Gives the subjects whose rows may have changed."""
        self._reopen_marked()
        if self._put_off:
            (at, cause), self._put_off = self._put_off, None
            self._sweep(min(at, keys.unpack(self._heap[0])[0]) if self._heap else at, cause)
            if not self.skipped_history:
                self._blame_last_rows()
        self._follow_trails()
        reached, self._reached = self._reached, {}
        return reached

    def _follow_trails(self) -> None:
        heap, trails, pool_state = self._heap, self._trails, self._pool_state
        calendar = closing_calendar(pool_state)
        read_at, sweep_at = FEW_SUBJECTS + pool_state.meta.subjects / _SUBJECTS_A_ROUND_TRIP, inf
        while heap:
            key = heap[0]
            if len(self._reached) > read_at:
                playing = sum(head.last >= key for head in self._fetch_everyone(key))
                read_at = inf
                if pool_state.kind == "games" and not calendar:
                    sweep_at = (len(self._reached) + playing) / 2
            if len(self._reached) > sweep_at:
                self._sweep(keys.unpack(key)[0], trails[key][0][1])
                return
            waiting = trails.pop(heappop(heap))
            for trail in waiting:
                self._follow(trail)
            self._redo(key, waiting[0][1], calendar)

    def _sweep(self, at: int, cause: Cause) -> None:
        """Cut every timeline at a time, and rate all games from then on in order."""
        pool_state, start = self._pool_state, keys.first_at(at)
        heads = self._fetch_everyone(start)
        for head in heads:
            if pool_state.timelines.cut(head, start):
                self._reached.setdefault(head.subject, cause)
        self._heap.clear()
        self._trails.clear()
        set_grades = sorted((key for key in set_grade_keys(pool_state, heads) if key >= start), reverse=True)
        games = cast(dict[int, Game], pool_state.journal.results_between(at, LATEST))
        is_blank = not (set_grades or any(head.count for head in heads))
        is_plain = is_blank and not (pool_state.meta.has_identities or pool_state.rulebook.has_dates)
        if self.may_skip_history and is_plain and pool_state.rulebook.base.calendar is None:
            self._reached.update(rate_without_history(pool_state, games.values()))
            self.skipped_history = True
            return
        queue = _in_order(games)
        while at < LATEST:
            since, until = pool_state.rulebook.span_around(at)
            until = min(until, keys.unpack(set_grades[-1])[0]) if set_grades else until
            unusual = rate_in_order(pool_state, queue, since, until)
            at = unusual[0].at if unusual else LATEST
            while set_grades and keys.unpack(set_grades[-1])[0] <= at:
                self._redo(set_grades.pop(), cause, None)
            if unusual:
                self._redo_result(keys.of_result(unusual[0], unusual[1]), unusual[0], cause)
        for subject, head in pool_state.players.dirty.items():
            if head.last >= start:
                self._reached.setdefault(subject, cause)

    def _blame_last_rows(self) -> None:
        """What was put off is no correction: a grade's cause is the event that last moved it."""
        pool_state = self._pool_state
        for subject in pool_state.timelines.before or ():
            if (last := pool_state.players.head(subject).last) and (
                arrival := keys.unpack(last)[1]
            ) is not None:
                slot = pool_state.journal[arrival]
                self._reached[subject] = Cause(type_of(slot), slot.id)

    def _reopen_marked(self) -> None:
        marks, self._marks = self._marks, {}
        if marks:
            self._pool_state.players.fetch(marks)
            heads = [self._pool_state.players.head(subject) for subject in marks]
            self._pool_state.timelines.fetch(heads, max(key for key, _ in marks.values()))
            for head in heads:
                self._reopen(head, *marks[head.subject])

    def _fetch_everyone(self, key: bytes) -> list[AnyHead]:
        heads = list(self._pool_state.players.everyone())
        self._pool_state.timelines.fetch(heads, key)
        return heads

    def _reopen(self, head: AnyHead, key: bytes, cause: Cause) -> None:
        self._reached.setdefault(head.subject, cause)
        self._follow((keys.split(self._pool_state.timelines.cut(head, key)), cause))

    def _follow(self, trail: Trail) -> None:
        key = next(trail[0], None)
        if key is None:
            return
        waiting = self._trails.get(key)
        if waiting is None:
            self._trails[key] = [trail]
            heappush(self._heap, key)
        else:
            waiting.append(trail)

    def _redo(self, key: bytes, cause: Cause, calendar: Calendar | None) -> None:
        """Rate whatever stands at a key. Nothing does if its event was voided or has moved."""
        at, arrival = keys.unpack(key)
        if arrival is None:
            self._redo_close(key, at, cause)
            return
        slot = self._pool_state.journal[arrival]
        if isinstance(slot, StoredInstruction):
            if not slot.voided and slot.at == at:
                self._redo_set_grade(key, slot, at, cause)
        elif date_of(slot) == at and keys.of_result(slot, arrival) == key:
            self._redo_result(key, slot, cause)
            if calendar and (close := keys.first_at(calendar.end_after(at))) not in self._trails:
                self.add(close, cause)

    def _redo_result(self, key: bytes, result: Result, cause: Cause) -> None:
        pool_state = self._pool_state
        rule = pool_state.rulebook.at(result.at)
        seating = seat(pool_state, result)
        places = [
            None if head.last < key else pool_state.timelines.place(head, key) for head in seating.heads
        ]
        before = [(place or head).state for head, place in zip(seating.heads, places, strict=True)]
        if not all(before):
            before = starting_states(pool_state, seating, key, rule, before)
        entries = entries_for(seating, rule, before)
        self._write(seating.heads, places, key, result.at, rule, before, entries, cause)
        for head in seating.benched:
            self._write(
                [head], [pool_state.timelines.place(head, key)], key, result.at, rule, [None], [None], cause
            )

    def _redo_set_grade(self, key: bytes, note: StoredInstruction, at: int, cause: Cause) -> None:
        event = to_instruction(note)
        assert isinstance(event, PlayerEvent)
        pool_state = self._pool_state
        head, rule = pool_state.players.head(event.player), pool_state.rulebook.at(at)
        if head.into is None:
            place = pool_state.timelines.place(head, key)
            start = usable_start(set_grade_of(event), event.scale, rule)
            entry = None if start.grade is None else encode(start)
            before = place.state or pool_state.start_of(head, rule)
            self._write([head], [place], key, at, rule, [before], [entry], cause)

    def _redo_close(self, key: bytes, end: int, cause: Cause) -> None:
        pool_state = self._pool_state
        players = closers(pool_state, end)
        heads = list(players.values())
        pool_state.timelines.fetch(heads, key)
        places = [pool_state.timelines.place(head, key) for head in heads]
        before = [
            place.state
            or (
                pool_state.start_of(head, pool_state.rulebook.base) if carried_end(pool_state, head) else None
            )
            for head, place in zip(heads, places, strict=True)
        ]
        states = {player: state for player, state in zip(players, before, strict=True) if state}
        closing = pool_state.rulebook.at(end - 1).close(end, states) if states else {}
        entries = [closing.get(player) for player in players]
        self._write(heads, places, key, end, pool_state.rulebook.at(end), before, entries, cause)

    def _write(
        self,
        heads: Sequence[AnyHead],
        places: Sequence[Place | None],
        key: bytes,
        at: int,
        rule: AnySystem,
        before: Sequence[Any],
        entries: Sequence[Any],
        cause: Cause,
    ) -> None:
        """Give each subject its entry. One whose row already says the same is left alone."""
        append, reached = self._pool_state.timelines.append, self._reached
        for head, place, state, entry in zip(heads, places, before, entries, strict=True):
            if place is not None:
                if place.has_row and place.entry == entry:
                    continue
                self._cut_for(head, key, cause)
            if head.subject not in reached:
                reached[head.subject] = cause
            append(head, key, at, rule, state, entry)

    def _cut_for(self, head: AnyHead, key: bytes, cause: Cause) -> None:
        later = self._pool_state.timelines.cut(head, key)
        self._follow((keys.split(later.removeprefix(key)), cause))


def _in_order(games: dict[int, Game]) -> Iterator[Queued]:
    queue = list(zip(games.values(), games, repeat(0)))
    queue.sort(key=lambda queued: queued[0].sequence)
    queue.sort(key=lambda queued: queued[0].at)
    return iter(queue)
