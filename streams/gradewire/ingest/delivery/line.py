"""A sender's line to Kafka. Synchronous and thread-safe, so that a server can keep one open."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Self, TypeVar

from aiokafka import TopicPartition

from gradewire.engine.partition import kind_of
from gradewire.errors import KafkaAway
from gradewire.events.fields import Kind
from gradewire.events.parse import Refusal, parse
from gradewire.kafka.brokers import Brokers, Refused
from gradewire.kafka.fetching import Fetch, Message, fetch
from gradewire.kafka.homes import Claim, Homes
from gradewire.kafka.offsets import committed_offset
from gradewire.kafka.partitioner import partition_for
from gradewire.kafka.producing import Outbox, produce
from gradewire.settings import Home, Settings

T = TypeVar("T")

OPEN_TRANSACTION_SECONDS = 30

Mark = tuple[TopicPartition, int]
"""Where the rejections of a pool's next events will start."""


class Line:
    """It connects when first used. Every method raises `KafkaAway`, and may be tried again."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="kafka-line", daemon=True)
        self._thread.start()
        self._connecting = asyncio.Lock()
        self._link: tuple[Brokers, Homes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._hang_up(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def claim(self, pool: str) -> Claim | None:
        async def work(brokers: Brokers, homes: Homes) -> Claim | None:
            if pool not in homes.claims:
                await homes.refresh()
            return homes.claims.get(pool)

        return self._call(work)

    def kind(self, pool: str) -> Kind | None:
        """The pool's kind, also while its first session waits for a worker.

        An event that suits either kind would go with the games, and could get there first.
        """
        waiting = None
        if not self.claim(pool):
            with suppress(Refused):  # A sender may have the right to write, and no other.
                waiting = self._call(partial(self._waiting_kind, pool))
        claim = self.claim(pool)  # Again, since a worker claims a pool before it commits its first event.
        return claim.kind if claim else waiting

    def home(self, pool: str, kind: Kind) -> Home:
        return self._call(lambda _, homes: homes.where(pool, kind))

    def end(self, home: Home) -> int:
        return self._call(lambda brokers, _: brokers.offset(self._place(home), end=True))

    def committed(self, home: Home) -> int:
        return self._call(lambda brokers, _: committed_offset(brokers, self._place(home)))

    def send(self, records: Mapping[Home, Sequence[tuple[bytes, bytes]]]) -> None:
        """Keys and values, in order. On return every replica has them."""

        async def work(brokers: Brokers, _: Homes) -> None:
            outbox = Outbox(transactional=False)
            for home, some in records.items():
                outbox.add(self._place(home), ((key, value, []) for key, value in some))
            while queues := {place: queue for place, queue in outbox.batches.items() if queue}:
                batches = {place: queue.popleft().builder.build() for place, queue in queues.items()}
                await produce(brokers, batches, None)

        self._call(work)

    def scan(self, home: Home, end: int) -> Iterator[Sequence[Message]]:
        """A partition's records from its first up to an offset."""
        offset = 0
        while offset < end:
            fetched = self._call(partial(self._fetch, self._place(home), offset)).cut(end)[0]
            if fetched.end == offset:
                raise KafkaAway(f"Kafka at {self.settings.kafka} holds less than the tables: check --kafka")
            offset = fetched.end
            yield fetched.messages

    def mark(self, pool: str) -> Mark:
        async def work(brokers: Brokers, _: Homes) -> Mark:
            topic = self.settings.topics.rejected
            await brokers.refresh([topic])
            place = TopicPartition(topic, partition_for(pool.encode(), brokers.partitions(topic)))
            return place, await brokers.offset(place, end=True)

        return self._call(work)

    def rejections(self, mark: Mark) -> dict[bytes, str]:
        """The reason for each value that was rejected since the mark."""

        async def work(brokers: Brokers, _: Homes) -> dict[bytes, str]:
            (place, offset), found = mark, {}
            end = await brokers.offset(place, end=True)
            deadline = self._loop.time() + OPEN_TRANSACTION_SECONDS
            while offset < end:  # Another worker's open transaction can hide ours for a moment.
                fetched = await fetch(brokers, place, offset, wait_ms=100)
                if fetched.end == offset and self._loop.time() > deadline:
                    raise KafkaAway(f"a transaction in {place.topic} is still open")
                for message in fetched.messages:
                    found[message.value or b""] = (dict(message.headers).get("error") or b"refused").decode()
                offset = fetched.end
            return found

        return self._call(work)

    async def _waiting_kind(self, pool: str, brokers: Brokers, homes: Homes) -> Kind | None:
        place = self._place(await homes.where(pool, "sessions"))
        end = await brokers.offset(place, end=True)
        offset = await committed_offset(brokers, place) if end else 0
        while offset < end and (fetched := await fetch(brokers, place, offset)).end > offset:
            own = (message for message in fetched.messages if message.key == pool.encode())
            for item in (parse(one.value, "sessions", one.timestamp * 1000).item for one in own):
                if not isinstance(item, Refusal):
                    return kind_of(item) or "sessions"
            offset = fetched.end
        return None

    @staticmethod
    async def _fetch(place: TopicPartition, offset: int, brokers: Brokers, _: Homes) -> Fetch:
        return await fetch(brokers, place, offset, wait_ms=1_000)

    def _place(self, home: Home) -> TopicPartition:
        return TopicPartition(self.settings.topics.input(home.kind), home.partition)

    def _call(self, work: Callable[[Brokers, Homes], Awaitable[T]]) -> T:
        async def run() -> T:
            async with self._connecting:
                if self._link is None:
                    brokers = await Brokers(self.settings).__aenter__()
                    self._link = brokers, Homes(brokers)
            return await work(*self._link)

        return asyncio.run_coroutine_threadsafe(run(), self._loop).result()

    async def _hang_up(self) -> None:
        if self._link:
            await self._link[0].__aexit__()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
