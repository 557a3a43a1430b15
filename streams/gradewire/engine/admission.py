"""Decides what a record means for its pool, and enters its event in the journal.

This is the one place that says whether an event is new, a repeat, a revision, already voided, or refused.
"""

from msgspec import Struct, structs

from gradewire import limits
from gradewire.engine import checks
from gradewire.engine.checks import Refused
from gradewire.engine.nameless import is_nameless, keep_nameless
from gradewire.engine.sealing import check_not_sealed, free_sealed_id
from gradewire.engine.state.id_index import cancelled_by, last_revision_of
from gradewire.engine.state.instructions import to_stored
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import StoredEvent, StoredInstruction
from gradewire.engine.tables import Outcome
from gradewire.events.models import DeleteEvent, EraseEvent, PoolEvent, VoidEvent
from gradewire.events.parse import Record, Refusal
from gradewire.events.results import Result, same_content


class Change(Struct, gc=False):
    """A change of the event that stands at an arrival number.

    `old` is None if no event stood there, and `new` is None for a void.
    """

    arrival: int
    old: StoredEvent | None
    new: StoredEvent | None


Admitted = Change | Outcome | DeleteEvent | EraseEvent
"""What admission returns. A deletion or an erasure stays out of the journal, so that it leaves no trace."""


def admit(pool: PoolState, record: Record) -> Admitted:
    """Enter a record's event in the journal, and return the `Change` that its handler must apply.

    Returns an `Outcome` if the standing events stay as they were, and the event itself for a deletion or an
    erasure. Raises `Refused` before anything has changed.
    """
    item = record.item
    event: StoredEvent
    if isinstance(item, Result):
        _check_pool_exists(pool, record.declared_only)
        if item.kind != pool.kind:
            raise Refused(f"pool {pool.name!r} is rated by {pool.kind}, and this is a {item.type}")
        event = item
    elif isinstance(item, Refusal):
        raise Refused(item.reason, item.players)
    elif isinstance(item, VoidEvent):
        return _void(pool, record, item)
    elif isinstance(item, DeleteEvent):
        return "duplicate" if item.id is not None and item.id == pool.meta.deletion_id else item
    elif isinstance(item, EraseEvent):
        # An export ends with such an event, to reserve the nameless ids that it uses.
        if nameless := is_nameless(item.player):
            pool.meta.erased = max(pool.meta.erased, int(nameless[1]))
            return "duplicate"
        checks.check_erasure(pool, item)
        pool.log.add(record, None, None)
        return item
    else:
        checks.check_not_far_ahead(pool, record)
        _check_pool_exists(pool, record.declared_only and not isinstance(item, PoolEvent))
        event = to_stored(item)
        if event.id is None and checks.repeats_the_last(pool, item, event):
            return "duplicate"
    if record.sender:
        event.sent_by = record.sender.token
    return _enter(pool, record, event)


def _enter(pool: PoolState, record: Record, event: StoredEvent) -> Change | Outcome:
    ids, meta = pool.ids, pool.meta
    if meta.sealed_until is not None and event.id is not None:
        free_sealed_id(pool, event.id)
    known = None if event.id is None else ids.find(event.id)
    old = None if known is None else ids.current(known)
    if meta.sealed_until is not None:
        check_not_sealed(pool, old, event)
    if meta.erased and isinstance(old, Result) and isinstance(event, Result):
        event = record.item = keep_nameless(old, event)
    if old is None and meta.arrivals >= limits.EVENTS:
        raise Refused(f"the pool has {limits.EVENTS:,} events, the limit: start a new one")
    stood = None if old is None or old.voided else old
    if known is not None:
        if old is not None and not _is_higher_revision(event, old):
            return "voided" if old.voided else "duplicate"
        if event.revision <= known.voided_through:
            ids.enter(known, _cancelled(event))
            return "voided"
        if stood is not None and _say_the_same(stood, event):
            ids.enter(known, _renumbered(stood, event))
            return "duplicate"
    checks.check(pool, event, None if known is None else known.arrival)
    arrival = ids.enter_new(event) if known is None else ids.enter(known, event)
    meta.exists = True
    if record.sender or stood or isinstance(event, StoredInstruction):
        pool.log.add(record, arrival, stood)
    return Change(arrival, stood, event)


def _void(pool: PoolState, record: Record, void: VoidEvent) -> Change | Outcome:
    if pool.meta.sealed_until is not None:
        free_sealed_id(pool, void.id)
    known = pool.ids.record(void.id)
    target = pool.ids.current(known)
    if pool.meta.sealed_until is not None:
        check_not_sealed(pool, target, None)
    if last_revision_of(void) <= known.voided_through:
        return "duplicate"
    if target is not None and target.type == "publish" and not target.voided:
        raise Refused("a published list never changes: correct its results, and publish its date again")
    if target is not None and target.type == "withdraw" and not target.voided:
        raise Refused("a withdrawal cannot be voided: publish the list's date again")
    cancelled = cancelled_by(void, target)
    if cancelled is not None and known.arrival is not None:
        checks.check_void(pool, cancelled, known.arrival)
    pool.ids.void(void, known)
    if cancelled is not None or known.arrival is None:
        pool.log.add(record, known.arrival, cancelled)
    return "applied" if cancelled is None or known.arrival is None else Change(known.arrival, cancelled, None)


def _check_pool_exists(pool: PoolState, must_exist: bool) -> None:
    if must_exist and not pool.meta.exists:
        raise Refused(f"there is no pool {pool.name!r}, and results do not create it: send a pool event")


def _is_higher_revision(new: StoredEvent, old: StoredEvent) -> bool:
    if new.type != old.type:
        article = "an" if old.type[0] in "ae" else "a"
        raise Refused(f"id {new.id!r} already names {article} {old.type} event in this pool: use another id")
    if new.revision == old.revision and not _say_the_same(old, new):
        raise Refused(
            f"conflict: id {new.id!r} already has revision {old.revision} with other content; "
            f"to correct it, send it with revision {old.revision + 1}"
        )
    return new.revision > old.revision


def _say_the_same(one: StoredEvent, other: StoredEvent) -> bool:
    """Whether two events of the same type have the same content."""
    if isinstance(one, StoredInstruction) or isinstance(other, StoredInstruction):
        return getattr(one, "digest", None) == getattr(other, "digest", None)
    return same_content(one, other)


def _cancelled(event: StoredEvent) -> StoredEvent:
    """Return the form in which an event is stored if a void had already cancelled it.

    The event is kept only to recognise its repeats, so an instruction keeps its digest and loses its body.
    """
    if isinstance(event, StoredInstruction):
        return structs.replace(event, voided=True, body=b"{}")
    return structs.replace(event, voided=True)


def _renumbered(stood: StoredEvent, again: StoredEvent) -> StoredEvent:
    if isinstance(stood, StoredInstruction) or isinstance(again, StoredInstruction):
        return structs.replace(stood, revision=again.revision)
    return structs.replace(stood, revision=again.revision, source=again.source)
