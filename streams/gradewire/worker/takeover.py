"""One period of owning a partition: taking it over, and the steps that the agent runs for each batch.

Any exception ends it. Nothing of it is kept, and the next one starts from what Kafka and Redis hold.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from gradewire.engine.cache import Allowance
from gradewire.engine.partition import Engine, are_idle_slices
from gradewire.engine.tables import Batch
from gradewire.errors import Halt
from gradewire.events.parse import Record, Slice
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.fetching import Fetch
from gradewire.kafka.homes import Homes, input_partition
from gradewire.kafka.routing import Router
from gradewire.settings import Home, Settings
from gradewire.store.chunks import Chunks
from gradewire.store.connection import Connection
from gradewire.store.writer import Cursor, TableWriter
from gradewire.worker.feed import Feed, Feeds
from gradewire.worker.log_checks import check_last_record, check_range, fingerprint
from gradewire.worker.metrics import BatchCounts, Metrics, count_batch
from gradewire.worker.output import Packer
from gradewire.worker.pool_gauges import PoolGauges
from gradewire.worker.runtime import collect_soon, stray_cancellation_as_surprise
from gradewire.worker.transactions import Outbox, Transactions

T = TypeVar("T")

WATCH_SECONDS = 1.0
HOLD_SECONDS = 4.0  # Under a backlog, batches share one write to the tables for this long.


@dataclass
class WorkerResources:
    """What the partitions of one worker share."""

    settings: Settings
    kafka: KafkaCluster
    redis: Connection
    homes: Homes
    feeds: Feeds
    packer: Packer
    metrics: Metrics
    pool_gauges: PoolGauges
    cache_memory: Allowance


@dataclass
class RatedBatch:
    batch: Batch
    cursor: Cursor  # After its last record.
    outbox: Outbox | None  # None in a replay, whose output was published before.
    chunks: Chunks
    counts: BatchCounts
    started: float


class Takeover:
    feed: Feed  # From `start` on.

    def __init__(self, resources: WorkerResources, home: Home) -> None:
        self._resources = resources
        self.home = home
        self._partition = input_partition(resources.settings, home)
        self._transactions = Transactions(resources.settings, self._partition)
        self._tables = TableWriter(resources.redis, resources.settings.prefix, home)
        self._engine = Engine(self._tables, home.kind, resources.cache_memory, in_slices=True)
        # The engine, a write to Redis and the watch on Redis all block, and each runs in one of these.
        self._threads = ThreadPoolExecutor(3, thread_name_prefix=str(home))
        self._batches_in_hand: set[asyncio.Timeout] = set()
        self._failure: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()
        self._rated = Cursor()
        self._may_hold_until = 0.0
        self._wanted_slices: dict[str, Slice] = {}  # By pool: asked for in the replay, and not yet met in it.
        self.publishing, self.storing = asyncio.Lock(), asyncio.Lock()
        self.publishing_since: float | None = None
        self.stored = Cursor()
        self.committed = 0  # The group's offset at the takeover. The records below it are a replay.
        self.end_at_start: int | None = None  # Of the partition. It is known even if Redis then fails.

    async def start(self) -> None:
        await self._transactions.start()  # Fences the last owner, so the committed offset stands still.
        end = await self._in_thread(self._find_place)
        if self.committed < self.stored.offset:  # Kafka lost the offset, which the next replay will need.
            await self._transactions.publish(self._transactions.new_outbox(), self.stored.offset)
        self._resources.pool_gauges.changed(self.home, self._tables.pools)
        self.feed = self._resources.feeds.open(self._partition, self, self.stored.offset, end)

    async def run(self, stopping: asyncio.Event) -> None:
        """Raises what ends the takeover. If asked to stop, it first lets the batches in hand finish."""
        stopped = asyncio.create_task(stopping.wait())
        try:
            while not await self._has_ended(stopped, WATCH_SECONDS):
                await self._in_thread(self._tables.check)  # Notices a wiped Redis though no record comes.
                if not self._batches_in_hand:
                    self._engine.cache.trim()  # A busier partition may need the memory.
        finally:
            stopped.cancel()
        self._resources.feeds.close(self.feed)
        while self._batches_in_hand or self._failure.done():
            await self._has_ended(self._failure, 0.01)
        if self.stored.offset != self._rated.offset:
            await self.store(await self._in_thread(self._release_held_changes))

    def fail(self, error: Exception) -> None:
        if not self._failure.done():
            self._failure.set_result(error)

    async def close(self) -> None:
        if hasattr(self, "feed"):
            self._resources.feeds.close(self.feed)
        for batch in self._batches_in_hand:
            batch.reschedule(0)  # Interrupts the agent that has it.
        self._tables.close()
        self._threads.shutdown(wait=False, cancel_futures=True)
        # Faust's agents keep their last event, and that must keep neither the cache nor a failed batch.
        del self._engine
        self._failure = asyncio.get_running_loop().create_future()
        self._failure.set_result(None)
        collect_soon()
        await self._transactions.close()

    @property
    def lag(self) -> int:
        """It counts the records that wait behind a sender's open transaction."""
        return max(0, self.feed.end - self.stored.offset)

    @asynccontextmanager
    async def batch_in_hand(self) -> AsyncIterator[None]:
        """An error in the block ends the takeover, and the end of the takeover interrupts the block."""
        scope = asyncio.timeout(None)
        try:
            async with scope:
                self._batches_in_hand.add(scope)
                with stray_cancellation_as_surprise():
                    yield
        except Exception as error:
            self.fail(error)
        finally:
            self._batches_in_hand.discard(scope)

    async def take_fetch(self) -> Fetch | None:
        """None if the event was a repeat. A fetch is wholly a replay, or not at all."""
        if not (taken := self.feed.take(cut_at=self.committed)):
            return None
        fetch, was_unwatched = taken
        if was_unwatched:
            await self._in_thread(self._check_last_record)
        return fetch

    def is_replay(self, fetch: Fetch) -> bool:
        """Whether these records' output was published before, and only the tables lack them."""
        return fetch.start < self.committed

    async def rate(self, fetch: Fetch) -> RatedBatch:
        return await self._in_thread(self._rate, fetch, fetch.end < self.feed.stable_end, time.monotonic())

    async def publish(self, rated: RatedBatch) -> None:
        started = self.publishing_since = time.monotonic()
        try:
            if rated.outbox is not None:
                await self._transactions.publish(rated.outbox, rated.cursor.offset)
                self._resources.metrics.published(rated.counts, time.monotonic() - started)
        finally:
            self.publishing_since = None
            self._resources.feeds.batch_size.adapt(rated.counts.records, time.monotonic() - started)

    async def store(self, rated: RatedBatch) -> None:
        started = time.monotonic()
        await self._in_thread(self._store, rated)
        self.stored = rated.cursor
        self._resources.pool_gauges.changed(self.home, rated.batch.changes)
        now = time.monotonic()
        self._resources.metrics.stored(now - started, now - rated.started)

    def _find_place(self) -> int:
        """Take the tables over, and check them against Kafka. Gives the end of the partition."""
        kafka, homes, partition = self._resources.kafka, self._resources.homes, self._partition
        self.committed = kafka.committed(partition, stable=True)
        start = kafka.start(partition)
        end = self.end_at_start = kafka.end(partition)
        cursor = self._tables.take_over(replay_until=self.committed)
        check_range(partition, start, end, cursor, self.committed)
        self._check_homes()
        # The tables now have this release's format, so release 1 cannot rate past this offset.
        format_start = homes.start_format(self.home, max(self.committed, cursor.offset))
        self._router = Router(self.home, homes.claims, format_start)
        self.stored = cursor
        self._rated = cursor if cursor.last and cursor.last.offset >= start else Cursor(cursor.offset)
        self._check_last_record()
        return end

    def _check_last_record(self) -> None:
        check_last_record(self._resources.kafka, self._partition, self._router, self._rated.last)

    def _check_homes(self) -> None:
        homes = self._resources.homes
        for pool in self._tables.pools:
            if (claim := homes.find(pool)) is None or claim.home != self.home:
                raise Halt(
                    f"Redis has pool {pool} in {self.home}, but topic "
                    f"{self._resources.settings.topics.homes} does not: it was made anew. Restore it, or "
                    "send the events again under a new prefix"
                )

    def _rate(self, fetch: Fetch, is_backlog: bool, started: float) -> RatedBatch:
        messages = self._router.unpack(fetch.messages)
        records = self._router.parse(messages)
        if (homeless := self._router.homeless(records)) is not None:
            self._resources.homes.claim(homeless, self.home)
        routes = self._router.route(messages, records)
        may_hold = is_backlog or are_idle_slices(routes.here)
        batch = self._engine.run(routes.here, declared_only=routes.declared_only, may_hold=may_hold)
        is_last = not (is_backlog or batch.slices)
        if batch.is_held and (is_last or time.monotonic() > self._may_hold_until):
            self._engine.release_held(batch)
        if not batch.is_held:
            self._may_hold_until = time.monotonic() + HOLD_SECONDS
        if self.is_replay(fetch):
            outbox, counts = (
                self._slices_left_by_replay(fetch, routes.here, batch),
                BatchCounts(len(messages)),
            )
        else:
            outbox, counts = self._transactions.new_outbox(), count_batch(routes, batch, messages)
            self._resources.packer.pack(outbox, self.home, routes, batch, messages)
        batch.official, batch.provisional = [], []  # They may be large, and they are packed.
        self._rated = Cursor(fetch.end, fingerprint(messages[-1]) if messages else self._rated.last)
        return RatedBatch(batch, self._rated, outbox, self._tables.chunks_of(batch.changes), counts, started)

    def _slices_left_by_replay(self, fetch: Fetch, records: list[Record], batch: Batch) -> Outbox | None:
        """When a replay ends, an outbox that asks for a slice for each pool that still has work left.

        Under a corrected rule a correction can need more slices than the log holds. A spare one is harmless.
        """
        for record in records if self._wanted_slices else ():
            if type(record.item) is Slice:
                self._wanted_slices.pop(record.pool, None)
        self._wanted_slices.update(batch.slices)
        if fetch.end < self.committed or not self._wanted_slices:
            return None
        outbox = self._transactions.new_outbox()
        self._resources.packer.add_slices(outbox, self.home, list(self._wanted_slices.items()))
        return outbox

    def _release_held_changes(self) -> RatedBatch:
        batch, started = Batch(), time.monotonic()
        self._engine.release_held(batch)
        chunks = self._tables.chunks_of(batch.changes)
        return RatedBatch(batch, self._rated, None, chunks, BatchCounts(), started)

    def _store(self, rated: RatedBatch) -> None:
        self._tables.store(rated.chunks, rated.cursor)
        self._engine.stored(rated.batch)

    async def _has_ended(self, awaited: asyncio.Future[Any], seconds: float) -> bool:
        """Wait a while for `awaited`, and raise the takeover's failure as soon as there is one."""
        await asyncio.wait([awaited, self._failure], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if self._failure.done() and (error := self._failure.result()):
            raise error
        return awaited.done()

    def _in_thread(self, function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)
