"""What a hosted Kafka does to its clients: quotas, new brokers, and limits on timestamps."""

import subprocess
import time
from pathlib import Path

import pytest
from confluent_kafka import murmur2

from gradewire.kafka.cluster import KafkaCluster
from gradewire.ops.local.jars import find_java, kafka_jars
from gradewire.ops.local.kafka import Kafka
from tests.api.served import TOKEN, bearer, served
from tests.faults.proxy import Proxy
from tests.ops.secured import make_topics
from tests.support.service import Service, assert_each_update_came_once, eventually, made_up_games, rigged

pytestmark = pytest.mark.real_kafka


@pytest.fixture(scope="module")
def own_kafka(tmp_path_factory):
    """Its quotas allow no more than two seconds' worth at once."""
    with Kafka(tmp_path_factory.mktemp("managed"), config={"quota.window.num": "2"}) as broker:
        yield broker


def set_quotas(broker, reading, writing):
    java = [find_java(), "-XX:TieredStopAtLevel=1", "-cp", kafka_jars() / "*"]
    arguments = [Path(__file__).with_name("Quotas.java"), broker.address, str(reading), str(writing)]
    subprocess.run([*java, *arguments], check=True, capture_output=True)


@pytest.mark.needs("javac")
def test_quotas_on_reading_and_writing_only_slow_the_worker(own_kafka, redis, prefix, tmp_path):
    """Each transaction is held up for longer than the worker waits for an answer."""
    games = made_up_games(1_500)
    with Service(own_kafka.address, redis.url, prefix, tmp_path, partitions=1) as service:
        worker = service.start_worker(rigged("set worker.transactions.REQUEST_SECONDS 2"))
        set_quotas(own_kafka, reading=40_000, writing=100_000)
        takeovers, started = worker.metric("gradewire_takeovers_total"), time.monotonic()
        service.send(games, producer=service.producer(batch_size=20_000))
        service.drain(120)
        assert time.monotonic() - started > 3, "the quotas were not in force"
        assert_each_update_came_once(service, games)
        # If a repeated request's first copy reaches Kafka during the next transaction, Kafka refuses that
        # transaction, and the worker must take over again. A timeout alone must not cause a takeover.
        refused = worker.log.read_text().count("OUT_OF_ORDER_SEQUENCE_NUMBER")
        assert worker.metric("gradewire_takeovers_total") == takeovers + refused, service.logs()


def test_the_worker_and_the_api_follow_when_every_broker_is_replaced(own_kafka, redis, prefix, tmp_path):
    games = made_up_games(2)
    successor = Kafka(own_kafka.folder, controller_port=own_kafka.controller_port)
    with (
        Proxy(own_kafka.address) as bootstrap,
        Service(bootstrap.address, redis.url, prefix, tmp_path, partitions=1, token=TOKEN) as service,
        served(service.settings) as api,
    ):

        def post(game):
            return api.post("/v1/events", json=game, headers=bearer(TOKEN)).is_success

        service.start_worker()
        assert post(games[0])
        service.drain()
        own_kafka.stop()
        bootstrap.lead_to(successor.address)
        with successor:
            eventually(lambda: post(games[1]), "a write")
            with Service(successor.address, redis.url, prefix, tmp_path) as afresh:
                afresh.drain()
                assert_each_update_came_once(afresh, games)


def test_a_record_that_is_older_than_its_topic_now_allows_is_still_forwarded(service):
    make_topics(service.admin, service.settings.prefix)
    game = {"id": "g", "pool": "old", "player_a": "ann", "player_b": "bob", "score": 1}
    service.send([game], partition=1 - murmur2(b"old", 2), timestamp=1_600_000_000_000)
    service.set_topic(service.topics.games, "message.timestamp.before.max.ms", "3600000")
    service.start_worker()
    service.drain()
    assert service.published_grades()["old/ann"]["at"] == "2020-09-13T12:26:40Z"


def test_topics_that_kafka_made_with_its_own_defaults_are_corrected_and_an_operators_retention_stays(service):
    topics, month = service.topics, str(30 * 86_400_000)
    as_kafka_makes_them = {name: {} for name in ("games", "official", "lists", "homes", "changelog")}
    make_topics(
        service.admin, service.settings.prefix, sessions={"retention.ms": month}, **as_kafka_makes_them
    )
    service.start_worker()
    with KafkaCluster(service.settings, sends=False) as kafka:
        found = {topic: one.values for topic, one in kafka.topic_settings(topics).items()}
    for topic in topics.official, topics.lists, topics.games_changelog, topics.sessions_changelog:
        assert found[topic]["cleanup.policy"] == "compact"
        assert int(found[topic]["max.compaction.lag.ms"]) <= 8 * 86_400_000
    retention = [found[topic]["retention.ms"] for topic in (topics.games, topics.homes, topics.sessions)]
    assert retention == ["-1", "-1", month]
