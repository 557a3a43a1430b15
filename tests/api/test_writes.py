import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from gradewire.ops.local.process import free_port
from gradewire.web import limits
from gradewire.web.writing import Writer
from tests.api.served import TOKEN, TRUSTED, Pool, player, served
from tests.support.rig import game, session, void
from tests.support.service import Service

K20 = {"type": "pool", "system": "elo", "settings": {"k": 20}}


def post(pool, *events, api=None, **params):
    body = [{"pool": pool.name} | event for event in events]
    return (api or pool.api).post("/v1/events", json=body, params=params, headers=TRUSTED)


def in_kafka(pool, kind="games"):
    records = pool.service.read(pool.service.topics.input(kind))
    return [record.json for record in records if record.key == pool.name.encode()]


def statuses(answer):
    assert answer.status_code == 200, answer.text
    return [result["status"] for result in answer.json()["results"]]


def grades(answer):
    return {grade["player"]: grade["grade"] for grade in answer.json()["grades"]}


def test_one_event_is_in_kafka_by_the_time_it_is_answered(pool, api):
    event = {"pool": pool.name, "id": "g", "player_a": "a", "player_b": "b", "score": "1-0"}
    answer = api.post("/v1/events", json=event, headers=TRUSTED)
    assert (answer.status_code, answer.json()["accepted"]) == (202, 1)
    assert in_kafka(pool) == [event | {"type": "game"}]


def test_waiting_gives_each_events_fate_and_the_new_grades(pool):
    first = post(pool, K20, game("g", "a", "b"), game("g", "a", "b"), wait=True)
    assert (statuses(first), grades(first)) == (["applied", "rated", "duplicate"], {"a": 1510, "b": 1490})
    second = post(pool, game("g", "a", "b", 0), game("h", "a", "c", rated=False), wait=True)
    assert statuses(second) == ["refused", "unrated"]
    assert second.json()["results"][0]["reason"].startswith("conflict")
    third = post(pool, player("c", 1700), game("i", "a", "b"), void("g"), wait=True)
    assert grades(third) == {"a": 1510, "b": 1490, "c": 1700}
    assert grades(post(pool, player("a", 1600), void("i"), wait=True)) == {"a": 1600}


def test_each_result_has_its_own_changes_also_on_a_retry_after_a_later_game(pool):
    def changes(*events):
        return [result["changes"] for result in post(pool, *events, wait=True).json()["results"]]

    own = [{"player": "a", "previous": 1500, "grade": 1510}, {"player": "b", "previous": 1500, "grade": 1490}]
    setting, first, later = changes(K20, game("g", "a", "b"), game("h", "a", "c"))
    assert (setting, first, later[0]["previous"]) == (None, own, 1510)
    assert changes(game("g", "a", "b"), game("g", "a", "b", 0), game("i", "a", "b", rated=False)) == [
        own,
        None,
        [],
    ]
    sides = [{"players": ["w", "x"], "place": 1}, {"players": ["y", "z"], "place": 2}]
    (match,) = changes({"id": "m", "sides": sides})
    assert [(one["player"], one["grade"]) for one in match] == [
        ("w", 1510),
        ("x", 1510),
        ("y", 1490),
        ("z", 1490),
    ]


def test_a_void_that_is_repeated_in_one_request_says_each_time_whom_it_affected(pool):
    pool.send(game("g1", "a", "b"))
    first, second = (
        one["affected"] for one in post(pool, void("g1"), void("g1"), wait=True).json()["results"]
    )
    assert first == second
    assert sorted(one["player"] for one in first["players"]) == ["a", "b"]


def test_a_new_pools_events_all_go_where_its_sessions_do(pool):
    assert post(pool, player("a", 55), session("s", {"ab": 60, "cd": 40})).status_code == 202
    assert post(pool, void("other")).status_code == 202
    assert [event["type"] for event in in_kafka(pool, "sessions")] == ["player", "session", "void"]
    refused = post(pool, game("g", "a", "b"))
    assert (refused.status_code, "is rated by sessions" in refused.text) == (422, True)


@pytest.mark.real_kafka
def test_a_second_api_follows_a_session_that_no_worker_has_seen(kafka, redis_url, prefix, tmp_path):
    with Service(kafka.address, redis_url, prefix, tmp_path) as service:
        service.start_worker().kill()
        settings = replace(service.settings, token=TOKEN)
        with served(settings) as one, served(settings) as other:
            club, chess = (Pool(service, one, None) for _ in range(2))
            post(club, session("s", {"ab": 60, "cd": 40}))
            for pool in club, chess:
                post(pool, player("a", 55), api=other)
        assert [event["type"] for event in in_kafka(club, "sessions")] == ["session", "player"]
        assert [event["type"] for event in in_kafka(chess)] == ["player"]


def test_if_any_event_is_invalid_none_is_sent_and_each_fault_is_named(pool):
    faults = {
        "score: ": game("g2", "a", "b", 7),
        "over a day after": game("g3", "a", "b", day="2999-01-01"),
        "kk": K20 | {"settings": {"kk": 20}},
        "the limit is 900,000": game("g4", "a", "b", padding="x" * 900_000),
    }
    answer = post(pool, game("g1", "a", "b"), *faults.values())
    assert answer.status_code == 422
    errors = answer.json()["errors"]
    assert [error["index"] for error in errors] == [1, 2, 3, 4]
    assert all(words in error["detail"] for words, error in zip(faults, errors, strict=True))
    assert in_kafka(pool) == []


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"{", 400),
        (b'{"id": "\xff"}', 400),
        (b'{"id": "\\ud800"}', 400),
        (b'{"score": NaN}', 400),
        (b"[" * 100_000, 400),
        (b"[1, null, []]", 422),
        (json.dumps([{}] * 10_001).encode(), 413),
        (b"\xef\xbb\xbf[]", 202),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_body_that_is_not_events_is_refused(api, body, status):
    assert api.post("/v1/events", content=body, headers=TRUSTED).status_code == status


def test_a_body_over_the_limit_is_refused_whether_or_not_it_says_its_length(api, monkeypatch):
    monkeypatch.setattr(limits, "BODY_BYTES", 100)
    for content in b" " * 101, iter([b" " * 60] * 2):
        assert api.post("/v1/events", content=content, headers=TRUSTED).status_code == 413


def test_a_body_that_stops_coming_is_given_up_on(api, monkeypatch):
    monkeypatch.setattr(limits, "STALLED_SECONDS", 0.05)
    head = f"POST /v1/events HTTP/1.1\r\nHost: test\r\nAuthorization: {TRUSTED['Authorization']}\r\n"
    with socket.create_connection((api.base_url.host, api.base_url.port), 60) as link:
        link.sendall(f"{head}Content-Length: 9\r\n\r\n[".encode())
        assert link.recv(12) == b"HTTP/1.1 408"


@pytest.mark.parametrize("path", ["/v1/events", "/v1/files"])
@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer guess"}, {"Authorization": "Bearer"}])
def test_writing_needs_the_token(api, path, headers):
    assert api.post(path, content=b"[]", headers=headers).status_code == 401


def test_with_kafka_away_writes_answer_503_and_reading_goes_on(pool, settings):
    pool.send(game("g", "a", "b"))
    with served(replace(settings, kafka=f"127.0.0.1:{free_port()}")) as api:
        for answer in post(pool, game("h", "a", "b"), api=api), api.get(f"{pool.path}/stream"):
            assert (answer.status_code, answer.json()["detail"]) == (503, "Kafka is away: try again shortly")
        assert api.get(f"{pool.path}/players/a").status_code == 200


def test_with_redis_away_events_are_still_taken_but_cannot_be_waited_for(pool, settings):
    with served(replace(settings, redis=f"redis://127.0.0.1:{free_port()}")) as api:
        assert post(pool, game("g", "a", "b"), api=api).status_code == 202
        assert post(pool, game("h", "a", "b"), api=api, wait=True).status_code == 503
    assert [event["id"] for event in in_kafka(pool)] == ["g"]


def test_a_corrected_file_replaces_and_withdraws_what_it_sent_before(pool, api):
    def upload(rows, **params):
        asked = {"name": "club.csv", "pool": pool.name, "id": "week-1"} | params
        answer = api.post(
            "/v1/files", params=asked, content=f"date,white,black,result\n{rows}", headers=TRUSTED
        )
        return answer.json()["files"][0]["counts"] if answer.status_code == 200 else answer.status_code

    assert upload("2026-01-05,Ann,Bob,1-0\n2026-01-05,Cy,Di,0-1\n") == {"rated": 2}
    corrected = "2026-01-05,Ann,Bob,0-1\n"
    assert upload(corrected, dry_run=True) == upload(corrected) == {"replaced": 1, "withdrawn": 1}
    assert pool.ranks(status="all") == {"Bob": 1, "Ann": 2}
    assert upload("2026-01-06,Cy,Di,0-1\n", system="ngs") == upload(corrected, colour="red") == 422


@pytest.mark.parametrize("wait", [True, False])
def test_the_answer_names_a_sites_own_fields_and_a_near_miss_is_refused(pool, wait):
    def send(**fields):
        event = {"pool": pool.name, "id": "g1", "player_a": "ann", "player_b": "bob", "score": 1} | fields
        return pool.api.post("/v1/events", params={"wait": wait}, json=event, headers=TRUSTED)

    refused = send(playedAt="2026-01-05")
    assert (refused.status_code, "did you mean played_at?" in refused.text) == (422, True)
    assert send(server="eu").json()["ignored_fields"] == ["server"]


def test_large_bodies_that_wait_share_one_limit_and_a_live_game_is_not_turned_away(pool, api, monkeypatch):
    monkeypatch.setattr(limits, "SMALL_BODY_BYTES", 500)
    monkeypatch.setattr(limits, "WAITING_BYTES", 1_000)
    entered, released, post = threading.Event(), threading.Event(), Writer.post

    def post_after_a_pause(*arguments):
        if not entered.is_set():
            entered.set()
            assert released.wait(60)
        return post(*arguments)

    def send(name, count, wait=True):
        events = [game(f"{name}{number}", "a", "b") | {"pool": pool.name} for number in range(count)]
        return api.post("/v1/events", params={"wait": wait}, json=events, headers=TRUSTED)

    monkeypatch.setattr(Writer, "post", post_after_a_pause)
    with ThreadPoolExecutor() as threads:
        first = threads.submit(send, "first", 20)
        assert entered.wait(60)
        refused, live, unwaited = send("second", 10), send("live", 1), send("third", 10, wait=False)
        released.set()
    assert [one.status_code for one in (first.result(), refused, live, unwaited)] == [200, 503, 200, 202]
    assert "Nothing was sent" in refused.json()["detail"]
    assert {one["status"] for one in send("second", 10).json()["results"]} == {"rated"}
