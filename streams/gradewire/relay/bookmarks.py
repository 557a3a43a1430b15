"""The relays topic, which records how far each relay has read.

Kafka expires a stopped group's offsets, by default after a week. Without a bookmark, a relay could not tell a
restart from a first start, and would silently skip whatever retention had deleted in the meantime.
"""

from collections.abc import Mapping
from contextlib import suppress

import msgspec
from aiokafka import TopicPartition

from gradewire.errors import Halt, KafkaRefused
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.topics import create_topic
from gradewire.settings import Settings

_TOPIC_CONFIG = {"cleanup.policy": "compact", "segment.ms": str(4 * 3_600_000)}


class Bookmark(msgspec.Struct, frozen=True):
    topic_id: str
    offset: int = 0


def relays_topic(settings: Settings) -> str:
    return f"{settings.prefix}.relays"


class Bookmarks:
    """The bookmarks of one consumer group in one of the site's topics. Methods block, and raise `KafkaAway`.

    The key TOPIC holds the id that the site's topic had when first seen. The key TOPIC/PARTITION/GROUP holds
    a bookmark.
    """

    def __init__(self, kafka: KafkaCluster, topic: str, group: str) -> None:
        self._kafka, self._topic, self._group = kafka, topic, group
        self._partition = TopicPartition(relays_topic(kafka.settings), 0)
        if not kafka.partition_counts([topic]):
            raise Halt(f"Kafka at {kafka.settings.kafka} has no topic {topic}: check --from")
        self._topic_id = kafka.topic_id(topic)

    def id_suffix(self) -> str:
        """Return the suffix for default event ids, which is empty unless the site's topic was recreated.

        A recreated topic repeats its offsets, so the ids that are made from them need the topic's id too.
        """
        first = self._read().get(self._topic)
        return "" if first is None or first.topic_id == self._topic_id else f"-{self._topic_id}"

    def register(self) -> None:
        """Create the relays topic if it is missing, and record the id of the site's topic if that is new."""
        try:
            if not self._exists():
                create_topic(self._kafka, self._partition.topic, 1, _TOPIC_CONFIG)
            self._kafka.partitions(self._partition.topic)  # Raises until the brokers know the new topic.
            if self._topic not in self._read():
                self._write({self._topic: Bookmark(self._topic_id)})
        except KafkaRefused as refusal:
            raise KafkaRefused(
                f"{refusal}: an administrator must make topic {self._partition.topic} with one partition and "
                "cleanup.policy=compact, and let the relay read and write it"
            ) from None

    def starting_offsets(self, partitions: set[TopicPartition]) -> dict[TopicPartition, int]:
        """Return the offset at which to start reading each partition.

        The group's committed offset takes precedence, so that an operator can move it. If it has expired, the
        bookmark is used, and with no bookmark the partition's first offset.
        """
        stored, offsets = self._read(), {}
        for partition in partitions:
            bookmark = stored.get(self._key(partition))
            if bookmark and bookmark.topic_id != self._topic_id:
                offsets[partition] = 0  # The topic was made anew, and nothing in it has been read.
            elif (committed := self._kafka.committed_if_any(partition, group=self._group)) is not None:
                offsets[partition] = committed
            else:
                offsets[partition] = bookmark.offset if bookmark else self._kafka.start(partition)
        return offsets

    def require_same_topic(self) -> None:
        """Raises `Halt` if the site's topic is no longer the one that the relay's offsets belong to."""
        if self._kafka.topic_id(self._topic) != self._topic_id:
            raise Halt(
                f"topic {self._topic} was made anew: start the relay again, to read it from its beginning"
            )

    def save(self, offsets: Mapping[TopicPartition, int]) -> None:
        self.require_same_topic()
        self._write({self._key(one): Bookmark(self._topic_id, offset) for one, offset in offsets.items()})

    def _key(self, partition: TopicPartition) -> str:
        return f"{self._topic}/{partition.partition}/{self._group}"

    def _exists(self) -> bool:
        return bool(self._kafka.partition_counts([self._partition.topic]))

    def _read(self) -> dict[str, Bookmark]:
        stored: dict[str, Bookmark] = {}
        if not self._exists():
            return stored
        start, end = self._kafka.start(self._partition), self._kafka.end(self._partition)
        for fetched in self._kafka.read(self._partition, start, end):
            for message in fetched.messages:
                with suppress(ValueError, msgspec.DecodeError):  # A stray record is not a bookmark.
                    stored[(message.key or b"").decode()] = msgspec.json.decode(
                        message.value or b"", type=Bookmark
                    )
        return stored

    def _write(self, bookmarks: Mapping[str, Bookmark]) -> None:
        records = [(key.encode(), msgspec.json.encode(one), ()) for key, one in bookmarks.items()]
        self._kafka.send({self._partition: records})
