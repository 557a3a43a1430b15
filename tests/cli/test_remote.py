"""Tokens by command, the log, and the officer's commands through the API."""

from dataclasses import replace

import pytest

from gradewire.cli.connection import through_api
from tests.api.served import TOKEN, bearer, served
from tests.cli.running import Runner, events, games
from tests.support.rig import game, void

pytestmark = pytest.mark.real_kafka


@pytest.fixture(scope="module")
def api(cli_service):
    with served(replace(cli_service.settings, token=TOKEN)) as client:
        yield client


@pytest.fixture
def remote(live, api, pool):
    """Runs commands as the holder of a new token, who knows nothing of Kafka and Redis."""

    def with_role(role):
        (secret,) = live("token", "add", f"{role}-{pool}", "--role", role, "--pool", pool).stdout.splitlines()
        return Runner({"GRADEWIRE_URL": str(api.base_url), "GRADEWIRE_TOKEN": secret})

    return with_role


def test_an_officer_works_through_the_api_and_the_log_names_each_token(live, remote, pool, api):
    officer, scorer = remote("officer"), remote("scorer")
    officer("pool", pool, "--set", "k=20", "--title", "North")
    scorer("send", games("1 A1 B 1-0", "2 A2 C 1-0"), "--pool", pool)
    before = officer.grades("export", pool)
    assert before == live.grades("export", pool) == {"A1": 1510, "A2": 1510, "B": 1490, "C": 1490}
    rehearsal = "merge", pool, "A2", "A1", "--dry-run"
    assert officer.json(*rehearsal) == live.json(*rehearsal)
    (merge,) = officer.json("merge", pool, "A2", "A1")
    assert officer.json("undo", pool) == live.json("undo", pool)
    assert officer.json("undo", pool)[0]["content"] == '{"player":"A2","into":"A1"}'
    newest, *_ = api.get(f"/v1/pools/{pool}/changes", headers=bearer(TOKEN)).json()["items"]
    assert newest == {"id": merge["id"], "type": "merge", "event": {"player": "A2", "into": "A1"}}
    assert officer.json("player", pool, "A2")["merged_into"] == "A1"
    for forbidden in ("undo", pool, merge["id"]), ("undo", pool, "--entry", 3), ("exclude", pool, "B"):
        assert "answered 403" in scorer.error(*forbidden)
    assert "answered 403" in officer.error("pool", "elsewhere", "--title", "Mine")
    assert "has no player 'Z'" in officer.error("exclude", pool, "Z")
    officer("undo", pool, "--entry", 3)
    assert officer.grades("export", pool) == before

    for number in 1, 2:
        event = game(f"g{number}", "B", "C") | {"pool": pool}
        headers = bearer(scorer.env["GRADEWIRE_TOKEN"])
        assert api.post(f"/v1/events?wait={number == 2}", json=event, headers=headers).is_success
    entries = scorer.json("log", pool)
    log = [(one["token_name"].split("-")[0], one["source"], one["summary"]) for one in entries]
    assert log == [
        ("scorer", None, "added 2 games"),
        ("officer", "undo-entry", "voided the merge of A2 into A1"),
        ("officer", "merge", "added the merge of A2 into A1"),
        ("scorer", "games.csv", "added 2 games"),
        ("officer", "pool", "added the pool's setup (k 20, system elo, title North)"),
    ]


def test_tokens_are_listed_and_revoked_and_an_officer_cannot_make_a_stronger_one(live, remote, pool):
    officer = remote("officer")
    officer("token", "add", f"helper-{pool}", "--role", "scorer", "--pool", pool)
    for stronger in ("--role", "officer", "--pool", pool), ("--role", "reader"):
        assert "answered 403" in officer.error("token", "add", "more", *stronger)
    assert [(one["name"], one["made_by"]) for one in officer.json("token", "list")] == [
        (f"helper-{pool}", f"officer-{pool}")
    ]
    assert "gw_" not in live("token", "list").output
    live("token", "revoke", f"officer-{pool}")
    assert f"officer-{pool}" not in [one["name"] for one in live.json("token", "list")]
    assert "there is no token called 'nobody'" in live.error("token", "revoke", "nobody")


def test_a_url_in_the_environment_gives_way_to_servers_that_are_named(live, pool):
    direct = Runner(live.env | {"GRADEWIRE_URL": "not an address", "GRADEWIRE_TOKEN": "wrong"})
    assert direct.json("pool", pool, "--title", "North")[0]["status"] == "applied"
    assert direct.counts(games("1 A B 1-0"), "--pool", pool) == {"rated": 1}


def test_checking_through_the_api_prints_what_it_prints_on_the_servers(live, remote, pool, api, monkeypatch):
    monkeypatch.setattr(through_api, "PAGE_ROWS", 2)
    named = {"type": "player", "player": "a/1", "name": "Ann Lee"}
    played = [game(f"g.{number}", "a/1", "bc"[number % 2]) for number in range(6)]
    match = {
        "id": "m",
        "played_at": "2026-01-20",
        "sides": [{"players": [id_], "points": points} for id_, points in (("b", 1), ("c", 5))],
    }
    lists = [{"type": "publish", "until": f"2026-0{month}-01"} for month in (2, 3, 4)]
    private = {"type": "player", "player": "c", "private": True}
    live("send", events(named, *played, match, void("g.2"), private, *lists, pool=pool))
    officer = remote("officer")
    for command in (
        ("history", pool, "ann lee", "--limit", 0),
        ("history", pool, "a/1", "--limit", 5),
        ("result", pool, "g.1"),
        ("result", pool, "m"),
        ("verify", pool),
        ("export", pool, "--lists"),
    ):
        for format_ in "table", "json":
            direct, by_api = (run(*command, "--format", format_) for run in (live, officer))
            assert (by_api.stdout, by_api.stderr) == (direct.stdout, direct.stderr), command
    assert "1st c, 2nd b" in officer("result", pool, "m").stdout
    assert "has no player 'zed'" in officer.error("history", pool, "zed")
    assert "answered 403" in remote("scorer").error("verify", pool)

    public = Runner({"GRADEWIRE_URL": str(api.base_url), "GRADEWIRE_TOKEN": None})
    assert "beat a private player" in public("history", pool, "a/1").stdout
    assert "a/1 1-0 a private player" in public("result", pool, "g.1").stdout
    assert "has no player 'c'" in public.error("history", pool, "c")
