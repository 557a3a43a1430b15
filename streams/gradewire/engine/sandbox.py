"""An engine over tables in memory: empty ones, or an overlay on live ones that are never written to."""

from collections.abc import Iterable

from gradewire.engine.partition import Engine
from gradewire.engine.state.pool import META
from gradewire.engine.state.rows import Rows, Unstored
from gradewire.engine.state.schema import Meta
from gradewire.engine.tables import Batch, MemoryTable, PoolChanges, Store
from gradewire.events.fields import Kind
from gradewire.events.parse import Record


class Sandbox:
    """One engine serves pools of both kinds here, so each must be opened before its first record."""

    def __init__(self, live: Store | None = None) -> None:
        self.table = MemoryTable()
        """Without `live`, everything is here: rows, boards and tallies."""
        self._overlay = None if live is None else Unstored(live)
        self.source: Store = self._overlay or self.table
        """The tables as the records so far have left them."""
        self._engine = Engine(self.source, "games")

    def open_pool(self, pool: str, kind: Kind) -> None:
        """Give a new pool its kind, as its partition would."""
        rows = Rows(pool, self.source)
        if rows.get("pool", META) is None:
            rows.save("pool", META, Meta(kind))
            self._write({pool: rows.changes})

    def run(self, records: Iterable[Record], quiet: bool = False, last: bool = False) -> Batch:
        """As `Engine.run`, with the batch's changes stored at once."""
        batch = self._engine.run(records, quiet, last=last)
        self._write(batch.changes)
        self._engine.stored(batch)
        return batch

    def _write(self, changes: dict[str, PoolChanges]) -> None:
        if self._overlay:
            self._overlay.changes.append(changes)
        else:
            self.table.write(changes)
