import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis as redis_py

from gradewire.queries.verify import verify
from gradewire.store.keys import Keys
from tests.ops.commands import gradewire, json_from
from tests.support.service import (
    assert_each_update_came_once,
    assert_grades_are_those_of,
    eventually,
    made_up_games,
    plain_elo,
)

pytestmark = pytest.mark.real_kafka

# A release whose Elo has the wrong curve, and makes grades official too soon.
FAULTY_RELEASE = """
from gradewire.cli.worker import worker
from gradewire.systems.elo.rule import Elo
right = Elo.__init__
faults = {"curve": "normal", "official_games": 2}
Elo.__init__ = lambda self, settings: right(self, settings.model_copy(update=faults))
worker([])
"""


def official(service):
    last = {record.key: record.value for record in service.read(service.topics.official)}
    return {key for key, grade in last.items() if grade}


def resent(service):
    updates = service.updates().items()
    return {
        key
        for key, records in updates
        if any(r.value and r.json["cause"]["type"] == "resend" for r in records)
    }


def test_a_rebuild_publishes_the_grades_that_a_corrected_rule_changes_and_no_others(service):
    games = made_up_games(1_500, players=700)
    draw = {"player_a": "ann", "player_b": "bob", "score": 0.5}  # Neither fault changes their grades.
    games += [game | draw for game in made_up_games(20, start=len(games))]
    faulty = service.start_worker(("-c", FAULTY_RELEASE))
    service.send(games)
    service.drain()
    wrong = service.published_grades()
    assert len(official(service)) > 100
    faulty.stop()
    service.start_worker()

    (rebuilt,) = json_from(service.env(), "rebuild")

    assert_grades_are_those_of(service, games)
    assert verify(service.view("blitz")).differences == []
    right = service.published_grades()
    assert official(service) == {b"blitz/ann", b"blitz/bob"}
    changed = {key for key in right if right[key] != wrong[key]}
    assert resent(service) == changed
    assert "blitz/ann" not in changed
    assert all(right[key]["version"] > wrong[key]["version"] for key in changed)
    assert rebuilt == {"pool": "blitz", "players": len(right), "changed": len(changed)}
    assert json_from(service.env(), "rebuild")[0]["changed"] == 0


def test_a_rebuild_mends_damaged_tables_in_silence_and_loses_nothing_that_arrives_meanwhile(service, redis):
    pools = ("blitz", "rapid", "bullet")
    games = made_up_games(600, pools)
    service.start_worker()
    service.send(games)
    service.drain()
    keys = Keys(service.settings.prefix, service.reader.home("blitz"))
    with redis_py.from_url(redis.url) as client:
        client.delete(keys.part("blitz", "heads"))
        client.srem(keys.pools, "blitz")
        client.set("another program's", 1)
        assert [one["changed"] for one in json_from(service.env(), "rebuild")] == [0, 0, 0]
        assert client.get("another program's") == b"1"
    assert_each_update_came_once(service, games)

    producer = service.producer()
    with ThreadPoolExecutor() as threads:
        rebuilding = threads.submit(gradewire, service.env(), "rebuild")
        while not rebuilding.done():
            games += made_up_games(3, pools, start=len(games))
            service.send(games[-3:], producer=producer)
        rebuilding.result()
    service.drain()
    assert_grades_are_those_of(service, games)
    rated = {
        key: [r.json["grade"] for r in records if r.value and r.json["cause"]["type"] == "game"]
        for key, records in service.updates().items()
    }
    assert rated == {key: pytest.approx(history) for key, history in plain_elo(games).items()}


def test_a_rebuild_replaces_grades_that_something_else_put_on_the_topics(service):
    games = made_up_games(1_500, players=700)
    service.start_worker()
    service.send(games)
    service.drain()
    producer, right = service.producer(), service.published_grades()
    for key, grade in [*right.items(), ("blitz/stranger", right["blitz/p0"])]:
        producer.produce(service.topics.provisional, json.dumps(grade | {"grade": 1.0}), key)
    assert producer.flush(60) == 0
    assert (
        json_from(service.env(), "rebuild")[0]["changed"] == len(right) + 1 > 500
    )  # More players than fit in one `resend` event.
    assert_grades_are_those_of(service, games)


def test_tables_that_kafka_cannot_give_back_are_not_touched(service):
    assert "no worker is running" in gradewire(service.env(), "rebuild", status=1).stderr
    service.start_worker()
    games = made_up_games(20)
    service.send(games)
    service.drain()
    eventually(service.reader.workers, "the worker to say that it runs")
    service.cut_changelog_short("blitz")
    assert "was cut short or made anew" in gradewire(service.env(), "rebuild", status=1).stderr
    assert_grades_are_those_of(service, games)
