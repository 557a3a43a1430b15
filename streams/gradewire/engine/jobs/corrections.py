"""Works off a pool's worklist. Every kind of correction comes down to this.

The invariant is that every row which is not marked agrees with the rows before it. Rating a marked key again
rewrites its rows in place. Where a subject's state then comes out differently, their next row is marked, and
where it comes out the same, the trail ends. So an empty worklist means that the pool is exact.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gradewire.engine.closes import closed_end_after
from gradewire.engine.participants import participants_of
from gradewire.engine.profiles import dated_change
from gradewire.engine.rating import (
    NOT_THE_RULES_FAULT,
    NewRow,
    RuleFailed,
    rate_change,
    rate_result,
)
from gradewire.engine.seasons import final_field, keep_final_standing
from gradewire.engine.state import keys
from gradewire.engine.state.journal import is_standing_result
from gradewire.engine.state.players import partnerships_of
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.rows import decoder
from gradewire.engine.state.schema import AnyHead, EventRef, StoredInstruction
from gradewire.engine.state.timelines import Place, applied
from gradewire.engine.state.worklist import NO_TRAIL, WHOLE_TRAIL, Mark, Worklist, key_of, subject_of
from gradewire.engine.updates import Updates
from gradewire.events.models import EraseEvent
from gradewire.events.parse import Item
from gradewire.events.results import Result
from gradewire.systems.base import AnySystem, Subject
from gradewire.systems.changes import GradeChange, set_grade

_MARKS_READ_AHEAD = 512

Rewrite = tuple[Place, NewRow | None, Any]
"""A place, the row that belongs there or None, and the trail that continues from it. See `Mark`."""

_ResultsByKey = dict[bytes, Result | None]
"""The result that stands at each key that has been read, or None if no result stands there."""


class Corrections:
    def __init__(self, pool: PoolState, worklist: Worklist, updates: Updates) -> None:
        self._pool = pool
        self._worklist = worklist
        self._updates = updates
        self._closing: set[Subject] = set()  # The subjects whose trails began at a newly inserted close.

    # Marking

    def mark_result(self, result: Result, arrival: int, cause: EventRef) -> None:
        """Mark the timelines of a result's current subjects, before the result is revised or voided."""
        participants = participants_of(self._pool, result)
        for subject in *participants.subjects, *participants.left_out:
            self._worklist.add(keys.of_result(result, arrival), cause, subject, WHOLE_TRAIL)

    def mark_timelines(self, head: AnyHead, since: int, cause: EventRef) -> None:
        """Mark all of a player's rows from a time on, and all the rows of the player's partnerships."""
        for subject in head.subject, *partnerships_of(head):
            self._worklist.add(self._pool.first_open_key(since), cause, subject, WHOLE_TRAIL)

    def mark_seasons(self, subject: Subject, after: bytes, cause: EventRef) -> None:
        """Mark the season starts after a key, for a subject who may have gained a grade at that key."""
        for key in self._pool.meta.seasons:
            if key > after:
                self._worklist.add(key, cause, subject)

    # The background job

    def has_work(self) -> bool:
        return self._pool.meta.worklist.has_marks

    def blocks(self, item: Item) -> bool:
        """No rating may meet a half-renamed player, so an erasure waits for the corrections."""
        return type(item) is EraseEvent and not self._pool.meta.set_aside

    def step(self, budget: float) -> int:
        """Work until the budget is spent or the pass ends. If the rule fails, that key stays marked.

        A step is no longer than one read-ahead, because all the marks of a season share one key.
        """
        if self._pool.meta.set_aside:
            return 0
        worklist, rows, budget = self._worklist, 0, min(budget, _MARKS_READ_AHEAD)
        results: _ResultsByKey = {}
        while rows < budget:
            key = worklist.next_key()
            if key is None:
                worklist.end_pass()
                self._pool.timelines.forget_bookmarks()
                return rows + 1
            if key not in results and not keys.is_close(key):
                results = self._read_results(results, int(budget - rows) or 1)
            if (result := results.get(key)) is not None:
                rows += self.correct(key, worklist.take(one_subject=False), self._result_rows(key, result))
            elif keys.is_close(key):  # `jobs.closing` takes over.
                break
            else:
                marks = worklist.take(one_subject=keys.is_change(key))
                rows += self.correct(key, marks, self._other_rows(key, marks))
        return rows

    def _read_results(self, known: _ResultsByKey, count: int) -> _ResultsByKey:
        """Return the results at the next `count` marks, and read ahead the rows that those marks will need.

        `known` is the last call's answer, which still holds because no event changes during a step.
        """
        pool, marks = self._pool, self._worklist.upcoming(count)
        results = {key: known.get(key) for key in map(key_of, marks)}
        arrivals = {key: keys.unpack(key)[1] or 0 for key in results if key not in known}
        pool.journal.fetch(arrivals.values())
        wanted: list[tuple[Subject, bytes]] = []
        for key, arrival in arrivals.items():
            if is_standing_result(result := pool.journal[arrival]) and keys.of_result(result, arrival) == key:
                results[key] = result
                for subject in pool.rulebook.base.subjects(result):
                    wanted.append((subject, key))
        others = {key for key in arrivals if results[key] is None}
        if others:
            wanted += [
                (one, key) for mark in marks if (key := key_of(mark)) in others and (one := subject_of(mark))
            ]
        pool.players.fetch([subject for subject, _ in wanted])
        pool.timelines.fetch([(head, key) for subject, key in wanted if (head := pool.players.find(subject))])
        seasons = set(filter(self._is_season, others))
        if seasons:
            pool.rows.fetch("pages", (final_field(key, str(one)) for one, key in wanted if key in seasons))
        return results

    def _is_season(self, key: bytes) -> bool:
        """Whether a key belongs to a `season` event, even one that has been voided or moved."""
        return keys.is_change(key) and self._pool.journal[keys.unpack(key)[1] or 0].type == "season"

    def correct(self, key: bytes, marks: list[Mark], rows: Iterator[tuple[Place, NewRow]]) -> int:
        """Make the timelines hold `rows` at a key, and return the number of rows processed.

        `rows` calls the rule as it is read, so that a failure is caught here. The closing job passes a
        close's rows a few at a time.
        """
        at = keys.unpack(key)[0]
        rule, cause = self._pool.rulebook.at(at), EventRef(marks[0].cause_type, marks[0].cause_id)
        try:
            rewrites = self._plan(key, at, rule, rows, _trails_of(marks))
            for place, row, _ in rewrites if self._is_season(key) else ():
                keep_final_standing(self._pool, place, row and row[1])
        except NOT_THE_RULES_FAULT:
            raise
        except Exception as error:
            self._worklist.rewind()
            for mark in marks:
                self._worklist.add(key, EventRef(mark.cause_type, mark.cause_id), mark.subject, mark.trail)
            raise RuleFailed("a row", at, error) from error
        for place, row, trail in rewrites:
            self._rewrite(place, at, rule, row, trail, cause)
        end = closed_end_after(self._pool, at) if rule.closes_together and keys.is_result(key) else None
        if end is not None:
            self._worklist.add(keys.first_at(end), cause)
        return len(rewrites) or 1

    def _plan(
        self,
        key: bytes,
        at: int,
        rule: AnySystem,
        rows: Iterable[tuple[Place, NewRow]],
        trails: dict[Subject, Any],
    ) -> list[Rewrite]:
        """Compute the rewrites at a key. The rule rates every row here, before anything is changed."""
        rewrites: list[Rewrite] = []
        for place, row in rows:
            trail = _trail_after(place, at, rule, row, trails.pop(place.head.subject, NO_TRAIL))
            rewrites.append((place, row, trail))
        for place in self._places(trails, key) if trails else ():  # Marked subjects who have no row here.
            has_changed = place.has_row or trails[place.head.subject] != NO_TRAIL
            rewrites.append((place, None, WHOLE_TRAIL if has_changed else None))
        return rewrites

    def _rewrite(
        self, place: Place, at: int, rule: AnySystem, row: NewRow | None, trail: Any, cause: EventRef
    ) -> None:
        """Make a timeline hold `row` at a place, and mark the next row if the trail goes on."""
        timelines, head = self._pool.timelines, place.head
        _, before, entry, after = row or (head, None, None, None)
        if entry is not None and place.state is None:
            timelines.set_origin(head, before)
            self.mark_seasons(head.subject, place.key, cause)
        if place.has_row:
            if not row:
                timelines.remove(place, rule, at)
            elif place.entry != entry:
                timelines.put(place, rule, at, entry)
        elif place.key > head.last:
            if row:
                timelines.append(head, place.key, at, rule, before, entry, after)
            self._updates.corrected(head.subject, cause)
            return
        elif row:
            if keys.is_close(place.key):
                self._closing.add(head.subject)
            timelines.put(place, rule, at, entry)
        if trail is None:
            return
        old_state = head.state
        if entry is None:
            next_key = timelines.step_past(place, place.state, place.at)
        else:
            next_key = timelines.step_past(place, after, at)
        if next_key:
            self._worklist.add(next_key, cause, head.subject, trail)
        # A close that was inserted behind later results is not a correction.
        elif head.subject in self._closing:
            self._closing.remove(head.subject)
            self._updates.corrected(head.subject, cause)
        else:
            self._updates.rewritten(head, old_state, cause)

    # The rows that belong at a key

    def _result_rows(self, key: bytes, result: Result) -> Iterator[tuple[Place, NewRow]]:
        pool, places, heads, states = self._pool, [], [], []
        participants = participants_of(pool, result)
        for subject in participants.subjects:
            place = pool.timelines.place(pool.players.find_or_add(subject), key)
            places.append(place)
            heads.append(place.head)
            states.append(place.state)
        rows = rate_result(pool, pool.rulebook.at(result.at), participants, key, heads, states)
        if participants.left_out:
            places += self._places(participants.left_out, key)
            rows += [(place.head, None, None, None) for place in places[len(rows) :]]
        for index, place in enumerate(places):
            yield place, rows[index]

    def _other_rows(self, key: bytes, marks: list[Mark]) -> Iterator[tuple[Place, NewRow]]:
        """Yield the rows at a key where no result stands.

        A season or another change of grade has rows. An event that was voided or moved has none.
        """
        pool, (at, arrival) = self._pool, keys.unpack(key)
        event, rule = pool.journal[arrival or 0], pool.rulebook.at(at)
        if (
            not (isinstance(event, StoredInstruction) and keys.is_change(key))
            or event.at != at
            or event.voided
        ):
            return
        if (dated := dated_change(pool, event)) is None:
            return
        change = dated.change
        if not isinstance(change, GradeChange):
            change = set_grade(change, dated.scale, rule)
        if dated.player is not None:
            (place,) = self._places([dated.player], key)
            state = place.state or pool.start_of(place.head, rule)
            yield place, rate_change(rule, at, place.head, state, change)
            return
        for place in self._places(_trails_of(marks), key):
            if state := pool.graded_state(place.head, place.state, at):
                yield place, rate_change(rule, at, place.head, state, change)

    def _places(self, subjects: Iterable[Subject], key: bytes) -> list[Place]:
        place, head_of = self._pool.timelines.place, self._pool.players.find_or_add
        return [place(head_of(subject), key) for subject in subjects]


def _trails_of(marks: Sequence[Mark]) -> dict[Subject, Any]:
    """Return each marked subject's trail. Two different trails in one timeline become a `WHOLE_TRAIL`."""
    trails: dict[Subject, Any] = {}
    for mark in marks:
        if mark.subject is not None:
            known = trails.setdefault(mark.subject, mark.trail)
            if known is not mark.trail and known != mark.trail and mark.trail != NO_TRAIL:
                trails[mark.subject] = mark.trail if known == NO_TRAIL else WHOLE_TRAIL
    return trails


def _trail_after(place: Place, at: int, rule: AnySystem, row: NewRow, trail: Any) -> Any:
    """Return the trail to leave at the subject's next row, given the trail that led to this row.

    It is None if that row need not be rated again, and `WHOLE_TRAIL` if every later row must be. Otherwise it
    is the old state, from which that row was last rated.
    """
    head, before, entry, after = row
    old_entry = place.entry
    starts_elsewhere = entry is not None and place.state is None and before != head.origin
    if (
        trail == WHOLE_TRAIL
        or not place.has_row
        or (old_entry is None) != (entry is None)
        or starts_elsewhere
    ):
        return WHOLE_TRAIL
    if entry is None:
        return None if trail == NO_TRAIL else trail
    if trail != NO_TRAIL:
        try:
            before = decoder(rule.state_type).decode(trail)
        except ValueError:  # The trail was left under another system.
            return WHOLE_TRAIL
    elif old_entry == entry:
        return None
    old_after = applied(rule, before, old_entry, at)
    return None if old_after == after else old_after
