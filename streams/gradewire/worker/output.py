"""Packs what a batch publishes: grades, list notices, forwarded records and rejections."""

from collections.abc import Sequence

from aiokafka import TopicPartition

from gradewire.engine.tables import Batch, Update
from gradewire.kafka.fetching import Headers, Message
from gradewire.kafka.partitioner import partition_for
from gradewire.kafka.producing import MESSAGE_BYTES, Outbox, Outgoing, size_of
from gradewire.settings import Home, Topics
from gradewire.worker.routing import FORWARDED, Routes, origin_of

CACHED_KEYS = 200_000
CUT_KEY_BYTES = 1_000
CUT_VALUE_BYTES = 100_000

_NO_HEADERS: Headers = []


class _Partitions(dict[bytes, int]):
    """Remembers each key's partition, since hashing it costs as much as rating its game."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __missing__(self, key: bytes) -> int:
        if len(self) >= CACHED_KEYS:
            self.clear()
        partition = self[key] = partition_for(key, self.count)
        return partition


class Packer:
    """One for a worker. `partitions` is each topic's count, and the worker keeps it current."""

    def __init__(self, topics: Topics, partitions: dict[str, int]) -> None:
        self._topics = topics
        self._partitions = partitions
        self._known: dict[int, _Partitions] = {}

    def pack(self, home: Home, routes: Routes, batch: Batch, messages: Sequence[Message]) -> Outbox:
        outbox = Outbox(transactional=True)
        self._add_grades(outbox, self._topics.official, batch.official)
        self._add_grades(outbox, self._topics.provisional, batch.provisional)
        for pool, notice in batch.lists:
            outbox.add(self._place(self._topics.lists, pool), [(pool, notice, _NO_HEADERS)])
        rejections = list(routes.rejections)
        if batch.refused:
            by_offset = {message.offset: message for message in messages}
            rejections += [(by_offset[offset], reason) for offset, reason in batch.refused]
        for message, target in routes.forwards:
            if problem := self._forward(outbox, home, message, target):
                rejections.append((message, problem))
        for message, reason in sorted(rejections, key=lambda rejection: rejection[0].offset):
            place = self._place(self._topics.rejected, (message.key or b"")[:CUT_KEY_BYTES])
            outbox.add(place, [self._rejection(home, message, reason)])
        return outbox

    def _add_grades(self, outbox: Outbox, topic: str, updates: list[Update]) -> None:
        count = self._partitions[topic]
        partition_of = self._known.setdefault(count, _Partitions(count))
        shares: list[list[Outgoing]] = [[] for _ in range(count)]
        for key, grade, version in updates:
            headers: Headers = _NO_HEADERS if grade else [("version", b"%d" % version)]
            shares[partition_of[key] if count > 1 else 0].append((key, grade, headers))
        for partition, share in enumerate(shares):
            if share:
                outbox.add(TopicPartition(topic, partition), share)

    def _forward(self, outbox: Outbox, home: Home, message: Message, target: Home) -> str | None:
        """Why not, if it cannot be forwarded."""
        headers = [*_as_sent(message), (FORWARDED, bytes(origin_of(message, home)))]
        if (size := size_of(message.key, message.value, headers)) > MESSAGE_BYTES:
            return (
                f"the record has {size:,} bytes with its key and headers, and the limit is {MESSAGE_BYTES:,}"
            )
        place = TopicPartition(self._topics.input(target.kind), target.partition)
        outbox.add(place, [(message.key, message.value, headers)], max(message.timestamp, 0))
        return None

    def _rejection(self, home: Home, message: Message, reason: str) -> Outgoing:
        origin = origin_of(message, home)
        facts = {
            "error": reason,
            "origin.topic": self._topics.input(origin.home.kind),
            "origin.partition": origin.home.partition,
            "origin.offset": origin.offset,
            "origin.timestamp": origin.timestamp_ms,
        }
        ours: Headers = [(name, str(fact).encode(errors="replace")) for name, fact in facts.items()]
        whole = (message.key, message.value, _as_sent(message) + ours)
        if (size := size_of(*whole)) <= MESSAGE_BYTES:
            return whole
        note = f"{size:,} bytes did not fit: this is the start of its key and value, without its headers"
        key, value = message.key, message.value
        return key and key[:CUT_KEY_BYTES], value and value[:CUT_VALUE_BYTES], [*ours, ("cut", note.encode())]

    def _place(self, topic: str, key: bytes) -> TopicPartition:
        return TopicPartition(topic, partition_for(key, self._partitions[topic]))


def _as_sent(message: Message) -> Headers:
    return [header for header in message.headers if header[0] != FORWARDED]
