import pytest

from tests.api.served import TRUSTED, player, segment
from tests.support.rig import game, session, void

K20 = {"type": "pool", "system": "elo", "settings": {"k": 20}}
SCORES = {"ab": 60, "cd": 40, "ef": 55, "g?": 45}


def test_pools_are_listed_in_pages_with_their_settings_and_sizes(pool, new_pool, api):
    pool.send(K20 | {"title": "Blitz"}, game("g", "ann", "bob"), player("cy", 1700))
    unmade = new_pool()
    unmade.send(void("never"))
    listed, url = [], "/v1/pools?limit=2"
    while url:
        page = api.get(url).json()
        listed, url = listed + page["items"], page["next"]
    names = [one["pool"] for one in listed]
    assert names == sorted(set(names))
    assert unmade.name not in names
    summary = listed[names.index(pool.name)]
    assert summary == pool.get("")
    facts = {
        "title": "Blitz",
        "system": "elo",
        "players": 3,
        "official_players": 1,
        "date": "2026-01-01T00:00:00Z",
    }
    assert facts.items() <= summary.items()


def test_a_history_adds_up_to_the_grade_after_a_void(pool):
    games = [
        game(f"g{n}", *(("ann", "bob") if n % 2 else ("cy", "ann")), day=f"2026-01-0{n}") for n in range(1, 6)
    ]
    pool.send(K20, *games, void("g2"))
    rows = pool.items("/players/ann/history", limit=2)
    assert [row["cause"]["id"] for row in rows] == ["g5", "g4", "g3", "g1"]
    assert [(row["result"]["opponent"], row["result"]["score"]) for row in rows[:2]] == [
        ("bob", 1),
        ("cy", 0),
    ]
    changes = sum(row["grade"] - row["previous"] for row in rows)
    assert 1500 + changes == pytest.approx(pool.get("/players/ann")["grade"])


def test_a_merged_id_says_where_it_went_and_its_games_show_there(pool):
    pool.send(game("g", "bob", "ann2"), {"type": "merge", "player": "ann2", "into": "ann"})
    assert "merged into 'ann'" in pool.ask("/players/ann2").json()["detail"]
    assert pool.items("/players/ann/history")[0]["result"] == {
        "event": None,
        "score": 0,
        "opponent": "bob",
        "partner": None,
    }


def test_each_results_status_and_reason_can_be_looked_up(pool):
    pool.send(
        K20,
        game("rated", "a", "b", 0),
        game("rated", "a", "b", 1, revision=1),
        game("rated", "a", "b", 0.5, revision=1),
        game("unrated", "a", "c", rated=False, reason="forfeit"),
        game("voided", "a", "d"),
        void("voided", reason="engine use"),
        game("refused", "a", "b", 7),
    )
    fates = {id_: pool.get(f"/results/{id_}", TRUSTED) for id_ in ("rated", "unrated", "voided", "refused")}
    assert all(fate["status"] == id_ for id_, fate in fates.items())
    assert (fates["unrated"]["reason"], fates["voided"]["reason"]) == ("forfeit", "engine use")
    assert fates["refused"]["reason"].startswith("score: ")
    assert [event["score"] for event in (*fates["rated"]["earlier"], fates["rated"]["result"])] == [0, 1]
    assert fates["rated"]["refusal"].startswith("conflict")
    assert {grade["player"]: grade["grade"] for grade in fates["rated"]["changes"]} == {"a": 1510, "b": 1490}
    assert [fate["status"] for fate in pool.items("/results", limit=2)] == ["voided", "unrated", "rated"]
    assert pool.ask("/results/unknown").status_code == 404


def test_a_void_is_found_even_if_nothing_else_has_reached_its_pool(pool):
    pool.send(void("g"))
    assert pool.get("/results/g")["status"] == "voided"
    assert pool.ask("/leaderboard").status_code == 404


def test_results_are_found_behind_more_other_events_than_one_request_reads(pool, monkeypatch):
    pool.send(game("first", "a", "b"), *(player(f"p{n}", 1500) for n in range(7)), game("last", "a", "b"))
    monkeypatch.setattr("gradewire.queries.limits.SCANNED_ROWS", 4)
    assert [[fate["id"] for fate in page] for page in pool.pages("/results")] == [["last"], [], ["first"]]


def test_a_list_keeps_each_edition_and_names_their_differences(pool):
    publish = {"type": "publish", "until": "2026-02-01"}
    pool.send(K20, player("a", 1500), player("b", 1500), player("c", 1400), game("g", "a", "b"), publish)
    pool.send(void("g"), publish)
    assert [(one["edition"], one["changed"]) for one in pool.items("/lists")] == [(2, 2), (1, 0)]
    assert [row["grade"] for row in pool.items("/lists/2026-02-01", edition=1)] == [1510, 1490, 1400]
    assert pool.ranks("/lists/2026-02-01T00:00:00Z") == {"a": 1, "b": 1, "c": 3}
    assert pool.items("/lists/latest/differences")[0] == {"player": "a", "before": 1510, "after": 1500}
    assert pool.ask("/lists/2026-02-01", edition=3).status_code == 404
    assert pool.ask("/lists/February").status_code == 422


def test_in_a_list_system_the_leaderboard_has_the_listed_grade_and_the_player_the_live_one(pool):
    pool.send(
        {"type": "pool", "system": "fide"},
        player("a", 1900),
        player("b", 1910),
        {"type": "publish", "until": "2026-01-01"},
        game("g", "a", "b", day="2026-01-10"),
    )
    assert [(row["player"], row["grade"]) for row in pool.items("/leaderboard")] == [("b", 1910), ("a", 1900)]
    assert pool.ranks(status="all") == {"a": 1, "b": 2}
    assert pool.get("/players/a")["status"] == "provisional"
    assert pool.get("/players/a", status="official")["grade"] == 1900


def test_a_prediction_is_the_expected_score_that_the_next_game_uses(pool):
    pool.send({"type": "pool", "settings": {"advantage": 50}}, player("a", 1600), player("b", 1500))
    neutral = pool.get("/predict", player_a="a", player_b="b", neutral=True)
    assert (neutral["gap"], neutral["expected"]) == (100, pytest.approx(0.6401, abs=1e-4))
    expected = pool.get("/predict", player_a="a", player_b="b")["expected"]
    pool.send(game("g", "a", "b"))
    assert pool.get("/players/a")["details"]["expected"] == pytest.approx(expected)
    assert pool.ask("/predict", player_a="a", player_b="nobody").status_code == 200
    assert pool.ask("/par", player=["a", "b"]).status_code == 422


def test_par_is_what_the_next_session_uses(pool):
    pool.send(session("s1", SCORES), kind="sessions")
    pars = pool.get("/par", player=[*"abcdefg", ""])
    pool.send(session("s2", SCORES, day="2026-01-02"), kind="sessions")
    used = {grade["player"]: grade["details"]["par"] for grade in pool.get("/results/s2")["changes"]}
    assert [one["par"] for one in pars] == pytest.approx([used[one] for one in "aceg"])
    assert pars[0]["par"] > 50
    assert pool.ask("/par", player="a").status_code == 422
    assert pool.ask("/predict", player_a="a", player_b="b").status_code == 422


def test_partnerships_and_a_running_session_are_shown(pool):
    tonight = session("s3", SCORES, day="2026-01-03", final=False)
    pool.send(
        session("s1", SCORES), session("s2", {"ac": 30, "bd": 70}, day="2026-01-02"), tonight, kind="sessions"
    )
    assert [one["players"] for one in pool.items("/players/a/partnerships", limit=1)] == [
        ["a", "b"],
        ["a", "c"],
    ]
    assert [row["result"]["partner"] for row in pool.items("/players/a/history")] == ["c", "b"]
    fate = pool.get("/results/s3")
    assert (fate["status"], len(fate["changes"]), pool.get("")["running"]) == ("running", 7, ["s3"])


def test_health_counts_the_pools_results(pool):
    pool.send(*(game(f"g{n}", f"p{n % 3}", f"p{(n + 1) % 3}") for n in range(12)))
    report = pool.get("/health")
    assert (report["verdict"], report["players"], report["all_time"]["results"]) == ("unknown", 3, 12)
    assert {"value", "low", "high"} <= report["stretch"].keys()


def test_a_merged_ids_history_is_the_survivors(pool):
    pool.send(game("g1", "dup", "b"), game("g2", "a", "c"), {"type": "merge", "player": "dup", "into": "a"})
    assert [row["result"]["opponent"] for row in pool.items("/players/dup/history")] == ["c", "b"]
    assert pool.items("/players/dup/history") == pool.items("/players/a/history")


def test_one_call_gives_a_player_in_every_pool_that_the_viewer_may_see(new_pool, api):
    first, second, hidden = sorted((new_pool() for _ in range(3)), key=lambda pool: pool.name)
    who = f"roamer/{first.name}"
    first.send(game("g", who, "b"))
    second.send(game("g", "b", who))
    hidden.send({"type": "pool", "hidden": True}, game("g", who, "b"))
    path = f"/v1/players/{segment(who)}"

    rows = api.get(path).json()["items"]
    assert [(row["pool"], row["grade"], row["rank"]) for row in rows] == [
        (first.name, 1516, 1),
        (second.name, 1484, 2),
    ]
    assert len(api.get(path, headers=TRUSTED).json()["items"]) == 3
    assert api.get(path, params={"pool": second.name}).json()["items"] == rows[1:]
    assert api.get(api.get(path, params={"limit": 1}).json()["next"]).json()["items"] == rows[1:]
