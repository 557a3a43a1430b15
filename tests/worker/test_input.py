"""What one worker makes of whatever clients send. The tests share it, each with its own pools."""

import json
import random
import uuid

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy
from confluent_kafka import murmur2
from confluent_kafka.admin import NewPartitions

from gradewire.settings import Home
from tests.support.service import Service, eventually, made_up_games, plain_elo

SESSION = {
    "id": "s1",
    "boards": 24,
    "pairs": [{"players": ["ann", "bob"], "score": 60}, {"players": ["cy", None], "score": 40}],
}


@pytest.fixture(scope="module")
def service(kafka, redis_url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("input")
    with Service(kafka.address, redis_url, f"t{uuid.uuid4().hex}", folder, log_format="json") as service:
        service.start_worker()
        yield service


def assert_rated(service, games):
    service.drain()
    published = service.published_grades()
    expected = plain_elo(games)
    assert {key: published[key]["played"] for key in expected} == {key: len(h) for key, h in expected.items()}
    assert [published[key]["grade"] for key in expected] == pytest.approx([h[-1] for h in expected.values()])


def rejected(service, key):
    service.drain()
    return [record for record in service.read(service.topics.rejected) if record.key[: len(key)] == key]


def away_from_home(service, pool):
    count = len(service.partitions(service.topics.games))
    return (murmur2(pool.encode(), count) + 1) % count


@pytest.mark.parametrize("compression", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_input_is_rated(service, compression):
    games = made_up_games(200, [compression])
    service.send(games, producer=service.producer(compression_type=compression))
    assert_rated(service, games)


def test_records_with_no_key_or_on_any_partition_reach_their_pool_and_count_once(service):
    games = made_up_games(90, ["scattered"])
    for partition in range(3):
        service.send(games[partition::3], key=None, partition=partition)
    service.send(games, producer=service.producer(partitioner="consistent_random"))
    assert_rated(service, games)


def test_two_losses_sent_to_different_partitions_both_count(service):
    service.send([{"type": "pool", "pool": "split", "settings": {"k": 20}}])
    service.drain()
    for partition, winner in enumerate("bc"):
        game = {"id": winner, "pool": "split", "player_a": "a", "player_b": winner, "score": 0}
        service.send([game], partition=partition)
    service.drain()
    assert round(service.published_grades()["split/a"]["grade"], 2) == 1480.29


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_a_header_whose_name_is_not_text_stops_nothing(service, compression):
    games = made_up_games(10, [f"headed-{compression}"])
    service.send(games, producer=service.producer(compression_type=compression), headers=[(b"\xff", b"1")])
    assert_rated(service, games)


async def test_a_record_with_no_timestamp_must_say_when_it_was_played(service):
    dated, undated = made_up_games(2, ["timeless"])
    del undated["played_at"]
    async with AIOKafkaProducer(bootstrap_servers=service.settings.kafka) as producer:
        batch = producer.create_batch()
        batch._builder = _DefaultRecordBatchBuilderPy(2, 0, False, -1, -1, -1, 10_000)  # It lets -1 through.
        for game in (dated, undated):
            batch.append(timestamp=-1, key=b"timeless", value=json.dumps(game).encode())
        partition = away_from_home(service, "timeless")
        await (await producer.send_batch(batch, service.topics.games, partition=partition))
    (record,) = rejected(service, b"timeless")
    assert b"give played_at" in record.headers["error"]
    assert_rated(service, [dated])


def test_a_forwarded_game_is_dated_by_its_first_timestamp(service):
    game = {"id": "g", "pool": "undated", "player_a": "ann", "player_b": "bob", "score": 1}
    service.send([game], partition=away_from_home(service, "undated"), timestamp=1_600_000_000_000)
    service.drain()
    assert service.published_grades()["undated/ann"]["at"] == "2020-09-13T12:26:40Z"


def test_grades_go_to_the_partition_that_java_would_choose(service):
    service.send(made_up_games(50, ["placed"]))
    service.drain()
    records = [
        record for record in service.read(service.topics.provisional) if record.key.startswith(b"placed")
    ]
    producer, theirs = service.producer(), {}
    for record in records:
        producer.produce(
            service.topics.lists,
            key=record.key,
            on_delivery=lambda _, m: theirs.update({m.key(): m.partition()}),
        )
    producer.flush()
    assert {record.key: record.partition for record in records} == theirs


@pytest.mark.real_kafka
def test_aborted_input_is_not_rated_and_the_lag_still_reaches_zero(service):
    games = made_up_games(40, ["transactional"])
    producer = service.producer(transactional_id=service.settings.prefix)
    producer.init_transactions()
    for start in range(0, 40, 10):
        producer.begin_transaction()
        service.send(games[start : start + 10], producer=producer)
        producer.abort_transaction() if start % 20 else producer.commit_transaction()
    assert_rated(service, games[:10] + games[20:30])
    eventually(lambda: service.workers[0].metric("gradewire_lag") == 0, "the lag to reach 0")


def test_bad_records_are_rejected_as_received_and_the_stream_goes_on(service):
    games = made_up_games(2, ["mixed"])
    reasons = {
        b"\xff not JSON": "not JSON",
        b"": "empty",
        json.dumps(games[1] | {"id": "nan", "score": float("nan")}).encode(): "score",
        json.dumps(games[1] | {"id": "self", "player_a": "x", "player_b": "x"}).encode(): "both player_a",
        json.dumps(games[0] | {"player_a": "someone else"}).encode(): "revision",
        json.dumps(SESSION | {"type": "session", "pool": "mixed"}).encode(): "rated by games",
    }
    service.send(games[:1])
    service.drain()
    service.send(
        reasons, key="mixed", headers={"trace": b"\x00\xff"}, partition=away_from_home(service, "mixed")
    )
    service.send(games[1:])
    records = rejected(service, b"mixed")
    assert sorted(record.value for record in records) == sorted(reasons)
    inputs = {(one.partition, one.offset): one for one in service.read(service.topics.games)}
    for record in records:
        assert reasons[record.value] in record.headers["error"].decode()
        assert record.headers["origin.topic"].decode() == service.topics.games
        first = inputs[int(record.headers["origin.partition"]), int(record.headers["origin.offset"])]
        assert (first.value, first.headers) == (record.value, {"trace": b"\x00\xff"})
        assert record.headers["trace"] == b"\x00\xff"
        assert "gradewire.forwarded" not in record.headers
    assert service.view("mixed").result_status("self").status == "refused"
    assert_rated(service, games)


def test_a_record_too_large_to_reject_whole_is_cut(service):
    producer = service.producer(compression_type="zstd", message_max_bytes=9_000_000)
    service.send([b"x" * 5_000_000], key="huge", producer=producer)
    (record,) = rejected(service, b"huge")
    assert record.value == b"x" * 100_000
    assert b"limit is 900,000" in record.headers["error"]
    assert b"did not fit" in record.headers["cut"]


def test_a_refused_record_makes_no_pool(service):
    service.send([{"pool": "never", "id": "g"}])
    assert len(rejected(service, b"never")) == 1
    assert not [claim for claim in service.read(service.topics.homes) if claim.json.get("pool") == "never"]


def test_a_typed_result_may_come_on_either_topic_but_an_untyped_one_is_what_its_topic_says(service):
    service.send([SESSION | {"pool": "club", "type": "session"}], kind="games")
    service.drain()
    assert service.reader.home("club").kind == "sessions"
    service.send([SESSION | {"pool": "club", "id": "s2"}], kind="games")
    (record,) = rejected(service, b"club")
    assert b"player_a is missing" in record.headers["error"]
    assert service.published_grades()["club/ann"]["played"] == 24


def test_metrics_count_results_and_name_no_player(service):
    worker = service.workers[0]
    service.drain()
    names = [("gradewire_events_total", {"outcome": outcome}) for outcome in ("rated", "duplicate")]
    names.append(("gradewire_grades_total", {"status": "provisional"}))
    before = [worker.metric(name, **labels) for name, labels in names]
    service.send([{"id": "g", "pool": "counted", "player_a": "zebedee", "player_b": "bob", "score": 1}] * 2)
    service.drain()
    assert [
        worker.metric(name, **labels) - was for (name, labels), was in zip(names, before, strict=True)
    ] == [1, 1, 2]
    for timing in ("input_to_output", "batch", "commit", "store"):
        assert worker.metric(f"gradewire_{timing}_seconds_count") > 0
    assert "zebedee" not in worker.get("/metrics")[1]
    assert worker.get("/healthz") == worker.get("/readyz") == (200, "ok\n")


@pytest.mark.real_kafka
def test_the_log_is_json_and_quiet(service):
    lines = [json.loads(line) for line in service.workers[0].log.read_text().splitlines()]
    assert 0 < len(lines) < 8
    assert {line["level"] for line in lines} == {"info"}


def test_added_partitions_are_served_and_move_no_pool(service):
    names = (f"pool{number}" for number in random.Random(1).sample(range(1000), 1000))
    old, new, *_ = [name for name in names if murmur2(name.encode(), 5) == 4]
    games = made_up_games(20, [old])
    service.send(games[:10])
    service.drain()
    home = service.reader.home(old)
    service.admin.create_partitions([NewPartitions(service.topics.games, 5)])[service.topics.games].result()
    eventually(lambda: len(service.partitions(service.topics.games)) == 5, "the partitions")
    games += made_up_games(10, [new])
    service.send(games[10:])
    assert_rated(service, games)
    assert (service.reader.home(old), service.reader.home(new)) == (home, Home("games", 4))
