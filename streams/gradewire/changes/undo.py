"""Undoes one event by its id, or everything that an entry of the pool's log did."""

import json
from collections.abc import Iterable
from functools import partial
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from gradewire.changes.base import BaseChange, ChangeError, ChangePlan, EventFields
from gradewire.changes.seasons import WithdrawChange
from gradewire.engine.checks import SEND_AN_ADJUST
from gradewire.engine.state.schema import IdRecord, StoredEvent, StoredInstruction, StoredLogEntry
from gradewire.events.fields import Id
from gradewire.events.reasons import UNDONE
from gradewire.events.results import Result, same_content, to_event
from gradewire.events.times import EARLIEST
from gradewire.queries.affected import refunds_of
from gradewire.queries.answers import Paged
from gradewire.queries.change_log import (
    LogEntry,
    LoggedEvent,
    log_page,
    logged_events,
    stored_entry,
    summarise,
)
from gradewire.queries.descriptions import describe_event
from gradewire.queries.view import PoolView
from gradewire.rights import Rights
from gradewire.systems.phrases import count

_IRREVERSIBLE = ("publish", "withdraw", "resend")
_RESULT_TYPES = ("game", "match", "session")
_SAMPLED = 200
# If more events than this follow an upload, undoing it keeps all of its players' details.
_LATER_EVENTS_SEARCHED = 100_000


class UndoChange(BaseChange):
    """Takes back a merge, an exclusion or another change, or restores a voided result."""

    is_for_scorers: ClassVar[bool] = True

    type: Literal["undo"] = "undo"
    id: Id = Field(title="The result's id")
    """A result's page shows its id."""

    def plan(self, view: PoolView) -> ChangePlan:
        ((stored, record),) = view.lookup([self.id])
        if record.is_void_for_good:
            raise ChangeError(f"{self.id} was cancelled for good: send it again under another id")
        if stored is None:
            hint = f": `gradewire undo {view.name}` lists its changes"
            raise ChangeError(f"pool {view.name} has no event {self.id!r}", hint)
        if isinstance(stored, StoredInstruction):
            if stored.voided:
                raise ChangeError(f"{self.id} is already undone")
            if stored.type == "publish":
                until = json.loads(stored.body)["until"]
                return WithdrawChange.model_validate({"until": until, "reason": UNDONE}).plan(view)
            event = {"type": "void", "id": self.id, "revision": stored.revision}
            notes = (
                _refund_notes(view, record.arrival) if stored.type == "exclude" else _hiding_notes([stored])
            )
            return ChangePlan([event], [f"Take back {describe_event(view, stored)}"], notes)
        if not stored.voided:
            raise ChangeError(f"{self.id} is a result that stands", ": `gradewire void` cancels it")
        event = to_event(stored, view.name) | {"revision": _next_revision(stored, record)}
        return ChangePlan([event], [f"Restore {describe_event(view, stored)}"])


def _refund_notes(view: PoolView, exclusion: int | None) -> list[str]:
    refunds, _ = refunds_of(view, exclusion or 0)
    sealed = sum(refund.at < (view.status.sealed_until or EARLIEST) for refund in refunds)
    notes = {
        f"that takes back {count(len(refunds) - sealed, 'refund')} too": len(refunds) - sealed,
        f"that leaves {count(sealed, 'refund')}, sealed by keep_days: {SEND_AN_ADJUST}": sealed,
    }
    return [note for note, applies in notes.items() if applies]


class UndoEntryChange(BaseChange):
    """Takes back a whole upload, command or request, by its number in the pool's log."""

    is_for_scorers: ClassVar[bool] = True

    type: Literal["undo-entry"] = "undo-entry"
    entry: Annotated[int, Field(ge=1, title="Its number in the log")]

    def plan(self, view: PoolView) -> ChangePlan:
        entry = stored_entry(view, self.entry)
        if entry is None:
            raise ChangeError(f"the log of pool {view.name} has no entry {self.entry}")
        if not entry.is_whole:
            raise ChangeError(
                f"entry {self.entry} covers too much to undo in one step: void its results by id"
            )
        logged = logged_events(view, entry)
        if any(one.is_sealed for one in logged):
            raise ChangeError(f"entry {self.entry} has results that are sealed by keep_days, and must stay")
        lasting = [one for one in logged if one.now.id is None or one.now.type in _IRREVERSIBLE]
        notes = [f"{describe_event(view, one.now)} cannot be undone" for one in lasting[:3]]
        notes += _hiding_notes(one.now for one in logged if one.step is None)
        needed = _details_still_needed(view, entry, logged)
        undone = (one for one in reversed(logged) if one.now.id is not None and one.now.id not in needed)
        events = [event for one in undone if (event := _inverse_event(view, one))]
        if not events:
            raise ChangeError(notes[0] if notes else f"nothing that entry {self.entry} did still stands")
        if needed:
            notes.append(f"the names of {count(len(needed), 'player')} with later results stay")
        return ChangePlan(events, [f"Undo entry {self.entry} of the log: {summarise(view, entry)}"], notes)

    def events_to_check(self, view: PoolView, plan: ChangePlan) -> list[EventFields]:
        entry = stored_entry(view, self.entry)
        assert entry is not None
        incidental = {one.now.id for one in logged_events(view, entry) if _is_incidental(entry, one.now)}
        return [event for event in plan.events if event["id"] not in incidental]


def log_for(view: PoolView, rights: Rights, limit: int, before: int | None = None) -> Paged[LogEntry]:
    """Return a page of the pool's log. Each entry says whether this token can undo it."""
    return log_page(view, limit, before, partial(_can_undo, view, rights))


def _can_undo(view: PoolView, rights: Rights, entry: StoredLogEntry) -> bool:
    """Whether the token can undo an entry. For speed, a large entry is judged by a sample of its events."""
    if not rights.has("scorer", view.name):
        return False
    logged = [one for one in logged_events(view, entry, _SAMPLED) if not _is_incidental(entry, one.now)]
    if any(one.is_sealed or (one.step and one.record.is_void_for_good) for one in logged):
        return False
    if not (rights.has("officer", view.name) or all(isinstance(one.now, Result) for one in logged)):
        return False
    try:
        return any(_inverse_event(view, one) for one in logged if one.now.id is not None)
    except ChangeError:  # A later change is in the way, and the preview will name it.
        return True


def _hiding_notes(events: Iterable[StoredEvent]) -> list[str]:
    bodies = (json.loads(event.body) for event in events if isinstance(event, StoredInstruction))
    hides = any(body.get(flag) for body in bodies for flag in ("hidden", "hide_provisional", "private"))
    return (
        ["what it hid from the public stays hidden, until you change that setting yourself"] if hides else []
    )


def _is_incidental(entry: StoredLogEntry, event: StoredEvent) -> bool:
    """Whether an event holds a player's details that came with a file of results.

    A scorer's upload may send such events, so a scorer may also undo them.
    """
    if not isinstance(event, StoredInstruction):
        return False
    if all(types.keys().isdisjoint(_RESULT_TYPES) for types in entry.counts.values()):
        return False
    return event.type == "player" and (event.id or "").startswith("details-")


def _details_still_needed(view: PoolView, entry: StoredLogEntry, logged: list[LoggedEvent]) -> set[str]:
    """Return the ids of an upload's player events whose players also appear in a later result.

    A later file does not resend a name that the pool already has, so it depends on the first file's event.
    """
    details = {
        json.loads(one.now.body).get("player"): one.now.id or ""
        for one in logged
        if isinstance(one.now, StoredInstruction) and _is_incidental(entry, one.now)
        if not one.now.voided
    }
    own, unseen = {one.arrival for one in logged}, set(details)
    if not details or view.status.arrivals - max(own) > _LATER_EVENTS_SEARCHED:
        return set(details.values())
    for arrival, event in view.slots(since=min(own)):
        if isinstance(event, Result) and not event.voided and arrival not in own:
            unseen.difference_update(event.players)
    return {id_ for player, id_ in details.items() if player not in unseen}


def _inverse_event(view: PoolView, logged: LoggedEvent) -> EventFields | None:
    """Return the event that restores an id to its state before a log entry, or None if none is needed."""
    _, now, record, step = logged
    if now.type in _IRREVERSIBLE:
        return None
    if step is None:
        return (
            None if now.voided else {"type": "void", "id": now.id, "revision": now.revision, "reason": UNDONE}
        )
    what = describe_event(view, now)
    if record.is_void_for_good:
        raise ChangeError(f"{what} was cancelled for good: send it again under another id")
    if isinstance(now, StoredInstruction):
        says_the_same = now.revision == (
            step.old_revision if step.new_revision is None else step.new_revision
        )
        earlier = logged.earlier_fields()
    else:
        old, left = (_revision(now, record, number) for number in (step.old_revision, step.new_revision))
        if old is None:
            raise ChangeError(f"{what} has been revised too often since: send its earlier file again")
        if not now.voided and same_content(now, old):
            return None
        says_the_same = same_content(now, left or old)
        earlier = to_event(old, view.name)
    if not says_the_same or now.voided != (step.new_revision is None):
        raise ChangeError(f"{what} has been changed since: undo that later change first")
    return earlier | {"revision": _next_revision(now, record)}


def _revision(now: Result, record: IdRecord, number: int | None) -> Result | None:
    """Return a result as it was at a revision, or None if that revision is no longer stored."""
    return next((one for one in (*record.earlier, now) if one.revision == number), None)


def _next_revision(stored: StoredEvent, record: IdRecord) -> int:
    return max(stored.revision, record.voided_through) + 1
