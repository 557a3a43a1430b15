"""Any event by its id, and whose results it touched. For those who may see the whole pool."""

import json
from typing import Any, Literal

from gradewire.engine.state.journal import SEALED
from gradewire.engine.state.pool import affected_field
from gradewire.engine.state.schema import AffectedRows, StoredEvent, StoredInstruction
from gradewire.events.results import to_event
from gradewire.queries.answers import Answer
from gradewire.queries.errors import NotFound
from gradewire.queries.result_status import Status
from gradewire.queries.view import PoolView


class AffectedPlayer(Answer):
    player: str
    results: list[str]
    """Their ids, newest first."""
    change: float
    """What those results had added to the player's grade. It is negative where they had cost them."""


class Affected(Answer):
    """Whose results a void, an exclusion or a merge touched directly, as things stood when it arrived."""

    players: list[AffectedPlayer]
    """Those whom they had cost the most come first. An excluded or merged player is not among them."""
    complete: bool
    """False if it stops at its limit. It then has the newest results."""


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


def affected_by(view: PoolView, ids: list[str]) -> dict[str, Affected]:
    """By id, for the voided results, exclusions and merges among some events."""
    fields = {
        id_: affected_field(record.arrival)
        for id_, (event, record) in zip(ids, view.lookup(ids), strict=True)
        if event and record.arrival is not None and _has_affected(event)
    }
    rows = view.pool_state.rows
    rows.fetch("pool", fields.values())
    stored: dict[str, AffectedRows | None] = {
        id_: rows.load("pool", field, AffectedRows, None) for id_, field in fields.items()
    }
    return {id_: _by_player(one) for id_, one in stored.items() if one}


def _by_player(stored: AffectedRows) -> Affected:
    players: dict[str, AffectedPlayer] = {}
    for player, result, change in stored.rows:
        one = players.setdefault(player, AffectedPlayer(player=player, results=[], change=0.0))
        one.results.append(result)
        one.change += change
    in_order = sorted(players.values(), key=lambda one: (one.change, one.player))
    return Affected(players=in_order, complete=stored.is_complete)


def _has_affected(event: StoredEvent) -> bool:
    if isinstance(event, StoredInstruction):
        return event.type in ("exclude", "merge") and not event.voided
    return event.voided
