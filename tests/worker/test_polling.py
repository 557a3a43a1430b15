"""The worker's use of aiokafka's consumer."""

import asyncio

import pytest
from aiokafka import TopicPartition

from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.fetching import new_consumer
from gradewire.kafka.topics import ensure_topics
from gradewire.worker.polling import Poller

pytestmark = pytest.mark.real_kafka


def test_an_idle_poll_leaves_nothing_behind_in_the_consumer(service):
    partition = TopicPartition(service.settings.topics.games, 0)
    with KafkaCluster(service.settings) as kafka:
        ensure_topics(kafka)

    async def waiters_left():
        async with new_consumer(service.settings) as consumer:
            consumer.assign([partition])
            poller = Poller(consumer, service.settings, pytest.fail)
            for _ in range(12):
                await poller.poll({partition: 0}, {partition}, 100)
            return len(consumer._fetcher._fetch_waiters)

    assert asyncio.run(waiters_left()) <= 2
