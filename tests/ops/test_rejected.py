import asyncio
import json
import time
from datetime import UTC, datetime

import pytest

from gradewire.kafka.rejected import Rejection, newest_rejections
from gradewire.ops.admin.mending import as_lines
from tests.ops.commands import gradewire, json_from
from tests.ops.secured import make_topics

SENT_AT_MS = 1_700_000_000_000
GAME = {"pool": "blitz", "player_a": "ann", "player_b": "bob", "score": 1}


def test_rejected_records_are_listed_mended_and_sent_again(service, tmp_path):
    env = service.env()
    service.start_worker(auto_create_pools=False)
    assert "no rejected records" in gradewire(env, "rejected").stderr
    early, wrong = GAME | {"id": "early"}, GAME | {"id": "wrong\x1b[2J", "score": 7}
    garbage = b'{"pool":\n\xff\x1b[2J'
    for record in (early, wrong, wrong, garbage):
        service.send([record], key="blitz", timestamp=SENT_AT_MS)
        service.drain()

    listed = json_from(env, "rejected")
    assert [one["id"] for one in listed] == [None, wrong["id"], wrong["id"], "early"]
    assert [one["origin"].split(":")[::2] for one in listed] == [[service.topics.games, n] for n in "3210"]
    assert "send a pool event" in listed[3]["reason"]
    assert json.loads(listed[3]["record"]) == early
    assert len(json_from(env, "rejected", "--pool", "blitz")) == 3
    assert "\x1b" not in gradewire(env, "rejected").stdout

    *lines, not_json = gradewire(env, "rejected", "--events").stdout.splitlines()
    defaults = {"type": "game", "played_at": "2023-11-14T22:13:20Z"}
    assert list(map(json.loads, lines)) == [early | defaults, wrong | defaults]
    assert not_json == '{"pool": \ufffd [2J'

    service.send([{"type": "pool", "pool": "blitz", "system": "elo"}])
    service.drain()
    (tmp_path / "mend.jsonl").write_text("\n".join(lines).replace('"score": 7', '"score": 0'))
    gradewire(env, "send", tmp_path / "mend.jsonl")
    assert service.stored_grades()["blitz/ann"]["played"] == 2
    assert [one["mended"] for one in json_from(env, "rejected")] == [False, True, True, True]
    assert gradewire(env, "rejected", "--events").stdout.splitlines() == [not_json]


@pytest.mark.real_kafka
def test_the_newest_committed_rejections_come_first_from_all_partitions(service, prefix):
    def write(numbers):
        for number in numbers:
            value = json.dumps({"pool": "rare" if number < 2 else "blitz", "id": number})
            producer.produce(service.topics.rejected, value, partition=number % 2, timestamp=now_ms + number)
        producer.flush(60)

    def newest(*arguments):
        return [int(one.id) for one in asyncio.run(newest_rejections(service.settings, *arguments))]

    make_topics(service.admin, prefix)
    producer, now_ms = service.producer(transactional_id=prefix), time.time_ns() // 1_000_000 - 60_000
    producer.init_transactions(60)
    for numbers, end in [
        (range(5_000), producer.commit_transaction),
        (range(5_000, 5_100), producer.abort_transaction),
    ]:
        producer.begin_transaction()
        write(numbers)
        end(60)
    producer.begin_transaction()
    write(range(6_000, 6_010))
    assert newest(3) == [4_999, 4_998, 4_997]
    assert newest(2_500) == list(range(4_999, 2_499, -1))
    assert newest(10, "rare") == [1, 0]
    producer.abort_transaction(60)


@pytest.mark.parametrize("type_", [{}, {"type": "match"}])
def test_a_rejected_match_is_written_as_a_match_with_the_time_that_it_was_sent(type_):
    match = {"pool": "padel", "id": "m1", "sides": []} | type_
    sent, value = datetime(2026, 1, 5, tzinfo=UTC), json.dumps(match).encode()
    (line,) = as_lines([Rejection(sent, "", "gradewire.games:0:7", sent, None, value, False, "padel", "m1")])
    assert json.loads(line) == match | {"type": "match", "played_at": "2026-01-05T00:00:00Z"}
