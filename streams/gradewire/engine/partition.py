"""The engine for one partition: records in, and one batch of grades and table changes out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import islice

from gradewire import limits
from gradewire.engine.cache import Allowance, Cache
from gradewire.engine.processor import PoolProcessor, Watcher
from gradewire.engine.state.pool import CONFIG, META, PoolState
from gradewire.engine.state.rows import Rows, Unstored
from gradewire.engine.tables import Batch, Outcome, Request, Store
from gradewire.events.fields import Kind
from gradewire.events.parse import Record, Refusal, Slice
from gradewire.events.times import SECOND

_RECORDS_A_READ = 10_000

# With one more batch, the rows of this many still fit in one write.
_MOST_HELD_SUBJECTS = 24_000
_MOST_HELD_PAGES = 24_000
_MOST_HELD_RECORDS = 56_000

_IDLE_AFTER = 5 * SECOND  # A partition with no live records for this long gets the longer slices.
_FEWEST_SLICE_ROWS = 50
_ROWS_FOR_A_RECORD = 6
_MOST_BUSY_SLICE_ROWS = 50_000


def are_idle_slices(records: list[Record]) -> bool:
    """Whether these are all the long slices of a partition that has no live traffic."""
    return all(isinstance(one.item, Slice) and one.item.rows > limits.SLICE_ROWS for one in records)


class Engine:
    """Not thread-safe, except for `stored`. After an exception its cache is not to be trusted."""

    def __init__(
        self,
        store: Store,
        kind: Kind,
        allowance: Allowance | None = None,
        in_slices: bool = False,
        watcher: Watcher | None = None,
    ) -> None:
        """With no allowance it forgets nothing.

        `in_slices` bounds each batch's work. The caller must then put `Batch.slices` back in as records.
        """
        self._store = Unstored(store)
        self._kind: Kind = kind
        self._in_slices = in_slices
        self._watcher = watcher
        self.cache = Cache(allowance or Allowance())
        self._unwritten: dict[str, PoolProcessor] = {}  # Pools with changes that no batch has carried yet.
        self._unwritten_records = 0
        self._last_live = 0  # The timestamp of the last record that was not a slice.
        # The pools that this engine has asked a slice for. It takes no earlier owner's slice on trust.
        self._sliced: set[str] = set()

    def run(
        self,
        records: Iterable[Record],
        in_bulk: bool = False,
        declared_only: Collection[str] = (),
        last: bool = False,
        may_hold: bool = False,
    ) -> Batch:
        """Take records in order of offset.

        `in_bulk` publishes only each player's net change. It suits a few large batches in any order of date.
        `declared_only` names the pools that must be made by a `pool` event. `last` promises that no batch
        follows this bulk one and that only grades and lists will be read, so history may be left out.
        `may_hold` lets it leave this batch's changes to a later one, so that a busy player is written once.
        """
        batch = Batch()
        active: dict[str, PoolProcessor] = {}
        last_records: dict[str, Record] = {}
        awaiting_slice: set[str] = set()  # The pools whose next slice is already in the log.
        traffic = Counter[str]()
        records = iter(records)
        while some := list(islice(records, _RECORDS_A_READ)):
            shares = _by_pool(some)
            opened = self._open([name for name in shares if name not in active])
            awaiting_slice.update(name for name in self._sliced & opened.keys() if opened[name].has_work_left)
            active |= opened
            self._read(active, [one for name in shares for one in active[name].requests_for(shares[name])])
            outcomes = _take(some, shares, active, declared_only, batch, in_bulk)
            if "slice" in outcomes:
                awaiting_slice.difference_update(record.pool for record in some if type(record.item) is Slice)
            if outcomes.count("slice") < len(outcomes):
                self._last_live = some[-1].sent
            batch.outcomes += outcomes
            traffic.update({name: len(share) for name, share in shares.items()})
            last_records |= {name: share[-1] for name, share in shares.items()}
        for name, processor in active.items():
            processor.end_batch(
                last_records[name].offset, batch, in_bulk, keep_history=not (last and in_bulk)
            )
        batch.refused.sort()
        if self._in_slices:
            unfinished = [
                name for name in active if active[name].has_work_left and name not in awaiting_slice
            ]
            batch.slices = self._next_slices([last_records[name] for name in unfinished], traffic)
            self._sliced.update(unfinished)
        self._unwritten |= active
        self._unwritten_records += len(batch.outcomes)
        batch.is_held = may_hold and self._has_room_to_hold()
        if not batch.is_held:
            self.release_held(batch)
        return batch

    def release_held(self, batch: Batch) -> None:
        """Give every change that is held to the latest batch, or to an empty one, which must be stored."""
        batch.is_held = False
        for name, processor in self._unwritten.items():
            batch.changes[name] = processor.take_changes()
            self.cache.keep(name, processor)
        self._unwritten, self._unwritten_records = {}, 0
        self._store.changes.append(batch.changes)
        self.cache.trim()

    def stored(self, batch: Batch) -> None:
        """The oldest batch that was neither held nor yet stored now is."""
        oldest = self._store.changes.popleft()
        assert oldest is batch.changes, "batches are stored in the order that they ran"

    def _open(self, names: list[str]) -> dict[str, PoolProcessor]:
        """In one round trip at most."""
        cached = {name: self._unwritten.get(name) or self.cache.take(name) for name in names}
        rows = {name: Rows(name, self._store) for name, processor in cached.items() if processor is None}
        requests = [request for one in rows.values() for request in one.request("pool", [META, CONFIG])]
        for request, values in zip(requests, self._store.read(requests) if requests else (), strict=True):
            rows[request[0]].learn(request, values)
        return {
            name: processor
            or PoolProcessor(
                PoolState(rows[name], self._kind, writing=True), self._store, self._in_slices, self._watcher
            )
            for name, processor in cached.items()
        }

    def _read(self, processors: dict[str, PoolProcessor], requests: list[Request]) -> None:
        for request, values in zip(requests, self._store.read(requests) if requests else (), strict=True):
            processors[request[0]].pool.rows.learn(request, values)

    def _next_slices(self, last_records: list[Record], traffic: Counter[str]) -> list[tuple[str, Slice]]:
        """Live records wait for the slices in their batch, so those are short while there are any.

        A correction must still gain on its pool's new results, so a busy pool's slices are longer.
        """
        slices = []
        for record in last_records:
            is_idle = record.sent - self._last_live > _IDLE_AFTER
            rows = limits.IDLE_SLICE_ROWS if is_idle else limits.SLICE_ROWS
            share = max(rows // len(last_records), min(rows, _FEWEST_SLICE_ROWS))
            to_gain = min(_ROWS_FOR_A_RECORD * (traffic[record.pool] - 1), _MOST_BUSY_SLICE_ROWS)
            slices.append((record.pool, Slice(max(share, to_gain))))
        return slices

    def _has_room_to_hold(self) -> bool:
        pools = [processor.pool for processor in self._unwritten.values()]
        return (
            sum(len(pool.players.changed) for pool in pools) <= _MOST_HELD_SUBJECTS
            and sum(len(pool.timelines.pages) for pool in pools) <= _MOST_HELD_PAGES
            and self._unwritten_records <= _MOST_HELD_RECORDS
        )


def _by_pool(records: list[Record]) -> dict[str, list[Record]]:
    shares: defaultdict[str, list[Record]] = defaultdict(list)
    for record in records:
        shares[record.pool].append(record)
    shares.pop("", None)
    return shares


def _take(
    records: list[Record],
    shares: dict[str, list[Record]],
    processors: dict[str, PoolProcessor],
    declared_only: Collection[str],
    batch: Batch,
    in_bulk: bool,
) -> list[Outcome]:
    """Each pool takes its share, and the outcomes are put back in the records' order."""
    outcomes = {
        name: iter(processors[name].take_all(share, name in declared_only, batch, in_bulk))
        for name, share in shares.items()
    }
    return [next(outcomes[record.pool]) if record.pool else _refuse(record, batch) for record in records]


def _refuse(record: Record, batch: Batch) -> Outcome:
    """A record that names no valid pool."""
    assert isinstance(record.item, Refusal)
    batch.refused.append((record.offset, record.item.reason))
    return "refused"
