"""Works off a pool's worklist. Every kind of correction comes down to this.

The invariant is that every row which is not marked agrees with the rows before it. Rating a marked key again
rewrites its rows in place. Where a subject's state then comes out differently, their next row is marked, and
where it comes out the same, the trail ends. So an empty worklist means that the pool is exact.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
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
from gradewire.engine.state.worklist import NO_TRAIL, WHOLE_TRAIL, Mark, Worklist, subject_of
from gradewire.engine.updates import Updates
from gradewire.events.models import EraseEvent
from gradewire.events.parse import Item
from gradewire.events.results import Result
from gradewire.systems.base import AnySystem, Subject
from gradewire.systems.changes import GradeChange, set_grade

_MARKS_READ_AHEAD = 512

Rewrite = tuple[Place, NewRow | None, Any]
"""A place, the row that belongs there or None, and the trail that continues from it. See `Mark`."""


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
        """Work until the budget is spent or the pass ends. If the rule fails, that key stays marked."""
        if self._pool.meta.set_aside:
            return 0
        worklist, rows = self._worklist, 0
        fetched: Collection[bytes] = ()
        while rows < budget:
            key = worklist.next_key()
            if key is None:
                worklist.end_pass()
                self._pool.timelines.forget_bookmarks()
                return rows + 1
            if keys.is_close(key):  # `jobs.closing` takes over.
                break
            if key not in fetched:
                fetched = self._read_ahead(fetched, min(_MARKS_READ_AHEAD, budget - rows))
            rows += self.correct(key, worklist.take(one_subject=keys.is_change(key)))
        return rows

    def _read_ahead(self, fetched: Collection[bytes], count: float) -> Collection[bytes]:
        """Read the rows that the next marks will need, and return those marks' keys."""
        pool, upcoming = self._pool, self._worklist.upcoming(int(count) or 1)
        arrivals = {key: keys.unpack(key)[1] or 0 for key in upcoming if key not in fetched}
        pool.journal.fetch(arrivals.values())
        wanted: list[tuple[Subject, bytes]] = []
        for key, arrival in arrivals.items():
            if is_standing_result(result := pool.journal[arrival]) and result.at == keys.unpack(key)[0]:
                wanted += [(subject, key) for subject in pool.rulebook.base.subjects(result)]
            else:
                wanted += [(subject, key) for subject in map(subject_of, upcoming[key]) if subject]
        pool.players.fetch({subject for subject, _ in wanted})
        pool.timelines.fetch([(head, key) for subject, key in wanted if (head := pool.players.find(subject))])
        seasons = set(filter(self._is_season, arrivals))
        if seasons:
            pool.rows.fetch("pages", (final_field(key, str(one)) for one, key in wanted if key in seasons))
        return upcoming

    def _is_season(self, key: bytes) -> bool:
        """Whether a key belongs to a `season` event, even one that has been voided or moved."""
        return keys.is_change(key) and self._pool.journal[keys.unpack(key)[1] or 0].type == "season"

    def correct(
        self, key: bytes, marks: list[Mark], rows: Iterable[tuple[Place, NewRow]] | None = None
    ) -> int:
        """Rate a key again, and return the number of rows processed.

        The closing job computes a close's rows itself, and passes them as `rows`, a few at a time.
        """
        at = keys.unpack(key)[0]
        rule, cause = self._pool.rulebook.at(at), EventRef(marks[0].cause_type, marks[0].cause_id)
        try:
            trails = _trails_of(marks)
            rows = self._rows_at(key, at, rule, trails) if rows is None else rows
            rewrites = self._plan(key, at, rule, rows, trails)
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
        return max(1, len(rewrites))

    def _plan(
        self,
        key: bytes,
        at: int,
        rule: AnySystem,
        rows: Iterable[tuple[Place, NewRow]],
        trails: dict[Subject, Any],
    ) -> list[Rewrite]:
        """Compute the rewrites at a key. All calls to the rule are made here, before anything is changed."""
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
        if not place.has_row and place.key > head.last:
            if row:
                timelines.append(head, place.key, at, rule, before, entry, after)
            self._updates.corrected(head.subject, cause)
            return
        if row and not place.has_row and keys.unpack(place.key)[1] is None:
            self._closing.add(head.subject)
        if row and not (place.has_row and place.entry == entry):
            timelines.put(place, rule, at, entry)
        elif place.has_row and not row:
            timelines.remove(place, rule, at)
        if trail is None:
            return
        old_state, state_after = head.state, (place.state, place.at) if entry is None else (after, at)
        if next_key := timelines.step_past(place, *state_after):
            self._worklist.add(next_key, cause, head.subject, trail)
        # A close that was inserted behind later results is not a correction.
        elif head.subject in self._closing:
            self._closing.remove(head.subject)
            self._updates.corrected(head.subject, cause)
        else:
            self._updates.rewritten(head, old_state, cause)

    # The rows that belong at a key. There are none if its event was voided, or moved to another time.

    def _rows_at(
        self, key: bytes, at: int, rule: AnySystem, marked: Mapping[Subject, Any]
    ) -> Iterable[tuple[Place, NewRow]]:
        arrival = keys.unpack(key)[1]
        assert arrival is not None
        event = self._pool.journal[arrival]
        if isinstance(event, StoredInstruction):
            is_here = event.at == at and not event.voided and keys.is_change(key)
            return self._change_rows(key, at, rule, event, marked) if is_here else ()
        if is_standing_result(event) and keys.of_result(event, arrival) == key:
            return self._result_rows(key, rule, event)
        return ()

    def _result_rows(self, key: bytes, rule: AnySystem, result: Result) -> Iterable[tuple[Place, NewRow]]:
        participants = participants_of(self._pool, result)
        places = self._places(participants.subjects, key)
        heads, states = [place.head for place in places], [place.state for place in places]
        rows = list(zip(places, rate_result(self._pool, rule, participants, key, heads, states), strict=True))
        if participants.left_out:
            rows += [(one, (one.head, None, None, None)) for one in self._places(participants.left_out, key)]
        return rows

    def _change_rows(
        self, key: bytes, at: int, rule: AnySystem, event: StoredInstruction, marked: Mapping[Subject, Any]
    ) -> Iterable[tuple[Place, NewRow]]:
        pool, dated = self._pool, dated_change(self._pool, event)
        if dated is None:
            return ()
        change = dated.change
        if not isinstance(change, GradeChange):
            change = set_grade(change, dated.scale, rule)
        if dated.player is not None:
            (place,) = self._places([dated.player], key)
            state = place.state or pool.start_of(place.head, rule)
            return [(place, rate_change(rule, at, place.head, state, change))]
        states = [(one, pool.graded_state(one.head, one.state, at)) for one in self._places(marked, key)]
        return [(one, rate_change(rule, at, one.head, state, change)) for one, state in states if state]

    def _places(self, subjects: Iterable[Subject], key: bytes) -> list[Place]:
        place, head_of = self._pool.timelines.place, self._pool.players.find_or_add
        return [place(head_of(subject), key) for subject in subjects]


def _trails_of(marks: Sequence[Mark]) -> dict[Subject, Any]:
    """Return each marked subject's trail. Two different trails in one timeline become a `WHOLE_TRAIL`."""
    trails: dict[Subject, Any] = {}
    for mark in marks:
        if mark.subject is not None:
            known = trails.setdefault(mark.subject, mark.trail)
            if known != mark.trail and mark.trail != NO_TRAIL:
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
