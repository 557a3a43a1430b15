"""Runs the engine with no servers: on empty tables to rate files, or on the live tables for a dry run."""

import gc
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, groupby, islice
from operator import attrgetter, itemgetter
from pathlib import PurePath

from gradewire.engine.sandbox import Sandbox
from gradewire.engine.tables import Batch, Outcome, Store
from gradewire.events.fields import Kind
from gradewire.events.parse import Record
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.outgoing import OutgoingEvent
from gradewire.ingest.delivery.plan import Planner
from gradewire.ingest.delivery.pools import PoolSetup
from gradewire.ingest.delivery.report import DeliveryReport, FileReport, Receipt, status_of
from gradewire.ingest.formats.reading import ParsedFile
from gradewire.ingest.progress import Progress, no_progress, tell_correcting
from gradewire.queries.view import PoolView

_NO_OPTIONS = SendOptions()
_PAST_ANY_LIVE_OFFSET = 2**48
_EVENTS_A_BATCH = 10_000


class OfflineService:
    """A `Destination` in memory. Given `live` tables it starts from those, and never writes to them."""

    readable = True
    token: str | None = None

    def __init__(self, live: Store | None = None) -> None:
        self.caveats: list[str] = []
        self._sandbox = Sandbox(live)
        self.table = self._sandbox.table
        """The tables in memory. Without `live`, they hold all rows, leaderboards and counters."""
        self.touched: set[bytes] = set()
        """With `live`, the topic key of each grade that was published."""
        self._is_rehearsal = live is not None
        self._offset = 0 if live is None else _PAST_ANY_LIVE_OFFSET
        self._opened: set[str] = set()
        self._queued: list[OutgoingEvent] = []

    def view(self, pool: str, ids: Sequence[str] = ()) -> PoolView | None:
        return PoolView.open(self._sandbox.source, pool)

    def catch_up(self, pool: str, kind: Kind) -> bool:
        return True

    def kind(self, pool: str) -> Kind | None:
        view = self.view(pool)
        return view.settled_kind if view else None

    def put(self, chunk: Sequence[OutgoingEvent], kinds: Mapping[str, Kind]) -> None:
        self._open(kinds)
        self._queued += chunk

    def settle(self, progress: Progress) -> bool:
        chunk, self._queued = self._queued, []
        for start in range(0, len(chunk), _EVENTS_A_BATCH):
            self._note_grades(self._sandbox.run(self._numbered(chunk[start : start + _EVENTS_A_BATCH])))
        for batch in self._sandbox.finish():
            self._note_grades(batch)
            for pool in self._sandbox.pools_with_work[:1]:
                tell_correcting(self.view(pool), progress)
        return True

    def rejections(self) -> Mapping[bytes, str]:
        return {}  # Every event reaches its pool, which records the outcome.

    def rate(
        self,
        files: Iterable[ParsedFile],
        options: SendOptions = _NO_OPTIONS,
        progress: Progress = no_progress,
        stop_after: int | None = None,
    ) -> DeliveryReport:
        """Rate the files as `deliver` would, but faster: most events are only counted, and get no receipt.

        `stop_after` is the number of files. By giving it, the caller promises to read only grades and lists
        afterwards. Raises `UnsuitableSystemError`.
        """
        report, planner = DeliveryReport(), Planner(self, options)
        pools, pending, is_finished = planner.pools, list[list[OutgoingEvent]](), False

        def with_progress(
            parsed: ParsedFile, chunks: Iterable[list[OutgoingEvent]]
        ) -> Iterator[list[OutgoingEvent]]:
            for chunk in chunks:
                yield chunk
                progress(f"rating {PurePath(parsed.name).name}", parsed.position, parsed.size)

        def held_back() -> Iterator[list[OutgoingEvent]]:
            yield planner.finish()

        with collector_paused():
            for number, parsed in enumerate(islice(files, stop_after), 1):
                report.files.append(file := FileReport(parsed.name, parsed.format))
                waits, chunks = planner.plan(parsed, file)
                if waits and pending:
                    self._rate(pending, pools)
                    pending = []
                if number == stop_after:
                    self._rate(chain(pending, with_progress(parsed, chunks), held_back()), pools, last=True)
                    is_finished = True
                elif waits:
                    self._rate(with_progress(parsed, chunks), pools)
                else:
                    pending += with_progress(parsed, chunks)
            if not is_finished and any(pending := [*pending, planner.finish()]):
                self._rate(pending, pools)
        report.pools = list(pools.kinds)
        return report

    def _rate(self, chunks: Iterable[list[OutgoingEvent]], pools: PoolSetup, last: bool = False) -> None:
        """Rate the chunks as a single batch, so that all out-of-order results cost one pass together."""
        lines, first = array("L"), self._offset
        ends: list[tuple[FileReport, int]] = []  # Where each run of one file's events ends in the batch.
        # The events that replace or withdraw a result, by index in the batch.
        noted: dict[int, OutgoingEvent] = {}

        def tracked() -> Iterator[list[OutgoingEvent]]:
            for chunk in chunks:
                self._open(pools.kinds)
                noted.update((place, one) for place, one in enumerate(chunk, len(lines)) if one.note)
                for file, of_the_file in groupby(chunk, attrgetter("report")):
                    lines.extend(map(attrgetter("line"), of_the_file))
                    ends.append((file, len(lines)))
                yield chunk

        batch, start = self._sandbox.load(chain.from_iterable(map(self._numbered, tracked())), last), 0
        self._note_grades(batch)
        with_receipts = {offset - first for offset, _ in batch.refused}
        for offset, reason in batch.refused:
            file = ends[bisect_right(ends, offset - first, key=itemgetter(1))][0]
            file.add(Receipt(lines[offset - first], "refused", reason))
        outcomes: list[Outcome | None] = list(batch.outcomes)
        for place in noted.keys() - with_receipts:
            noted[place].close(noted[place].status or status_of(batch.outcomes[place]), noted[place].note)
            outcomes[place] = None
        for file, end in ends:
            for outcome, number in Counter(outcomes[start:end]).items():
                if outcome and outcome != "refused":
                    file.count(status_of(outcome), number)
            start = end

    def _note_grades(self, batch: Batch) -> None:
        if self._is_rehearsal:
            self.touched.update(key for key, _, _ in chain(batch.official, batch.provisional))

    def _numbered(self, chunk: list[OutgoingEvent]) -> list[Record]:
        records = [outgoing.record for outgoing in chunk]
        for offset, record in enumerate(records, self._offset):
            record.offset = offset
        self._offset += len(records)
        return records

    def _open(self, kinds: Mapping[str, Kind]) -> None:
        for pool in kinds.keys() - self._opened:
            self._sandbox.open_pool(pool, kinds[pool])
            self._opened.add(pool)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Disable the garbage collector.

    Rating makes millions of objects but no cycles, so collecting would only waste time.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
