"""Maps a batch of the site's records, and sends the events and the rejections to Kafka."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from aiokafka import TopicPartition
from confluent_kafka import murmur2

from gradewire.engine.kinds import kind_of
from gradewire.errors import Halt
from gradewire.events.fields import Kind
from gradewire.events.shadows import for_shadow, marker
from gradewire.ingest.delivery.outgoing import now
from gradewire.kafka import batches
from gradewire.kafka.cluster import KafkaCluster, Outgoing
from gradewire.kafka.fetching import Message
from gradewire.kafka.homes import Homes, input_partition
from gradewire.kafka.routing import why_oversized
from gradewire.relay.mapping import MappedEvent, RecordMapping, Unusable
from gradewire.relay.records import FramedDecoder, SiteRecord
from gradewire.worker.output import rejection_record

OUTCOMES = ("relayed", "filtered", "rejected")


class MessageMapper(NamedTuple):
    mapping: RecordMapping
    registry: FramedDecoder | None
    id_suffix: str

    def apply(self, partition: TopicPartition, message: Message) -> MappedEvent | Unusable | None:
        """Map one record to an event. Raises `RegistryAway`.

        Returns None for a tombstone, and for a record that matches no filter.
        """
        if message.value is None:
            return None
        if isinstance(message.value, batches.OversizedBatch):
            return Unusable(why_oversized(), bytes(message.value))
        record = SiteRecord(message.value, message.key, message.headers, self.registry)
        place = f"{partition.topic[-200:]}-{partition.partition}-{message.offset}{self.id_suffix}"
        return self.mapping.apply(record, place, message.timestamp * 1000, now())


class Forwarder:
    """Sends mapped records, and blocks. After `KafkaAway` or `RegistryAway`, a batch may be retried."""

    def __init__(self, kafka: KafkaCluster, mapper: MessageMapper) -> None:
        self._kafka = kafka
        self._homes = Homes(kafka)
        self._mapper = mapper

    def require_shadows(self) -> None:
        """Raise `Halt` if the mapping names a shadow that has never had an event.

        An erasure finds a shadow by the `link` event that `gradewire shadow` adds to the original pool. The
        relay cannot send that event, because it would create the pool even where auto-creation is off.
        """
        for pool, shadow in self._mapper.mapping.shadows.items():
            if self._homes.find(shadow) is None:
                raise Halt(
                    f"the mapping's shadow {shadow} has not been made: run "
                    f"`gradewire shadow {pool} {shadow}` first, so that a player who is erased from {pool} "
                    "is erased from the shadow too"
                )

    def forward(self, messages: Sequence[tuple[TopicPartition, Message]]) -> Counter[str]:
        """Send a batch's events and rejections, and wait for Kafka.

        Returns a count for each of `OUTCOMES`.
        """
        events: defaultdict[str, list[MappedEvent]] = defaultdict(list)
        rejections: list[Outgoing] = []
        for partition, message in messages:
            mapped = self._mapper.apply(partition, message)
            if isinstance(mapped, MappedEvent):
                events[mapped.record.pool].append(mapped)
            elif mapped:
                record = mapped.pool.encode(), mapped.payload, ()
                rejections.append(
                    rejection_record(record, mapped.reason, partition, message.offset, message.timestamp)
                )
        outgoing: defaultdict[TopicPartition, list[Outgoing]] = defaultdict(list)
        for pool, some in events.items():
            kind: Kind = next(filter(None, (kind_of(event.record.item) for event in some)), "games")
            for name, payloads in self._with_shadow(pool, [event.payload for event in some]).items():
                home = input_partition(self._kafka.settings, self._homes.where(name, kind))
                outgoing[home] += ((name.encode(), payload, ()) for payload in payloads)
        partitions = self._kafka.partitions(self._kafka.settings.topics.rejected) if rejections else []
        for rejection in rejections:
            outgoing[partitions[murmur2(rejection[0] or b"", len(partitions))]].append(rejection)
        self._kafka.send(outgoing)
        relayed = sum(map(len, events.values()))
        filtered = len(messages) - relayed - len(rejections)
        return Counter(relayed=relayed, filtered=filtered, rejected=len(rejections))

    def _with_shadow(self, pool: str, payloads: list[bytes]) -> dict[str, list[bytes]]:
        """Return the payloads by pool, with copies for the pool's shadow if it has one.

        The shadow's marker goes first in every batch, so that a shadow that was deleted while the mapping
        still names it comes back hidden, and within the reach of an erasure.
        """
        if (shadow := self._mapper.mapping.shadows.get(pool)) is None:
            return {pool: payloads}
        copies = filter(None, (for_shadow(json.loads(payload), shadow) for payload in payloads))
        return {pool: payloads, shadow: [json.dumps(one).encode() for one in (marker(pool, shadow), *copies)]}
