"""A new owner must see the offset of every transaction that has ended, or it would publish a batch twice."""

import asyncio
from contextlib import closing, suppress

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from gradewire.errors import KafkaRefused, ServiceError
from gradewire.kafka import cluster
from gradewire.kafka.changelog import changelog_partition
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.topics import ensure_topics
from gradewire.ops.local.kafka import Kafka
from gradewire.settings import Home, Settings
from gradewire.worker.transactions import Transactions

pytestmark = pytest.mark.real_kafka


def test_a_stable_offset_is_not_given_while_a_transaction_holds_a_newer_one(kafka, prefix, monkeypatch):
    settings = Settings(kafka=kafka.address, prefix=prefix, partitions=1)
    client = {"bootstrap.servers": kafka.address}
    with KafkaCluster(settings) as asking, closing(Consumer(client | {"group.id": settings.group})) as member:
        ensure_topics(asking)
        (partition,) = asking.partitions(settings.topics.games)
        assert asking.committed(partition, stable=True) == 0
        owner = Producer(client | {"transactional.id": prefix})
        owner.init_transactions(60)
        owner.begin_transaction()
        owner.send_offsets_to_transaction([TopicPartition(*partition, 7)], member.consumer_group_metadata())

        assert asking.committed(partition) == 0
        with monkeypatch.context() as patch, pytest.raises(KafkaRefused, match="a hanging transaction"):
            patch.setattr(cluster, "_PENDING_SECONDS", 0.5)
            asking.committed(partition, stable=True)

        owner.commit_transaction(60)
        assert asking.committed(partition, stable=True) == 7


async def commit_until_kafka_is_away(settings, partition, acknowledged):
    with suppress(ServiceError):
        owner = Transactions(
            settings, partition, changelog_partition(settings, Home("games", partition.partition))
        )
        await owner.start()
        while True:
            await owner.publish(owner.new_outbox(), acknowledged[partition] + 1)
            acknowledged[partition] += 1
    await owner.close()


async def kill_while_committing(broker, settings, partitions):
    """Gives the last offset that was acknowledged in each partition."""
    acknowledged = dict.fromkeys(partitions, 0)
    async with asyncio.timeout(120), asyncio.TaskGroup() as owners:
        for partition in partitions:
            owners.create_task(commit_until_kafka_is_away(settings, partition, acknowledged))
        while min(acknowledged.values()) < 3:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        await asyncio.to_thread(broker.kill)
    return acknowledged


async def fence(settings, partitions):
    for partition in partitions:
        owner = Transactions(
            settings, partition, changelog_partition(settings, Home("games", partition.partition))
        )
        await owner.start()
        await owner.close()


def test_a_crashed_kafka_4_4_0_is_fenced_before_it_starts_again(prefix, tmp_path):
    """That version can lose a marker even so, which is why only the default version is tested for a hang."""
    with Kafka(tmp_path, version="4.4.0") as broker:
        settings = Settings(kafka=broker.address, prefix=prefix, partitions=1)
        with KafkaCluster(settings) as asking:
            ensure_topics(asking)
        broker.kill()
        broker.start()
        assert "Fencing broker 1" in (tmp_path / "controller.log").read_text()
        with KafkaCluster(settings) as asking:
            assert len(asking.partitions(settings.topics.games)) == 1


def test_a_lone_broker_that_is_killed_in_mid_commit_leaves_no_transaction_hanging(prefix, tmp_path):
    with Kafka(tmp_path) as broker:
        settings = Settings(kafka=broker.address, prefix=prefix, partitions=12)
        with KafkaCluster(settings) as asking:
            ensure_topics(asking)
            partitions = asking.partitions(settings.topics.games)
        acknowledged = asyncio.run(kill_while_committing(broker, settings, partitions))

        broker.start()

        asyncio.run(fence(settings, partitions))
        with KafkaCluster(settings) as asking:
            for partition, offset in acknowledged.items():
                assert asking.committed(partition, stable=True) in (offset, offset + 1)
