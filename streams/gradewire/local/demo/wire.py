"""The demo's two ends of Kafka. They are ordinary clients, as a chess site's own would be."""

import json
from collections.abc import Iterable
from typing import Self

from confluent_kafka import Consumer, KafkaError, Message, Producer

from gradewire.events.outputs import Grade, Status
from gradewire.local.demo.board import Update
from gradewire.local.demo.people import Event
from gradewire.local.demo.story import KINDS
from gradewire.local.process import LocalError

PREFIX = "gradewire"

_STATUS_OF: dict[str | None, Status] = {
    f"{PREFIX}.grades.provisional": "provisional",
    f"{PREFIX}.grades.official": "official",
}


class Wire:
    def __init__(self, kafka: str) -> None:
        common = {"bootstrap.servers": kafka, "log_level": 0}
        self._producer = Producer({**common, "enable.idempotence": True, "partitioner": "murmur2_random"})
        self._consumer = Consumer(
            {
                **common,
                "group.id": f"{PREFIX}.demo",
                "auto.offset.reset": "earliest",
                "enable.auto.commit": False,
                "isolation.level": "read_committed",
                "fetch.wait.max.ms": 50,
            }
        )

    def __enter__(self) -> Self:
        self._consumer.subscribe([str(topic) for topic in _STATUS_OF])
        return self

    def __exit__(self, *exception: object) -> None:
        self._consumer.close()
        self._producer.purge()

    def send(self, events: Iterable[Event]) -> None:
        for event in events:
            topic = f"{PREFIX}.{KINDS[event['pool']]}"
            self._producer.produce(topic, json.dumps(event), key=event["pool"], on_delivery=_check_delivery)

    def read(self, seconds: float) -> list[Update]:
        self._producer.poll(0)
        return [
            _update(message) for message in self._consumer.consume(10_000, seconds) if not message.error()
        ]


def _check_delivery(error: KafkaError | None, message: Message) -> None:
    if error:
        raise LocalError(f"Kafka did not take an event for {message.topic()}: {error.str()}")


def _update(message: Message) -> Update:
    pool, _, player = (message.key() or b"").decode().partition("/")
    value = message.value()
    return Update(
        pool, player, _STATUS_OF[message.topic()], Grade.model_validate_json(value) if value else None
    )
