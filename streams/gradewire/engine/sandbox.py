"""An engine with no servers: over empty tables in memory, or over live ones that it never writes to."""

import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import structs

from gradewire.engine import bulk
from gradewire.engine.cache import Allowance
from gradewire.engine.jobs.scheduler import IDLE_ROWS, Budget
from gradewire.engine.partition import Engine, NewProcessor
from gradewire.engine.processor import PoolProcessor
from gradewire.engine.state.pool import META, PoolState
from gradewire.engine.state.rows import Rows
from gradewire.engine.state.schema import Meta
from gradewire.engine.tables import Batch, MemoryTable, Part, PoolChanges, Request, Store
from gradewire.errors import RuleUnavailable
from gradewire.events.fields import Kind
from gradewire.events.parse import Record

_CACHE_BYTES = 100_000_000
_FIELDS_A_QUERY = 500


class Sandbox:
    """Runs the engine with no servers. Call `open_pool` before a pool's first record, to give it its kind.

    Over live tables, the changes are kept in a temporary file, so a correction of any size takes bounded
    memory.
    """

    def __init__(self, live: Store | None = None, new_processor: NewProcessor = PoolProcessor) -> None:
        self.table = MemoryTable()
        """Without `live`, everything is here: rows, boards and tallies."""
        self.source = self.table if live is None else _Overlay(live)
        """The tables as the records so far have left them."""
        self._allowance = None if live is None else Allowance(_CACHE_BYTES)
        self._new_processor = new_processor
        self._engine = self._new_engine()

    @property
    def pools_with_work(self) -> Sequence[str]:
        return self._engine.pools_with_work

    def open_pool(self, pool: str, kind: Kind) -> None:
        """Give a new pool its kind, as its partition would.

        Raises `RuleUnavailable` for a live pool whose plug-in this process lacks.
        """
        rows = Rows(pool, self.source)
        meta = rows.load("pool", META, Meta, None)
        if meta is None or (meta.deleted_at and not meta.exists):
            rows.save("pool", META, structs.replace(meta, kind=kind) if meta else Meta(kind))
            self.source.write({pool: rows.changes})
        elif reason := PoolState(rows, kind).missing_rule:
            raise RuleUnavailable(reason)

    def run(self, records: Sequence[Record], budget: Budget | None = None) -> Batch:
        """Run one batch as `Engine.run` does, and store its changes at once."""
        batch = self._engine.run(records, budget)
        self.source.write(batch.changes)
        self._engine.stored(batch)
        return batch

    def finish(self) -> Iterator[Batch]:
        """Run the background jobs to their end, one step at a time."""
        while self.pools_with_work:
            yield self.run([], Budget(IDLE_ROWS))

    def load(self, records: Iterable[Record], last: bool = False) -> Batch:
        """Rate many records in any order of date, as `bulk.load` describes. It leaves no work unfinished."""
        batch = bulk.load(self.source, records, last)
        self.source.write(batch.changes)
        self._engine = self._new_engine()  # The old one's cache is out of date.
        return batch

    def _new_engine(self) -> Engine:
        return Engine(self.source, "games", self._allowance, self._new_processor)


class _Overlay:
    """Live tables, under changes that are kept in a temporary SQLite database. It leaves out the boards."""

    def __init__(self, live: Store) -> None:
        self._live = live
        self._dropped: set[tuple[str, Part]] = set()  # The parts of deleted pools.
        self._db = sqlite3.connect("", check_same_thread=False)  # In memory while small, and then on disk.
        weakref.finalize(self, self._db.close)
        self._db.executescript("""
            PRAGMA journal_mode = OFF;
            CREATE TABLE rows (pool, tab, field, value, PRIMARY KEY (pool, tab, field));
            CREATE TABLE marks (pool, mark, stands, PRIMARY KEY (pool, mark)) WITHOUT ROWID;
        """)

    def read(self, requests: Sequence[Request]) -> Sequence[Sequence[bytes | None]]:
        found = [dict(self._changed(*request)) for request in requests]
        rest = [
            (known, (pool, table, unchanged))
            for known, (pool, table, fields) in zip(found, requests, strict=True)
            if (pool, table) not in self._dropped
            and (unchanged := [field for field in fields if field not in known])
        ]
        answers = self._live.read([request for _, request in rest]) if rest else []
        for (known, (_, _, fields)), values in zip(rest, answers, strict=True):
            known.update(zip(fields, values, strict=True))
        return [
            [known.get(field) for field in fields]
            for known, (_, _, fields) in zip(found, requests, strict=True)
        ]

    def marks_after(self, pool: str, after: bytes, count: int) -> list[bytes]:
        query = "SELECT mark FROM marks WHERE pool = ? AND mark > ? AND stands ORDER BY mark LIMIT ?"
        added = {mark for (mark,) in self._db.execute(query, (pool, after, count))}
        kept: list[bytes] = []
        while (
            (pool, "worklist") not in self._dropped
            and len(kept) < count
            and (live := self._live.marks_after(pool, after, count))
        ):
            query = "SELECT mark FROM marks WHERE pool = ? AND mark > ? AND mark <= ? AND NOT stands"
            removed = {mark for (mark,) in self._db.execute(query, (pool, after, live[-1]))}
            kept += [mark for mark in live if mark not in removed]
            after = live[-1]
        return sorted(added.union(kept))[:count]

    def some_fields(self, pool: str, part: Part, count: int) -> list[Any]:
        """Drop the whole part and return no fields.

        Only a deletion calls this, and no tombstones are needed.
        """
        self._dropped.add((pool, part))
        self._db.execute("DELETE FROM rows WHERE pool = ? AND tab = ?", (pool, part))
        self._db.execute("DELETE FROM marks WHERE pool = ? AND ? = 'worklist'", (pool, part))
        return []

    def write(self, changes: dict[str, PoolChanges]) -> None:
        with self._db:
            for pool, change in changes.items():
                rows = ((pool, table, *row) for table, some in change.rows.items() for row in some.items())
                self._db.executemany("REPLACE INTO rows VALUES (?, ?, ?, ?)", rows)
                marks = ((pool, mark, bool(stands)) for mark, stands in change.marks.items())
                self._db.executemany("REPLACE INTO marks VALUES (?, ?, ?)", marks)

    def _changed(
        self, pool: str, table: str, fields: Sequence[bytes]
    ) -> Iterator[tuple[bytes, bytes | None]]:
        for start in range(0, len(fields), _FIELDS_A_QUERY):
            some = fields[start : start + _FIELDS_A_QUERY]
            places = ", ".join("?" * len(some))
            query = f"SELECT field, value FROM rows WHERE pool = ? AND tab = ? AND field IN ({places})"
            yield from self._db.execute(query, (pool, table, *some))
