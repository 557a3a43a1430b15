"""One period of owning a partition: taking it over, and the steps that the agent runs for each batch.

Any exception ends the takeover. Its state in memory is dropped, and the next takeover starts from the
changelog.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeVar

from gradewire import upgrades
from gradewire.checkpoint import Checkpoint
from gradewire.engine.jobs.scheduler import Budget
from gradewire.engine.packing import pack
from gradewire.engine.partition import Engine
from gradewire.engine.tables import Batch, Output
from gradewire.kafka.changelog import ChangelogWriter, PieceCounts, changelog_partition
from gradewire.kafka.cluster import Outgoing
from gradewire.kafka.fetching import Fetch, fingerprint
from gradewire.kafka.homes import input_partition
from gradewire.kafka.log_checks import check_changelog_start, check_last_record, first_unread_offset
from gradewire.settings import Home
from gradewire.store.chunks import Chunks
from gradewire.store.writer import Position, TableWriter
from gradewire.worker.feed import Feed
from gradewire.worker.metrics import BatchCounts, count_batch
from gradewire.worker.recovery import Recovery
from gradewire.worker.resources import WorkerResources
from gradewire.worker.runtime import collect_soon, stray_cancellation_as_surprise
from gradewire.worker.transactions import Outbox, Transactions

T = TypeVar("T")

WATCH_SECONDS = 1.0
# The longer a partition has had no records, the larger its steps of background work.
QUIET_SECONDS = 0.15
IDLE_SECONDS = 2.0


@dataclass
class RatedBatch:
    batch: Batch
    outbox: Outbox
    chunks: Chunks
    pieces: PieceCounts
    checkpoint: Checkpoint
    counts: BatchCounts
    started: float
    seconds: float  # How long the rating took.


class Takeover:
    feed: Feed  # Set by `start`.

    def __init__(self, resources: WorkerResources, home: Home) -> None:
        self._resources = resources
        self.home = home
        self._partition = input_partition(resources.settings, home)
        self._changelog = changelog_partition(resources.settings, home)
        self._transactions = Transactions(resources.settings, self._partition, self._changelog)
        self._tables = TableWriter(resources.redis, resources.settings.prefix, home)
        self._engine = Engine(self._tables, home.kind, resources.cache_memory)
        self.recovery = Recovery(resources, home, self._tables)
        # Rating, writing to Redis and checking Redis all block, so each needs a thread.
        self._threads = ThreadPoolExecutor(3, thread_name_prefix=str(home))
        self._loop = asyncio.get_running_loop()
        self._active_batches: set[asyncio.Timeout] = set()
        self._failure: asyncio.Future[Exception | None] = self._loop.create_future()
        self._step_is_due = asyncio.Event()
        self._has_work = self._heartbeat_is_due = self._has_a_waiting_batch = False
        self._heartbeat_at = self._records_at = time.monotonic()
        self.rating, self.publishing, self.storing = asyncio.Lock(), asyncio.Lock(), asyncio.Lock()
        self.publishing_since: float | None = None
        self.cursor = 0  # The offset of the first input record that is not in Redis.
        # The lag by the group's committed offset, which is known even when Redis is down.
        self.lag_at_start: int | None = None

    async def start(self) -> None:
        """Fence the previous owner, bring Redis up to date, and start fetching from the cursor."""
        self.lag_at_start = await self._in_thread(self._group_lag)
        await self._transactions.start()  # Fences the previous owner, so the changelog stops growing.
        self._transactions.expect_changelog_at(await self._in_thread(self.recovery.changelog_end))
        end = await self._in_thread(self._recover)
        # An empty batch commits the group's offset, which Kafka may have lost, and starts unfinished work.
        rated = await self.rate(Fetch(self.cursor, self.cursor, []))
        await self.store(rated, await self.publish(rated))
        self._resources.pool_gauges.changed(self.home, self._tables.pools)
        self.feed = self._resources.feeds.open(self._partition, self, self.cursor, end)

    async def run(self, stopping: asyncio.Event, process: Callable[["Takeover"], Awaitable[None]]) -> None:
        """Schedule background work and check Redis, until `stopping` is set or an error ends the takeover.

        Raises that error. On `stopping`, the active batches finish first.
        """
        stopped, stepping = (
            asyncio.create_task(stopping.wait()),
            asyncio.create_task(self._run_steps(process)),
        )
        try:
            while not await self._has_ended(stopped, WATCH_SECONDS):
                await self._watch()
        finally:
            stopped.cancel()
            stepping.cancel()
        self._resources.feeds.close(self.feed)
        while self._active_batches or self._failure.done():
            await self._has_ended(self._failure, 0.01)

    def fail(self, error: Exception) -> None:
        if not self._failure.done():
            self._failure.set_result(error)

    async def close(self) -> None:
        if hasattr(self, "feed"):
            self._resources.feeds.close(self.feed)
        for batch in self._active_batches:
            batch.reschedule(0)  # Cancels the agent that is running the batch.
        self._tables.close()
        self._threads.shutdown(wait=False, cancel_futures=True)
        # Each Faust agent holds on to its last event, which is this object. So drop the references to the
        # engine's cache, and to any exception that holds a failed batch.
        del self._engine
        self._failure = self._loop.create_future()
        self._failure.set_result(None)
        collect_soon()
        await self._transactions.close()

    @property
    def lag(self) -> int:
        """The input offsets that are not yet in Redis, including any behind a sender's open transaction."""
        return max(0, self.feed.end - self.cursor)

    # The steps of a batch

    @asynccontextmanager
    async def batch_in_hand(self) -> AsyncIterator[None]:
        """Run one batch. An error in the block ends the takeover, and `close` cancels the block."""
        scope = asyncio.timeout(None)
        try:
            async with scope:
                self._active_batches.add(scope)
                with stray_cancellation_as_surprise():
                    yield
        except Exception as error:
            self.fail(error)
        finally:
            self._active_batches.discard(scope)

    async def wait_to_rate(self) -> bool:
        """Acquire the `rating` lock, or return False at once if this batch is not needed.

        A fetch is offered to the agent again until it is taken, and one waiting batch is enough to take it.
        More would occupy the agents that other partitions need. Once the takeover has ended, a failed batch
        may hold the lock for good.
        """
        if self._has_a_waiting_batch or not self.feed.is_open:
            return False
        self._has_a_waiting_batch = True
        try:
            return await self.rating.acquire()
        finally:
            self._has_a_waiting_batch = False

    async def take_fetch(self) -> Fetch | None:
        """Return the next fetched records.

        With no records, return an empty fetch if background work or a heartbeat is due, and otherwise None.
        """
        if not (taken := self.feed.take()):
            cursor = self._log.checkpoint.cursor
            return Fetch(cursor, cursor, []) if self._wants_step() else None
        fetch, was_unwatched = taken
        if was_unwatched:
            await self._in_thread(
                check_last_record, self._resources.kafka, self._partition, self._log.checkpoint.last
            )
        return fetch

    async def rate(self, fetch: Fetch) -> RatedBatch:
        now, budget = time.monotonic(), None
        if not fetch.messages and self._is_quiet_for(QUIET_SECONDS) and hasattr(self, "feed"):
            budget = Budget.until_input(self._resources.feeds.has_input, self._is_quiet_for(IDLE_SECONDS))
        rated = await self._in_thread(self._rate, fetch, budget, now)
        if fetch.messages:
            self._records_at = time.monotonic()
        if self._heartbeat_is_due:
            self._heartbeat_is_due, self._heartbeat_at = False, now
            if self.home == Home("games", 0):
                rated.outbox.touched = self._resources.packer.compacted_partitions()
        return rated

    async def publish(self, rated: RatedBatch) -> int:
        """Commit the batch's Kafka transaction, and return the changelog offset of its checkpoint."""
        started = self.publishing_since = time.monotonic()
        if not rated.counts.records:
            self._step_is_due.set()
        try:
            offset = await self._transactions.publish(rated.outbox, rated.checkpoint.cursor)
        finally:
            self.publishing_since = None
            seconds = time.monotonic() - started
            rating_seconds = rated.seconds if rated.counts.records else 0.0
            self._resources.feeds.batch_size.adapt(rated.counts.records, seconds, rating_seconds)
        self._resources.metrics.published(rated.counts, seconds)
        self._step_is_due.set()
        return offset

    async def store(self, rated: RatedBatch, checkpoint_offset: int) -> None:
        started = time.monotonic()
        await self._in_thread(self._store, rated, checkpoint_offset)
        self.cursor = rated.checkpoint.cursor
        self._resources.pool_gauges.changed(self.home, rated.batch.changes)
        now = time.monotonic()
        self._resources.metrics.stored(now - started, now - rated.started)

    # Between fetches

    async def _run_steps(self, process: Callable[["Takeover"], Awaitable[None]]) -> None:
        """Start a batch of background work whenever no other batch is being rated or published.

        A live record therefore waits for at most one step. In a quiet partition, a step also starts while the
        last one is being published, since it ends early if a record arrives.
        """
        steps: set[asyncio.Future[None]] = set()
        while await self._step_is_due.wait():
            self._step_is_due.clear()
            await asyncio.sleep(0)  # Lets the batch that woke this loop free its lock.
            may_start = self.publishing_since is None or self._is_quiet_for(QUIET_SECONDS)
            if may_start and self._wants_step() and not self.rating.locked():
                steps.add(step := asyncio.ensure_future(process(self)))
                step.add_done_callback(steps.discard)

    def _is_quiet_for(self, seconds: float) -> bool:
        return time.monotonic() - self._records_at > seconds

    def _wants_step(self) -> bool:
        return self.feed.is_open and (self._has_work or self._heartbeat_is_due)

    async def _watch(self) -> None:
        await self._in_thread(self._tables.check)  # Detects a wiped Redis even while the input is idle.
        await self._in_thread(self._tables.clean_disk)
        if not self._active_batches:
            self._engine.cache.trim()  # A busier partition may need the memory.
        # Kafka compacts a segment only after an append has closed it, so an idle topic needs a heartbeat.
        if time.monotonic() - self._heartbeat_at > self._resources.topics.heartbeat_seconds:
            await self._in_thread(check_changelog_start, self._resources.kafka, self._changelog)
            self._heartbeat_is_due = True
        self._step_is_due.set()

    # Blocking work, which runs in threads

    def _group_lag(self) -> int:
        kafka = self._resources.kafka
        return max(0, kafka.end(self._partition) - kafka.committed(self._partition))

    def _recover(self) -> int:
        """Restore the tables, and check the input against them. Returns the end of the input partition."""
        kafka, homes = self._resources.kafka, self._resources.homes
        checkpoint, _ = self.recovery.run(self._commit_from_thread)
        self.cursor = first_unread_offset(kafka, self._partition, checkpoint)
        check_last_record(kafka, self._partition, checkpoint.last)
        self._log = ChangelogWriter(checkpoint, self._tables.piece_counts())
        self._router = upgrades.router_for(self.home, homes)
        self._engine.resume(self._tables.pools)
        return kafka.end(self._partition)

    def _commit_from_thread(self, changelog: list[Outgoing], output: Output) -> int:
        outbox = self._transactions.new_outbox()
        self._resources.packer.add_output(outbox, output)
        if changelog:
            outbox.add_to_changelog(changelog)
        return asyncio.run_coroutine_threadsafe(self._transactions.publish(outbox), self._loop).result()

    def _rate(self, fetch: Fetch, budget: Budget | None, started: float) -> RatedBatch:
        messages, records = self._router.read(fetch.messages)
        if (homeless := self._router.homeless(records)) is not None:
            self._resources.homes.claim(homeless, self.home)
        routes = self._router.route(messages, records)
        self._engine.lowest_version = self._resources.homes.lowest_version
        batch = self._engine.run(routes.here, budget)
        self._has_work = bool(self._engine.pools_with_work)
        outbox, counts = self._transactions.new_outbox(), count_batch(routes, batch, messages)
        self._resources.packer.pack(outbox, self.home, routes, batch, messages)
        batch.official, batch.provisional = [], []  # They may be large, and they are packed.
        rows, log = pack(batch.changes), self._log
        last = fingerprint(fetch.messages[-1]) if fetch.messages else log.checkpoint.last
        changed_rows = log.records_for(rows)
        outbox.add_to_changelog(chain(changed_rows, [log.next_checkpoint(fetch.end, last, batch.removals)]))
        return RatedBatch(
            batch,
            outbox,
            self._tables.chunks_of(rows),
            log.take_changed_pieces(),
            log.checkpoint,
            counts,
            started,
            time.monotonic() - started,
        )

    def _store(self, rated: RatedBatch, checkpoint_offset: int) -> None:
        position = Position(rated.checkpoint, checkpoint_offset)
        self._tables.store(rated.chunks, position, rated.pieces)
        self._engine.stored(rated.batch)

    async def _has_ended(self, awaited: asyncio.Future[Any], seconds: float) -> bool:
        """Wait up to `seconds` for `awaited`, and return whether it is done.

        Raises the takeover's failure as soon as there is one.
        """
        await asyncio.wait([awaited, self._failure], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if self._failure.done() and (error := self._failure.result()):
            raise error
        return awaited.done()

    def _in_thread(self, function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        return self._loop.run_in_executor(self._threads, function, *arguments)
