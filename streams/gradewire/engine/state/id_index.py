"""The index of event ids. An id's highest revision stands, unless a void covers that revision."""

from collections.abc import Iterable

from msgspec import structs

from gradewire import limits
from gradewire.engine.state.journal import Journal
from gradewire.engine.state.rows import Rows, decoder, encode
from gradewire.engine.state.schema import IdRecord, Meta, StoredEvent, StoredInstruction
from gradewire.engine.tables import Request
from gradewire.events.models import VoidEvent
from gradewire.events.parse import Refusal
from gradewire.events.results import Result

FOR_GOOD = limits.REVISION + 1

_UNNAMED = "unnamed-"


class IdIndex:
    def __init__(self, rows: Rows, meta: Meta, journal: Journal) -> None:
        self._rows = rows
        self._meta = meta
        self._journal = journal
        self._new: dict[str, int] = {}  # Ids first seen since the last flush, with their arrival numbers.
        self._decode = decoder(int | IdRecord).decode

    def requests_for(self, ids: Iterable[str]) -> list[Request]:
        return self._rows.request("ids", map(str.encode, ids)) if self._meta.has_ids else []

    def fetch(self, ids: list[str]) -> None:
        """Read these ids, and the events that they name, in two round trips."""
        self._rows.fetch("ids", map(str.encode, ids))
        records = map(self.record, ids)
        self._journal.fetch(record.arrival for record in records if record.arrival is not None)

    def find(self, id_: str) -> IdRecord | None:
        if id_ in self._new:
            return IdRecord(self._new[id_])
        value = self._rows.get("ids", id_.encode()) if self._meta.has_ids else None
        if value is None:
            return self._find_unnamed(id_) if id_.startswith(_UNNAMED) else None
        found: int | IdRecord = self._decode(value)
        return IdRecord(found) if isinstance(found, int) else found

    def record(self, id_: str) -> IdRecord:
        """Return the id's record, or a blank record if the id is unknown."""
        return self.find(id_) or IdRecord()

    def current(self, record: IdRecord) -> StoredEvent | None:
        return None if record.arrival is None else self._journal[record.arrival]

    def enter_new(self, event: StoredEvent) -> int:
        """Append an event with an unknown id, or with no id, to the journal. Returns its arrival number."""
        arrival = self._journal.append(event)
        if event.id is not None:
            self._new[event.id] = arrival
        return arrival

    def enter(self, record: IdRecord, event: StoredEvent) -> int:
        """Store an event under a known id, in place of any earlier revision. Returns the arrival number."""
        old = self.current(record)
        if record.arrival is None:
            record.arrival = self._journal.append(event)
        else:
            self._journal.replace(record.arrival, event)
        if old is not None and not isinstance(old, StoredInstruction):
            record.earlier = _within_limit([*record.earlier, old])
        record.refusal = record.refusal_players = None
        if event.id is not None:
            self.save(event.id, record)
        return record.arrival

    def void(self, event: VoidEvent, record: IdRecord) -> None:
        """Record a void, and cancel the event under its id if the void covers it."""
        if (old := cancelled_by(event, self.current(record))) and record.arrival is not None:
            self._journal.replace(record.arrival, structs.replace(old, voided=True))
        record.voided_through, record.void_reason = last_revision_of(event), event.reason
        self.save(event.id, record)

    def with_a_past(self, ids: list[str]) -> list[tuple[str, IdRecord]]:
        """Return the ids among `ids` that have been revised, voided or refused, each with its record."""
        self._rows.fetch("ids", map(str.encode, ids))
        records = ((id_, self.record(id_)) for id_ in ids)
        return [(id_, record) for id_, record in records if record != IdRecord(record.arrival)]

    def refused_ids(self, numbers: range) -> list[str]:
        """Return part of the list of ids whose first record was refused. The journal may lack these ids."""
        fields = [_refused_field(number) for number in numbers if number < self._meta.refused_ids]
        self._rows.fetch("pool", fields)
        return [self._rows.load("pool", field, str, "") for field in fields]

    def note_refusal(self, id_: str, refusal: Refusal) -> None:
        record = self.record(id_)
        if record.arrival is None and record.refusal is None:
            self._rows.save("pool", _refused_field(self._meta.refused_ids), id_)
            self._meta.refused_ids += 1
        record.refusal, record.refusal_players = refusal.reason, refusal.players
        self.save(id_, record)

    def forget(self, id_: str) -> None:
        self._new.pop(id_, None)
        self._rows.put("ids", id_.encode(), None)

    def forget_past(self, id_: str, arrival: int) -> None:
        self.save(id_, IdRecord(arrival))

    def _find_unnamed(self, id_: str) -> IdRecord | None:
        digits = id_.rpartition("-")[2]
        if not digits.isdecimal() or int(digits) >= self._meta.arrivals:
            return None
        event = self._journal[int(digits)]
        return IdRecord(int(digits)) if not event.voided and id_of(event, int(digits)) == id_ else None

    def flush(self) -> None:
        rows = self._rows.changes.rows["ids"]
        rows.update(zip(map(str.encode, self._new), map(encode, self._new.values()), strict=True))
        self._new = {}
        self._meta.has_ids |= bool(rows)

    def save(self, id_: str, record: IdRecord) -> None:
        self._new.pop(id_, None)
        self._meta.has_ids = True
        self._rows.save("ids", id_.encode(), record.arrival if record == IdRecord(record.arrival) else record)


def id_of(event: StoredEvent, arrival: int) -> str:
    """Return an event's id. An event sent with no id gets one that is derived from its arrival number."""
    return f"{_UNNAMED}{event.type}-{arrival}" if event.id is None else event.id


def last_revision_of(void: VoidEvent) -> int:
    """Return the highest revision that a void covers."""
    return FOR_GOOD if void.revision is None else void.revision


def cancelled_by(void: VoidEvent, event: StoredEvent | None) -> StoredEvent | None:
    """Return the event if it stands and the void covers it, or else None."""
    return event if event and not event.voided and event.revision <= last_revision_of(void) else None


def _within_limit(revisions: list[Result]) -> list[Result]:
    """Drop one earlier revision if there are too many. The first revision is always kept.

    The oldest revision that its own sender replaced is dropped first. So a token that sends many revisions
    cannot push out another sender's revision, which an officer may want to restore.
    """
    if len(revisions) > limits.EARLIER_REVISIONS:
        places = range(1, len(revisions) - 1)
        del revisions[next((n for n in places if revisions[n].sent_by == revisions[n + 1].sent_by), 1)]
    return revisions


def _refused_field(number: int) -> bytes:
    return b"refused/%d" % number
