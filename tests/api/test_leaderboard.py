import random
from itertools import takewhile

import pytest
import redis

from tests.api.served import TRUSTED, player, segment
from tests.support.rig import game

TIED = {"ann": 1, "bob": 2, "cy": 2, "di": 4}


@pytest.fixture(scope="module")
def tied(new_pool):
    pool = new_pool()
    pool.send(
        player("ann", 1600, name="Ann Ménard", club="North"),
        player("bob", 1550, name="Bob Mendel", club="South"),
        player("cy", 1550, club="north"),
        player("di", 1500, name="Di Annand"),
        player("new", 1575, played=0),
        {"type": "publish", "until": "2026-01-01"},
    )
    return pool


def test_ties_share_a_rank_in_every_view(tied):
    assert [[row["rank"] for row in page] for page in tied.pages("/leaderboard", limit=2)] == [[1, 2], [2, 4]]
    assert tied.ranks(limit=1) == TIED
    assert tied.ranks("/lists/latest", limit=2) == TIED
    assert tied.ranks("/players", player=list(TIED)) == TIED
    assert {id_: tied.get(f"/players/{id_}")["rank"] for id_ in TIED} == TIED
    for id_, rank in TIED.items():
        (row,) = tied.get("/leaderboard", around=id_, limit=1)["items"]
        assert (row["player"], row["rank"]) == (id_, rank)


def test_provisional_players_are_ranked_only_among_everyone(tied):
    assert tied.ranks(status="all") == {"ann": 1, "new": 2, "bob": 3, "cy": 3, "di": 5}
    new = tied.get("/players/new")
    assert (new["status"], new["rank"], new["ranked_among"]) == ("provisional", 2, "all")
    assert tied.get("/players/di", status="all")["rank"] == 5
    assert tied.ask("/players/new", status="official").status_code == 404
    assert tied.ask("/leaderboard", around="new").status_code == 404


def test_the_rows_around_a_player_fill_the_page_and_lead_on(tied):
    assert [row["rank"] for row in tied.get("/leaderboard", around="di", limit=3)["items"]] == [2, 2, 4]
    assert [len(page) for page in tied.pages("/leaderboard", around="ann", limit=3)] == [3, 1]


def test_filters_choose_rows_and_leave_their_ranks(tied):
    assert tied.ranks(min_grade=1500.5, max_grade=1550, limit=1) == {"bob": 2, "cy": 2}
    assert tied.get("/leaderboard", max_grade=1550)["total"] == 3
    assert tied.get("/leaderboard", min_grade=1600, max_grade=1500) == {"items": [], "next": None, "total": 0}
    assert tied.ranks(club="NORTH", limit=1) == {"ann": 1, "cy": 2}
    assert tied.ranks(club="north", max_grade=1590) == {"cy": 2}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("men", ["ann", "bob"]),
        ("ANN", ["ann", "di"]),
        ("mén an", ["ann"]),
        ("cy", ["cy"]),
        ("x", []),
        ("%", []),
    ],
)
def test_search_matches_the_starts_of_words_without_case_or_accents(tied, text, found):
    assert tied.ranks("/players", q=text, limit=1) == {id_: TIED[id_] for id_ in found}


def test_many_players_come_in_the_order_asked_without_the_unknown(tied):
    assert list(tied.ranks("/players", player=["di", "nobody", "ann", "di"])) == ["di", "ann"]


def test_recent_play_is_a_filter(pool):
    pool.send(
        game("1", "a", "b", day="2025-01-01"), game("2", "b", "c", day="2026-01-01"), player("idle", 1400)
    )
    assert set(pool.ranks(status="all", played_since="2026-01-01")) == {"b", "c"}


def test_a_seasons_close_is_not_recent_play(pool):
    early, late = game("1", "a", "b", day="2005-07-01"), game("2", "b", "c", day="2006-03-01")
    pool.send({"type": "pool", "system": "ecf"}, early, late, {"type": "tick", "at": "2006-09-01"})
    assert set(pool.ranks(status="all", played_since="2006-01-01")) == {"b", "c"}


def test_a_scan_that_reaches_its_limit_hands_over_to_the_next_page(pool, monkeypatch):
    pool.send(*(player(f"p{n}", 2000 - n, club="far" if n in (3, 29) else "near") for n in range(30)))
    monkeypatch.setattr("gradewire.queries.limits.PAGE_ROWS", 5)
    monkeypatch.setattr("gradewire.queries.limits.SCANNED_ROWS", 10)
    monkeypatch.setattr("gradewire.queries.limits.CLUB_MEMBERS", 1)
    assert [[row["rank"] for row in page] for page in pool.pages("/leaderboard", club="far")] == [
        [4],
        [],
        [30],
    ]


def test_every_page_ranks_as_a_plain_count_does_with_private_players_mixed_in(pool):
    chance = random.Random(1)
    people = [
        player(f"p{n}", 1500 + chance.randrange(12) / 3, private=chance.random() < 0.4) for n in range(40)
    ]
    pool.send(*people, {"type": "publish", "until": "2026-01-01"})
    for headers in None, TRUSTED:
        seen = [one for one in people if headers or not one["private"]]
        ranks = {one["player"]: 1 + sum(other["grade"] > one["grade"] for other in seen) for one in seen}
        for path in "/leaderboard", "/lists/latest":
            rows = pool.items(path, headers, limit=3)
            assert [row["rank"] for row in rows] == sorted(ranks.values())
            assert {row["player"]: row["rank"] for row in rows} == ranks
        assert pool.ranks("/players", headers, player=[one["player"] for one in people]) == ranks
        for id_ in list(ranks)[:12]:
            (row,) = pool.get("/leaderboard", headers, around=id_, limit=1)["items"]
            assert (row["player"], row["rank"]) == (id_, ranks[id_])


def of_the_api(heard):
    """The commands of the connection that ran the leaderboard's script, with those of the script."""
    port = next(one["client_port"] for one in heard if one["command"].startswith("EVAL_RO"))
    caller = None
    for one in heard:
        caller = caller if one["client_type"] == "lua" else one["client_port"]
        if caller == port:
            yield one


def shape(words):
    return words[0], len(words), int(words[3]) - int(words[2]) if words[0] == "ZREVRANGE" else None


def test_an_unfiltered_page_is_the_same_work_for_redis_in_any_size_of_pool(new_pool, redis_url):
    def work(size):
        pool = new_pool()
        pool.send(*(player(f"p{n}", 1000 + n) for n in range(size)))
        with redis.Redis.from_url(redis_url) as client, client.monitor() as monitor:
            assert len(pool.get("/leaderboard", offset=size // 2, limit=10)["items"]) == 10
            client.echo("the end")
            heard = list(takewhile(lambda one: one["command"] != "ECHO the end", monitor.listen()))
        return [shape(one["command"].split()) for one in of_the_api(heard)]

    small = work(30)
    assert ("ZREVRANGE", 5, 9) in small
    assert work(3000) == small


def test_any_text_is_an_id(pool):
    ids = [
        "a/b",
        "100%",
        "%2F",
        "x/history",
        "history",
        "..",
        "a b+c?d#e&f",
        "two\nlines",
        "李/",
        "\0",
        "é" * 256,
    ]
    pool.send(*(game(f"{id_[:200]}{end}", id_, "other") for id_ in ids for end in ("", "!")))
    for id_ in ids:
        assert pool.get(f"/players/{segment(id_)}")["player"] == id_
        assert [row["player"] for row in pool.items(f"/players/{segment(id_)}/history", limit=1)] == [id_] * 2
        assert pool.get(f"/results/{segment(id_[:200])}")["result"]["player_a"] == id_
    assert list(pool.ranks("/players", player=ids)) == ids
    assert set(pool.ranks(status="all")) == {*ids, "other"}
