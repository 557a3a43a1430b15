import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import pytest

from gradewire.errors import RedisAway
from gradewire.ops.local.process import LOOPBACK, free_port
from gradewire.ops.local.redis import Redis
from gradewire.ops.local.service import Command
from gradewire.queries.service import QueryService
from gradewire.store.reader import Reader
from tests.api.served import TRUSTED, served
from tests.support.rig import game
from tests.support.service import eventually


@pytest.fixture(scope="module")
def small(new_pool):
    pool = new_pool()
    pool.send(game("g", "a", "b"))
    return pool


@pytest.mark.parametrize(
    ("method", "path", "status", "says"),
    [
        ("GET", "/v1/nothing", 404, "Not Found"),
        ("GET", "/v1/pools/%FF/leaderboard", 404, "there is no pool"),
        ("DELETE", "/v1/pools", 405, "Method Not Allowed"),
        ("GET", "{}/leaderboard?limit=1001", 422, "limit: input should be less than or equal to 1000"),
        ("GET", "{}/leaderboard?min_grade=nan", 422, "min_grade: input should be a finite number"),
        ("GET", "{}/leaderboard?played_since=May", 422, "played_since: write an ISO 8601 date"),
        ("GET", "{}/leaderboard?around=a&min_grade=1", 422, "no filter"),
        ("GET", "{}/players", 422, "give q"),
        ("GET", "{}/players?" + "player=a&" * 201, 422, "at most 200"),
        ("GET", "{}/predict?player_a=a", 422, "player_b is missing"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_error_is_a_problem_that_names_its_cause(api, small, method, path, status, says):
    answer = api.request(method, path.format(small.path))
    assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json")
    assert answer.json()["status"] == status
    assert says in answer.json()["detail"]


def test_a_wrong_token_is_refused_even_for_reading(small):
    answer = small.ask("", {"Authorization": b"Bearer wrong \xff"})
    assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")


def test_an_etag_holds_until_the_answer_changes(pool, api):
    pool.send(game("g1", "a", "b"))
    known = {"If-None-Match": f'"other", W/{pool.ask("/players/a").headers["etag"]}'}
    pool.send({"type": "player", "player": "b", "name": "Bea"})
    again = pool.ask("/players/a", known)
    assert (again.status_code, again.content) == (304, b"")
    assert api.head(f"{pool.path}/players/a").headers["etag"] == again.headers["etag"]
    pool.send(game("g3", "a", "b"))
    assert pool.ask("/players/a", known).status_code == 200


def test_what_the_token_sees_is_kept_out_of_shared_caches(small):
    assert "private" in small.ask("", TRUSTED).headers["cache-control"]
    assert "Authorization" in small.ask("").headers["vary"]


def test_only_the_sites_in_the_setting_may_call_from_their_pages(api, settings, small):
    club, allowed = {"Origin": "https://club.example"}, "access-control-allow-origin"
    assert allowed not in small.ask("", club).headers
    with served(replace(settings, cors_origins=(club["Origin"],))) as open_api:
        for path in small.path, "/v1/pools/unknown":
            assert open_api.get(path, headers=club).headers[allowed] == club["Origin"]
        assert allowed not in open_api.get(small.path, headers={"Origin": "https://other.example"}).headers
        asks = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        assert open_api.options("/v1/events", headers=club | asks).status_code == 200


def test_with_redis_away_it_answers_503_and_recovers_when_redis_returns(settings, tmp_path):
    with Redis(tmp_path) as redis, served(replace(settings, redis=redis.url)) as api:
        assert api.get("/readyz").status_code == 200
        redis.kill()
        for path in "/v1/pools", "/v1/pools/p/leaderboard", "/v1/pools/p/stream", "/readyz":
            answer = api.get(path)
            assert (answer.status_code, answer.headers["retry-after"]) == (503, "2")
            assert answer.json()["detail"] == "Redis is away: try again shortly"
        assert api.get("/healthz").status_code == 200
        redis.start()
        assert api.get("/readyz").status_code == api.get("/v1/pools").status_code == 200


def test_a_wiped_redis_answers_503_before_any_worker_has_begun_to_restore_it(api, settings, small, tmp_path):
    paths = f"{small.path}/players/a", small.path, "/v1/players/a", f"/pools/{small.name}"
    assert [api.get(path).status_code for path in (*paths, "/v1/pools/unknown")] == [200] * 4 + [404]
    assert api.get("/v1/pools").json()["replaying"] is False
    with Redis(tmp_path) as empty, served(replace(settings, redis=empty.url)) as wiped:
        for path in *paths, "/v1/pools/unknown":  # A 404 for unknown names would give hidden pools away.
            answer = wiped.get(path)
            assert (answer.status_code, "retry-after" in answer.headers) == (503, True)
        assert wiped.get("/v1/pools").json() == {"items": [], "next": None, "replaying": True}


def test_only_one_request_at_a_time_waits_for_a_frozen_redis(settings, tmp_path):
    def failure(_):
        with pytest.raises(RedisAway) as raised:
            queries.ping()
        return str(raised.value)

    with Redis(tmp_path) as redis, ThreadPoolExecutor(4) as threads:
        queries = QueryService(Reader(replace(settings, redis=redis.url), 0.7))
        redis.send_signal(signal.SIGSTOP)
        try:
            assert "Timeout" in failure(0)
            assert "Redis is away" in set(threads.map(failure, range(4)))
        finally:
            redis.send_signal(signal.SIGCONT)


def test_the_command_serves_until_it_is_told_to_stop_and_ends_its_streams(service, small, tmp_path):
    with Command("api", f"{LOOPBACK}:{free_port()}", tmp_path, service.env()) as command:
        with (
            httpx.Client(base_url=command.url, timeout=60, trust_env=False) as api,
            small.stream(api=api) as stream,
        ):
            assert len(stream.opening()) == 2
            assert api.post("/v1/events", json=game("g", "a", "b"), headers=TRUSTED).status_code == 403
            command.send_signal(signal.SIGTERM)
            assert stream.rest() == []
        eventually(lambda: not command.running, "the API to stop")
    assert "Traceback" not in command.log.read_text()
