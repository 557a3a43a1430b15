"""Writes the receipts of sent events, from the outcomes that the engine recorded."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from gradewire.events.models import ExcludeEvent, MergeEvent
from gradewire.events.parse import Refusal
from gradewire.events.times import format_date
from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.outgoing import OutgoingEvent, ids_of
from gradewire.ingest.delivery.report import status_of
from gradewire.queries.sent import outcomes_of
from gradewire.queries.view import PoolView


def write_receipts(sent: list[OutgoingEvent], to: Destination, is_answered: bool) -> None:
    """Add each event's receipt to its report. `is_answered` says that the workers have processed them all."""
    deliveries = defaultdict(list)
    for outgoing in sent:
        assert outgoing.record.sender is not None
        deliveries[outgoing.record.pool, outgoing.record.sender.delivery].append(outgoing)
    rejections = cache(to.rejections)
    for (pool, delivery), events in deliveries.items():
        view = to.view(pool, ids_of(one for one in events if _is_unrated(one))) if is_answered else None
        indexes = [one.record.sender.index for one in events if one.record.sender]
        outcomes = outcomes_of(view, delivery, indexes) if view else {}
        for outgoing, index in zip(events, indexes, strict=True):
            outcome, reason = outcomes.get(index, (None, None))
            if outcome is None or view is None:
                _close_unanswered(outgoing, rejections() if is_answered else {})
            elif outcome in ("applied", "replaced") and outgoing.note:
                outgoing.close(outgoing.status or status_of(outcome), outgoing.note)
            elif outcome == "applied" and isinstance(outgoing.record.item, MergeEvent | ExcludeEvent):
                outgoing.close("applied", _sealed_note(view))
            elif outcome in ("unrated", "voided"):
                outgoing.close(
                    status_of(outcome), reason or _stored_reason(view, outgoing.record.item.id or "")
                )
            else:
                outgoing.close(status_of(outcome), reason)


def _close_unanswered(outgoing: OutgoingEvent, rejections: Mapping[bytes, str]) -> None:
    """Write the receipt of an event with no stored outcome, which may have been rejected on its way."""
    item = outgoing.record.item
    reason = item.reason if isinstance(item, Refusal) else rejections.get(outgoing.payload())
    outgoing.close("refused" if reason else "sent", reason)


def _sealed_note(view: PoolView) -> str | None:
    until = view.status.sealed_until
    return (
        None
        if until is None
        else f"it leaves the results before {format_date(until)} as they are, since those are sealed"
    )


def _is_unrated(outgoing: OutgoingEvent) -> bool:
    return not getattr(outgoing.record.item, "rated", True)


def _stored_reason(view: PoolView, id_: str) -> str | None:
    with suppress(LookupError):  # Someone else's correction rewrote a timeline as it was being read.
        if status := view.result_status(id_):
            return status.reason
    return None
