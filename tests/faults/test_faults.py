"""A short run of the fault suite, and proof that its checker can fail."""

import time

import pytest

from gradewire.errors import KafkaAway
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.topics import ensure_topics
from gradewire.settings import Settings
from tests.faults import stages
from tests.faults.faults import PROXIED
from tests.faults.rounds import playing

pytestmark = pytest.mark.real_kafka

SHORT_RUN = [
    "Reply lost: EndTxn",
    "Reply lost: EVAL",
    "Request delivered late: Produce",
    "Request delivered late: EVAL",
    "Worker frozen, then woken: store",
    "Redis out of memory",
    "Input transaction aborted",
    "Redis rolled back",
    "Input expired, and Redis wiped",
    "Worker killed in mid-restore",
    "Redis wiped in mid-seal",
    "Worker killed in mid-correction: commit",
]


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with stages.proxied(tmp_path_factory.mktemp("stage")) as stage:
        yield stage


def test_the_guarantees_hold_through_a_short_run_of_faults(stage, tmp_path):
    with playing(stage, tmp_path, seed=1, size=2) as round_:
        for name in SHORT_RUN:
            round_.settle()
            PROXIED[name](round_)
        findings = round_.check()
    assert findings.problems == []
    assert findings.updates > findings.records > 100


def test_a_link_to_kafka_that_goes_silent_is_replaced_though_nothing_else_uses_it(stage):
    with KafkaCluster(Settings(kafka=stage.for_workers["kafka"]), timeout_seconds=2) as kafka:
        kafka.metadata("any")
        time.sleep(0.2)  # Until it has connected to the broker that it learned of.
        stage.proxies["Kafka"].silence()
        with pytest.raises(KafkaAway, match="does not answer"):
            kafka.metadata("any")
        assert kafka.metadata("any").brokers


def test_an_offset_that_kafka_never_gave_is_an_error_and_not_a_number(stage, prefix):
    with KafkaCluster(Settings(kafka=stage.for_workers["kafka"], prefix=prefix, partitions=1)) as maker:
        ensure_topics(maker)
    with KafkaCluster(maker.settings, sends=False, timeout_seconds=3) as kafka:
        (partition,) = kafka.partitions(kafka.settings.topics.games)
        assert kafka.end(partition) == 0
        stage.proxies["Kafka"].silence()
        with pytest.raises(KafkaAway):
            kafka.end(partition)
        assert kafka.end(partition) == 0


def findings_without(guard, strike, stage, folder):
    with playing(stage, folder, seed=1, size=1, orders=[f"without {guard}"]) as round_:
        round_.traffic.burst()
        round_.recovery()
        strike(round_)
        return round_.check()


def test_without_the_transaction_the_checker_finds_repeats(stage, tmp_path):
    def lose_commit(round_):
        with round_.traffic.turn:
            round_.service.drain()
            stage.proxies["Kafka"].set_trap(lambda data: data[4:6] == bytes([0, 26]), hold=True)
            round_.recovery()

    assert findings_without("transaction", lose_commit, stage, tmp_path).repeated


def test_without_the_count_of_records_the_checker_finds_deleted_rows_in_redis(stage, tmp_path):
    strike = PROXIED["Redis rolled back past expired tombstones"]
    assert findings_without("record-count", strike, stage, tmp_path).wrong


def test_without_the_cursor_check_the_checker_finds_wrong_tables(stage, tmp_path):
    def wipe(round_):
        round_.traffic.stop()
        round_.recovery()
        round_.service.drain()
        stage.client().flushall()

    assert findings_without("cursor-check", wipe, stage, tmp_path).lost
