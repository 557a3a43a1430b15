import time

import pytest
import redis as redis_py

from gradewire.cli.status import _size
from gradewire.ops.admin.safety import check_replication
from gradewire.ops.admin.status import _notices
from gradewire.ops.local.process import LOOPBACK, free_port
from gradewire.store import presence
from tests.ops.commands import gradewire, json_from
from tests.ops.secured import make_topics
from tests.support.rig import Rig, game
from tests.support.service import eventually, made_up_games


def test_status_shows_the_workers_the_pools_and_the_lag(service):
    def status():
        return gradewire(service.env(), "status").stdout

    worker = service.start_worker()
    service.send(made_up_games(30, ("blitz", "rapid")))
    service.drain()
    eventually(lambda: [one for one in service.reader.workers() if not one.problems], "the worker's word")
    found = json_from(service.env(), "status")
    assert [(one["http"], one["problems"]) for one in found["workers"]] == [(worker.http, [])]
    assert {one["worker"] for one in found["partitions"]} == {found["workers"][0]["worker"]}
    assert [(one["pool"], one["system"], one["events"], one["date"]) for one in found["pools"]] == [
        ("blitz", "elo", 15, "2020-01-01T00:00:28Z"),
        ("rapid", "elo", 15, "2020-01-01T00:00:29Z"),
    ]
    assert "Lag: 0 offsets" in status()
    service.send(made_up_games(1_000, start=1_000))
    service.drain()
    blitz, rapid = (one["memory_bytes"] for one in json_from(service.env(), "status")["pools"])
    assert blitz > 5 * rapid > 0

    worker.stop()
    service.send(made_up_games(7, start=2_000))
    stopped = gradewire(service.env(), "status", status=1)
    assert "Lag: 7 offsets" in stopped.stdout
    assert stopped.stderr == "Error: no worker is running\n"
    assert ",1015,1022,7,\n" in gradewire(service.env(), "status", "--format", "csv", status=1).stdout


def test_a_worker_is_seen_while_redis_is_full_and_says_why_it_waits(service, redis, monkeypatch):
    monkeypatch.setattr(presence, "GONE_SECONDS", 2)
    worker = service.start_worker()
    with redis_py.from_url(redis.url) as client:
        client.config_set("maxmemory", "1")
    service.send(made_up_games(1))
    time.sleep(3)

    def problems():
        return [problem for one in service.reader.workers() for problem in one.problems]

    eventually(lambda: "maxmemory" in str(problems()), service.logs)
    assert json_from(service.env(), "status", status=1)["problems"] == ["no worker is ready"]
    service.send(made_up_games(4, start=1))
    eventually(lambda: worker.metric("gradewire_lag") >= 4, service.logs)


def test_corrections_that_cost_far_more_than_the_results_are_named_with_their_remedy():
    rig = Rig()
    rig.send(game("g", "ann", "bob"))
    view = rig.view
    assert list(_notices(view)) == []
    view.status.corrected_rows = 10**7
    assert ["`precision`" in one.notice for one in _notices(view)] == [True]


@pytest.mark.real_kafka
def test_status_names_each_unsafe_setting_and_its_place(service, redis, prefix):
    def unsafe():
        found = json_from(service.env(), "status", status=1)["unsafe"]
        found = [one for one in found if "one replica" not in one["problem"]]
        return sorted(
            (one["subject"], *(place.removeprefix(prefix) for place in one["places"])) for one in found
        )

    make_topics(
        service.admin,
        prefix,
        games={"retention.ms": "86400000"},  # An operator may choose that.
        sessions={"retention.ms": "-1", "cleanup.policy": "compact"},
        lists={"retention.ms": "-1", "max.message.bytes": "100000"},
        official={"cleanup.policy": "compact"},
        rejected={"unclean.leader.election.enable": "true"},
    )
    in_kafka = [("replication", ".rejected"), ("retention", ".grades.official")]
    in_kafka += [("retention", ".lists"), ("retention", ".sessions"), ("size", ".lists")]
    server = f"Redis at {LOOPBACK}:{redis.port}"
    with redis_py.from_url(redis.url) as client:
        client.config_set("maxmemory-policy", "allkeys-lru", "maxmemory", "1")
        assert unsafe() == [("eviction", server), ("memory", server), ("persistence", server), *in_kafka]
        client.config_set("maxmemory-policy", "volatile-lru", "maxmemory", "0", "save", "3600 1")
        assert unsafe() == in_kafka


@pytest.mark.parametrize(
    ("replicas", "lagging", "least", "told"),
    [
        (1, False, "1", ["one replica"]),
        (2, False, "2", ["two replicas"]),
        (3, False, "1", ["min.insync.replicas"]),
        (3, True, "2", ["out of sync"]),
        (3, False, "2", []),
    ],
)
def test_only_three_replicas_of_which_two_must_answer_are_safe(replicas, lagging, least, told):
    problems = [
        problem for _, problem in check_replication(replicas, lagging, {"min.insync.replicas": least})
    ]
    assert all(words in problem for words, problem in zip(told, problems, strict=True))


def test_with_one_server_away_status_says_which_and_shows_the_other(service, redis):
    found = json_from(service.env(kafka=f"{LOOPBACK}:{free_port()}"), "status", status=1)
    assert "Kafka at" in found["problems"][0]
    assert [one["subject"] for one in found["unsafe"]] == ["persistence"]
    redis.kill()
    blind = gradewire(service.env(), "status", status=1)
    assert "Redis at" in blind.stderr
    assert "Pools" not in blind.stdout


def test_a_small_pool_has_its_memory_in_kilobytes():
    assert [_size(bytes_) for bytes_ in (300, 42_000, 1_500_000)] == ["1 kB", "42 kB", "1.5 MB"]
