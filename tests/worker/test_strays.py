"""librdkafka's default partitioner differs from ours, so a worker forwards most pools' records."""

import json
from dataclasses import replace
from itertools import count
from zlib import crc32

import pytest
from confluent_kafka import Producer, murmur2

from tests.api.served import TOKEN, TRUSTED, served
from tests.ops.commands import gradewire
from tests.support.rig import game

pytestmark = pytest.mark.real_kafka


def test_an_officers_event_follows_the_results_that_were_acknowledged_before_it(service, tmp_path):
    names = (f"pool{number}" for number in count())
    strays = (name for name in names if crc32(name.encode()) % 2 != murmur2(name.encode(), 2))
    listed, erased, deleted = pools = next(strays), next(strays), next(strays)
    worker = service.start_worker()
    service.send([{"type": "pool", "pool": pool, "settings": {"official_games": 1}} for pool in pools])
    service.drain()
    worker.stop()

    site = Producer({"bootstrap.servers": service.settings.kafka})
    for pool in pools:
        games = [game(f"g{number}", "ann", "zed") for number in range(10)]
        for event in *games, {"type": "player", "player": "zed", "name": "Zed"}, game("bad", "ann", "ann"):
            site.produce(service.topics.games, json.dumps(event | {"pool": pool}), pool)
    assert site.flush(30) == 0
    with served(replace(service.settings, token=TOKEN)) as api:
        for event in (
            {"type": "publish", "pool": listed, "until": "2026-02-01"},
            {"type": "tick", "pool": erased, "at": "2026-02-01"},
            {"type": "erase", "pool": erased, "player": "zed"},
        ):
            api.post("/v1/events", json=event, headers=TRUSTED).raise_for_status()
        (deletion := tmp_path / "delete.jsonl").write_text(json.dumps({"type": "delete", "pool": deleted}))
        gradewire(service.env(), "send", deletion, "--wait", "0", status=None)
        worker = service.start_worker()
        service.drain()

        rows = api.get(f"/v1/pools/{listed}/lists/latest").json()["items"]
        assert [(row["player"], row["played"]) for row in rows] == [("ann", 10), ("zed", 10)]
        assert {one.id: one.current.played for one in service.view(erased).players()} == {
            "ann": 10,
            "erased-1": 10,
        }
        assert api.get(f"/v1/pools/{deleted}", headers=TRUSTED).status_code == 404
    assert len(service.read(service.topics.rejected)) == len(pools)
    assert worker.metric("gradewire_events_total", outcome="forwarded") == 12 * len(pools)
