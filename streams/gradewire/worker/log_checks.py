"""Checks that Kafka still holds the log from which the tables in Redis were made."""

import zlib

from aiokafka import TopicPartition

from gradewire.errors import Halt
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.fetching import Message
from gradewire.kafka.routing import Router
from gradewire.store.writer import Cursor, Fingerprint

_REMEDY = "Restore the topic, or send the events again under a new prefix"


def fingerprint(message: Message) -> Fingerprint:
    return Fingerprint(message.offset, message.timestamp, zlib.crc32(message.value or b""))


def check_range(partition: TopicPartition, start: int, end: int, cursor: Cursor, committed: int) -> None:
    """`start` and `end` are the offsets that the partition holds."""
    if cursor.offset < start:
        raise Halt(
            f"{_name(partition)} starts at offset {start}, but Redis needs it from {cursor.offset}. Restore "
            "a newer copy of Redis, or send the events again under a new prefix"
        )
    if (reached := max(cursor.offset, committed)) > end:
        raise Halt(
            f"{_name(partition)} ends at offset {end}, but had been read up to {reached}: it was cut short "
            f"or made anew. {_REMEDY}"
        )


def check_last_record(
    kafka: KafkaCluster, partition: TopicPartition, router: Router, last: Fingerprint | None
) -> None:
    """A fetch names its topic, so it cannot tell one that was made anew and has grown as long."""
    if last is None:
        return
    for fetched in kafka.read(partition, last.offset, last.offset + 1):
        if last not in map(fingerprint, router.unpack(fetched.messages)):
            raise Halt(
                f"{_name(partition)} has another record at offset {last.offset} than the one that was "
                f"rated: it was made anew. {_REMEDY}"
            )


def _name(partition: TopicPartition) -> str:
    return f"partition {partition.partition} of {partition.topic}"
