"""An upgrade from release 1 itself, which is taken from the project's history."""

import json
import signal

import pytest
from confluent_kafka import murmur2
from redis import Redis

from tests.ops import format_dump
from tests.ops.commands import gradewire
from tests.ops.releases import published as every_record
from tests.ops.releases import run_old, start_new_worker, start_old_worker
from tests.support.service import made_up_games, made_up_history, rigged

pytestmark = [pytest.mark.real_kafka, pytest.mark.needs("git", "tar")]

HISTORIES = {"glicko2": "games", "fide": "games", "ngs": "sessions"}
SMALL_BATCH_LIMIT = "set kafka.batches.BATCH_UNPACKED_BYTES 5000"


def new_in_release_2(tag):
    """Return events that release 1 refuses and release 2 accepts."""
    sides = [{"players": ["p1", "p2"], "place": 1}, {"players": ["p3", "p4"], "place": 2}]
    return [
        {
            "type": "adjust",
            "id": f"adjust-{tag}",
            "pool": "blitz",
            "player": "p1",
            "by": 5,
            "at": "2020-06-01",
        },
        {"type": "match", "id": f"match-{tag}", "pool": "blitz", "played_at": "2021-01-01", "sides": sides},
        {"type": "pool", "id": f"precision-{tag}", "pool": "blitz", "settings": {"precision": 1}},
        {"type": "pool", "id": f"system-{tag}", "pool": f"teams-{tag}", "system": "weng-lin"},
    ]


def send_both_ways(service, tag):
    """Send events both straight to the pool's home, and through the other partition."""
    home = murmur2(b"blitz", 2)
    service.send(new_in_release_2(f"{tag}-home"), partition=home)
    service.send(new_in_release_2(f"{tag}-away"), partition=1 - home)
    service.drain()


def rejected_ids(service):
    return [json.loads(record.value).get("id") for record in service.read(service.topics.rejected)]


def tables(service):
    """Release 1 finished corrections at the end of a batch, so how it announced one depends on the batch."""
    grades = service.stored_grades()
    for grade in grades.values():
        if grade["pool"] in HISTORIES:
            del grade["version"], grade["previous"], grade["cause"]
    return format_dump.answers(service) | grades


@pytest.mark.parametrize("has_redis", [True, False], ids=["with its Redis", "from Kafka alone"])
def test_release_1s_store_opens_whole_and_each_record_keeps_its_verdict(service, redis, has_redis):
    old_worker = start_old_worker(service, 1)
    service.send(
        [one | {"weight": 2, "sides": []} for one in made_up_games(100)],
        producer=service.producer(compression_type="zstd", linger_ms=100),
    )
    for system, kind in HISTORIES.items():
        service.send(made_up_history(system, system, seed=1), kind)
    service.send([made_up_games(1)[0] | {"id": "time-old-number", "played_at": 1_600_000_000}])
    send_both_ways(service, "old")
    old_worker.stop()
    assert sum("-old-" in str(id_) for id_ in rejected_ids(service)) == 9
    published = service.published_grades()
    from_release_1 = tables(service)

    if not has_redis:
        Redis.from_url(redis.url).flushall()
    killed = start_new_worker(service, rigged(SMALL_BATCH_LIMIT, "die copy 3"), wait=False)
    assert killed.wait_exit() == -signal.SIGKILL
    worker = start_new_worker(service, rigged(SMALL_BATCH_LIMIT))
    assert tables(service) == from_release_1
    assert service.published_grades() == published
    assert "upgrade it" in run_old(service, 1, "export", "blitz").stderr

    send_both_ways(service, "new")
    assert [one for one in service.read(service.topics.rejected) if b"-new-" in one.value] == []
    assert service.stored_grades()["blitz/p3"]["played"] == published["blitz/p3"]["played"] + 2
    upgraded, topics = tables(service), every_record(service)
    Redis.from_url(redis.url).flushall()
    service.drain()
    assert tables(service) == upgraded
    assert every_record(service) == topics
    for pool in ("blitz", *HISTORIES):
        gradewire(service.env(), "verify", pool)
    exported = gradewire(service.env(), "export", "blitz", "--events").stdout
    assert ("-old-" in exported, "-new-" in exported) == (False, True)

    worker.stop()
    old_worker = start_old_worker(service, 1, wait=False)
    assert old_worker.wait_exit() == 1
    assert "upgrade it" in old_worker.log_tail(1)


def test_refusals_stand_though_the_offsets_and_the_tables_were_lost_before_the_upgrade(service, redis):
    old_worker = start_old_worker(service, 1)
    service.send(made_up_games(20))
    service.drain()
    send_both_ways(service, "old")
    old_worker.stop()
    before = format_dump.answers(service)["blitz"]
    service.lose_offsets()
    Redis.from_url(redis.url).flushall()
    start_new_worker(service)
    service.drain()
    assert format_dump.answers(service)["blitz"] == before
