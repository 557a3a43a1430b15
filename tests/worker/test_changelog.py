"""Redis is a copy of the changelog, so the input may expire and an erasure can reach every file."""

import json
import time

import pytest
from confluent_kafka.admin import NewPartitions, NewTopic
from redis import Redis

from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.topics import correct_topics, ensure_topics
from gradewire.ops.local.kafka import Kafka
from tests.api.served import served
from tests.faults.stages import BUSY_CLEANER
from tests.ops import format_dump
from tests.ops.commands import gradewire, json_from
from tests.ops.releases import published
from tests.support.checker import Findings, check_redis_is_a_copy
from tests.support.rig import game
from tests.support.service import (
    Service,
    assert_grades_are_those_of,
    eventually,
    made_up_games,
    made_up_history,
    rigged,
)

pytestmark = pytest.mark.real_kafka

SMALL_READS = "set kafka.changelog._RECORDS_A_READ 20", "set kafka.scanning._RECORDS_A_POLL 20"


def wipe(service):
    Redis.from_url(service.settings.redis).flushall()


def test_with_no_input_and_no_redis_everything_comes_back_and_every_command_works(service, second, tmp_path):
    games, env = made_up_games(200), service.env()
    service.start_worker()
    service.send([*games, *made_up_history("fide", "fide", seed=1)])
    service.send(made_up_history("ngs", "ngs", seed=1), "sessions")
    service.drain()
    answers, before = format_dump.answers(service), published(service)

    service.expire_input()
    wipe(service)
    service.drain()
    assert (format_dump.answers(service), published(service)) == (answers, before)
    check_redis_is_a_copy(service, findings := Findings())
    assert findings.problems == []

    service.send([{"type": "void", "pool": "blitz", "id": "g0"}])
    service.drain()
    assert [pool["changed"] for pool in json_from(env, "rebuild")] == [0, 0, 0]
    for pool in answers:
        gradewire(env, "verify", pool)
    exported = gradewire(env, "export", "blitz", "--events")
    assert "come from its tables" in exported.stderr
    gradewire(env, "copy", second.settings.prefix, "--partitions", 2)
    second.start_worker()
    second.send([json.loads(line) | {"pool": "sent"} for line in exported.stdout.splitlines()])
    second.drain()
    copied = format_dump.answers(second)
    assert copied.pop("sent")["grades"] == copied["blitz"]["grades"] != answers["blitz"]["grades"]
    assert copied == format_dump.answers(service)


def test_the_api_serves_no_grade_while_its_partition_is_being_restored(service):
    worker, games = service.start_worker(), made_up_games(100)
    service.send(games)
    service.drain()
    worker.stop()
    wipe(service)
    worker = service.start_worker(rigged(*SMALL_READS, "freeze restore 6"), wait=False)
    eventually(lambda: "SIGSTOP" in worker.log_tail(), service.logs)
    with served(service.settings) as api:
        for path in "/v1/pools/blitz/players/p1", "/v1/pools/blitz/leaderboard", "/pools/blitz":
            answer = api.get(path)
            assert (answer.status_code, "being restored" in answer.text) == (503, True)
        assert api.get("/v1/pools").json()["items"] == []
        worker.kill()
        service.start_worker()
        assert api.get("/v1/pools/blitz/players/p1").status_code == 200
    assert_grades_are_those_of(service, games)


def test_a_row_that_is_too_large_for_a_record_is_restored_and_leaves_no_pieces_behind(service):
    sides = [
        {"players": [f"{side}-{seat}-{'x' * 200}" for seat in range(10)], "place": side}
        for side in range(300)
    ]
    matches = [{"type": "match", "pool": "big", "id": f"m{number}", "sides": sides} for number in range(3)]
    service.start_worker()
    service.send(matches)
    service.drain()
    journal = service.reader.pool("big").table("journal")
    assert len(journal[b"0"]) > 1_500_000
    wipe(service)
    service.drain()
    assert service.reader.pool("big").table("journal") == journal

    service.send([{"type": "delete", "pool": "big"}])
    service.drain()
    last = {one.key: one.value for one in service.read(service.topics.games_changelog)}
    assert {key for key, value in last.items() if value is not None} == {b"checkpoint", b"big:pool\0meta"}


def test_a_partition_that_is_added_to_the_input_gets_its_changelog(service):
    service.start_worker()
    service.admin.create_partitions([NewPartitions(service.topics.games, 5)])[service.topics.games].result()
    games = made_up_games(40, [f"pool-{number}" for number in range(20)])
    eventually(lambda: len(service.partitions(service.topics.games_changelog)) == 5, service.logs)
    service.send(games)
    service.drain()
    assert max(home.partition for home in service.reader.pools().values()) > 1
    assert_grades_are_those_of(service, games)


def test_a_changelog_that_would_keep_every_old_row_is_made_compacted(service):
    topic = NewTopic(service.topics.games_changelog, 1, config={"retention.ms": "-1"})
    service.admin.create_topics([topic])[topic.topic].result()
    with KafkaCluster(service.settings) as kafka:
        ensure_topics(kafka)
        assert correct_topics(kafka)[topic.topic].values["cleanup.policy"] == "compact"


def test_a_damaged_batch_of_the_changelog_is_not_passed_over(service, kafka, tmp_path):
    if not hasattr(kafka, "folder"):
        pytest.skip("left out: the broker's files are not here")
    worker = service.start_worker()
    service.send(made_up_games(5))
    service.drain()
    worker.stop()
    partition = f"{service.topics.games_changelog}-{service.reader.home('blitz').partition}"
    (segment,) = kafka.folder.rglob(f"{partition}/*.log")
    with segment.open("r+b") as file:
        file.seek(file.read().index(b"blitz:"))
        file.write(b"B")
    assert "damaged batch" in gradewire(service.env(), "backup", tmp_path / "backup", status=1).stderr

    wipe(service)
    worker = service.start_worker(wait=False)
    eventually(lambda: "damaged batch" in worker.log_tail(), service.logs)
    assert not worker.is_ready()


def files_with(words, *folders):
    found = []
    for path in (path for folder in folders for path in folder.rglob("*")):
        try:
            if path.is_file() and any(word in path.read_bytes().lower() for word in words):
                found.append(path)
        except FileNotFoundError:  # The server has just removed it.
            continue
    return found


def test_an_erased_player_leaves_every_file_of_kafka_and_redis(redis, prefix, tmp_path):
    words, publish = (b"zelda", b"quixote"), {"type": "publish", "until": "2026-03-01"}
    events = [
        {"type": "pool", "keep_days": 30, "settings": {"official_games": 2}},
        {"type": "player", "player": "zelda", "name": "Zelda Quixote"},
        *(game(f"old{day}", "zelda", "bob", day=f"2026-01-{day:02}") for day in range(1, 20)),
        game("open", "zelda", "bob", day="2026-02-27"),
        game("refused", "zelda", "zelda"),
        publish,
        game("open", "zelda", "bob", 0, day="2026-02-27", revision=1),
        publish,
    ]
    config = BUSY_CLEANER | {"log.retention.check.interval.ms": "300", "log.initial.task.delay.ms": "0"}
    with (
        Kafka(tmp_path / "kafka", config=config | {"log.segment.delete.delay.ms": "0"}) as kafka,
        Service(kafka.address, redis.url, prefix, tmp_path, partitions=2) as service,
    ):
        service.start_worker(rigged("set worker.server_watch.SETTINGS_SECONDS 1"))
        service.send([event | {"pool": "club"} for event in events])
        service.drain()
        assert service.view("club").pool_state.meta.removed_until
        assert b"zelda" in service.read(service.topics.lists)[-1].value
        gradewire(service.env(), "erase", "club", "zelda", "--yes")
        topics, grades = service.topics, service.published_grades()
        assert len(files_with(words, kafka.folder / "data")) >= 6

        for topic in topics.games, topics.rejected:
            service.set_topic(topic, "retention.ms", "1000")
        service.compact_soon(topics.official, topics.provisional, topics.lists, topics.games_changelog)

        def left():
            time.sleep(0.5)
            return files_with(words, kafka.folder / "data", redis.folder)

        eventually(lambda: not left(), left, timeout=120)
        wipe(service)
        service.drain()
        assert service.stored_grades() == service.published_grades() == grades
        assert [notice.json["edition"] for notice in service.read(topics.lists)] == [1, 2]
