"""The Kafka client for senders. Its methods take pools and their homes, in place of topics and partitions."""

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

RejectionOffset = tuple[TopicPartition, int]
"""A partition of the dead-letter topic, and the offset from which to read new rejections."""


class KafkaClient:
    """Sends events to Kafka, and reads the offsets, claims and rejections that a sender needs.

    It is synchronous and thread-safe, so a server can share one. It connects on first use. Any method may
    raise `KafkaAway`, and is safe to retry.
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
        """Return the pool's kind, or None if the pool has had no events.

        A pool whose first session is still waiting for a worker already counts as a pool of sessions.
        Otherwise an event that suits either kind would go to the games topic, and could be processed first.
        """
        waiting = None
        if not self.claim(pool):
            with suppress(KafkaRefused):  # A sender may have write permission only.
                waiting = self._waiting_kind(pool)
        # Look again: a worker claims a pool before it commits the pool's first event.
        claim = self.claim(pool)
        return claim.kind if claim else waiting

    def home(self, pool: str, kind: Kind) -> Home:
        return self._homes.where(pool, kind)

    def end(self, home: Home) -> int:
        return self._kafka.end(input_partition(self.settings, home))

    def committed(self, home: Home) -> int:
        return self._kafka.committed(input_partition(self.settings, home))

    def send(self, records: Mapping[Home, Sequence[tuple[bytes, bytes] | Outgoing]]) -> None:
        """Send each home's records in order, and wait for all in-sync replicas to acknowledge them.

        A record is a key and a value, with or without headers.
        """
        self._kafka.send(
            {
                input_partition(self.settings, home): (one if len(one) == 3 else (*one, ()) for one in some)
                for home, some in records.items()
            }
        )

    def forward_strays(self, records: Iterable[Record], homes: Mapping[str, Home]) -> None:
        """Forward the pools' results that are waiting on other partitions to the pools' homes.

        Call this before sending `records`, so that none of them overtakes a result that Kafka already has.
        """
        if pools := {record.pool for record in records if isinstance(record.item, ORDER_MATTERS)}:
            with suppress(KafkaRefused):  # A sender may have write permission only.
                self.send(find_strays(self._kafka, {pool: homes[pool] for pool in pools}))

    def rejections_end(self, pool: str) -> RejectionOffset:
        """Return the current end of the pool's partition of the dead-letter topic."""
        partitions = self._kafka.partitions(self.settings.topics.rejected)
        partition = partitions[murmur2(pool.encode(), len(partitions))]
        return partition, self._kafka.end(partition)

    def rejections(self, start: RejectionOffset) -> dict[bytes, str]:
        """Return the reason for each event that was rejected since `start`, by the event's payload."""
        partition, offset = start
        return {
            message.value or b"": (dict(message.headers).get("error") or b"refused").decode()
            for fetched in self._kafka.read(partition, offset, self._kafka.end(partition))
            for message in fetched.messages
        }

    def _waiting_kind(self, pool: str) -> Kind | None:
        """Return the kind of the pool's first unprocessed event in the sessions topic, if it has one."""
        partition = input_partition(self.settings, self._homes.where(pool, "sessions"))
        end = self._kafka.stable_end(partition)
        for fetched in self._kafka.read(partition, self._kafka.committed(partition) if end else 0, end):
            own = (message for message in fetched.messages if message.key == pool.encode())
            for item in (parse(one.value, "sessions", one.timestamp * 1000).item for one in own):
                if not isinstance(item, Refusal):
                    return kind_of(item) or "sessions"
        return None
