"""Corrections through real Kafka and Redis."""

import signal
import threading
import time

import pytest
from confluent_kafka import murmur2
from redis import Redis

from gradewire.queries.snapshot import consistently
from tests.support.service import assert_grades_are_those_of, eventually, made_up_games, rigged

pytestmark = pytest.mark.real_kafka

SMALL_CHUNKS = "set store.chunks.CHUNK_VALUES 2000"


def k_factors(service):
    """Those behind the grades that one reading of the pool gives."""
    tables = service.reader.pool("blitz")
    players = consistently(tables, lambda: service.view("blitz").players())
    return {player.current.details["k"] for player in players}


def test_during_a_long_re_rate_the_worker_keeps_its_place_and_readers_never_see_a_mix(service, tmp_path):
    other = next(name for name in "abcdefgh" if murmur2(name.encode(), 2) != murmur2(b"blitz", 2))
    toiling = tmp_path / "toiling"
    toiling.touch()
    worker = service.start_worker(rigged(f"toil {toiling}", SMALL_CHUNKS))
    service.send(made_up_games(2_000, players=1_000))
    service.drain()
    members = service.admin.describe_consumer_groups
    group = service.settings.group
    (member,) = members([group])[group].result().members
    takeovers = worker.metric("gradewire_takeovers_total")

    service.send([{"type": "pool", "pool": "blitz", "settings": {"k": 16}}])
    longer_than_a_session = service.settings.session_timeout + 1
    eventually(lambda: worker.metric("gradewire_stalled_seconds") > longer_than_a_session, service.logs)
    service.send(made_up_games(1, [other]))
    eventually(lambda: service.reader.pool(other) and service.view(other), service.logs)
    assert [one.member_id for one in members([group])[group].result().members] == [member.member_id]
    assert worker.get("/healthz")[0] == worker.get("/readyz")[0] == 200

    seen = [k_factors(service)]
    toiling.unlink()
    eventually(lambda: seen.append(k_factors(service)) or 16 in seen[-1], service.logs)
    assert seen == [{32}] * (len(seen) - 1) + [{16}]
    assert worker.metric("gradewire_takeovers_total") == takeovers


def test_a_staged_re_rate_is_published_once_and_stored_whole_whenever_its_worker_dies(service, redis):
    games = made_up_games(3_000, players=1_000)
    worker = service.start_worker()
    service.send(games)
    service.drain()
    worker.stop()
    service.send([{"type": "pool", "pool": "blitz", "settings": {"k": 16}}])

    client = Redis.from_url(redis.url)
    for step in ("stage", "apply"):
        doomed = rigged(SMALL_CHUNKS, f"die {step} 2")
        assert service.start_worker(doomed, wait=False).wait_exit() == -signal.SIGKILL
        assert client.keys("*:staged")
    read = []
    reading = threading.Thread(target=lambda: read.append(service.stored_grades()))
    reading.start()
    time.sleep(0.3)
    assert not read

    service.start_worker()
    reading.join()
    assert read == [service.stored_grades()]
    assert not client.keys("*:staged")
    assert {grade["details"]["k"] for grade in read[0].values()} == {16}
    re_rated = [
        [
            record.json["grade"]
            for record in records
            if record.value and record.json["cause"]["type"] == "pool"
        ]
        for records in service.updates().values()
    ]
    assert sorted(re_rated) == sorted([grade["grade"]] for grade in read[0].values())

    service.send([{"type": "pool", "pool": "blitz", "settings": {"k": 32}}])
    service.drain()
    assert_grades_are_those_of(service, games)
