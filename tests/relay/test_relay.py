"""The relay on a real broker."""

import json

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewTopic

from gradewire.events.times import parse_time
from tests.cli.running import Runner
from tests.support.service import Service, assert_each_update_came_once, eventually, made_up_games

pytestmark = pytest.mark.real_kafka

# With no id and no time, so each comes from the record's place and timestamp.
MAPPING = """
[[event]]
filter = "kind == 'game'"
pool = "speed"
player_a = "white"
player_b = "black"
score = "score"
"""

# A relay that is killed once Kafka has its third batch, and before it commits that batch's offsets.
KILLED_BEFORE_A_COMMIT = """
import itertools, os, signal
from gradewire.cli.main import main
from gradewire.relay.forwarding import Forwarder

forward, batches = Forwarder.forward, itertools.count(1)

def forward_and_die(*arguments):
    counts = forward(*arguments)
    if next(batches) == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    return counts

Forwarder.forward = forward_and_die
main()
"""

# A relay whose first two fetches of Ann's game are damaged on the way, and which unpacks only small batches.
WITH_BAD_BATCHES = """
import itertools
from gradewire.cli.main import main
from gradewire.kafka import batches

begin, fetches = batches.CheckedBatches.__init__, itertools.count(1)

def begin_with_damage(self, data):
    is_damaged = data and b'"white": "ann"' in data and next(fetches) <= 2
    begin(self, data.replace(b"ann", b"amn") if is_damaged else data)

batches.CheckedBatches.__init__, batches.BATCH_UNPACKED_BYTES = begin_with_damage, 100_000
main()
"""


def test_a_killed_relay_neither_loses_a_game_nor_counts_one_twice(kafka, redis_url, prefix, tmp_path):
    topic, games = f"{prefix}-site", made_up_games(7_500, pools=("blitz", "rapid"))
    (tmp_path / "map.toml").write_text(MAPPING)
    relay = ("relay", "--from", topic, "--map", tmp_path / "map.toml")
    with Service(kafka.address, redis_url, prefix, tmp_path, partitions=2) as service:
        keeps_old_games = {"retention.ms": "-1"}  # Their timestamps are years old.
        service.admin.create_topics([NewTopic(topic, 3, config=keeps_old_games)])[topic].result()
        producer = service.producer()

        def write(value, partition=0, **record):
            producer.produce(topic, value and json.dumps(value), partition=partition, **record)

        for number, game in enumerate(games):
            fields = {"white": game["player_a"], "black": game["player_b"], "score": game["score"]}
            at_ms = parse_time(game["played_at"]) // 1000
            write({"kind": "game", "speed": game["pool"]} | fields, number % 3, timestamp=at_ms)
        assert producer.flush(60) == 0
        service.start_worker()
        assert service.start_worker(("-c", KILLED_BEFORE_A_COMMIT, *relay), wait=False).wait_exit() == -9
        assert 0 < len(service.read(service.topics.games)) < len(games)

        second = service.start_worker(("-m", "gradewire", *relay))
        for odd in {"kind": "chat"}, None, {"kind": "game", "speed": "blitz", "white": "ann", "black": "bob"}:
            write(odd)
        assert producer.flush(60) == 0
        eventually(lambda: second.metric("gradewire_relay_records_total", outcome="rejected"), service.logs)
        eventually(lambda: second.metric("gradewire_relay_lag") == 0, service.logs)
        service.drain()

        assert len(service.read(service.topics.games)) > len(games)  # One batch was sent twice.
        assert_each_update_came_once(service, games)  # And in order, though it came from three partitions.
        assert 0 < second.metric("gradewire_relay_records_total", outcome="relayed") < len(games)
        assert second.metric("gradewire_relay_records_total", outcome="filtered") == 2
        run = Runner(service.env())
        (rejected,) = run.json("rejected")
        assert (rejected["reason"], rejected["origin"]) == ("score is missing", f"{topic}:0:2502")
        assert "partition 0, offset 2502: score is missing" in run(*relay, "--dry-run", code=1).stderr
        second.stop()
        assert "The relay has stopped" in second.log.read_text()

        # The relay must not silently skip records that were deleted while it was stopped.
        for _ in range(2):
            write({"kind": "chat"})
        assert producer.flush(60) == 0
        for answer in service.admin.delete_records([TopicPartition(topic, 0, 2504)]).values():
            answer.result()
        third = service.start_worker(("-m", "gradewire", *relay), wait=False)
        assert third.wait_exit() == 1
        assert "records were deleted before they were relayed" in third.log.read_text()
        assert "Traceback" not in service.logs()


def test_a_damaged_batch_is_fetched_again_and_an_oversized_one_is_rejected_as_such(
    kafka, redis_url, prefix, tmp_path
):
    topic, game = f"{prefix}-site", {"kind": "game", "speed": "blitz", "black": "bob", "score": 1}
    (tmp_path / "map.toml").write_text(MAPPING)
    with Service(kafka.address, redis_url, prefix, tmp_path, partitions=1) as service:
        service.admin.create_topics([NewTopic(topic, 1)])[topic].result()
        for codec, white in ("none", "ann"), ("gzip", "x" * 200_000), ("none", "cy"):
            producer = service.producer(compression_type=codec)
            producer.produce(topic, json.dumps(game | {"white": white}))
            assert producer.flush(60) == 0
        service.start_worker()
        command = ("-c", WITH_BAD_BATCHES, "relay", "--from", topic, "--map", tmp_path / "map.toml")
        relay = service.start_worker(command, wait=False)
        eventually(
            lambda: relay.is_ready() and relay.metric("gradewire_relay_records_total") == 3, service.logs
        )

        assert [one.json["player_a"] for one in service.read(service.topics.games)] == ["ann", "cy"]
        (rejected,) = service.read(service.topics.rejected)
        assert b"a whole compressed batch, which unpacks to over 100,000 bytes" in rejected.headers["error"]
        assert relay.log.read_text().count("Kafka sent a damaged batch") == 1
