"""The relays topic, which remembers how far each relay has read.

Kafka forgets a stopped group's offsets, by default after a week. A relay with no bookmark of its own could
then not tell a first start from a return, and would pass over whatever retention had deleted meanwhile.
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
    """Those of one consumer group in one of the site's topics. Synchronous. Methods raise `KafkaAway`.

    The key TOPIC holds the first id that the topic was seen with, and TOPIC/PARTITION/GROUP holds a bookmark.
    """

    def __init__(self, kafka: KafkaCluster, topic: str, group: str) -> None:
        self._kafka, self._topic, self._group = kafka, topic, group
        self._partition = TopicPartition(relays_topic(kafka.settings), 0)
        if not kafka.partition_counts([topic]):
            raise Halt(f"Kafka at {kafka.settings.kafka} has no topic {topic}: check --from")
        self._topic_id = kafka.topic_id(topic)

    def id_suffix(self) -> str:
        """What default ids end with. A topic that was made anew repeats its offsets, so its ids need more."""
        first = self._read().get(self._topic)
        return "" if first is None or first.topic_id == self._topic_id else f"-{self._topic_id}"

    def register(self) -> None:
        """Make the relays topic if it is missing, and note the id of a site's topic that is new to it."""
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
        """The group's offset comes first, so that an operator can move it. The bookmark stands in for it."""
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
