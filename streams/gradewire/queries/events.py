"""Any event by its id. For those who may see the whole pool."""

import json
from typing import Any, Literal

from gradewire.engine.state.journal import SEALED
from gradewire.engine.state.schema import StoredInstruction
from gradewire.events.results import to_event
from gradewire.queries.affected import Affected, affected_by
from gradewire.queries.answers import Answer
from gradewire.queries.errors import NotFound
from gradewire.queries.result_status import Status
from gradewire.queries.view import PoolView


class EventDetail(Answer):
    id: str
    status: Status | Literal["applied"]
    reason: str | None
    """Why it is unrated, voided or refused."""
    event: dict[str, Any] | None
    """The highest revision, if any was accepted."""
    affected: Affected | None
    """For a voided result, and for an exclusion or a merge that stands."""


def event_detail(view: PoolView, id_: str) -> EventDetail:
    ((event, record),) = view.lookup([id_])
    affected = affected_by(view, [id_]).get(id_)
    if isinstance(event, StoredInstruction) and event is not SEALED:
        fields = {"type": event.type, "id": id_, "revision": event.revision} | json.loads(event.body)
        if event.voided:
            return EventDetail(
                id=id_, status="voided", reason=record.void_reason, event=fields, affected=None
            )
        return EventDetail(id=id_, status="applied", reason=None, event=fields, affected=affected)
    if (found := view.result_status(id_)) is None:
        raise NotFound(f"pool {view.name} has no event {id_!r}")
    result = found.result and to_event(found.result, view.name)
    return EventDetail(id=id_, status=found.status, reason=found.reason, event=result, affected=affected)
