"""The engine for one partition: records in, and one batch of grades and table changes out."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import islice, repeat
from operator import attrgetter

from gradewire.engine.admission import Pool
from gradewire.engine.cache import Allowance, Cache
from gradewire.engine.state.pool import CONFIG, META, PoolState
from gradewire.engine.state.rows import Rows, Unstored
from gradewire.engine.tables import Batch, Request, Source
from gradewire.events.fields import Kind
from gradewire.events.models import PoolEvent
from gradewire.events.parse import Item, Record, Refusal
from gradewire.events.results import Game, Session
from gradewire.systems import SYSTEMS, system_type

_RECORDS_A_READ = 10_000

# With one more batch, the rows of this many still fit in one write.
_MOST_HELD_SUBJECTS = 24_000
_MOST_HELD_RECORDS = 56_000

_pool_of = attrgetter("pool")


def kind_of(item: Item) -> Kind | None:
    """The kind of pool that an item needs, or None if either will do."""
    if isinstance(item, Game):
        return "games"
    if isinstance(item, Session):
        return "sessions"
    if isinstance(item, PoolEvent) and item.system in SYSTEMS:
        return system_type(item.system).kind
    return None


class Engine:
    """Not thread-safe, except for `stored`. After an exception its cache is not to be trusted."""

    def __init__(self, source: Source, kind: Kind, allowance: Allowance | None = None) -> None:
        """With no allowance it forgets nothing."""
        self._source = Unstored(source)
        self._kind: Kind = kind
        self.cache = Cache(allowance or Allowance())
        self._unwritten: dict[str, Pool] = {}  # Pools with changes that no batch has carried yet.
        self._unwritten_records = 0

    def run(
        self,
        records: Iterable[Record],
        quiet: bool = False,
        declared_only: Collection[str] = (),
        last: bool = False,
        may_hold: bool = False,
    ) -> Batch:
        """Take records in order of offset.

        `quiet` shows only each player's net change, and suits a few large batches in any order of date.
        `declared_only` names the pools that must be made by a `pool` event. `last` promises that no batch
        follows this quiet one and that only grades and lists will be read, so history may be left out.
        `may_hold` lets it leave this batch's changes to a later one, so that a busy player is written once.
        """
        batch = Batch()
        active: dict[str, Pool] = {}
        records = iter(records)
        while some := list(islice(records, _RECORDS_A_READ)):
            shares = _by_pool(some)
            poolless = shares.pop("", [])
            self._prepare(shares, active, batch, quiet)
            outcomes = {
                name: iter(active[name].take(iter(share), name in declared_only, batch))
                for name, share in shares.items()
            }
            outcomes[""] = repeat("refused", len(poolless))
            batch.refused += [(one.offset, one.item.reason) for one in poolless if type(one.item) is Refusal]
            batch.outcomes += map(next, map(outcomes.__getitem__, map(_pool_of, some)))
        batch.refused.sort()
        for pool in active.values():
            pool.grading.end_batch(last and quiet)
            pool.grading.start_batch(Batch(), quiet=False)  # An idle pool must not keep this batch alive.
        self._unwritten |= active
        self._unwritten_records += len(batch.outcomes)
        batch.is_held = may_hold and self._has_room_to_hold()
        if not batch.is_held:
            self.hand_over(batch)
        return batch

    def stored(self, batch: Batch) -> None:
        """The oldest batch that was neither held nor yet stored now is."""
        oldest = self._source.changes.popleft()
        assert oldest is batch.changes, "batches are stored in the order that they ran"

    def _has_room_to_hold(self) -> bool:
        subjects = sum(len(pool.pool_state.players.dirty) for pool in self._unwritten.values())
        return subjects <= _MOST_HELD_SUBJECTS and self._unwritten_records <= _MOST_HELD_RECORDS

    def hand_over(self, batch: Batch) -> None:
        """Give every change that is held to the latest batch, or to an empty one, which must be stored."""
        batch.is_held = False
        for name, pool in self._unwritten.items():
            batch.changes[name] = pool.pool_state.end_batch(
                with_events=not pool.grading.rerate.skipped_history
            )
            self.cache.keep(name, pool)
        self._unwritten, self._unwritten_records = {}, 0
        self._source.changes.append(batch.changes)
        self.cache.trim()

    def _prepare(
        self, shares: dict[str, list[Record]], active: dict[str, Pool], batch: Batch, quiet: bool
    ) -> None:
        """Open the records' pools and read what they need, in two round trips at most."""
        names = [name for name in shares if name not in active]
        joining = {name: self._unwritten.get(name) or self.cache.take(name) for name in names}
        closed = {name: Rows(name, self._source) for name, pool in joining.items() if pool is None}
        needs = [need for rows in closed.values() for need in rows.request("pool", [META, CONFIG])]
        self._read(closed, needs)
        for name, pool in joining.items():
            active[name] = pool or Pool(PoolState(closed[name], self._kind, writing=True))
            active[name].grading.start_batch(batch, quiet)
        items = {name: [record.item for record in share] for name, share in shares.items()}
        needs = [need for name in items for need in active[name].needs(items[name])]
        self._read({name: active[name].pool_state.rows for name in items}, needs)

    def _read(self, rows: dict[str, Rows], requests: list[Request]) -> None:
        if requests:
            for request, values in zip(requests, self._source.read(requests), strict=True):
                rows[request[0]].learn(request, values)


def _by_pool(records: list[Record]) -> dict[str, list[Record]]:
    shares: defaultdict[str, list[Record]] = defaultdict(list)
    for record in records:
        shares[record.pool].append(record)
    return shares
