"""Hanging transactions, made as KAFKA-20734 makes them: a partition's log lacks the marker."""

import pytest
from redis import Redis

from gradewire.ops.local.kafka import Kafka
from tests.ops.commands import gradewire
from tests.support.checker import Findings, check_redis_is_a_copy
from tests.support.service import Service, assert_grades_are_those_of, eventually, made_up_games

pytestmark = pytest.mark.real_kafka

_LENGTH, _ATTRIBUTES, _IS_MARKER = slice(8, 12), 22, 0x20  # In the header of a record batch.


def lose_last_marker(folder):
    (log,) = folder.glob("*.log")
    data, at, markers = log.read_bytes(), 0, []
    while at < len(data):
        markers += [at] if data[at + _ATTRIBUTES] & _IS_MARKER else []
        at += _LENGTH.stop + int.from_bytes(data[at:][_LENGTH])
    log.write_bytes(data[: markers[-1]])
    for derived in (*folder.glob("*.snapshot"), *folder.glob("*index")):
        derived.unlink()


def test_status_reports_a_lost_marker_and_the_cure_loses_nothing_with_or_without_redis(redis, tmp_path):
    games = made_up_games(40)
    with (
        Kafka(tmp_path / "kafka") as broker,
        Service(broker.address, redis.url, "kept", tmp_path / "kept", partitions=1) as kept,
        Service(broker.address, redis.url[:-1] + "1", "wiped", tmp_path / "wiped", partitions=1) as wiped,
    ):
        for service in kept, wiped:
            worker = service.start_worker()
            service.send(games[:20])
            service.drain()
            assert "hanging" not in gradewire(service.env(), "status", status=None).stderr
            worker.stop()
        broker.stop()
        for service in kept, wiped:
            for topic in service.topics.games_changelog, service.topics.provisional:
                lose_last_marker(tmp_path / "kafka" / "data" / f"{topic}-0")
        lose_last_marker(tmp_path / "kafka" / "data" / "__consumer_offsets-0")
        Redis.from_url(wiped.settings.redis).flushdb()
        broker.start()

        for service, ending in (kept, "Committed"), (wiped, "Aborted"):
            worker, env = service.start_worker(wait=False), service.env()
            changelog = f"partition 0 of {service.topics.games_changelog}"
            eventually(
                lambda env=env, at=changelog: at in gradewire(env, "status", status=None).stderr, "a report"
            )

            assert f"{ending} the one in {changelog}" in gradewire(env, "end-transactions").stderr

            service.send(games[20:])
            service.drain()
            assert_grades_are_those_of(service, games)
            check_redis_is_a_copy(service, findings := Findings())
            assert findings.problems == []
            worker.stop()
