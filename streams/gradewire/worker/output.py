"""Packs what a batch publishes: grades, list notices, forwarded records and rejections."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace

from aiokafka import TopicPartition
from confluent_kafka import murmur2

from gradewire.engine.tables import Batch, LateRefusal, Output, Update
from gradewire.kafka.cluster import MESSAGE_BYTES, Outgoing
from gradewire.kafka.fetching import Headers, Message
from gradewire.kafka.routing import FORWARDED, Forward, Routes, forwarded_copy, origin_of, size_of
from gradewire.settings import Home, Topics
from gradewire.worker.transactions import Outbox

CUT_KEY_BYTES = 1_000
CUT_VALUE_BYTES = 100_000

_NO_HEADERS: Headers = []


class Packer:
    """One for a worker, which keeps `partition_counts` current. It places keys as Java's client does."""

    def __init__(self, topics: Topics, partition_counts: Mapping[str, int]) -> None:
        self._topics = topics
        self._partition_counts = partition_counts

    def pack(
        self, outbox: Outbox, home: Home, routes: Routes, batch: Batch, messages: Sequence[Message]
    ) -> None:
        self.add_output(outbox, batch)
        rejections = list(routes.rejections)
        if batch.refused:
            by_offset = {message.offset: message for message in messages}
            rejections += [(by_offset[offset], reason) for offset, reason in batch.refused]
        rejections += [(_as_message(late), late.reason) for late in batch.late_refusals]
        for forward in routes.forwards:
            if problem := self._forward(outbox, forward):
                rejections.append((forward.message, problem))
        for message, reason in sorted(rejections, key=lambda rejection: rejection[0].offset):
            partition = self._partition_for(self._topics.rejected, (message.key or b"")[:CUT_KEY_BYTES])
            outbox.add(partition, [self._rejection(home, message, reason)])

    def add_output(self, outbox: Outbox, output: Output) -> None:
        """Add the grades and the list notices. All of a pool's notices go to one partition, in order."""
        self._add_grades(outbox, self._topics.official, output.official)
        self._add_grades(outbox, self._topics.provisional, output.provisional)
        for key, notice in output.lists:
            partition = self._partition_for(self._topics.lists, key.partition(b"/")[0])
            outbox.add(partition, [(key, notice, _NO_HEADERS)])

    def compacted_partitions(self) -> list[TopicPartition]:
        """Every partition of the grade and list topics."""
        topics = self._topics.official, self._topics.provisional, self._topics.lists
        return [
            TopicPartition(one, number) for one in topics for number in range(self._partition_counts[one])
        ]

    def _add_grades(self, outbox: Outbox, topic: str, updates: list[Update]) -> None:
        count = self._partition_counts[topic]
        by_partition: list[list[Update]] = [updates]
        if count > 1:
            by_partition = [[] for _ in range(count)]
            for update in updates:
                by_partition[murmur2(update[0], count)].append(update)
        for number, some in enumerate(by_partition):
            if some:
                records = (
                    (key, grade, _NO_HEADERS if grade else [("version", b"%d" % version)])
                    for key, grade, version in some
                )
                outbox.add(TopicPartition(topic, number), records)

    def _forward(self, outbox: Outbox, forward: Forward) -> str | None:
        """Returns the reason if the record cannot be forwarded."""
        message, origin, target = forward
        record = forwarded_copy(message, origin)
        if (size := size_of(record)) > MESSAGE_BYTES:
            return (
                f"the record has {size:,} bytes with its key and headers, and the limit is {MESSAGE_BYTES:,}"
            )
        outbox.add(TopicPartition(self._topics.input(target.kind), target.partition), [record])
        return None

    def _rejection(self, home: Home, message: Message, reason: str) -> Outgoing:
        origin = origin_of(message, home)
        place = TopicPartition(self._topics.input(origin.home.kind), origin.home.partition)
        record = message.key, None if message.value is None else bytes(message.value), _as_sent(message)
        return rejection_record(record, reason, place, origin.offset, origin.timestamp_ms)

    def _partition_for(self, topic: str, key: bytes) -> TopicPartition:
        return TopicPartition(topic, murmur2(key, self._partition_counts[topic]))


def rejection_record(
    record: Outgoing, reason: str, origin: TopicPartition, offset: int, timestamp_ms: int
) -> Outgoing:
    """A record as the rejected topic takes it, with why it is there and where it came from."""
    facts = {
        "error": reason,
        "origin.topic": origin.topic,
        "origin.partition": origin.partition,
        "origin.offset": offset,
        "origin.timestamp": timestamp_ms,
    }
    ours = [(name, str(fact).encode(errors="replace")) for name, fact in facts.items()]
    key, value, headers = record
    whole = (key, value, [*headers, *ours])
    if (size := size_of(whole)) <= MESSAGE_BYTES:
        return whole
    note = f"{size:,} bytes did not fit: this is the start of its key and value, without its headers"
    return key and key[:CUT_KEY_BYTES], value and value[:CUT_VALUE_BYTES], [*ours, ("cut", note.encode())]


def _as_message(late: LateRefusal) -> Message:
    """The record itself went by in an earlier batch, so this has its event, and none of its headers."""
    fields = {"offset": late.offset, "timestamp": late.timestamp // 1000, "headers": []}
    return SimpleNamespace(key=late.pool.encode(), value=late.event, **fields)


def _as_sent(message: Message) -> Headers:
    return [header for header in message.headers if header[0] != FORWARDED]
