"""Records packed straight into Kafka's batches, and sent with one request for each broker."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any

from aiokafka import TopicPartition
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from gradewire.errors import KafkaAway
from gradewire.kafka.brokers import REQUEST_SECONDS, Backoff, Brokers
from gradewire.kafka.fetching import Headers

BATCH_BYTES = 500_000
MESSAGE_BYTES = 1_000_000  # Kafka's default limit is a little over this.
REQUEST_BATCHES = 32

Outgoing = tuple[bytes | None, bytes | None, Headers]
"""A key, a value and headers."""

_ALL_REPLICAS = -1


def size_of(key: bytes | None, value: bytes | None, headers: Headers) -> int:
    return int(DefaultRecordBatchBuilder.estimate_size_in_bytes(key, value, headers))


class Packed:
    """One Kafka batch being filled."""

    def __init__(self, transactional: bool) -> None:
        self.builder = DefaultRecordBatchBuilder(2, 0, transactional, -1, -1, -1, BATCH_BYTES)
        self.count = 0


class Outbox:
    """Records for any partitions, in order within each. None may be over `MESSAGE_BYTES`."""

    def __init__(self, transactional: bool) -> None:
        self._transactional = transactional
        self._now_ms = time.time_ns() // 1_000_000
        self.batches: dict[TopicPartition, deque[Packed]] = {}

    def add(
        self, place: TopicPartition, records: Iterable[Outgoing], timestamp_ms: int | None = None
    ) -> None:
        timestamp = self._now_ms if timestamp_ms is None else timestamp_ms
        if place not in self.batches:
            self.batches[place] = deque([Packed(self._transactional)])
        packed = self.batches[place][-1]
        append, count = packed.builder.append, packed.count
        for key, value, headers in records:
            # A full batch takes nothing, and an empty one takes a record of any size.
            while append(count, timestamp, key, value, headers) is None:
                packed.count = count
                packed = Packed(self._transactional)
                self.batches[place].append(packed)
                append, count = packed.builder.append, 0
            count += 1
        packed.count = count


async def produce(
    brokers: Brokers, batches: dict[TopicPartition, bytes], transactional_id: str | None
) -> None:
    """Write one batch to each of some partitions, and wait for all replicas."""
    backoff = Backoff()
    while await backoff.again():
        by_leader = defaultdict(list)
        for place in batches:
            by_leader[await brokers.leader(place)].append(place)
        sends = [
            _send(brokers, leader, {place: batches[place] for place in places}, transactional_id)
            for leader, all_places in by_leader.items()
            for start in range(0, len(all_places), REQUEST_BATCHES)
            for places in [all_places[start : start + REQUEST_BATCHES]]
        ]
        failures = [await sends[0]] if len(sends) == 1 else await asyncio.gather(*sends)
        batches = {place: batches[place] for failed in failures for place in failed}
        if not batches:
            return
    topic = next(iter(batches)).topic
    raise KafkaAway(f"Kafka at {brokers.settings.kafka} has too few replicas of {topic} to take writes")


async def _send(
    brokers: Brokers, leader: int, batches: dict[TopicPartition, bytes], transactional_id: str | None
) -> list[TopicPartition]:
    """The partitions to try again."""
    topics = by_topic((place, (place.partition, data)) for place, data in batches.items())
    request = ProduceRequest(transactional_id, _ALL_REPLICAS, REQUEST_SECONDS * 1000, topics)
    response = await brokers.send(leader, request)
    return [
        TopicPartition(topic, partition)
        for topic, partitions in response.topics
        for partition, code, *_ in partitions
        if code and brokers.may_retry([code], f"a write to {topic}")
    ]


def by_topic(entries: Iterable[tuple[TopicPartition, Any]]) -> list[tuple[str, list[Any]]]:
    topics = defaultdict(list)
    for place, entry in entries:
        topics[place.topic].append(entry)
    return list(topics.items())
