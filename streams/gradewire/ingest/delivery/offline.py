"""The engine with no servers: over empty tables to rate files, or over live ones to rehearse a change."""

import gc
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, groupby, islice
from operator import attrgetter, itemgetter
from pathlib import PurePath

from gradewire.engine.partition import Engine
from gradewire.engine.state.pool import META
from gradewire.engine.state.rows import Rows, Unstored
from gradewire.engine.state.schema import Meta
from gradewire.engine.tables import Batch, MemoryTable, PoolChanges, Source
from gradewire.events.fields import Kind
from gradewire.events.parse import Record
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.outgoing import OutgoingEvent
from gradewire.ingest.delivery.plan import Planner
from gradewire.ingest.delivery.pools import PoolSetup
from gradewire.ingest.delivery.report import DeliveryReport, FileReport, Receipt, Status
from gradewire.ingest.formats.reading import ParsedFile
from gradewire.ingest.progress import Progress, no_progress
from gradewire.queries.view import PoolView

_NO_OPTIONS = SendOptions()
_PAST_ANY_LIVE_OFFSET = 2**48


class OfflineService:
    """A `Destination` in memory. Given `live` tables it starts from those, and never writes to them."""

    readable = True

    def __init__(self, live: Source | None = None) -> None:
        self.caveats: list[str] = []
        self.table = MemoryTable()
        """Without `live`, everything is here: rows, boards and tallies."""
        self.touched: set[bytes] = set()
        """With `live`, the topic key of each grade that was published."""
        self._overlay = None if live is None else Unstored(live)
        self._source: Source = self._overlay or self.table
        self._engine = Engine(self._source, "games")
        self._offset = 0 if live is None else _PAST_ANY_LIVE_OFFSET
        self._opened: set[str] = set()
        self._queued: list[OutgoingEvent] = []

    def view(self, pool: str, ids: Sequence[str] = ()) -> PoolView | None:
        return PoolView.open(self._source, pool)

    def catch_up(self, pool: str, kind: Kind) -> bool:
        return True

    def kind(self, pool: str) -> Kind | None:
        view = self.view(pool)
        return view.kind if view else None

    def put(self, chunk: Sequence[OutgoingEvent], kinds: Mapping[str, Kind]) -> None:
        self._open(kinds)
        self._queued += chunk

    def settle(self, progress: Progress) -> Mapping[bytes, str]:
        chunk, self._queued, first = self._queued, [], self._offset
        batch = self._run([chunk])
        return {chunk[offset - first].payload(): reason for offset, reason in batch.refused}

    def rate(
        self,
        readings: Iterable[ParsedFile],
        options: SendOptions = _NO_OPTIONS,
        progress: Progress = no_progress,
        stop_after: int | None = None,
    ) -> DeliveryReport:
        """What `deliver` does, but with no receipts for what the engine accepts. Raises `Unfit`.

        `stop_after` gives the number of files, and promises that only grades and lists will be read.
        """
        report, planner = DeliveryReport(), Planner(self, options)
        pools, small = planner.pools, list[list[OutgoingEvent]]()

        def watched(
            reading: ParsedFile, chunks: Iterable[list[OutgoingEvent]]
        ) -> Iterator[list[OutgoingEvent]]:
            for chunk in chunks:
                yield chunk
                progress(f"rating {PurePath(reading.name).name}", reading.position, reading.size)

        def released() -> Iterator[list[OutgoingEvent]]:
            yield pools.release()

        with collector_paused():
            for number, reading in enumerate(islice(readings, stop_after), 1):
                report.files.append(file := FileReport(reading.name, reading.format))
                waits, chunks = planner.plan(reading, file)
                if waits and small:
                    self._rate(small, pools)
                    small = []
                if number == stop_after:
                    self._rate(chain(small, watched(reading, chunks), released()), pools, last=True)
                    small = []
                elif waits:
                    self._rate(watched(reading, chunks), pools)
                else:
                    small += watched(reading, chunks)
            if any(small := [*small, pools.release()]):
                self._rate(small, pools)
        report.pools = list(pools.kinds)
        return report

    def _rate(self, chunks: Iterable[list[OutgoingEvent]], pools: PoolSetup, last: bool = False) -> None:
        """One batch, however long, so that results out of order cost one pass and not one each."""
        lines, first = array("L"), self._offset
        stretches: list[
            tuple[FileReport, Status | None, int]
        ] = []  # Parcels that follow each other, and end.

        def noted() -> Iterator[list[OutgoingEvent]]:
            for chunk in chunks:
                self._open(pools.kinds)
                for (file, status), alike in groupby(chunk, attrgetter("report", "status")):
                    lines.extend(map(attrgetter("line"), alike))
                    stretches.append((file, status, len(lines)))
                yield chunk

        batch, start = self._run(noted(), quiet=True, last=last), 0
        for file, planned, end in stretches:
            for outcome, count in Counter(batch.outcomes[start:end]).items():
                if outcome != "refused":
                    file.count(planned or outcome, count)
            start = end
        for offset, reason in batch.refused:
            file = stretches[bisect_right(stretches, offset - first, key=itemgetter(2))][0]
            file.add(Receipt(lines[offset - first], "refused", reason))

    def _run(self, chunks: Iterable[list[OutgoingEvent]], quiet: bool = False, last: bool = False) -> Batch:
        batch = self._engine.run(chain.from_iterable(map(self._numbered, chunks)), quiet, last=last)
        self._write(batch.changes)
        self._engine.stored(batch)
        if self._overlay:
            self.touched.update(key for key, _, _ in chain(batch.official, batch.provisional))
        return batch

    def _numbered(self, chunk: list[OutgoingEvent]) -> list[Record]:
        records = [outgoing.record for outgoing in chunk]
        for offset, record in enumerate(records, self._offset):
            record.offset = offset
        self._offset += len(records)
        return records

    def _open(self, kinds: Mapping[str, Kind]) -> None:
        """Give each new pool its kind, as its partition would, so that one engine serves both kinds."""
        for pool in kinds.keys() - self._opened:
            rows = Rows(pool, self._source)
            if rows.get("pool", META) is None:
                rows.save("pool", META, Meta(kinds[pool]))
                self._write({pool: rows.changes})
            self._opened.add(pool)

    def _write(self, changes: dict[str, PoolChanges]) -> None:
        if self._overlay:
            self._overlay.changes.append(changes)
        else:
            self.table.write(changes)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Rating makes millions of objects and no cycles, so the collector would only walk them over and over."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
