"""The input partitions, and how much of each Kafka holds."""

from typing import NamedTuple

from aiokafka import TopicPartition

from gradewire.kafka.cluster import KafkaCluster
from gradewire.settings import KINDS, Home


class InputPartition(NamedTuple):
    home: Home
    partition: TopicPartition
    start: int
    end: int


def read_inputs(kafka: KafkaCluster) -> list[InputPartition]:
    return [
        InputPartition(
            Home(kind, partition.partition), partition, kafka.start(partition), kafka.end(partition)
        )
        for kind in KINDS
        for partition in kafka.partitions(kafka.settings.topics.input(kind))
    ]
