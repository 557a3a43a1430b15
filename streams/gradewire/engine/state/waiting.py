"""A pool's queue of the records that a background job blocks, in order of arrival."""

import json

from gradewire.engine.state.rows import Rows
from gradewire.engine.state.schema import Meta, WaitingRecord
from gradewire.events.fields import Kind
from gradewire.events.parse import Record, Refusal, check
from gradewire.events.results import Result, to_event

_RECORDS_A_READ = 256


class WaitingQueue:
    def __init__(self, rows: Rows, meta: Meta, kind: Kind) -> None:
        self._rows = rows
        self._meta = meta
        self._kind: Kind = kind

    def __len__(self) -> int:
        return self._meta.waiting_until - self._meta.waiting_from

    def append(self, record: Record) -> None:
        item = record.item
        assert not isinstance(item, Refusal)
        if isinstance(item, Result):
            event = to_event(item, record.pool) | ({} if item.dated else {"played_at": None})
        else:
            event = item.model_dump(mode="json", exclude_unset=True) | {"type": item.type}
        row = WaitingRecord(
            record.offset,
            record.sent,
            json.dumps(event).encode(),
            record.sender,
            record.declared_only,
            record.kind,
        )
        self._rows.save("waiting", _field(self._meta.waiting_until), row)
        self._meta.waiting_until += 1

    def first(self) -> tuple[Record, bytes]:
        """Return the first waiting record, and its event as JSON."""
        start = self._meta.waiting_from
        if not self._rows.has("waiting", _field(start)):
            self._rows.fetch("waiting", map(_field, range(start, start + min(len(self), _RECORDS_A_READ))))
        row = self._rows.load("waiting", _field(start), WaitingRecord, None)
        assert row is not None
        record = check(json.loads(row.event), self._kind, row.sent, row.offset)
        record.sender, record.kind, record.declared_only = row.sender, row.kind, row.declared_only
        return record, row.event

    def remove_first(self) -> None:
        self._rows.put("waiting", _field(self._meta.waiting_from), None)
        self._meta.waiting_from += 1


def _field(number: int) -> bytes:
    return b"%d" % number
