"""Corrections through real Kafka and Redis."""

import signal

import pytest
from confluent_kafka import murmur2
from redis import Redis

from tests.ops.commands import json_from, wait_for_a_ready_worker
from tests.support.service import assert_grades_are_those_of, eventually, made_up_games, rigged

pytestmark = pytest.mark.real_kafka

SMALL_CHUNKS = "set store.chunks.CHUNK_VALUES 2000"
TINY_STEPS = [
    f"set engine.jobs.scheduler.{name} 1"
    for name in ("ROWS_AT_ONCE", "BUSY_ROWS", "IDLE_ROWS", "ROWS_FOR_A_RECORD")
]


def k_factors(service):
    return {grade["details"]["k"] for grade in service.stored_grades().values()}


def notices(service):
    wait_for_a_ready_worker(service.env())
    return {one["subject"]: one["notice"] for one in json_from(service.env(), "status")["notices"]}


def test_during_a_long_step_the_worker_keeps_its_place_and_serves_its_other_partitions(service, tmp_path):
    other = next(name for name in "abcdefgh" if murmur2(name.encode(), 2) != murmur2(b"blitz", 2))
    toiling = tmp_path / "toiling"
    toiling.touch()
    in_the_background = [
        f"set engine.jobs.scheduler.{rows} 0" for rows in ("ROWS_AT_ONCE", "ROWS_FOR_A_RECORD")
    ]
    often = (
        "set worker.feed.OFFER_AGAIN_SECONDS 0"  # Repeated offers of one fetch must not occupy every agent.
    )
    worker = service.start_worker(rigged(f"toil {toiling}", often, *in_the_background))
    service.send(made_up_games(20))
    service.drain()
    members = service.admin.describe_consumer_groups
    group = service.settings.group
    (member,) = members([group])[group].result().members
    takeovers = worker.metric("gradewire_takeovers_total")

    service.send([{"type": "pool", "pool": "blitz", "settings": {"k": 16}}])
    eventually(lambda: service.view("blitz").correcting, service.logs)
    service.send(made_up_games(21)[20:])
    longer_than_a_session = service.settings.session_timeout + 1
    eventually(lambda: worker.metric("gradewire_stalled_seconds") > longer_than_a_session, service.logs)
    service.send(made_up_games(1, [other]))
    eventually(lambda: service.reader.pool(other) and service.view(other), service.logs)
    assert [one.member_id for one in members([group])[group].result().members] == [member.member_id]
    assert worker.get("/healthz")[0] == worker.get("/readyz")[0] == 200

    toiling.unlink()
    service.drain()
    assert service.view("blitz").rule.settings.k == 16
    assert worker.metric("gradewire_takeovers_total") == takeovers


def test_a_correction_in_staged_steps_comes_out_whole_whenever_its_worker_dies(service, redis):
    games = made_up_games(3_000, players=1_000)
    worker = service.start_worker()
    service.send(games)
    service.drain()
    worker.stop()
    service.send([{"type": "pool", "pool": "blitz", "settings": {"k": 16}}])

    client = Redis.from_url(redis.url)
    for step in ("stage", "apply"):
        doomed = rigged("set store.chunks.CHUNK_VALUES 200", f"die {step} 2")
        assert service.start_worker(doomed, wait=False).wait_exit() == -signal.SIGKILL
        assert client.keys("*:staged")
    service.start_worker(rigged(SMALL_CHUNKS))
    service.drain()
    assert not client.keys("*:staged")
    assert k_factors(service) == {16}
    assert service.stored_grades() == service.published_grades()

    service.send([{"type": "pool", "pool": "blitz", "settings": {"k": 32}}])
    service.drain()
    assert_grades_are_those_of(service, games)


def test_a_correction_goes_on_after_a_restore_and_puts_nothing_on_the_input_topic(service, redis):
    games = made_up_games(300)
    worker = service.start_worker(rigged(*TINY_STEPS, "during correction die store 5"))
    service.send([*games, {"type": "void", "pool": "blitz", "id": "g0"}])
    assert worker.wait_exit() == -signal.SIGKILL
    Redis.from_url(redis.url).flushall()
    service.start_worker()
    service.drain()
    assert_grades_are_those_of(service, games[1:])
    assert len(service.read(service.topics.games)) == 301


def test_an_operator_sees_a_correction_that_goes_on_and_a_pool_that_is_set_aside(service):
    worker = service.start_worker(
        rigged(*TINY_STEPS, "fail-on g5000", "set worker.pool_gauges.ROUND_SECONDS 1")
    )
    service.send(made_up_games(5_000))
    service.drain()
    assert (notices(service), worker.metric("gradewire_correcting_seconds")) == ({}, 0)

    service.send([{"type": "void", "pool": "blitz", "id": "g0"}, *made_up_games(2, ["broken"], start=5_000)])
    eventually(lambda: worker.metric("gradewire_pools_set_aside") == 1, service.logs)
    eventually(lambda: worker.metric("gradewire_correcting_seconds") > 0, service.logs)
    seen = notices(service)
    assert "% done" in seen["correcting"]
    assert "ZeroDivisionError" in seen["set_aside"]
    assert "Pool broken is set aside" in worker.log.read_text()

    service.send([{"type": "void", "pool": "broken", "id": "g5000"}])
    eventually(lambda: worker.metric("gradewire_pools_set_aside") == 0, service.logs)
    eventually(lambda: any(key.startswith("broken/") for key in service.published_grades()), service.logs)
