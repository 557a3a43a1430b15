"""Publishes a batch's output, its changelog records and its input offset as one transaction."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from itertools import chain, zip_longest
from typing import Any

from aiokafka import AIOKafkaProducer, TopicPartition, errors
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.protocol.produce import ProduceRequest

from gradewire.errors import KafkaAway, KafkaRefused, Surprise
from gradewire.kafka.clients import aiokafka_options
from gradewire.kafka.cluster import REQUEST_SECONDS, Outgoing
from gradewire.kafka.hanging import transactional_id
from gradewire.settings import Settings
from gradewire.worker.internals import add_to_transaction, discard, fill

BATCH_BYTES = 500_000
TRANSACTION_SECONDS = 300


class Outbox:
    """A transaction's records, packed into Kafka's batches. None may be over `MESSAGE_BYTES`."""

    def __init__(self, create_batch: Callable[[], BatchBuilder], changelog: TopicPartition) -> None:
        self._create_batch = create_batch
        self._changelog = changelog
        self._now_ms = time.time_ns() // 1_000_000
        self.batches: dict[TopicPartition, list[BatchBuilder]] = {}
        # These partitions get the commit marker even with no records.
        self.touched: Sequence[TopicPartition] = ()

    def add(self, partition: TopicPartition, records: Iterable[Outgoing]) -> None:
        if partition not in self.batches:
            self.batches[partition] = [self._create_batch()]
        batches, rest = self.batches[partition], iter(records)
        left_over = fill(batches[-1], rest, self._now_ms)
        while left_over:  # An empty batch takes a record of any size.
            batches.append(self._create_batch())
            left_over = fill(batches[-1], chain([left_over], rest), self._now_ms)

    def add_to_changelog(self, records: Iterable[Outgoing]) -> None:
        self.add(self._changelog, records)


class Transactions:
    """The one producer for an input partition. After any exception, close it and make another."""

    def __init__(self, settings: Settings, source: TopicPartition, changelog: TopicPartition) -> None:
        self._settings = settings
        self._source = source
        self._changelog = changelog
        self._changelog_end = 0
        self._committed_cursor: int | None = None
        self._producer = AIOKafkaProducer(
            **aiokafka_options(settings),
            transactional_id=transactional_id(source),
            transaction_timeout_ms=TRANSACTION_SECONDS * 1000,
            request_timeout_ms=int(REQUEST_SECONDS * 1000),
            retry_backoff_ms=20,
            max_batch_size=BATCH_BYTES,
        )
        self._is_closed = False
        client = self._producer.client
        client.send = self._never_repeating(client.send)

    async def start(self) -> None:
        """Fence the last owner. Kafka answers only once that owner's last transaction has ended."""
        async with self._errors_as_ours(2 * REQUEST_SECONDS):
            self._producer.client.set_topics(list(self._settings.topics))
            await self._producer.start()

    async def close(self) -> None:
        self._is_closed = True
        await discard(self._producer)

    def expect_changelog_at(self, end: int) -> None:
        self._changelog_end = end

    def new_outbox(self) -> Outbox:
        return Outbox(self._producer.create_batch, self._changelog)

    async def publish(self, outbox: Outbox, cursor: int | None = None) -> int:
        """Publish the outbox in one transaction, and return the offset of the last changelog record.

        `cursor` is committed as the group's offset, which only lag monitors use.
        """
        async with self._errors_as_ours(TRANSACTION_SECONDS):
            await self._producer.begin_transaction()
            await self.send(outbox)  # First, because Kafka refuses records while it adds the group.
            for partition in outbox.touched:
                add_to_transaction(self._producer, partition)
            if cursor is not None and cursor != self._committed_cursor:
                await self._producer.send_offsets_to_transaction({self._source: cursor}, self._settings.group)
            await self.commit()
        self._committed_cursor = cursor
        return self._changelog_end - 1

    async def send(self, outbox: Outbox) -> None:
        """Send the batches in rounds, with at most one for each partition in a round.

        Each round is awaited, because a commit would not notice a batch that had failed. The longest queue,
        which is the changelog's, starts first, and all queues end together. Readers of the grade topics then
        wait for this transaction as briefly as possible.
        """
        producer = self._producer
        for topic, number in [*outbox.batches, *outbox.touched]:
            while number not in await producer.partitions_for(topic):  # It has just been added.
                await producer.client.force_metadata_update()
        for one_each in reversed(list(zip_longest(*map(reversed, outbox.batches.values())))):
            batches = {one: batch for one, batch in zip(outbox.batches, one_each, strict=True) if batch}
            sent = {
                one: await producer.send_batch(batch, one[0], partition=one[1])
                for one, batch in batches.items()
            }
            await asyncio.gather(*sent.values())
            if self._changelog in sent:
                self._follow_changelog(
                    sent[self._changelog].result().offset, batches[self._changelog].record_count()
                )

    def _follow_changelog(self, offset: int, records: int) -> None:
        """Raise `Surprise` if anything but one commit marker lies between this producer's records."""
        if not 0 <= offset - self._changelog_end <= 1:
            raise Surprise(f"topic {self._changelog.topic} was made anew, or has been written by another")
        self._changelog_end = offset + records

    async def commit(self) -> None:
        await self._producer.commit_transaction()

    def _never_repeating(self, send: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
        """Wrap the client's `send`, so that a request with no answer fails the transaction.

        aiokafka would repeat the request. The first copy could then arrive during the next transaction, and
        commit half of it or set its offset back. After a failure, a new producer fences that copy. Produce
        requests have sequence numbers, so they may be repeated after a timeout, which is how a quota shows.
        """

        async def send_once(node: int, request: Any, **options: Any) -> Any:
            try:
                if self._is_closed:
                    raise errors.ProducerClosed
                return await send(node, request, **options)
            except errors.KafkaError as error:
                if isinstance(error, errors.RequestTimedOutError) and isinstance(request, ProduceRequest):
                    raise
                cause = f"broker {node} does not answer ({type(error).__name__})"
                raise KafkaAway(f"Kafka at {self._settings.kafka} is away: {cause}") from None

        return send_once

    @asynccontextmanager
    async def _errors_as_ours(self, seconds: float) -> AsyncIterator[None]:
        kafka = f"Kafka at {self._settings.kafka}"
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            raise KafkaAway(f"{kafka} has not finished a transaction in {seconds:.0f} seconds") from None
        except errors.KafkaConnectionError:
            raise KafkaAway(f"{kafka} is away: no broker answers") from None
        except errors.KafkaError as error:
            cause = error.__cause__ or error  # The producer wraps what stops it.
            if isinstance(cause, KafkaAway):
                raise cause from None
            name = getattr(cause, "message", None) or type(cause).__name__
            raise KafkaRefused(f"{kafka} refused a transaction for {self._source.topic} ({name})") from None
