"""A refund is an adjustment that names an exclusion, and is voided when that exclusion is."""

from gradewire.engine.state.id_index import id_of
from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import StoredEvent, StoredInstruction
from gradewire.events.models import AdjustEvent, ExcludeEvent, VoidEvent


def exclusion_refunded_by(pool: PoolState, event: AdjustEvent) -> int | None:
    """Return the arrival number of the exclusion that an adjustment names, if that exclusion stands."""
    record = pool.ids.record(event.refund_of) if event.refund_of else None
    exclusion = record and pool.ids.current(record)
    return (
        record.arrival
        if record and exclusion and exclusion.type == "exclude" and not exclusion.voided
        else None
    )


def note_refund(pool: PoolState, event: AdjustEvent, arrival: int) -> None:
    if (exclusion := exclusion_refunded_by(pool, event)) is not None:
        pool.rows.save("pool", _field(exclusion), sorted({*noted_refunds(pool, exclusion), arrival}))


def noted_refunds(pool: PoolState, exclusion: int) -> list[int]:
    """Return the arrival numbers of all of an exclusion's refunds, including the voided refunds."""
    return pool.rows.load("pool", _field(exclusion), list[int], [])


def standing_refunds(pool: PoolState, exclusion: int) -> dict[int, AdjustEvent]:
    """Return an exclusion's refunds that are not voided, by arrival number."""
    pool.journal.fetch(arrivals := noted_refunds(pool, exclusion))
    stored = {arrival: pool.journal.instruction(arrival) for arrival in arrivals}
    events = {arrival: to_instruction(one) for arrival, one in stored.items() if not one.voided}
    name = id_of(pool.journal[exclusion], exclusion)
    return {at: one for at, one in events.items() if isinstance(one, AdjustEvent) and one.refund_of == name}


def void_refunds(
    pool: PoolState, arrival: int, old: StoredEvent | None, new: StoredEvent | None
) -> dict[int, StoredInstruction]:
    """Void an exclusion's refunds if it is voided or now covers other results. Returns the voided refunds.

    A refund that is sealed cannot be voided, and stays.
    """
    if _coverage(old) in (None, _coverage(new)):
        return {}
    voided, sealed_until = {}, pool.meta.sealed_until
    for place, refund in standing_refunds(pool, arrival).items():
        if sealed_until is None or refund.at >= sealed_until:
            stored = voided[place] = pool.journal.instruction(place)
            void = VoidEvent(
                pool=pool.name,
                id=id_of(stored, place),
                revision=stored.revision,
                reason="its exclusion was undone",
            )
            pool.ids.void(void, pool.ids.record(void.id))
    return voided


def _coverage(stored: StoredEvent | None) -> tuple[str, int | None] | None:
    event = (
        to_instruction(stored) if isinstance(stored, StoredInstruction) and stored.type == "exclude" else None
    )
    return (event.player, event.since) if isinstance(event, ExcludeEvent) else None


def _field(exclusion: int) -> bytes:
    return b"refunds/%d" % exclusion
