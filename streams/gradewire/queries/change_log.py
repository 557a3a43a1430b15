"""A pool's log of changes, for those who may see the whole pool."""

import json
from collections.abc import Callable
from datetime import datetime
from itertools import chain, pairwise
from typing import Any, NamedTuple

from msgspec import structs

from gradewire.engine.state.change_log import PERSONAL_FIELDS, UNDOING, ChangeLog
from gradewire.engine.state.id_index import id_of
from gradewire.engine.state.journal import SEALED
from gradewire.engine.state.schema import (
    IdRecord,
    Replacement,
    StoredEvent,
    StoredInstruction,
    StoredLogEntry,
)
from gradewire.events.reasons import UNDONE
from gradewire.events.results import Result, same_content
from gradewire.events.times import EARLIEST, LATEST, to_datetime
from gradewire.queries.answers import Answer, Paged
from gradewire.queries.descriptions import describe_event
from gradewire.queries.limits import SCANNED_ROWS
from gradewire.queries.view import PoolView
from gradewire.systems.phrases import count

CORRECTED_BY_HAND = "corrected by hand"
"""The label of a change that revises a result, and keeps the source of the file that brought it."""
_NOUNS = {
    "withdraw": "withdrawal",
    "erase": "erasure",
    "player": "player detail",
    "pool": "pool setting",
    "exclude": "exclusion",
    "publish": "list",
}


class LogEntry(Answer):
    """What one file, command or request changed."""

    entry: int
    at: datetime
    token_name: str | None
    """The name of the sender's token. Null for a sender who reaches Kafka directly."""
    source: str | None
    """The file's name, or the command. Null for a program's events."""
    summary: str
    can_undo: bool
    """Whether the caller may undo the entry, and something that it did still stands."""


class LoggedEvent(NamedTuple):
    """One id that an entry touched."""

    arrival: int
    now: StoredEvent
    record: IdRecord
    step: Replacement | None
    """None if nothing stood under the id before the entry."""

    @property
    def is_sealed(self) -> bool:
        return self.now is SEALED

    def earlier_fields(self) -> dict[str, Any]:
        """An instruction as it was before the entry. Its personal fields are today's: no log has them."""
        assert isinstance(self.now, StoredInstruction) and self.step is not None
        fields: dict[str, Any] = json.loads(self.now.body)
        if self.step.old_body is not None:
            personal = {name: value for name, value in fields.items() if name in PERSONAL_FIELDS}
            fields = json.loads(self.step.old_body) | personal
        return fields | {"type": self.now.type, "id": self.now.id}


def log_page(
    view: PoolView, limit: int, before: int | None, can_undo: Callable[[StoredLogEntry], bool]
) -> Paged[LogEntry]:
    """A page of the log, the newest entry first."""
    stored = ChangeLog(view.pool_state.rows).entries(limit + 1, before)
    entries = [
        LogEntry(
            entry=entry.number,
            at=to_datetime(min(max(entry.at, EARLIEST), LATEST - 1)),
            token_name=entry.token,
            source=entry.label,
            summary=summarise(view, entry),
            can_undo=can_undo(entry),
        )
        for entry in stored[:limit]
    ]
    return Paged(entries, entries[-1].entry if len(stored) > limit else None)


def stored_entry(view: PoolView, number: int) -> StoredLogEntry | None:
    entries = ChangeLog(view.pool_state.rows).entries(1, number + 1)
    return entries[0] if entries and entries[0].number == number else None


def holds_only_an_undone_file(view: PoolView) -> bool:
    """Whether a file made the pool and was undone, and nobody has set the pool up or added to it since."""
    meta = view.pool_state.meta
    first = stored_entry(view, 1) if meta.exists and meta.date is None and meta.sealed_until is None else None
    if first is None or not 0 < meta.arrivals <= SCANNED_ROWS:
        return False
    brought = {
        one.arrival
        for one in logged_events(view, first)
        if one.record.void_reason == UNDONE and one.now.voided
    }
    return all(arrival in brought or _is_about_reading(event) for arrival, event in view.slots())


def _is_about_reading(event: StoredEvent) -> bool:
    """An upload notes how its pool's sheets are read in a `pool` event of its own."""
    if not isinstance(event, StoredInstruction) or event.type != "pool":
        return False
    return bool(json.loads(event.body).keys() <= {"pool", "day_first", "mappings"})


def summarise(view: PoolView, entry: StoredLogEntry) -> str:
    """Such as "added 40 games, replaced 1 game". A lone event is described."""
    is_undo = entry.label in UNDOING
    counts = [
        ("restored" if is_undo and action == "added" else action, type_, n)
        for action, types in entry.counts.items()
        for type_, n in types.items()
    ]
    logged = logged_events(view, entry) if sum(n for _, _, n in counts) == 1 else []
    if logged and not logged[0].is_sealed:
        return f"{counts[0][0]} {_describe_as_left(view, logged[0], is_undo)}"
    return ", ".join(f"{action} {count(n, _NOUNS.get(type_, type_))}" for action, type_, n in counts)


def _describe_as_left(view: PoolView, logged: LoggedEvent, is_undo: bool) -> str:
    """Describe an event as the entry left it. If that revision is lost, describe today's and say so."""
    _, now, record, step = logged
    left: StoredEvent | None
    if step is None:
        left = now if isinstance(now, StoredInstruction) else _as_added([*record.earlier, now], is_undo)
    else:
        revision = step.old_revision if step.new_revision is None else step.new_revision
        kept: list[StoredEvent] = [now, *record.earlier]
        left = next((one for one in kept if one.revision == revision), None)
    return describe_event(view, left) if left else f"what is now {describe_event(view, now)}"


def _as_added(revisions: list[Result], is_undo: bool) -> Result | None:
    """The event as the entry added it. The log omits the revision, so None if the candidates differ."""
    if is_undo:
        revisions = [later for earlier, later in pairwise(revisions) if earlier.voided] or revisions
    return revisions[0] if all(same_content(revisions[0], one) for one in revisions) else None


def logged_events(view: PoolView, entry: StoredLogEntry, most: int | None = None) -> list[LoggedEvent]:
    """In order of arrival. An id that the entry changed twice comes once, with its net change.

    With `most`, a larger entry gives an even sample of about that many events.
    """
    steps: dict[int, Replacement | None] = dict.fromkeys(chain.from_iterable(range(*r) for r in entry.added))
    for step in entry.replaced:
        first = steps.setdefault(step.arrival, step)
        if first is not None:
            steps[step.arrival] = structs.replace(first, new_revision=step.new_revision)
    arrivals = sorted(steps)[:: 1 if most is None else len(steps) // most + 1]
    placed = zip(arrivals, view.events_at(arrivals), strict=True)
    events = [
        one if one.id or one is SEALED else structs.replace(one, id=id_of(one, at)) for at, one in placed
    ]
    records = view.lookup([event.id or "" for event in events])
    return [
        LoggedEvent(arrival, event, record, steps[arrival])
        for arrival, event, (_, record) in zip(arrivals, events, records, strict=True)
    ]
