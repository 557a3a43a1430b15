"""Finds a pool's stray records, so that they can reach its home before an event that must follow them.

A stray is a record on the wrong partition, because its producer uses a different partitioner. A worker
forwards it eventually, but an event that is sent straight to the pool's home may arrive first. So the sender
of such an event forwards the strays itself. The engine recognises the two copies by their origin, and takes
only the first.
"""

from gradewire.errors import KafkaAway
from gradewire.events.models import DeleteEvent, EraseEvent, PoolEvent, PublishEvent, TickEvent, WithdrawEvent
from gradewire.kafka.cluster import MESSAGE_BYTES, KafkaCluster, Outgoing
from gradewire.kafka.homes import input_partition
from gradewire.kafka.routing import Router, forwarded_copy, origin_of, size_of
from gradewire.settings import KINDS, Home

ORDER_MATTERS = PoolEvent, PublishEvent, WithdrawEvent, TickEvent, EraseEvent, DeleteEvent
"""Any other event gives the same grades whether it comes before a result or after it."""

MOST_UNREAD = 2_000_000


def find_strays(kafka: KafkaCluster, homes: dict[str, Home]) -> dict[Home, list[Outgoing]]:
    """Return copies of these pools' strays that no worker has forwarded yet, in order, by home."""
    copies: dict[Home, list[Outgoing]] = {}
    names = [pool.encode() for pool in homes]
    for source, start, end in _unread_ranges(kafka, homes):
        router = Router(source, {})
        for fetch in kafka.read(input_partition(kafka.settings, source), start, end):
            candidates = [one for one in fetch.messages if any(name in (one.value or b"") for name in names)]
            for message, record in zip(*router.read(candidates), strict=True):
                home = homes.get(record.pool, source)
                copy = forwarded_copy(message, origin_of(message, source))
                if home != source and size_of(copy) <= MESSAGE_BYTES:
                    copies.setdefault(home, []).append(copy)
    return copies


def _unread_ranges(kafka: KafkaCluster, homes: dict[str, Home]) -> list[tuple[Home, int, int]]:
    ranges = []
    for kind in KINDS:
        for partition in kafka.partitions(kafka.settings.topics.input(kind)):
            source = Home(kind, partition.partition)
            end = 0 if set(homes.values()) == {source} else kafka.stable_end(partition)
            if end and (committed := kafka.committed(partition)) < end:
                ranges.append((source, max(committed, kafka.start(partition)), end))
    if (unread := sum(end - start for _, start, end in ranges)) > MOST_UNREAD:
        raise KafkaAway(
            f"the workers are {unread:,} records behind, and this event must follow any that are for its "
            "pool: send it again when they have caught up"
        )
    return ranges
