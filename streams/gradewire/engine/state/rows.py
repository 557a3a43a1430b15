"""Reads that see the engine's own writes, whether or not they have reached the store."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from msgspec import msgpack

from gradewire.engine.tables import Part, PoolChanges, Request, Source, Store, Table

T = TypeVar("T")

encode = msgpack.Encoder().encode


@cache
def decoder(shape: Any) -> "msgpack.Decoder[Any]":
    return msgpack.Decoder(shape)


class Unstored:
    """A store, overlaid with the changes of the batches that have not been written to it yet."""

    def __init__(self, source: Store) -> None:
        self._source = source
        self.changes: deque[dict[str, PoolChanges]] = deque()

    def read(self, requests: Sequence[Request]) -> Sequence[Sequence[bytes | None]]:
        # Copy before reading, so that a batch that is stored meanwhile is in the copy or in the store.
        unstored = self.changes.copy()
        answers = list(self._source.read(requests))
        for changes in unstored:
            for index, (pool, table, fields) in enumerate(requests):
                rows = changes[pool].rows.get(table) if pool in changes else None
                if rows and not rows.keys().isdisjoint(fields):
                    answers[index] = list(map(rows.get, fields, answers[index]))
        return answers

    def marks_after(self, pool: str, after: bytes, count: int) -> list[bytes]:
        unstored = self._pending(pool, "worklist")
        added = {mark for mark, stands in unstored.items() if stands and mark > after}
        removed = {mark for mark, stands in unstored.items() if not stands and mark > after}
        stored = self._source.marks_after(pool, after, count + len(removed))
        return sorted(added.union(stored) - removed)[:count]

    def some_fields(self, pool: str, part: Part, count: int) -> list[Any]:
        return fields_left(self._source, pool, part, count, self._pending(pool, part))

    def _pending(self, pool: str, part: Part) -> dict[Any, Any]:
        pending: dict[Any, Any] = {}
        for changes in self.changes.copy():
            if pool in changes:
                pending |= changes[pool].of(part)
        return pending


def fields_left(store: Store, pool: str, part: Part, count: int, changes: Mapping[Any, Any]) -> list[Any]:
    """Return what `Store.some_fields` would return if `changes` had been written to the part."""
    stored = store.some_fields(pool, part, count + len(changes))
    written = [field for field, value in changes.items() if value is not None]
    return (written + [field for field in stored if field not in changes])[:count]


class Rows:
    """One pool's rows during one batch."""

    def __init__(self, pool: str, source: Source) -> None:
        self.pool = pool
        self.source = source
        self._known: defaultdict[Table, dict[bytes, bytes | None]] = defaultdict(dict)
        self.changes = PoolChanges()

    def request(self, table: Table, fields: Iterable[bytes]) -> list[Request]:
        """Return a request for the fields that this batch has not read or written, if there are any."""
        known = self._known[table]
        unknown = [field for field in fields if field not in known]
        return [(self.pool, table, unknown)] if unknown else []

    def learn(self, request: Request, values: Sequence[bytes | None]) -> None:
        self._known[request[1]].update(zip(request[2], values, strict=True))

    def fetch(self, table: Table, fields: Iterable[bytes]) -> None:
        for request in self.request(table, fields):
            self.learn(request, self.source.read([request])[0])

    def forget(self, table: Table, field: bytes) -> None:
        self._known[table].pop(field, None)

    def forget_table(self, table: Table) -> None:
        self._known[table].clear()

    def has(self, table: Table, field: bytes) -> bool:
        return field in self._known[table]

    def get(self, table: Table, field: bytes) -> bytes | None:
        known = self._known[table]
        if field not in known:
            self.fetch(table, [field])
        return known[field]

    def load(self, table: Table, field: bytes, shape: Any, default: T) -> T:
        value = self.get(table, field)
        return default if value is None else decoder(shape).decode(value)

    def put(self, table: Table, field: bytes, value: bytes | None) -> None:
        self._known[table][field] = self.changes.rows[table][field] = value

    def save(self, table: Table, field: bytes, value: object) -> None:
        self._known[table][field] = self.changes.rows[table][field] = encode(value)

    def forget_reads(self) -> None:
        """Keep only what this batch has written, and read everything else again."""
        self._known = defaultdict(dict, {table: dict(rows) for table, rows in self.changes.rows.items()})

    def end_batch(self) -> PoolChanges:
        changes, self.changes = self.changes, PoolChanges()
        self._known.clear()
        return changes
