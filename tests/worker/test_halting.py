"""What a worker will not go on from."""

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewTopic
from redis import Redis

from tests.support.service import eventually, made_up_games

pytestmark = pytest.mark.real_kafka


def finish(futures):
    for future in futures.values():
        future.result()


def make(service, topic):
    future = service.admin.create_topics([NewTopic(topic, 2)])[topic]
    return future.exception() is None


def last_words(worker):
    assert worker.wait_exit() == 1
    return worker.log_tail(1)


def test_a_topic_that_is_deleted_and_made_anew_stops_the_worker_however_long_it_is(service):
    topic = service.topics.games
    worker = service.start_worker()
    service.send(made_up_games(10))
    service.drain()
    finish(service.admin.delete_topics([topic]))
    assert "was deleted or made anew" in last_words(worker)

    eventually(lambda: make(service, topic), "the topic")
    assert "ends at offset 0, but had been read up to 10" in last_words(service.start_worker(wait=False))

    service.send(made_up_games(20, start=100))
    assert "another record at offset 9" in last_words(service.start_worker(wait=False))


def test_a_topic_may_lose_its_start_only_until_redis_needs_it(service, redis):
    worker = service.start_worker()
    service.send(made_up_games(10))
    service.drain()
    place = TopicPartition(service.topics.games, service.reader.home("blitz").partition, 10)
    finish(service.admin.delete_records([place]))
    client = Redis.from_url(redis.url)
    client.client_kill_filter(_type="normal")
    service.send(made_up_games(10, start=10))
    service.drain()

    client.flushall()
    assert "starts at offset 10, but Redis needs it from 0" in last_words(worker)
    assert service.reader.pools() == {}
