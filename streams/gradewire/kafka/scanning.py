"""Reads a whole partition's keys and values with librdkafka, which is several times faster than aiokafka."""

import time
from collections.abc import Iterator
from contextlib import closing

import confluent_kafka
from aiokafka import TopicPartition
from confluent_kafka import Consumer, KafkaError, Message

from gradewire.errors import KafkaAway, KafkaRefused
from gradewire.kafka.clients import librdkafka_options
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.fetching import PATIENCE_SECONDS, OutOfRange

_RECORDS_A_POLL = 5_000
_POLL_SECONDS = 0.01
# librdkafka reports a damaged batch and then skips it, so these errors must stop the scan.
_DAMAGED = {KafkaError._BAD_MSG, KafkaError._BAD_COMPRESSION, KafkaError._NOT_IMPLEMENTED}
_OPTIONS = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
    "isolation.level": "read_committed",
    "check.crcs": True,
    "fetch.wait.max.ms": 10,
    "fetch.queue.backoff.ms": 5,
    "max.partition.fetch.bytes": 4_000_000,
    "queued.max.messages.kbytes": 32_000,
    "log_level": 0,
}


class Scanned:
    """Some consecutive records."""

    def __init__(self, messages: list[Message]) -> None:
        self.messages = messages
        self.keys = [key or b"" for key in map(Message.key, messages)]
        self.values = list(map(Message.value, messages))
        self.position = (messages[-1].offset() or 0) + 1

    def offset_of_last(self, key: bytes) -> int:
        return self.messages[-1 - self.keys[::-1].index(key)].offset() or 0


def scan(kafka: KafkaCluster, partition: TopicPartition, start: int) -> Iterator[Scanned]:
    """Yield every committed record from `start` on, waiting for any transaction that is open now.

    The scan ends at the high watermark, because the last stable offset can trail a committed transaction.
    """
    end, settings = kafka.end(partition), kafka.settings
    if start >= end:
        return
    name = f"partition {partition.partition} of {partition.topic}"
    # librdkafka requires a group id. The consumer never joins, and the ACLs already cover this group.
    with closing(
        Consumer(librdkafka_options(settings) | _OPTIONS | {"group.id": settings.group})
    ) as consumer:
        consumer.assign([confluent_kafka.TopicPartition(partition.topic, partition.partition, start)])
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            messages, is_at_end = consumer.consume(_RECORDS_A_POLL, _POLL_SECONDS), False
            if any(map(Message.error, messages)):
                messages, is_at_end = _split_off_errors(messages, end, name)
            if messages:
                yield Scanned(messages)
                deadline = time.monotonic() + PATIENCE_SECONDS
            if is_at_end:
                return
    raise KafkaAway(
        f"Kafka at {settings.kafka} has not given the end of {name}: it is away, or a transaction there is "
        "still open"
    )


def _split_off_errors(messages: list[Message], end: int, name: str) -> tuple[list[Message], bool]:
    """Return a poll's records without its error events, and whether the poll reached offset `end`."""
    records: list[Message] = []
    for message in messages:
        error = message.error()
        if error is None:
            records.append(message)
        elif error.code() == KafkaError._PARTITION_EOF and (message.offset() or 0) >= end:
            return records, True
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:
            raise OutOfRange(f"{name} no longer holds the records that were being read")
        elif error.code() in _DAMAGED:
            raise KafkaAway(f"Kafka sent a damaged batch at offset {message.offset()} of {name}")
        elif error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise KafkaRefused(f"Kafka refused a read of {name}")
    return records, False
