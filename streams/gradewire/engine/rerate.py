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

from gradewire.engine import keys
from gradewire.engine.books import Books
from gradewire.engine.closes import carried_end, closers, closing_calendar
from gradewire.engine.journal import date_of
from gradewire.engine.lane import Queued, rate_in_order, rate_without_history
from gradewire.engine.notes import to_instruction
from gradewire.engine.profiles import set_grade_keys, set_grade_of
from gradewire.engine.register import type_of
from gradewire.engine.rows import encode
from gradewire.engine.rulebook import usable
from gradewire.engine.seating import entries_for, seat, starting_states
from gradewire.engine.stored import AnyHead, Cause, Note
from gradewire.engine.timelines import Place
from gradewire.events.models import PlayerEvent
from gradewire.events.results import Game, Result
from gradewire.events.times import LATEST
from gradewire.systems.base import AnySystem, Subject
from gradewire.systems.calendar import Calendar

Trail = tuple[Iterator[bytes], Cause]
"""Keys to rate again, in order, and the correction that they stem from."""

# One round trip costs about as much as reading this many more subjects in it. Once a pass has reopened
# that share of the pool one by one, reading the rest at once can at most double what it has spent.
_SUBJECTS_A_ROUND_TRIP = 64
FEW_SUBJECTS = 8


class Rerate:
    def __init__(self, books: Books) -> None:
        self._books = books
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
        seating = seat(self._books, result)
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
        heap, trails, books = self._heap, self._trails, self._books
        calendar = closing_calendar(books)
        read_at, sweep_at = FEW_SUBJECTS + books.meta.subjects / _SUBJECTS_A_ROUND_TRIP, inf
        while heap:
            key = heap[0]
            if len(self._reached) > read_at:
                playing = sum(head.last >= key for head in self._fetch_everyone(key))
                read_at = inf
                if books.kind == "games" and not calendar:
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
        books, start = self._books, keys.first_at(at)
        heads = self._fetch_everyone(start)
        for head in heads:
            if books.timelines.cut(head, start):
                self._reached.setdefault(head.subject, cause)
        self._heap.clear()
        self._trails.clear()
        set_grades = sorted((key for key in set_grade_keys(books, heads) if key >= start), reverse=True)
        games = cast(dict[int, Game], books.journal.results_between(at, LATEST))
        is_blank = not (set_grades or any(head.count for head in heads))
        is_plain = is_blank and not (books.meta.has_identities or books.rulebook.has_dates)
        if self.may_skip_history and is_plain and books.rulebook.base.calendar is None:
            self._reached.update(rate_without_history(books, games.values()))
            self.skipped_history = True
            return
        queue = _in_order(games)
        while at < LATEST:
            since, until = books.rulebook.span_around(at)
            until = min(until, keys.unpack(set_grades[-1])[0]) if set_grades else until
            unusual = rate_in_order(books, queue, since, until)
            at = unusual[0].at if unusual else LATEST
            while set_grades and keys.unpack(set_grades[-1])[0] <= at:
                self._redo(set_grades.pop(), cause, None)
            if unusual:
                self._redo_result(keys.of_result(unusual[0], unusual[1]), unusual[0], cause)
        for subject, head in books.roster.dirty.items():
            if head.last >= start:
                self._reached.setdefault(subject, cause)

    def _blame_last_rows(self) -> None:
        """What was put off is no correction: a grade's cause is the event that last moved it."""
        books = self._books
        for subject in books.timelines.before or ():
            if (last := books.roster.head(subject).last) and (arrival := keys.unpack(last)[1]) is not None:
                slot = books.journal[arrival]
                self._reached[subject] = Cause(type_of(slot), slot.id)

    def _reopen_marked(self) -> None:
        marks, self._marks = self._marks, {}
        if marks:
            self._books.roster.fetch(marks)
            heads = [self._books.roster.head(subject) for subject in marks]
            self._books.timelines.fetch(heads, max(key for key, _ in marks.values()))
            for head in heads:
                self._reopen(head, *marks[head.subject])

    def _fetch_everyone(self, key: bytes) -> list[AnyHead]:
        heads = list(self._books.roster.everyone())
        self._books.timelines.fetch(heads, key)
        return heads

    def _reopen(self, head: AnyHead, key: bytes, cause: Cause) -> None:
        self._reached.setdefault(head.subject, cause)
        self._follow((keys.split(self._books.timelines.cut(head, key)), cause))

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
        slot = self._books.journal[arrival]
        if isinstance(slot, Note):
            if not slot.voided and slot.at == at:
                self._redo_set_grade(key, slot, at, cause)
        elif date_of(slot) == at and keys.of_result(slot, arrival) == key:
            self._redo_result(key, slot, cause)
            if calendar and (close := keys.first_at(calendar.end_after(at))) not in self._trails:
                self.add(close, cause)

    def _redo_result(self, key: bytes, result: Result, cause: Cause) -> None:
        books = self._books
        rule = books.rulebook.at(result.at)
        seating = seat(books, result)
        places = [None if head.last < key else books.timelines.place(head, key) for head in seating.heads]
        before = [(place or head).state for head, place in zip(seating.heads, places, strict=True)]
        if not all(before):
            before = starting_states(books, seating, key, rule, before)
        entries = entries_for(seating, rule, before)
        self._write(seating.heads, places, key, result.at, rule, before, entries, cause)
        for head in seating.benched:
            self._write(
                [head], [books.timelines.place(head, key)], key, result.at, rule, [None], [None], cause
            )

    def _redo_set_grade(self, key: bytes, note: Note, at: int, cause: Cause) -> None:
        event = to_instruction(note)
        assert isinstance(event, PlayerEvent)
        books = self._books
        head, rule = books.roster.head(event.player), books.rulebook.at(at)
        if head.into is None:
            place = books.timelines.place(head, key)
            start = usable(set_grade_of(event), event.scale, rule)
            entry = None if start.grade is None else encode(start)
            before = place.state or books.start_of(head, rule)
            self._write([head], [place], key, at, rule, [before], [entry], cause)

    def _redo_close(self, key: bytes, end: int, cause: Cause) -> None:
        books = self._books
        players = closers(books, end)
        heads = list(players.values())
        books.timelines.fetch(heads, key)
        places = [books.timelines.place(head, key) for head in heads]
        before = [
            place.state or (books.start_of(head, books.rulebook.base) if carried_end(books, head) else None)
            for head, place in zip(heads, places, strict=True)
        ]
        states = {player: state for player, state in zip(players, before, strict=True) if state}
        closing = books.rulebook.at(end - 1).close(end, states) if states else {}
        entries = [closing.get(player) for player in players]
        self._write(heads, places, key, end, books.rulebook.at(end), before, entries, cause)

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
        append, reached = self._books.timelines.append, self._reached
        for head, place, state, entry in zip(heads, places, before, entries, strict=True):
            if place is not None:
                if place.has_row and place.entry == entry:
                    continue
                self._cut_for(head, key, cause)
            if head.subject not in reached:
                reached[head.subject] = cause
            append(head, key, at, rule, state, entry)

    def _cut_for(self, head: AnyHead, key: bytes, cause: Cause) -> None:
        later = self._books.timelines.cut(head, key)
        self._follow((keys.split(later.removeprefix(key)), cause))


def _in_order(games: dict[int, Game]) -> Iterator[Queued]:
    queue = list(zip(games.values(), games, repeat(0)))
    queue.sort(key=lambda queued: queued[0].sequence)
    queue.sort(key=lambda queued: queued[0].at)
    return iter(queue)
