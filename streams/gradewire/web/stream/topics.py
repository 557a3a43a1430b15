"""The API's one consumer of the grade topics. It runs while streams are open, and never waits for them."""

import asyncio
import logging
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from gradewire.errors import KafkaAway
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.fetching import Message, new_consumer
from gradewire.settings import Settings
from gradewire.web import limits
from gradewire.web.stream.backlog import Backlog
from gradewire.web.stream.fetches import FetchedGrades, GradeRecord

FETCH_BYTES = 1_000_000
LINGER_SECONDS = 60
LOOK_SECONDS = 10

_log = logging.getLogger(__name__)


class TopicsPosition(NamedTuple):
    number: int  # The next fetch's number.
    offsets: Sequence[int]  # Where that fetch starts.


class GradeTopics:
    """Keeps the latest fetches for all streams to share. A stream that is further behind calls `reread`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.kafka = KafkaCluster(settings, sends=False)
        self.backlog = Backlog(self.kafka)
        self.partitions: list[TopicPartition] = []
        self.offsets: list[int] = []
        self.count = 0  # How many fetches there have been.
        self.streams = 0
        self.stopped = False
        self._fetches: deque[FetchedGrades] = deque()
        self._bytes = 0
        self._waiters: defaultdict[bytes, set[asyncio.Future[TopicsPosition]]] = defaultdict(set)
        self._started: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._run())

    async def started(self) -> None:
        await asyncio.shield(self._started)

    def stop(self) -> None:
        if not self.stopped:
            self.stopped = True
            self._task.cancel()
            self._wake(list(self._waiters), self.position())

    def fetched(self, number: int) -> FetchedGrades | None:
        """The fetch with this number, or None if it is no longer kept."""
        index = number - self.count + len(self._fetches)
        return self._fetches[index] if index >= 0 else None

    def position(self) -> TopicsPosition:
        return TopicsPosition(self.count, tuple(self.offsets))

    async def wait(self, pool: str, seconds: float) -> TopicsPosition:
        """Wait for a fetch with an update for the pool, or a timeout.

        Returns a position to skip to: no fetch between the call and that position has an update for the pool.
        """
        news: asyncio.Future[TopicsPosition] = asyncio.get_running_loop().create_future()
        waiters = self._waiters[pool.encode()]
        waiters.add(news)
        try:
            await asyncio.wait([news], timeout=seconds)
        finally:
            waiters.discard(news)
        return news.result() if news.done() else self.position()

    async def reread(self, offsets: Sequence[int], targets: Sequence[int], opened_at: float) -> FetchedGrades:
        """Read the next block between two positions from Kafka. Raises `OutOfRange` if it has expired."""
        index = next(index for index, target in enumerate(targets) if offsets[index] < target)
        return await self.backlog.block(
            self.partitions, index, offsets[index], self.offsets[index], opened_at
        )

    async def _run(self) -> None:
        consumer = new_consumer(self.settings, fetch_max_bytes=FETCH_BYTES)
        try:
            brokers, self.partitions = await asyncio.to_thread(self._find_layout)
            await self._start(consumer)
            self._started.set_result(None)
            await self._follow(consumer, brokers)
        except (KafkaAway, errors.KafkaError, OSError) as error:
            _log.warning("Streams have stopped: %s", error)
        except Exception:
            _log.exception("Streams have stopped")
        finally:
            self.stopped = True
            self._wake(list(self._waiters), self.position())
            if not self._started.done():
                self._started.set_exception(KafkaAway("the grade topics cannot be read"))
                self._started.exception()
            with suppress(Exception):
                await asyncio.wait_for(consumer.stop(), 2)

    async def _start(self, consumer: AIOKafkaConsumer) -> None:
        await consumer.start()
        consumer.assign(self.partitions)
        await consumer.seek_to_end()
        self.offsets = [await consumer.position(place) for place in self.partitions]

    def _find_layout(self) -> tuple[set[str], list[TopicPartition]]:
        """The brokers' addresses, and the topics' partitions."""
        topics = [self.settings.topics.official, self.settings.topics.provisional]
        brokers = {f"{one.host}:{one.port}" for one in self.kafka.metadata(topics[0]).brokers.values()}
        return brokers, [partition for topic in topics for partition in self.kafka.partitions(topic)]

    async def _follow(self, consumer: AIOKafkaConsumer, first_brokers: set[str]) -> None:
        """Consume until no stream is open, partitions are added or every broker has been replaced.

        aiokafka cannot follow the last two changes, so the next stream starts a new consumer.
        """
        indexes = {place: index for index, place in enumerate(self.partitions)}
        used = looked = time.monotonic()
        while time.monotonic() - used < LINGER_SECONDS:
            if fetched := await consumer.getmany(timeout_ms=1000):
                self._add({indexes[place]: messages for place, messages in fetched.items()})
                await asyncio.sleep(0)
            used = time.monotonic() if self.streams else used
            if time.monotonic() - looked > LOOK_SECONDS:
                with suppress(KafkaAway):
                    brokers, partitions = await asyncio.to_thread(self._find_layout)
                    if partitions != self.partitions or brokers.isdisjoint(first_brokers):
                        return
                looked = time.monotonic()

    def _add(self, fetched: dict[int, list[Message]]) -> None:
        before = self.position()
        for partition, messages in fetched.items():
            self.offsets[partition] = messages[-1].offset + 1
        latest = FetchedGrades.of(
            self.offsets, (GradeRecord(partition, one) for partition, some in fetched.items() for one in some)
        )
        self._fetches.append(latest)
        self.count += 1
        self._bytes += latest.size
        while self._bytes > limits.STREAM_BYTES:
            self._bytes -= self._fetches.popleft().size
        self._wake(latest.pools, before)

    def _wake(self, pools: Iterable[bytes], position: TopicsPosition) -> None:
        for pool in pools:
            for news in self._waiters.pop(pool, ()):
                news.set_result(position)
