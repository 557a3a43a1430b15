"""Reads a range of one partition with aiokafka's consumer, leaving out aborted records."""

import asyncio
import time
import zlib
from bisect import bisect_left
from collections.abc import Coroutine, Generator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Protocol, Self

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from gradewire.checkpoint import Fingerprint
from gradewire.errors import KafkaAway, KafkaRefused, Surprise
from gradewire.kafka import batches
from gradewire.kafka.clients import aiokafka_options
from gradewire.settings import Settings

FETCH_BYTES = 1_000_000
FETCH_RECORDS = 8_000
WORKER_FETCH_BYTES = 4_000_000
WORKER_FETCH_RECORDS = 30_000  # A batch logs each changed row once, so large batches clear a backlog sooner.
PATIENCE_SECONDS = 30  # For a range's next record, which an open transaction or a quota can hold up.

_POLL_MS = 50
_CLOSE_SECONDS = 1

Headers = Sequence[tuple[str, bytes | None]]

batches.install()


class Message(Protocol):
    """A record as Kafka gives it."""

    offset: int
    timestamp: int  # Milliseconds.
    key: bytes | None
    value: bytes | None
    headers: Headers


class OutOfRange(Surprise):
    """The partition does not hold the offset that was asked for."""


@dataclass(frozen=True)
class Fetch:
    """Every committed record from `start` up to `end`. Markers and aborted records leave gaps."""

    start: int
    end: int
    messages: Sequence[Message]

    def before(self, offset: int) -> Self:
        """Return the part of the fetch that is below an offset."""
        if offset >= self.end:
            return self
        count = bisect_left(self.messages, offset, key=attrgetter("offset"))
        return replace(self, end=offset, messages=self.messages[:count])


def fingerprint(message: Message) -> Fingerprint:
    return Fingerprint(message.offset, message.timestamp, zlib.crc32(message.value or b""))


def new_consumer(settings: Settings, **options: object) -> AIOKafkaConsumer:
    """Return a consumer that sees only committed records, and never resets or commits an offset."""
    defaults = {
        "isolation_level": "read_committed",
        "enable_auto_commit": False,
        "auto_offset_reset": "none",
        # `batches` checks them, so that one partition's damage does not stop the others.
        "check_crcs": False,
        "max_partition_fetch_bytes": FETCH_BYTES,
        "fetch_max_wait_ms": 100,
    }
    return AIOKafkaConsumer(**aiokafka_options(settings) | defaults | options)


def read(settings: Settings, partition: TopicPartition, start: int, end: int) -> Generator[Fetch, None, None]:
    """Yield consecutive fetches that cover a range. This blocks, so an event loop must use a thread."""
    if start >= end:
        return
    name = f"partition {partition.partition} of {partition.topic}"
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        consumer = runner.run(_consumer_for(settings, start, end))
        try:
            runner.run(_connect(consumer, partition, start))
            while start < end:
                fetched = runner.run(_next_fetch(consumer, partition, start, end))
                if any(type(message.value) is batches.DamagedBatch for message in fetched.messages):
                    raise KafkaAway(f"Kafka sent a damaged batch from {name}")
                yield fetched
                start = fetched.end
        except errors.OffsetOutOfRangeError:
            raise OutOfRange(f"{name} has no offset {start}") from None
        except errors.TopicAuthorizationFailedError:
            raise KafkaRefused(f"Kafka at {settings.kafka} refused a read of {partition.topic}") from None
        except errors.KafkaTimeoutError:
            raise KafkaAway(
                f"Kafka at {settings.kafka} has not given offset {start} of {name}: it is away, or a "
                "transaction there is still open"
            ) from None
        except (errors.KafkaError, OSError) as error:
            raise KafkaAway(f"Kafka at {settings.kafka} is away: {type(error).__name__}") from error
        finally:
            runner.run(close_quietly(consumer.stop()))


async def close_quietly(closing: Coroutine[Any, Any, None]) -> None:
    """Close an aiokafka client with a timeout. Closing can hang, or raise a cancellation of its own."""
    task = asyncio.create_task(closing)
    await asyncio.wait([task], timeout=_CLOSE_SECONDS)
    task.cancel()


async def _consumer_for(settings: Settings, start: int, end: int) -> AIOKafkaConsumer:
    """Return a consumer for a range. For one record, a 1-byte fetch is enough: Kafka sends a whole batch."""
    most_bytes = 1 if end - start == 1 else FETCH_BYTES
    return new_consumer(
        settings, max_partition_fetch_bytes=most_bytes, request_timeout_ms=PATIENCE_SECONDS * 1000
    )


async def _connect(consumer: AIOKafkaConsumer, partition: TopicPartition, offset: int) -> None:
    await consumer.start()
    consumer.assign([partition])
    consumer.seek(partition, offset)


async def _next_fetch(consumer: AIOKafkaConsumer, partition: TopicPartition, start: int, end: int) -> Fetch:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        found = await consumer.getmany(timeout_ms=_POLL_MS, max_records=FETCH_RECORDS)
        if (position := await consumer.position(partition)) > start:
            if position >= end:
                consumer.pause(partition)  # Otherwise the consumer would begin a fetch that is not needed.
            return Fetch(start, position, found.get(partition, [])).before(end)
        if time.monotonic() > deadline:
            raise errors.KafkaTimeoutError
