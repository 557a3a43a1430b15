"""The demo's producer and consumer. They are ordinary Kafka clients, as a chess site's own would be."""

import json
from collections.abc import Iterable
from typing import Self

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Message, Producer, TopicPartition

from gradewire.events.outputs import Grade, Status
from gradewire.ops.local.demo.board import TopicRecord
from gradewire.ops.local.demo.people import Event
from gradewire.ops.local.demo.story import KINDS
from gradewire.ops.local.process import LocalError
from gradewire.settings import Settings


class Wire:
    def __init__(self, kafka: str, prefix: str = Settings.prefix) -> None:
        self._topics = Settings(prefix=prefix).topics
        common = {"bootstrap.servers": kafka, "log_level": 0}
        self._producer = Producer({**common, "enable.idempotence": True, "partitioner": "murmur2_random"})
        self._consumer = Consumer(
            {
                **common,
                "group.id": f"{prefix}.demo",
                "enable.auto.commit": False,
                "isolation.level": "read_committed",
                "fetch.wait.max.ms": 50,
            }
        )

    def __enter__(self) -> Self:
        """Assign all partitions of the grade topics directly. Joining a group would only add a wait."""
        self._consumer.assign(
            [
                TopicPartition(topic, partition, OFFSET_BEGINNING)
                for topic in (self._topics.provisional, self._topics.official)
                for partition in self._consumer.list_topics(topic, timeout=30).topics[topic].partitions
            ]
        )
        return self

    def __exit__(self, *exception: object) -> None:
        self._consumer.close()
        self._producer.purge()
        self._producer.flush(0)

    def send(self, events: Iterable[Event]) -> None:
        for event in events:
            topic = self._topics.input(KINDS[event["pool"]])
            self._producer.produce(topic, json.dumps(event), key=event["pool"], on_delivery=_check_delivery)

    def read(self, seconds: float) -> list[TopicRecord]:
        self._producer.poll(0)
        return [
            self._update(message)
            for message in self._consumer.consume(10_000, seconds)
            if not message.error()
        ]

    def _update(self, message: Message) -> TopicRecord:
        pool, _, player = (message.key() or b"").decode().partition("/")
        status: Status = "official" if message.topic() == self._topics.official else "provisional"
        value = message.value()
        return TopicRecord(pool, player, status, Grade.model_validate_json(value) if value else None)


def _check_delivery(error: KafkaError | None, message: Message) -> None:
    if error and error.code() not in (KafkaError._PURGE_QUEUE, KafkaError._PURGE_INFLIGHT):
        raise LocalError(f"Kafka did not take an event for {message.topic()}: {error.str()}")
