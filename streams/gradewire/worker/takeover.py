"""One spell of owning a partition: taking it over, and then the steps of each batch.

Any exception ends the spell. Nothing in it is kept, and the next one starts from what Kafka and Redis hold.
"""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from aiokafka import TopicPartition

from gradewire.engine.cache import Allowance
from gradewire.engine.partition import Engine
from gradewire.engine.tables import Batch
from gradewire.errors import Halt
from gradewire.kafka.brokers import Brokers
from gradewire.kafka.fetching import Fetch
from gradewire.kafka.homes import Homes
from gradewire.kafka.offsets import committed_offset
from gradewire.kafka.producing import Outbox
from gradewire.kafka.transactions import Transactions
from gradewire.settings import Home, Settings
from gradewire.store.chunks import Chunks
from gradewire.store.connection import Connection
from gradewire.store.writer import Cursor, Writer
from gradewire.worker.delivery import Delivery
from gradewire.worker.feed import Feed, fingerprint
from gradewire.worker.metrics import Counts, Metrics, count
from gradewire.worker.output import Packer
from gradewire.worker.pool_health import PoolHealth
from gradewire.worker.routing import Homeless, Router
from gradewire.worker.runtime import collect_soon

T = TypeVar("T")

WATCH_SECONDS = 1.0
HOLD_SECONDS = 2.0  # Under a backlog, batches share one write to the tables for this long.


@dataclass
class Shared:
    """What the partitions of one worker have in common."""

    settings: Settings
    redis: Connection
    homes: Homes
    packer: Packer
    metrics: Metrics
    pool_health: PoolHealth
    slots: asyncio.Semaphore  # One for each batch in memory.
    memory: Allowance
    send: Callable[[Delivery[Any]], None]  # To the Faust agent.


@dataclass
class Work:
    """A rated batch on its way out."""

    batch: Batch
    cursor: Cursor
    outbox: Outbox | None  # None in a silent replay.
    chunks: Chunks
    counts: Counts
    started: float


class Takeover:
    def __init__(self, shared: Shared, home: Home, brokers: Brokers) -> None:
        self._shared = shared
        self.home = home
        self._place = TopicPartition(shared.settings.topics.input(home.kind), home.partition)
        self._brokers = brokers
        self._feed = Feed(brokers, self._place)
        self._router = Router(home, shared.homes.claims)
        self._transactions = Transactions(brokers, self._place)
        self._tables = Writer(shared.redis, shared.settings.prefix, home)
        self._engine = Engine(self._tables, home.kind, shared.memory)
        # The engine and Redis block, and a re-rate is long. They run here, one thread each at most.
        self._threads = ThreadPoolExecutor(3, thread_name_prefix=str(home))
        self._in_hand, self._publishing, self._storing = asyncio.Lock(), asyncio.Lock(), asyncio.Lock()
        self._slots_held = 0
        self._rated = self.stored = Cursor()
        self._may_hold_until = 0.0
        self.committed = 0

    async def start(self) -> None:
        await self._transactions.start()  # Fences the last owner, so the committed offset stands still.
        self.committed = await committed_offset(self._brokers, self._place)
        self._rated = self.stored = await self._in_thread(self._tables.take_over)
        await self._feed.seek(self.stored, self.committed)
        await self._check_homes()
        if self.committed < self.stored.offset:  # Kafka lost the offset, which the next replay will need.
            await self._transactions.publish(Outbox(transactional=True), self.stored.offset)
        self._shared.pool_health.changed(self.home, self._tables.pools)

    async def run(self, stopping: asyncio.Event) -> None:
        """Returns when asked to stop, after the batches in hand are published and stored."""
        async with asyncio.TaskGroup() as tasks:
            loops = [tasks.create_task(self._consume(tasks, stopping)), tasks.create_task(self._watch())]
            await stopping.wait()
            async with self._in_hand:
                for loop in loops:
                    loop.cancel()
        if self.stored != self._rated:
            await self.store(await self._in_thread(self._held_work))

    async def _consume(self, tasks: asyncio.TaskGroup, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            await self._take(await self._feed.next(), tasks)  # 1. Take a whole fetch.

    async def _take(self, fetched: Fetch, tasks: asyncio.TaskGroup) -> None:
        async with self._in_hand:
            for part in fetched.cut(self.committed):
                await self._take_slot()
                # 2 and 3. The agent loads what the cache lacks, and runs the engine.
                work = await Delivery(self._place, part, self.rate).through(self._shared.send)
                await self._publishing.acquire()
                tasks.create_task(self._commit(work))  # The next batch is rated meanwhile.

    async def _commit(self, work: Work) -> None:
        """A failure keeps its lock, so that no later batch can pass it."""
        if work.outbox is not None:
            await self.publish(work)  # 4. The output and the input offset, in one Kafka transaction.
        if work.batch.is_held:
            self._publishing.release()
        else:
            await self._storing.acquire()
            self._publishing.release()
            await self.store(work)  # 5. The tables and the cursor, in one guarded Redis script.
            self._storing.release()
        self._free_slot()

    def is_replay(self, fetched: Fetch) -> bool:
        """Whether these records' output was published before, and only the tables lack them."""
        return fetched.start < self.committed

    async def rate(self, fetched: Fetch) -> Work:
        started = time.monotonic()
        work = await self._in_thread(self._run_engine, fetched, started)
        if not isinstance(work, Work):
            await self._shared.homes.claim(work, self.home)
            work = await self._in_thread(self._run_engine, fetched, started, True)
        return cast(Work, work)

    async def publish(self, work: Work) -> None:
        assert work.outbox is not None
        started = time.monotonic()
        await self._transactions.publish(work.outbox, work.cursor.offset)
        self._shared.metrics.published(work.counts, time.monotonic() - started)

    async def store(self, work: Work) -> None:
        started = time.monotonic()
        await self._in_thread(self._store, work)
        self.stored = work.cursor
        self._shared.pool_health.changed(self.home, work.batch.changes)
        now = time.monotonic()
        self._shared.metrics.stored(now - started, now - work.started)

    @property
    def lag(self) -> int:
        return max(0, self._feed.stable_end - self.stored.offset)

    def close(self) -> None:
        self._feed.close()
        self._tables.close()
        self._threads.shutdown(wait=False, cancel_futures=True)
        while self._slots_held:
            self._free_slot()
        del self._engine  # The exception that ended the spell may outlive it, and must not keep the cache.
        collect_soon()

    def _run_engine(self, fetched: Fetch, started: float, claimed: bool = False) -> Work | Homeless:
        """Until they are `claimed`, it gives any pools that have no home, and does nothing."""
        replay, messages = self.is_replay(fetched), fetched.messages
        records = self._router.parse(messages)
        if not claimed and (homeless := self._router.homeless(records)) is not None:
            return homeless
        routes = self._router.route(messages, records)
        declared_only, is_backlog = frozenset(routes.declared_only), fetched.end < fetched.stable_end
        batch = self._engine.run(routes.here, declared_only=declared_only, may_hold=is_backlog)
        if batch.is_held and time.monotonic() > self._may_hold_until:
            self._engine.hand_over(batch)
        if not batch.is_held:
            self._may_hold_until = time.monotonic() + HOLD_SECONDS
        outbox = None if replay else self._shared.packer.pack(self.home, routes, batch, messages)
        counts = count(routes, batch, messages)
        batch.official, batch.provisional = [], []  # A re-rate's may be large, and they are packed.
        self._rated = Cursor(fetched.end, fingerprint(messages[-1]) if messages else self._rated.last)
        return Work(batch, self._rated, outbox, self._tables.chunks_of(batch.changes), counts, started)

    def _held_work(self) -> Work:
        batch, started = Batch(), time.monotonic()
        self._engine.hand_over(batch)
        return Work(batch, self._rated, None, self._tables.chunks_of(batch.changes), Counts(), started)

    def _store(self, work: Work) -> None:
        self._tables.store(work.chunks, work.cursor)
        self._engine.stored(work.batch)

    async def _watch(self) -> None:
        """Notice a wiped Redis even when no record comes."""
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            await self._in_thread(self._tables.check)
            if not self._in_hand.locked():
                self._engine.cache.trim()  # A busier partition may need the memory.

    async def _check_homes(self) -> None:
        homes = self._shared.homes
        if not self._tables.pools <= homes.claims.keys():
            await homes.refresh()
        for pool in self._tables.pools:
            if pool not in homes.claims or homes.claims[pool].home != self.home:
                raise Halt(
                    f"Redis has pool {pool} in {self.home}, but topic {self._shared.settings.topics.homes} "
                    "does not: it was made anew. Restore it, or send the events again under a new prefix"
                )

    async def _take_slot(self) -> None:
        await self._shared.slots.acquire()
        self._slots_held += 1

    def _free_slot(self) -> None:
        self._slots_held -= 1
        self._shared.slots.release()

    def _in_thread(self, function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)
