"""Recomputes a pool from its standing events, and names what differs from its tables."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs

from gradewire.engine import lists
from gradewire.engine.admission import Pool
from gradewire.engine.grades import from_json
from gradewire.engine.state import keys
from gradewire.engine.state.id_index import type_of
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.rows import Rows
from gradewire.engine.state.schema import AnyHead, Cause, Profile, StoredInstruction
from gradewire.engine.tables import Batch, MemoryTable, PoolChanges
from gradewire.queries.view import PoolView
from gradewire.systems.base import Subject


@dataclass
class Verdict:
    events: int = 0
    subjects: int = 0
    rows: int = 0
    differences: list[str] = field(default_factory=list)
    # Players who played on while the pool was being read. Their history is compared, but not their grade.
    moved_on: set[Subject] = field(default_factory=set)
    # What the pool's boards and counters should hold, for a caller that can read those.
    expected: PoolChanges = field(default_factory=PoolChanges)


def verify(view: PoolView) -> Verdict:
    stored = view.pool_state
    fresh = _recompute(view)
    verdict = Verdict(events=stored.meta.arrivals)
    if stored.meta.date != fresh.meta.date:
        verdict.differences.append("the pool's date is not that of its latest standing result")
    if stored.config != structs.replace(fresh.config, notes=stored.config.notes):
        verdict.differences.append("the pool's settings are not those of its pool events")
    heads = {head.subject: head for head in stored.players.everyone()}
    subjects = list(heads | {head.subject: head for head in fresh.players.everyone()})
    pairs = [(stored.players.head(subject), fresh.players.head(subject)) for subject in subjects]
    with suppress(LookupError):  # Each subject that lacks a page is named below.
        stored.timelines.fetch((head for head, _ in pairs), keys.BEGINNING)
    for head, right in pairs:
        verdict.subjects += bool(right.count or right.grade is not None)
        verdict.rows += right.count
        try:
            problems = list(_compare(stored, head, fresh, right, verdict))
        except LookupError as error:
            problems = [str(error)]
        verdict.differences += [f"{head.subject!r}: {problem}" for problem in problems]
    verdict.expected = fresh.end_batch()
    return verdict


def _recompute(view: PoolView) -> PoolState:
    """The standing events, each in its own place in a new journal, rated in one pass over empty tables."""
    pool = Pool(PoolState(Rows(view.name, MemoryTable()), view.kind, writing=True))
    pool_state, grading = pool.pool_state, pool.grading
    grading.start_batch(Batch(), quiet=True)
    pool_state.meta.listed_until = view.meta.listed_until
    slots = [slot for _, slot in view.slots()][::-1]
    pool_state.journal.extend(slots)
    standing = [(arrival, slot) for arrival, slot in enumerate(slots) if not slot.voided]
    notes = [(arrival, slot) for arrival, slot in standing if isinstance(slot, StoredInstruction)]
    results = [(arrival, slot) for arrival, slot in standing if not isinstance(slot, StoredInstruction)]
    notes = [(arrival, note) for arrival, note in notes if note.type not in ("publish", "resend")]
    results.sort(key=lambda placed: keys.of_result(placed[1], placed[0]))
    for arrival, slot in [*notes, *results]:
        pool.effects.replace(arrival, None, slot, Cause(type_of(slot), slot.id))
    if pool_state.rulebook.base.calendar:
        grading.relist(lists.official_grades(view.pool_state), Cause("publish", None))
    grading.end_batch()
    return pool_state


def _compare(
    stored: PoolState, head: AnyHead, fresh: PoolState, right: AnyHead, verdict: Verdict
) -> Iterator[str]:
    rows, right_rows = stored.timelines.rows(head), fresh.timelines.rows(right)
    later = [keys.unpack(key)[1] for key, _ in rows[len(right_rows) :]]
    if later and all(arrival is not None and arrival >= stored.meta.arrivals for arrival in later):
        verdict.moved_on.add(head.subject)
        rows = rows[: len(right_rows)]
    if rows != right_rows:
        same = next(
            (i for i, pair in enumerate(zip(rows, right_rows, strict=False)) if pair[0] != pair[1]), None
        )
        first = min(len(rows), len(right_rows)) if same is None else same
        yield f"history differs from row {first + 1} ({len(rows)} rows stored, {len(right_rows)} recomputed)"
    if head.subject in verdict.moved_on:
        return
    if head.state != right.state:
        yield "the stored state is not the recomputed one"
    if _details(head) != _details(right):
        yield "the player's details are not those of their events"
    for status in "official", "provisional":
        yield from _compare_grades(status, _content(getattr(head, status)), _content(getattr(right, status)))


def _compare_grades(status: str, stored: Mapping[str, Any], right: Mapping[str, Any]) -> Iterator[str]:
    for name in stored.keys() | right.keys() if stored and right else ["grade"]:
        if stored.get(name) != right.get(name):
            yield f"{status} {name} is {stored.get(name)}, and should be {right.get(name)}"


def _content(value: bytes | None) -> dict[str, Any]:
    """A grade, less the fields that describe its delivery."""
    grade = structs.asdict(from_json(value)) if value else {}
    return {name: item for name, item in grade.items() if name not in ("version", "previous", "cause")}


def _details(head: AnyHead) -> tuple[object, ...]:
    return structs.replace(head.profile or Profile(), notes=[]), head.into, set(head.merged)
