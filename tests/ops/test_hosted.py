"""The limits of hosted servers, and a cluster that is still starting."""

import pytest

from gradewire.engine.packing import pack
from gradewire.errors import KafkaAway, KafkaRefused, RedisAway
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.topics import check_topics_keep_records, ensure_topics
from gradewire.ops.local.kafka import Kafka
from gradewire.settings import Home, Settings
from gradewire.store.connection import Connection
from gradewire.store.reader import Reader
from gradewire.store.writer import TableWriter
from tests.store.test_tables import at, changes, fields

NOT_ON_MSK = {"min.compaction.lag.ms", "delete.retention.ms", "min.insync.replicas"}


@pytest.fixture
def longest_command(monkeypatch):
    """Refuses what ElastiCache Serverless would. No value in this test starts with a star."""
    exchange = Connection._exchange

    def limited(self, key, packed, commands):
        counts = [int(line[1:]) for line in packed.split(b"\r\n") if line[:1] == b"*" and line[1:].isdigit()]
        if max(counts) > 3_999:
            raise RedisAway("ERR too many arguments")
        return exchange(self, key, packed, commands)

    monkeypatch.setattr(Connection, "_exchange", limited)


def test_a_large_batch_is_written_and_read_within_3_999_arguments_a_command(redis, longest_command):
    settings = Settings(redis=redis.url)
    writer = TableWriter(Connection(settings, 30), settings.prefix, Home("games", 0))
    writer.take_over()
    small_pools = {f"p{number}": changes(b"x")["p"] for number in range(900)}
    writer.store(writer.chunks_of(pack(changes(b"row", count=10_000) | small_pools)), at(1))
    with Reader(settings) as reader:
        for source in writer, reader:
            many, one = source.read([("p", "heads", [*fields(10_000), b"none"]), ("p", "heads", [b"0"])])
            assert (many, one) == ([b"row"] * 10_000 + [None], [b"row"])
        assert (len(reader.pools()), reader.cursor(Home("games", 0))) == (901, 1)
    too_many = {f"q{number}": changes(b"x")["p"] for number in range(2_000)}
    with pytest.raises(RedisAway, match="this Redis allows 3,999"):
        writer.store(writer.chunks_of(pack(too_many)), at(2))


@pytest.mark.real_kafka
def test_topics_are_made_without_the_settings_that_kafka_refuses(kafka, prefix, caplog):
    class Serverless(KafkaCluster):
        def create_topic(self, topic):
            self.refuse(topic.config)
            super().create_topic(topic)

        def change_topic(self, topic, settings):
            self.refuse(settings)
            super().change_topic(topic, settings)

        def refuse(self, settings):
            if NOT_ON_MSK & settings.keys():
                raise KafkaRefused("POLICY_VIOLATION")

    with Serverless(Settings(kafka=kafka.address, prefix=prefix, partitions=1)) as cluster:
        ensure_topics(cluster)
        check_topics_keep_records(cluster)
        official = cluster.settings.topics.official
        made = cluster.topic_settings([official])[official]
    assert (made.values["cleanup.policy"], made.values["segment.ms"]) == ("compact", "86400000")
    assert "delete.retention.ms, min.compaction.lag.ms" in caplog.text


@pytest.mark.real_kafka
def test_no_topic_is_made_while_only_one_of_three_brokers_has_started(tmp_path):
    with Kafka(tmp_path, config={"offsets.topic.replication.factor": "3"}) as first:
        settings = Settings(kafka=first.address, partitions=1)
        with KafkaCluster(settings, timeout_seconds=3) as cluster:
            with pytest.raises(KafkaAway):
                ensure_topics(cluster)
            assert cluster.partition_counts(settings.topics) == {}
