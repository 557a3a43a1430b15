"""Taking back one event by its id, or all that an entry of the pool's log did."""

import json
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from gradewire.changes.base import BaseChange, ChangeError, ChangePlan, EventFields
from gradewire.changes.seasons import WithdrawChange
from gradewire.events.fields import Id
from gradewire.events.results import Result, same_content, to_event
from gradewire.queries.change_log import UNDONE, LoggedEvent, logged_events, stored_entry, summarise
from gradewire.queries.descriptions import describe_event
from gradewire.queries.stored import FOR_GOOD, IdRecord, StoredEvent, StoredInstruction
from gradewire.queries.view import PoolView

_IRREVERSIBLE = ("publish", "withdraw", "resend")


class UndoChange(BaseChange):
    """Takes back a merge, an exclusion or another change, or restores a voided result."""

    is_for_scorers: ClassVar[bool] = True

    type: Literal["undo"] = "undo"
    id: Id

    def plan(self, view: PoolView) -> ChangePlan:
        ((stored, record),) = view.lookup([self.id])
        if record.voided_through >= FOR_GOOD:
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
            return ChangePlan([event], [f"Take back {describe_event(view, stored)}"])
        if not stored.voided:
            raise ChangeError(f"{self.id} is a result that stands", ": `gradewire void` cancels it")
        event = to_event(stored, view.name) | {"revision": _next_revision(stored, record)}
        return ChangePlan([event], [f"Restore {describe_event(view, stored)}"])


class UndoEntryChange(BaseChange):
    """Takes back a whole upload, command or request, by its number in the pool's log."""

    is_for_scorers: ClassVar[bool] = True

    type: Literal["undo-entry"] = "undo-entry"
    entry: Annotated[int, Field(ge=1)]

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
        opposites = (_opposite(view, one) for one in reversed(logged) if one.now.id is not None)
        events = [event for event in opposites if event]
        stays = [f"{describe_event(view, one.now)} cannot be undone" for one in lasting[:3]]
        if not events:
            raise ChangeError(stays[0] if stays else f"nothing that entry {self.entry} did still stands")
        return ChangePlan(events, [f"Undo entry {self.entry} of the log: {summarise(view, entry)}"], stays)

    def is_own_work(self, view: PoolView, token: str | None) -> bool:
        entry = stored_entry(view, self.entry)
        return entry is not None and entry.token == token


def _opposite(view: PoolView, logged: LoggedEvent) -> EventFields | None:
    """The event that puts an id back as it was before a log's entry. None if there is nothing to do."""
    now, record, step = logged
    if now.type in _IRREVERSIBLE:
        return None
    if step is None:
        return (
            None if now.voided else {"type": "void", "id": now.id, "revision": now.revision, "reason": UNDONE}
        )
    what = describe_event(view, now)
    if record.voided_through >= FOR_GOOD:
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
    """A result as it was at a revision, if that is still kept."""
    return next((one for one in (*record.earlier, now) if one.revision == number), None)


def _next_revision(stored: StoredEvent, record: IdRecord) -> int:
    return max(stored.revision, record.voided_through) + 1
