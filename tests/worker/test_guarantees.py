import signal
import threading
from contextlib import contextmanager

import pytest
from redis import Redis

from tests.support.service import (
    assert_each_update_came_once,
    eventually,
    made_up_games,
    rigged,
)

pytestmark = pytest.mark.real_kafka

POOLS = ("blitz", "rapid", "bullet", "daily")


@contextmanager
def load(service):
    """Sends games until the block ends, and gives the list of them."""
    games, done = [], threading.Event()

    def feed():
        producer = service.producer()
        while not done.wait(0.03):
            some = made_up_games(20, POOLS, start=len(games))
            service.send(some, producer=producer)
            games.extend(some)

    thread = threading.Thread(target=feed)
    thread.start()
    try:
        yield games
    finally:
        done.set()
        thread.join()


def wait_until_it_rates(worker):
    def rated():
        return worker.is_ready() and worker.metric("gradewire_events_total", outcome="rated")

    before = eventually(rated, worker.log_tail)
    eventually(lambda: rated() > before, worker.log_tail)


def test_each_update_is_published_once_though_workers_die_mid_batch_and_redis_is_wiped(service, redis):
    worker = service.start_worker(rigged("die store 30"))
    with load(service) as games:
        assert worker.wait_exit() == -signal.SIGKILL
        assert service.start_worker(rigged("die commit 20"), wait=False).wait_exit() == -signal.SIGKILL
        worker = service.start_worker()
        wait_until_it_rates(worker)
        takeovers = worker.metric("gradewire_takeovers_total")
        Redis.from_url(redis.url).flushall()
        eventually(lambda: worker.metric("gradewire_takeovers_total") >= takeovers + 4, service.logs)
        wait_until_it_rates(worker)
    service.drain()
    assert_each_update_came_once(service, games)


def test_a_worker_that_stops_in_a_backlog_stores_all_that_it_published(service):
    service.start_worker().kill()
    games, producer = made_up_games(400), service.producer()
    for start in range(0, len(games), 10):
        service.send(games[start : start + 10], producer=producer)
    worker = service.start_worker(
        rigged("set kafka.fetching.WORKER_FETCH_RECORDS 10", "freeze publish 5"), wait=False
    )
    eventually(lambda: "SIGSTOP" in worker.log.read_text(), service.logs)
    worker.send_signal(signal.SIGTERM)
    worker.send_signal(signal.SIGCONT)
    assert worker.wait_exit() == 0
    assert 40 <= service.reader.cursor(service.reader.pools()["blitz"]) < len(games)
    assert service.stored_grades() == service.published_grades()


def test_a_lost_takeover_leaves_no_cache_behind(service, redis, tmp_path):
    (order := tmp_path / "order").write_text("census")
    worker = service.start_worker(rigged(f"obey {order}"))
    takeovers = worker.metric("gradewire_takeovers_total")
    store = Redis.from_url(redis.url)
    store.delete(*store.keys(f"{service.settings.prefix}:*"))
    eventually(lambda: worker.metric("gradewire_takeovers_total") >= takeovers + 4, service.logs)
    worker.send_signal(signal.SIGUSR1)
    eventually(lambda: " engines" in worker.log.read_text(), service.logs)
    assert "rigged: 4 engines" in worker.log.read_text()


def test_two_workers_share_the_pools_and_one_that_froze_repeats_nothing(service):
    first, second = service.start_worker(wait=False), service.start_worker(wait=False)

    def shares():
        return sorted(len(worker.partitions) for worker in service.reader.workers())

    eventually(lambda: shares() == [2, 2], service.logs)
    with load(service) as games:
        wait_until_it_rates(first)
        wait_until_it_rates(second)
        first.send_signal(signal.SIGSTOP)
        eventually(lambda: 4 in shares(), service.logs)
        wait_until_it_rates(second)
        first.send_signal(signal.SIGCONT)
        eventually(lambda: shares() == [2, 2], service.logs)
        wait_until_it_rates(first)
        second.send_signal(signal.SIGTERM)
        assert second.wait_exit() == 0
        eventually(lambda: shares() == [4], service.logs)
    service.drain()
    assert_each_update_came_once(service, games)


def test_a_worker_waits_for_redis_and_mends_it_when_it_is_rolled_back_or_wiped(service, redis):
    games = made_up_games(300, POOLS)
    worker = service.start_worker()
    service.send(games[:100])
    service.drain()

    redis.stop()
    older = {path: path.read_bytes() for path in redis.folder.glob("appendonlydir/*")}
    service.send(games[100:101])
    eventually(lambda: "Redis" in worker.get("/readyz")[1], service.logs)
    assert worker.get("/readyz")[0] == 503
    assert worker.get("/healthz")[0] == 200
    redis.start()
    service.send(games[101:200])
    service.drain()

    redis.stop()
    for path, content in older.items():
        path.write_bytes(content)
    redis.start()
    service.send(games[200:])
    service.drain()

    Redis.from_url(redis.url).flushall()  # No record follows, so the worker has to notice by itself.
    service.drain()
    assert_each_update_came_once(service, games)
    assert "Redis at" in worker.log.read_text()
