"""A sender's way into Kafka, in terms of pools and their homes."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Self

from aiokafka import TopicPartition
from confluent_kafka import murmur2

from gradewire.engine.kinds import kind_of
from gradewire.errors import KafkaRefused
from gradewire.events.fields import Kind
from gradewire.events.parse import Record, Refusal, parse
from gradewire.kafka.cluster import KafkaCluster, Outgoing
from gradewire.kafka.homes import Claim, Homes, input_partition
from gradewire.kafka.strays import ORDER_MATTERS, find_strays
from gradewire.settings import Home, Settings

Mark = tuple[TopicPartition, int]
"""Where the rejections of a pool's next events will start."""


class Line:
    """Synchronous and thread-safe, so that a server can keep one open.

    It connects when first used. Every method raises `KafkaAway`, and may be tried again.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._kafka = KafkaCluster(settings)
        self._homes = Homes(self._kafka)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._kafka.close()

    def claim(self, pool: str) -> Claim | None:
        return self._homes.find(pool)

    def kind(self, pool: str) -> Kind | None:
        """The pool's kind, also while its first session waits for a worker.

        An event that suits either kind would go with the games, and could get there first.
        """
        waiting = None
        if not self.claim(pool):
            with suppress(KafkaRefused):  # A sender may have the right to write, and no other.
                waiting = self._waiting_kind(pool)
        claim = self.claim(pool)  # Again, since a worker claims a pool before it commits its first event.
        return claim.kind if claim else waiting

    def home(self, pool: str, kind: Kind) -> Home:
        return self._homes.where(pool, kind)

    def end(self, home: Home) -> int:
        return self._kafka.end(input_partition(self.settings, home))

    def committed(self, home: Home) -> int:
        return self._kafka.committed(input_partition(self.settings, home))

    def send(self, records: Mapping[Home, Sequence[tuple[bytes, bytes] | Outgoing]]) -> None:
        """Keys and values, with or without headers, in order. On return every replica has them."""
        self._kafka.send(
            {
                input_partition(self.settings, home): (one if len(one) == 3 else (*one, ()) for one in some)
                for home, some in records.items()
            }
        )

    def forward_strays(self, records: Iterable[Record], homes: Mapping[str, Home]) -> None:
        """Call it before sending these records, so that none overtakes a result which Kafka already has."""
        if pools := {record.pool for record in records if isinstance(record.item, ORDER_MATTERS)}:
            with suppress(KafkaRefused):  # A sender may have the right to write, and no other.
                self.send(find_strays(self._kafka, {pool: homes[pool] for pool in pools}))

    def mark(self, pool: str) -> Mark:
        partitions = self._kafka.partitions(self.settings.topics.rejected)
        partition = partitions[murmur2(pool.encode(), len(partitions))]
        return partition, self._kafka.end(partition)

    def rejections(self, mark: Mark) -> dict[bytes, str]:
        """The reason for each value that was rejected since the mark."""
        partition, start = mark
        return {
            message.value or b"": (dict(message.headers).get("error") or b"refused").decode()
            for fetched in self._kafka.read(partition, start, self._kafka.end(partition))
            for message in fetched.messages
        }

    def _waiting_kind(self, pool: str) -> Kind | None:
        partition = input_partition(self.settings, self._homes.where(pool, "sessions"))
        end = self._kafka.stable_end(partition)
        for fetched in self._kafka.read(partition, self._kafka.committed(partition) if end else 0, end):
            own = (message for message in fetched.messages if message.key == pool.encode())
            for item in (parse(one.value, "sessions", one.timestamp * 1000).item for one in own):
                if not isinstance(item, Refusal):
                    return kind_of(item) or "sessions"
        return None
