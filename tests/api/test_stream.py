import socket
import threading
from contextlib import ExitStack, contextmanager

import pytest
import redis

from gradewire.web import limits
from gradewire.web.stream import backlog, positions
from tests.api.served import TRUSTED, player, served
from tests.support.rig import game, void
from tests.support.service import eventually, made_up_games

END = game("end", "y", "z", day="2026-06-01")


def summary(events):
    return sorted((event.data["player"], event.data["status"], event.data["grade"]) for event in events)


def versions(events):
    """Each player's versions, for each status, in the order that they came."""
    found = {}
    for event in events:
        found.setdefault((event.data["player"], event.data["status"]), []).append(event.data["version"])
    return found


def published_versions(pool):
    found = {}
    for status in "official", "provisional":
        for record in pool.service.read(getattr(pool.service.topics, status)):
            name, _, player_ = record.key.decode().partition("/")
            if name == pool.name:
                found.setdefault((player_, status), []).append(record.version)
    return found


def until_all(stream, pool, events=()):
    """Read on until each player's last published version has come."""
    events, wanted = list(events), {key: some[-1] for key, some in published_versions(pool).items()}
    missing = set(wanted.items()) - {(key, some[-1]) for key, some in versions(events).items()}

    def was_the_last(data):
        missing.discard(((data["player"], data["status"]), data["version"]))
        return not missing

    return events + stream.until(was_the_last) if missing else events


def games(pool, count, start=0):
    return made_up_games(count, pools=[pool.name], players=count, start=start)


def test_a_snapshot_is_followed_by_grades_and_removals(pool):
    pool.send(player("old", 1700), game("g1", "a", "b"))
    with pool.stream() as stream:
        assert stream.response.headers["content-type"].startswith("text/event-stream")
        assert summary(stream.opening()) == [
            ("a", "provisional", 1516),
            ("b", "provisional", 1484),
            ("old", "official", 1700),
        ]
        pool.send(game("g2", "c", "d"), wait=False)
        assert len(stream.until(lambda _: True) + stream.until(lambda _: True)) == 2
        pool.send(void("g1"), wait=False)
        removals = stream.until(lambda _: True) + stream.until(lambda _: True)
    assert summary(removals) == [("a", "provisional", None), ("b", "provisional", None)]
    assert all(event.data["removed"] and event.type == "message" for event in removals)


def test_streams_that_open_while_results_arrive_miss_nothing_and_repeat_nothing(pool, monkeypatch):
    monkeypatch.setattr("gradewire.queries.limits.PAGE_ROWS", 20)
    pool.send(*games(pool, 200))
    opened = threading.Event()

    def keep_sending():
        for start in range(200, 10**6, 2):
            pool.send(*made_up_games(2, [pool.name], 200, start), wait=False)
            if opened.wait(0.01):
                return

    sender = threading.Thread(target=keep_sending)
    sender.start()
    try:
        with pool.stream() as one, pool.stream() as two, pool.stream() as three:
            openings = [stream.opening() for stream in (one, two, three)]
            opened.set()
            sender.join()
            pool.send(END)
            heard = [until_all(*both) for both in zip((one, two, three), [pool] * 3, openings, strict=True)]
    finally:
        opened.set()
    published = published_versions(pool)
    for events in map(versions, heard):
        assert events == {key: some[some.index(events[key][0]) :] for key, some in published.items()}


def test_a_stream_resumes_from_any_event_on_another_server(pool, settings):
    pool.send(END)
    with pool.stream() as stream:
        first = stream.opening()
        pool.send(*games(pool, 40))
        first += [event for _ in range(25) for event in stream.until(lambda _: True)]
    pool.send(*games(pool, 40, start=40))
    with served(settings) as other, pool.stream(last_id=first[-1].id, api=other) as stream:
        assert stream.opening() == []
        assert versions(until_all(stream, pool, first)) == published_versions(pool)


@pytest.mark.parametrize("spoil", ["nonsense", "unfinished", "ahead", "old", "far behind"])
def test_an_id_that_cannot_be_resumed_from_gives_a_reset_and_a_snapshot(pool, monkeypatch, spoil):
    pool.send(game("g1", "a", "b"))
    with pool.stream() as stream:
        rows = stream.opening()
        pool.send(game("g2", "a", "b"))
        until_all(stream, pool)
    spoiled = {"nonsense": "-1.x", "unfinished": rows[0].id, "ahead": rows[-1].id + "fffff"}
    monkeypatch.setattr(positions, "RESUME_DAYS", -1 if spoil == "old" else 5)
    monkeypatch.setattr(limits, "STREAM_REPLAY", 1 if spoil == "far behind" else 1000)
    with pool.stream(last_id=spoiled.get(spoil, rows[-1].id)) as stream:
        reset, *snapshot = stream.opening()
    assert (reset.type, reset.data["removed"], reset.data["player"]) == ("reset", True, None)
    assert [event.data["played"] for event in snapshot] == [2, 2]


def test_a_stream_follows_chosen_players_and_may_skip_the_snapshot(pool):
    pool.send(game("g1", "a/b", "c"))
    with pool.stream(player=["a/b", "z"]) as chosen, pool.stream(snapshot=False) as bare:
        assert [event.data["player"] for event in chosen.opening()] == ["a/b"]
        assert bare.opening() == []
        pool.send(game("g2", "c", "d"))
        pool.send(END)
        assert [event.data["player"] for event in chosen.until_cause("end", "z")] == ["z"]
        assert "d" in {event.data["player"] for event in bare.until_cause("g2", "d")}


def test_a_stream_hides_what_the_pool_hides_from_the_batch_that_hides_it(pool):
    pool.send(
        {"type": "pool", "hide_provisional": True}, *(player(id_, 1500, private=id_ == "x") for id_ in "axb")
    )
    with pool.stream() as public, pool.stream(TRUSTED) as trusted:
        assert {event.data["player"] for event in public.opening()} == {"a", "b"}
        hide_b = {"type": "player", "player": "b", "private": True}
        pool.send(hide_b, game("g1", "b", "x"), game("g2", "b", "new"))
        assert {event.data["player"] for event in until_all(trusted, pool, trusted.opening())} == {
            *"abx",
            "new",
        }
        pool.send(game("g3", "a", "x"))
        assert [event.data["player"] for event in public.until_cause("g3", "a")] == ["a"]
        pool.send({"type": "pool", "hidden": True}, game("g4", "a", "x"))
        assert public.rest() == []


def test_while_redis_trails_the_topics_a_stream_neither_misses_a_grade_nor_shows_a_hidden_one(
    pool, redis_url
):
    pool.send(game("g1", "a", "b"))
    with pool.stream() as earlier, redis.Redis.from_url(redis_url) as client:
        earlier.opening()
        client.client_pause(60_000, all=False)
        catch_up = threading.Timer(0.4, client.client_unpause)
        try:
            with_b_hidden = {"type": "player", "player": "b", "private": True}, game("g2", "b", "a")
            pool.api.post(
                "/v1/events", json=[{"pool": pool.name} | one for one in with_b_hidden], headers=TRUSTED
            )
            eventually(lambda: len(published_versions(pool)["a", "provisional"]) == 2, "the second grade")
        finally:
            catch_up.start()
        with pool.stream() as later:
            assert [event.data["cause"]["id"] for event in later.opening()] == ["g2"]
        catch_up.join()
        pool.send(game("g3", "a", "b"))
        assert [event.data["player"] for event in earlier.until_cause("g3", "a")] == ["a", "a"]


def test_a_reader_who_falls_behind_what_is_kept_still_gets_everything(pool, monkeypatch):
    monkeypatch.setattr(limits, "STREAM_BYTES", 0)
    pool.send(END)
    with pool.stream() as stream:
        opening = stream.opening()
        pool.send(*games(pool, 300))
        assert versions(until_all(stream, pool, opening)) == published_versions(pool)


@contextmanager
def stalled_reader(api, pool):
    with socket.socket() as link:
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        link.connect((api.base_url.host, api.base_url.port))
        link.sendall(f"GET {pool.path}/stream HTTP/1.1\r\nHost: test\r\n\r\n".encode())
        assert link.recv(12) == b"HTTP/1.1 200"
        yield


def test_streams_that_are_behind_share_each_block_and_miss_nothing(pool, monkeypatch):
    monkeypatch.setattr(backlog, "BLOCK_OFFSETS", 25)
    pool.send(game("first", "a", "b"))
    with pool.stream() as stream:
        stream.opening()
    games = [game(f"g{number}", "a", "b") for number in range(60)]
    pool.send(*games)
    reads, read, all_are_open = [], backlog.Backlog._read, threading.Event()

    def counted_read(self, partition, start, *rest):
        assert all_are_open.wait(60)
        reads.append((partition, start))
        return read(self, partition, start, *rest)

    monkeypatch.setattr(backlog.Backlog, "_read", counted_read)
    with served(pool.service.settings) as api, ExitStack() as stack:
        behind = [stack.enter_context(pool.stream(last_id=stream.last_id, api=api)) for _ in range(8)]
        all_are_open.set()
        for one in behind:
            one.opening()
            events = until_all(one, pool)
            played = [
                event.data["played"]
                for event in events
                if event.data["player"] == "a" and event.data["grade"]
            ]
            assert sorted(played) == list(range(2, 62))
        assert len(reads) <= len(set(reads)) + 1  # The first read began before the other streams opened.

        pool.send({"type": "player", "player": "a", "private": True})
        with pool.stream(last_id=stream.last_id, api=api) as later:
            later.opening()
            pool.send(END)  # It comes after all that the stream was behind with.
            events = later.until_cause("end", "z")
        assert {event.data["player"] for event in events} & {"a", "b"} == {"b"}


def test_a_stalled_reader_holds_nobody_up_and_in_time_loses_its_place(pool, settings, monkeypatch):
    pool.send(*games(pool, 600))
    monkeypatch.setattr("gradewire.queries.limits.PAGE_ROWS", 100)
    with served(settings, send_buffer=4096) as api, stalled_reader(api, pool):
        with pool.stream(api=api, player="z") as lively:
            pool.send(END)
            assert lively.until_cause("end", "z")
        monkeypatch.setattr(limits, "STALLED_SECONDS", 0.2)
        with stalled_reader(api, pool):
            monkeypatch.setattr(limits, "STREAMS", 2)
            eventually(lambda: status_of_a_stream(api, pool) == 200, "a place", timeout=10)


def test_a_closed_stream_gives_its_place_back(pool, settings, monkeypatch):
    monkeypatch.setattr(limits, "STREAMS", 1)
    pool.send(END)
    with served(settings) as api:
        with pool.stream(api=api):
            assert status_of_a_stream(api, pool) == 503
        eventually(lambda: status_of_a_stream(api, pool) == 200, "a place", timeout=10)


def status_of_a_stream(api, pool):
    with api.stream("GET", f"{pool.path}/stream") as response:
        return response.status_code
