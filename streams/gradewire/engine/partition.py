"""The engine for one partition: records in, and one batch of grades and changed rows out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from gradewire.engine.cache import Allowance, Cache
from gradewire.engine.jobs.scheduler import Budget, Scheduler
from gradewire.engine.processor import PoolProcessor, refuse_without_pool
from gradewire.engine.state.pool import CONFIG, META, PoolState
from gradewire.engine.state.rows import Rows, Unstored
from gradewire.engine.steps import chunks
from gradewire.engine.tables import Batch, Request, Store
from gradewire.events.fields import Kind
from gradewire.events.models import VoidEvent
from gradewire.events.parse import Record
from gradewire.events.results import Result

_POOLS_A_READ = 1_000

NewProcessor = Callable[[PoolState, Store], PoolProcessor]


class Engine:
    """Rates one partition's pools. Only `stored` is thread-safe. Discard the engine after an exception."""

    def __init__(
        self,
        store: Store,
        kind: Kind,
        allowance: Allowance | None = None,
        new_processor: NewProcessor = PoolProcessor,
    ) -> None:
        """With no allowance, the cache keeps every pool that has been opened."""
        self._store = Unstored(store)
        self._kind: Kind = kind
        self._new_processor = new_processor
        self._scheduler = Scheduler()
        self.cache = Cache(allowance or Allowance())
        self.lowest_version = 0  # Pools that are opened from now on publish only higher versions.

    @property
    def pools_with_work(self) -> Sequence[str]:
        """The pools with background work. While there are any, keep calling `run`, even with no records."""
        return self._scheduler.pools

    def resume(self, pools: Iterable[str]) -> None:
        """Schedule the background work that an earlier engine left unfinished in these pools."""
        for some in chunks(pools, _POOLS_A_READ):
            for name, processor in self._open(some).items():
                if processor.has_work:
                    self._scheduler.add(name)

    def run(self, records: Sequence[Record] = (), budget: Budget | None = None) -> Batch:
        """Take records in order of offset, and then do a bounded amount of background work."""
        batch, shares = Batch(), _by_pool(records)
        budget = budget or self._scheduler.usual_budget()
        active = self._open(list(shares))
        voided_ids = _voided_ids_by_pool(records)
        requests = [one for name in shares for one in active[name].requests_for(shares[name])]
        requests += [one for name in voided_ids for one in active[name].pool.log.requests_for_add()]
        self._read(active, requests)
        for name, ids in voided_ids.items():
            active[name].read_ahead(ids)
        batch.outcomes = [
            active[record.pool].take(record, budget) if record.pool else refuse_without_pool(record, batch)
            for record in records
        ]
        results: dict[str, int] = {}  # The batch's number of results for each pool with background work.
        for name, share in shares.items():
            if active[name].has_work:
                self._scheduler.add(name)
                results[name] = sum(isinstance(record.item, Result) for record in share)

        def processor_of(name: str) -> PoolProcessor:
            return active.get(name) or active.setdefault(name, self._open([name])[name])

        self._scheduler.run(processor_of, budget, results)
        self._read(active, [one for processor in active.values() for one in processor.pool.tally_requests()])
        for name, processor in active.items():
            processor.end_batch(batch)
            self.cache.keep(name, processor)
        batch.refused.sort()
        self._store.changes.append(batch.changes)
        self.cache.trim()
        return batch

    def stored(self, batch: Batch) -> None:
        """Mark the oldest pending batch as written to the store."""
        oldest = self._store.changes.popleft()
        assert oldest is batch.changes, "batches are stored in the order that they ran"

    def _open(self, names: list[str]) -> dict[str, PoolProcessor]:
        """Take pools from the cache, and read those that it lacks in one round trip."""
        cached = {name: self.cache.take(name) for name in names}
        rows = {name: Rows(name, self._store) for name, processor in cached.items() if processor is None}
        requests = [request for one in rows.values() for request in one.request("pool", [META, CONFIG])]
        for request, values in zip(requests, self._store.read(requests) if requests else (), strict=True):
            rows[request[0]].learn(request, values)
        return {name: processor or self._processor_of(rows[name]) for name, processor in cached.items()}

    def _processor_of(self, rows: Rows) -> PoolProcessor:
        pool = PoolState(rows, self._kind, writing=True)
        pool.meta.version = max(pool.meta.version, self.lowest_version)
        return self._new_processor(pool, self._store)

    def _read(self, processors: dict[str, PoolProcessor], requests: list[Request]) -> None:
        for request, values in zip(requests, self._store.read(requests) if requests else (), strict=True):
            processors[request[0]].pool.rows.learn(request, values)


def _voided_ids_by_pool(records: Sequence[Record]) -> dict[str, list[str]]:
    ids: defaultdict[str, list[str]] = defaultdict(list)
    for record in records:
        if type(record.item) is VoidEvent:
            ids[record.pool].append(record.item.id)
    return ids


def _by_pool(records: Sequence[Record]) -> dict[str, list[Record]]:
    shares: defaultdict[str, list[Record]] = defaultdict(list)
    for record in records:
        shares[record.pool].append(record)
    shares.pop("", None)
    return shares
