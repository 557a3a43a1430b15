"""One process's reader of the grade topics. It runs while there are streams, and never waits for one."""

import asyncio
import logging
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from gradewire.errors import KafkaAway
from gradewire.kafka.brokers import Brokers
from gradewire.kafka.clients import aiokafka_options
from gradewire.kafka.fetching import Message, fetch
from gradewire.settings import Settings
from gradewire.web import limits

ROUND_BYTES = 1_000_000
LINGER_SECONDS = 60
LOOK_SECONDS = 10

_RECORD_OVERHEAD_BYTES = 500

_log = logging.getLogger(__name__)


class Update(NamedTuple):
    lane: int  # An index into `Feed.places`.
    message: Message


class Position(NamedTuple):
    number: int  # Of the next round.
    offsets: Sequence[int]  # Where that round starts.


@dataclass
class Round:
    """Records that were read together. Each pool's are in order within a lane."""

    ends: Sequence[int]
    pools: dict[bytes, list[Update]]
    size: int
    screened: dict[tuple[str, bool], "asyncio.Task[Any]"] = field(default_factory=dict)

    @classmethod
    def of(cls, ends: Sequence[int], updates: Iterable[Update]) -> "Round":
        pools, size = defaultdict(list), 0
        for update in updates:
            pools[(update.message.key or b"").partition(b"/")[0]].append(update)
            size += len(update.message.value or b"") + _RECORD_OVERHEAD_BYTES
        return cls(tuple(ends), pools, size)


class Feed:
    """Keeps its latest rounds for all streams to share. A stream that is further behind calls `reread`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.brokers = Brokers(settings)
        self.places: list[TopicPartition] = []
        self.offsets: list[int] = []
        self.count = 0  # Of the rounds so far.
        self.streams = 0
        self.stopped = False
        self._rounds: deque[Round] = deque()
        self._bytes = 0
        self._waiters: defaultdict[bytes, set[asyncio.Future[Position]]] = defaultdict(set)
        self._started: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._run())

    async def started(self) -> None:
        await asyncio.shield(self._started)

    def stop(self) -> None:
        if not self.stopped:
            self.stopped = True
            self._task.cancel()
            self._wake(list(self._waiters), self.position())

    def round(self, number: int) -> Round | None:
        """None for one that is no longer kept."""
        index = number - self.count + len(self._rounds)
        return self._rounds[index] if index >= 0 else None

    def position(self) -> Position:
        return Position(self.count, tuple(self.offsets))

    async def wait(self, pool: str, seconds: float) -> Position:
        """Wait for a round with something for the pool. Gives a position before which none had anything."""
        news: asyncio.Future[Position] = asyncio.get_running_loop().create_future()
        waiters = self._waiters[pool.encode()]
        waiters.add(news)
        try:
            await asyncio.wait([news], timeout=seconds)
        finally:
            waiters.discard(news)
        return news.result() if news.done() else self.position()

    async def reread(self, offsets: Sequence[int], targets: Sequence[int]) -> Round:
        """Some of what lies between two positions, from Kafka. Raises `OutOfRange` if it is gone."""
        lane = next(lane for lane, target in enumerate(targets) if offsets[lane] < target)
        fetched = await fetch(self.brokers, self.places[lane], offsets[lane])
        if fetched.end <= offsets[lane]:
            raise KafkaAway(f"Kafka has not yet settled {self.places[lane]}")
        ends = list(offsets)
        ends[lane] = min(fetched.end, targets[lane])
        return Round.of(ends, (Update(lane, one) for one in fetched.messages if one.offset < ends[lane]))

    async def _run(self) -> None:
        consumer = AIOKafkaConsumer(
            **aiokafka_options(self.settings),
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="none",
            check_crcs=False,  # librdkafka's mock broker writes markers without one.
            fetch_max_bytes=ROUND_BYTES,
            fetch_max_wait_ms=100,
        )
        try:
            async with self.brokers:
                await self._start(consumer)
                self._started.set_result(None)
                await self._follow(consumer)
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
        self.places = await self._places()
        await consumer.start()
        consumer.assign(self.places)
        await consumer.seek_to_end()
        self.offsets = [await consumer.position(place) for place in self.places]

    async def _places(self) -> list[TopicPartition]:
        topics = [self.settings.topics.official, self.settings.topics.provisional]
        await self.brokers.refresh(topics)
        return [TopicPartition(topic, n) for topic in topics for n in range(self.brokers.partitions(topic))]

    async def _follow(self, consumer: AIOKafkaConsumer) -> None:
        lanes = {place: lane for lane, place in enumerate(self.places)}
        used = looked = time.monotonic()
        while time.monotonic() - used < LINGER_SECONDS:
            if fetched := await consumer.getmany(timeout_ms=1000):
                self._add({lanes[place]: messages for place, messages in fetched.items()})
                await asyncio.sleep(0)
            used = time.monotonic() if self.streams else used
            if time.monotonic() - looked > LOOK_SECONDS:
                with suppress(KafkaAway):
                    if await self._places() != self.places:
                        return
                looked = time.monotonic()

    def _add(self, fetched: dict[int, list[Message]]) -> None:
        before = self.position()
        for lane, messages in fetched.items():
            self.offsets[lane] = messages[-1].offset + 1
        latest = Round.of(self.offsets, (Update(lane, one) for lane, some in fetched.items() for one in some))
        self._rounds.append(latest)
        self.count += 1
        self._bytes += latest.size
        while self._bytes > limits.STREAM_BYTES:
            self._bytes -= self._rounds.popleft().size
        self._wake(latest.pools, before)

    def _wake(self, pools: Iterable[bytes], position: Position) -> None:
        for pool in pools:
            for news in self._waiters.pop(pool, ()):
                news.set_result(position)
