"""The input partitions, and how much of each Kafka holds."""

from typing import NamedTuple

from aiokafka import TopicPartition

from gradewire.kafka.brokers import Brokers
from gradewire.settings import KINDS, Home


class Input(NamedTuple):
    home: Home
    place: TopicPartition
    start: int
    end: int


async def read_inputs(brokers: Brokers) -> list[Input]:
    topics = brokers.settings.topics
    await brokers.refresh(topics)
    return [
        Input(
            Home(kind, partition),
            place,
            await brokers.offset(place, end=False),
            await brokers.offset(place, end=True),
        )
        for kind in KINDS
        for partition in range(brokers.partitions(topics.input(kind)))
        for place in [TopicPartition(topics.input(kind), partition)]
    ]
