"""What became of events: told from the tables as they were before, and as they are after."""

from collections.abc import Mapping
from contextlib import suppress

from gradewire.engine.checks import repeats_the_last
from gradewire.engine.state.id_index import reach_of, says_the_same
from gradewire.engine.state.instructions import to_note
from gradewire.engine.state.schema import IdRecord, StoredEvent
from gradewire.events.models import VoidEvent
from gradewire.events.parse import Refusal
from gradewire.events.results import Game, Result, Session
from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.outgoing import OutgoingEvent, ids_of
from gradewire.ingest.delivery.plan import by_pool, look_up
from gradewire.ingest.delivery.report import Status
from gradewire.ingest.delivery.withdrawals import WITHDRAWN
from gradewire.queries.view import PoolView

_LOOKS = 5


class Expectations:
    """Marks repeats and replacements before they are sent, since afterwards they look like the rest."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._sent: dict[tuple[str, str], StoredEvent] = {}  # What the tables may not hold yet.
        self._voids: dict[tuple[str, str], int] = {}

    def mark(self, chunk: list[OutgoingEvent]) -> None:
        for pool, some in by_pool(chunk).items():
            view = self._destination.view(pool, ids_of(some))
            for outgoing, (old, id_record) in zip(some, look_up(view, some), strict=True):
                status = self._expect(outgoing, view, old, id_record)
                outgoing.status = outgoing.status or status

    def _expect(
        self, outgoing: OutgoingEvent, view: PoolView | None, old: StoredEvent | None, id_record: IdRecord
    ) -> Status | None:
        item = outgoing.record.item
        if isinstance(item, Refusal):
            return None
        key = outgoing.record.pool, item.id or ""
        if isinstance(item, VoidEvent):
            reached = max(id_record.voided_through, self._voids.get(key, -1))
            self._voids[key] = max(reached, reach_of(item))
            return "duplicate" if reach_of(item) <= reached else None
        if isinstance(item, Game | Session):
            new: StoredEvent = item
        else:
            new = to_note(item)
            if item.id is None:
                return "duplicate" if view and repeats_the_last(view.pool_state, item, new) else None
        old = self._sent.get(key, old)
        if old is not None and new.revision <= old.revision:
            return "duplicate"
        self._sent[key] = new
        if old is None or old.voided or not getattr(old, "final", True):
            return "duplicate" if old and not old.voided and says_the_same(old, new) else None
        return "duplicate" if says_the_same(old, new) else "replaced"


def close_all(
    chunk: list[OutgoingEvent], destination: Destination, refusals: Mapping[bytes, str] | None
) -> None:
    """Write each parcel's receipt. `refusals` is None if the events have not been answered for."""
    answered = refusals is not None and destination.readable
    pools = by_pool(chunk) if answered else {}
    found = {pool: _standings(destination, pool, ids_of(some)) for pool, some in pools.items()}
    for outgoing in chunk:
        item = outgoing.record.item
        reason = refusals.get(outgoing.payload()) if refusals else None
        if reason or isinstance(item, Refusal):
            outgoing.close("refused", item.reason if isinstance(item, Refusal) else reason)
        elif not answered:
            outgoing.close("sent")
        elif not isinstance(item, Game | Session):
            outgoing.close(
                outgoing.status or "applied", WITHDRAWN if outgoing.status == "withdrawn" else None
            )
        else:
            status, reason = found[outgoing.record.pool].get(item.id, ("sent", None))
            expected = outgoing.status if status != "running" or outgoing.status == "duplicate" else None
            outgoing.close(expected or status, reason)


def _standings(destination: Destination, pool: str, ids: list[str]) -> dict[str, tuple[Status, str | None]]:
    for _ in range(_LOOKS):
        view = destination.view(pool, ids)
        with suppress(LookupError):  # Someone else's correction rewrote a timeline as it was being read.
            slots = (slot for slot, _ in view.lookup(ids)) if view else ()
            return {
                slot.id: _standing(view, slot) for slot in slots if view and isinstance(slot, Game | Session)
            }
    return {}


def _standing(view: PoolView, result: Result) -> tuple[Status, str | None]:
    if isinstance(result, Game) and result.rated and not (result.voided or view.meta.has_identities):
        return "rated", None  # Nothing else unrates a game, and asking would read both players' timelines.
    fate = view.result_status(result.id)
    assert fate is not None
    return fate.status, fate.reason
