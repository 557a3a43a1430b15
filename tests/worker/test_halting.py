"""The damage that makes a worker halt."""

import signal
import time

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition, murmur2
from confluent_kafka.admin import NewTopic
from redis import Redis

from gradewire.settings import Home
from gradewire.store.keys import Keys
from gradewire.worker.feed import UNWATCHED_SECONDS
from tests.ops.commands import gradewire
from tests.support.service import assert_grades_are_those_of, eventually, made_up_games, rigged

pytestmark = pytest.mark.real_kafka


def finish(futures):
    for future in futures.values():
        future.result()


def make(service, topic, partitions=2):
    future = service.admin.create_topics([NewTopic(topic, partitions)])[topic]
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


def test_a_topic_made_anew_with_fewer_partitions_stops_the_worker_and_a_copy_has_every_pool(service, second):
    names = map("pool-{}".format, range(20))
    pool = next(name for name in names if murmur2(name.encode(), service.settings.partitions) > 0)
    games, worker, topic = made_up_games(20, [pool]), service.start_worker(), service.topics.games
    service.send(games)
    service.drain()
    worker.stop()
    finish(service.admin.delete_topics([topic]))
    eventually(lambda: make(service, topic, partitions=1), "the topic")  # As a broker does for a producer.
    assert f"pool {pool} lives in" in last_words(service.start_worker(wait=False))

    assert "is gone" in gradewire(service.env(), "copy", second.settings.prefix).stderr
    second.start_worker()
    second.drain()
    assert_grades_are_those_of(second, games)


def test_a_worker_that_wakes_in_mid_takeover_does_not_take_the_changelog_for_lost(service):
    frozen, games = service.start_worker(rigged("freeze recover 1"), wait=False), made_up_games(20)
    eventually(lambda: "SIGSTOP" in frozen.log_tail(), service.logs)
    other = service.start_worker()
    service.send(games)
    service.drain()
    other.stop()
    frozen.send_signal(signal.SIGCONT)
    frozen.wait_ready()
    service.drain()
    assert_grades_are_those_of(service, games)


def test_a_redis_that_is_told_to_evict_stops_the_worker(service, redis):
    worker = service.start_worker(rigged("set store.writer.SERVER_CHECK_SECONDS 0"))
    Redis.from_url(redis.url).config_set("maxmemory-policy", "allkeys-lru")
    assert "set it to noeviction" in last_words(worker)


def test_tables_in_a_newer_format_stop_the_worker_and_are_left_alone(service, redis):
    client, state = Redis.from_url(redis.url), Keys(service.settings.prefix, Home("games", 0)).state
    client.hset(state, "format", 99)
    assert "have format 99" in last_words(service.start_worker(wait=False))
    assert client.hgetall(state) == {b"format": b"99"}


def test_input_that_expired_unread_stops_the_worker_until_an_operator_moves_the_group_past_it(service):
    games, worker = made_up_games(30), service.start_worker()
    service.send(games[:10])
    service.drain()
    worker.stop()
    service.send(games[10:])
    place = TopicPartition(service.topics.games, service.reader.home("blitz").partition, 20)
    finish(service.admin.delete_records([place]))
    assert "starts at offset 20, but had been rated only up to 10" in last_words(
        service.start_worker(wait=False)
    )

    group = ConsumerGroupTopicPartitions(service.settings.group, [place])
    finish(service.admin.alter_consumer_group_offsets([group]))
    service.start_worker()
    service.drain()
    assert_grades_are_those_of(service, games[:10] + games[20:])


@pytest.mark.parametrize("damage", ["cut short", "made anew"])
def test_a_lost_changelog_stops_the_worker_and_redis_still_gives_a_backup(service, second, damage, tmp_path):
    games, worker, topic = made_up_games(20), service.start_worker(), service.topics.games_changelog
    service.send(games[:10])
    service.drain()
    worker.stop()
    service.send(games[10:])
    if damage == "cut short":
        service.cut_changelog_short("blitz")
    else:
        finish(service.admin.delete_topics([topic]))
        eventually(lambda: make(service, topic), "the topic")
    assert "backup --from-redis" in last_words(service.start_worker(wait=False))

    assert "--from-redis" in gradewire(service.env(), "backup", tmp_path / "backup", status=1).stderr
    gradewire(service.env(), "backup", "--from-redis", tmp_path / "backup")
    gradewire(second.env(), "restore", tmp_path / "backup")
    second.start_worker()
    second.drain()
    assert_grades_are_those_of(second, games)
