"""Checks that Kafka still holds what a partition's owner needs: the unread input, and the whole changelog."""

import logging

from aiokafka import TopicPartition

from gradewire.checkpoint import Checkpoint, Fingerprint
from gradewire.errors import Halt
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.fetching import OutOfRange, fingerprint
from gradewire.kafka.homes import Homes, input_partition
from gradewire.settings import KINDS

log = logging.getLogger(__name__)

LOST_STATE_REMEDY = (
    "Restore the topic. Or save the tables with `gradewire backup --from-redis`, and restore that or an "
    "older backup under a new prefix"
)
_LOST_INPUT_REMEDY = "Restore the topic, or move to a new prefix with `gradewire copy`"


def name_of(partition: TopicPartition) -> str:
    return f"partition {partition.partition} of {partition.topic}"


def check_homes_exist(kafka: KafkaCluster, homes: Homes) -> None:
    """Raise `Halt` if a pool's home partition no longer exists.

    That happens when an input topic is recreated with fewer partitions. No worker would be assigned the
    missing partition, so no takeover would notice.
    """
    homes.refresh()
    counts = kafka.partition_counts(map(kafka.settings.topics.input, KINDS))
    for claim in homes.claims.values():
        partition = input_partition(kafka.settings, claim.home)
        if partition.partition >= counts.get(partition.topic, 0):
            raise Halt(
                f"pool {claim.pool} lives in {name_of(partition)}, which is gone: the topic was made anew. "
                f"{_LOST_INPUT_REMEDY}"
            )


def first_unread_offset(kafka: KafkaCluster, partition: TopicPartition, checkpoint: Checkpoint) -> int:
    """Return the input offset to resume from, which is normally the checkpoint's cursor.

    If records after the cursor have expired, raise `Halt` until an operator has moved the group's offset past
    them.
    """
    start, end, cursor = kafka.start(partition), kafka.end(partition), checkpoint.cursor
    if cursor > end:
        raise Halt(
            f"{name_of(partition)} ends at offset {end}, but had been read up to {cursor}: it was cut short "
            f"or made anew. {_LOST_INPUT_REMEDY}"
        )
    if cursor < start:
        if kafka.committed(partition) < start:
            raise Halt(
                f"{name_of(partition)} starts at offset {start}, but had been rated only up to {cursor}. "
                f"To go on without the records between, reset the offsets of group {kafka.settings.group} to "
                "the earliest, and send those results again"
            )
        log.warning(
            "Offsets %d to %d of %s expired before they were rated", cursor, start, name_of(partition)
        )
    return max(cursor, start)


def check_last_record(kafka: KafkaCluster, partition: TopicPartition, last: Fingerprint | None) -> None:
    """Raise `Halt` if the last record that was rated has been replaced by another.

    A fetch identifies its topic only by name, so it cannot detect a recreated topic that has grown as long.
    """
    if last is None:
        return
    try:
        fetches = list(kafka.read(partition, last.offset, last.offset + 1))
    except OutOfRange:
        if kafka.start(partition) > last.offset:  # The record has expired.
            return
        raise
    if last not in (fingerprint(message) for fetch in fetches for message in fetch.messages):
        raise Halt(
            f"{name_of(partition)} has another record at offset {last.offset} than the one that was rated: "
            f"it was made anew. {_LOST_INPUT_REMEDY}"
        )


def check_changelog_start(kafka: KafkaCluster, partition: TopicPartition) -> None:
    """Raise `Halt` unless the changelog starts at offset 0. Compaction never moves the start offset."""
    if (start := kafka.start(partition)) and not kafka.is_mock():
        raise Halt(f"{name_of(partition)} has lost its records before offset {start}. {LOST_STATE_REMEDY}")
