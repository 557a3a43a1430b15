"""Starting, stopping, limits and gauges."""

import json
import signal

import pytest

from gradewire.analysis.health.figures import Counters
from gradewire.ops.local.mock import MockKafka
from tests.faults.proxy import Proxy
from tests.support.service import Service, assert_each_update_came_once, eventually, made_up_games, rigged


def test_a_worker_waits_for_kafka_and_then_runs_on_the_mock_broker(redis_url, prefix, tmp_path):
    with (
        MockKafka() as kafka,
        Proxy(kafka.address) as proxy,
        Service(kafka.address, redis_url, prefix, tmp_path) as service,
    ):
        with proxy.cut():
            worker = service.start_worker(wait=False, kafka=proxy.address)
            eventually(lambda: f"Kafka at {proxy.address} is away" in worker.get("/readyz")[1], service.logs)
            assert (worker.get("/readyz")[0], worker.get("/healthz")[0]) == (503, 200)
            assert worker.metric("gradewire_server_up", server="kafka") == 0
        worker.wait_ready()
        games = made_up_games(200, ("blitz", "rapid"))
        service.send(games, partition=1)
        service.drain()
        assert_each_update_came_once(service, games)
        assert worker.log.read_text().count("is away") == 1


@pytest.mark.real_kafka
def test_sigterm_finishes_the_batch_and_leaves_the_group(service):
    worker = service.start_worker(rigged("freeze publish 1"), session_timeout=120)
    games = made_up_games(1)
    service.send(games)
    eventually(lambda: "SIGSTOP" in worker.log_tail(), service.logs)
    worker.send_signal(signal.SIGTERM)
    eventually(lambda: worker.send_signal(signal.SIGCONT) or not worker.running, service.logs)
    assert worker.wait_exit() == 0
    assert_each_update_came_once(service, games)
    group = service.settings.group
    assert service.admin.describe_consumer_groups([group])[group].result().members == []
    assert service.reader.workers() == []


def test_a_pool_past_the_limit_or_not_declared_is_refused_with_the_reason(service):
    service.start_worker(rigged("set limits.POOLS 2"), auto_create_pools=False)
    service.send([{"type": "pool", "pool": "declared", "system": "elo"}])
    for pool in ("undeclared", "third", "declared"):
        service.send(made_up_games(1, [pool]))
        service.drain()
    reasons = {one.key: one.headers["error"] for one in service.read(service.topics.rejected)}
    assert reasons.keys() == {b"undeclared", b"third"}
    assert b"pool event" in reasons[b"undeclared"]
    assert b"limit of 2 pools" in reasons[b"third"]
    assert {json.loads(one.value)["pool"] for one in service.read(service.topics.provisional)} == {"declared"}


@pytest.mark.real_kafka
def test_a_loop_of_takeovers_is_neither_ready_nor_progress(service):
    """The topic refuses every grade, so each takeover succeeds and its first batch fails."""
    worker = service.start_worker()
    service.set_topic(service.topics.provisional, "max.message.bytes", "100")
    takeovers, answers = worker.metric("gradewire_takeovers_total"), []
    service.send(made_up_games(1))
    eventually(lambda: "MESSAGE_SIZE_TOO_LARGE" in worker.get("/readyz")[1], service.logs)

    def has_stalled():
        answers.append(worker.get("/readyz")[0])
        return worker.metric("gradewire_stalled_seconds") > 3

    eventually(has_stalled, service.logs)
    assert set(answers) == {503}
    assert worker.metric("gradewire_takeovers_total") > takeovers + 2
    service.set_topic(service.topics.provisional, "max.message.bytes", "1000000")
    worker.wait_ready()
    assert_each_update_came_once(service, made_up_games(1))


@pytest.mark.real_kafka
def test_games_behind_a_senders_open_transaction_count_as_lag(service):
    worker, games = service.start_worker(), made_up_games(5)
    forgetful = service.producer(transactional_id=service.settings.prefix)
    forgetful.init_transactions()
    forgetful.begin_transaction()
    service.send(games[:1], producer=forgetful)
    service.send(games[1:])
    eventually(lambda: worker.metric("gradewire_lag") == 5, service.logs)
    eventually(lambda: worker.metric("gradewire_stalled_seconds") > 1, service.logs)
    forgetful.commit_transaction()
    service.drain()
    assert_each_update_came_once(service, games)


def gauged(worker):
    lines = worker.get("/metrics")[1].splitlines()
    return {line.split('"')[1] for line in lines if line.startswith("gradewire_pool_brier_score{")}


@pytest.mark.real_kafka
def test_a_pools_health_is_exported_by_its_owner_alone(service):
    pools = {"blitz", "rapid", "bullet", "daily"}
    first = service.start_worker()
    service.send(made_up_games(1_200, sorted(pools)))
    service.drain()
    figures = Counters(service.view("blitz").rule, service.reader.pool("blitz").tally()).figures()
    eventually(lambda: gauged(first) == pools, service.logs)
    eventually(
        lambda: first.metric("gradewire_pool_log_loss", pool="blitz") == figures.recent.log_loss, service.logs
    )

    second = service.start_worker()
    eventually(lambda: gauged(second) and gauged(first) == pools - gauged(second), service.logs)
    assert gauged(first)
