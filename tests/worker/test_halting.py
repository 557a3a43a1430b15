"""What a worker will not go on from."""

import signal
import time

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewTopic
from redis import Redis

from gradewire.settings import Home
from gradewire.store.keys import Keys
from gradewire.worker.feed import UNWATCHED_SECONDS
from tests.support.service import eventually, made_up_games, rigged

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


def test_a_topic_made_anew_and_filled_while_the_worker_is_not_looking_is_not_read(service):
    topic = service.topics.games
    worker = service.start_worker(rigged("freeze store 1"))
    service.send(made_up_games(1))
    eventually(lambda: "SIGSTOP" in worker.log_tail(), service.logs)
    finish(service.admin.delete_topics([topic]))
    eventually(lambda: make(service, topic), "the topic")
    service.send(made_up_games(20, start=100))
    time.sleep(UNWATCHED_SECONDS)
    worker.send_signal(signal.SIGCONT)
    assert "made anew" in last_words(worker)
    assert len(service.read(service.topics.provisional)) == 2


def test_a_redis_that_is_told_to_evict_stops_the_worker(service, redis):
    worker = service.start_worker(rigged("set store.writer.SERVER_CHECK_SECONDS 0"))
    Redis.from_url(redis.url).config_set("maxmemory-policy", "allkeys-lru")
    assert "set it to noeviction" in last_words(worker)


def test_tables_in_a_newer_format_stop_the_worker_and_are_left_alone(service, redis):
    client, state = Redis.from_url(redis.url), Keys(service.settings.prefix, Home("games", 0)).state
    client.hset(state, "format", 99)
    assert "have format 99" in last_words(service.start_worker(wait=False))
    assert client.hgetall(state) == {b"format": b"99"}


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
