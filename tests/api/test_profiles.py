"""What a site's profile page asks: a chart, part of a history, a percentile, a club's ranks, and movers."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from gradewire.queries import limits
from tests.api.served import TRUSTED, player
from tests.support.rig import game, session, void
from tests.support.service import eventually

START = datetime(2024, 1, 1, tzinfo=UTC)


def played(id_, a, b, score, hours):
    at = (START + timedelta(hours=hours)).isoformat()
    return {"id": id_, "player_a": a, "player_b": b, "score": score, "played_at": at}


def private(id_):
    return {"type": "player", "player": id_, "private": True}


def ids(rows):
    return [row["cause"]["id"] for row in rows]


@pytest.fixture(scope="module")
def busy(new_pool):
    """A pool of 400 games that arrived in no order, and those games, newest first."""
    chance, pool = random.Random(1), new_pool()
    games = [
        played(f"g{number}", *chance.sample("abcd", 2), chance.choice((0, 0.5, 1)), 7 * number)
        for number in range(400)
    ]
    pool.send(*chance.sample(games, len(games)), {"type": "player", "player": "b", "name": "Bea Roy"})
    return pool, games[::-1]


def test_a_chart_has_the_last_grade_of_each_day_and_then_of_each_earlier_month(busy, monkeypatch):
    pool, _ = busy
    rows = [{"at": row["at"], "grade": row["grade"]} for row in pool.items("/players/a/history")[::-1]]
    days = list({row["at"][:10]: row for row in rows}.values())
    assert len(days) < len(rows)
    assert pool.get("/players/a/chart")["items"] == days
    monkeypatch.setattr(limits, "CHART_DAYS", 10)
    months = {row["at"][:7]: row for row in days if row["at"][:7] < days[-10]["at"][:7]}
    assert pool.get("/players/a/chart")["items"] == [*months.values(), *days[-10:]]


def test_a_chart_reaches_back_through_sealed_history_and_hides_its_provisional_grades(new_pool):
    sealed, whole = new_pool(), new_pool()
    games = [played(f"g{number}", "a", "b", number % 3 / 2, 56 * number) for number in range(157)]
    sealed.send({"type": "pool", "keep_days": 30, "hide_provisional": True}, *games)
    whole.send(*games)
    eventually(lambda: len(sealed.items("/players/a/history", TRUSTED)) < 20, "the seal")
    points, every_day = (
        sealed.get("/players/a/chart", TRUSTED)["items"],
        whole.get("/players/a/chart")["items"],
    )

    def weeks(some):
        return {datetime.fromisoformat(point["at"]).isocalendar()[:2] for point in some}

    assert weeks(points) == weeks(every_day)
    assert points == [point for point in every_day if point in points]
    official = every_day[19:]
    assert sealed.get("/players/a/chart")["items"] == [point for point in points if point in official]
    assert "is sealed up to" in sealed.ask("/movers", since="2024-01-01").json()["detail"]
    assert sealed.get("/movers")["complete"]


@pytest.mark.parametrize("bounds", [{}, {"COMPARED_ROWS": 9}, {"MEETINGS": 4}], ids=str)
@pytest.mark.parametrize("opponent", [None, "b"])
@pytest.mark.parametrize(
    "period",
    [{}, {"since": "2024-02-01"}, {"until": "2024-01-15"}, {"since": "2024-01-08", "until": "2024-03-11"}],
    ids=str,
)
def test_a_filtered_history_has_exactly_those_games(busy, monkeypatch, period, opponent, bounds):
    pool, games = busy
    for name, value in bounds.items():
        monkeypatch.setattr(limits, name, value)
    kept = [
        one
        for one in games
        if {"a", opponent or "a"} <= {one["player_a"], one["player_b"]}
        and period.get("since", "") <= one["played_at"] < period.get("until", "3000")
    ]
    query = period | ({"opponent": opponent} if opponent else {})
    assert ids(pool.items("/players/a/history", limit=13, **query)) == [one["id"] for one in kept]
    page = pool.get("/players/a/history", limit=2, **query)
    if not opponent:
        assert page["head_to_head"] is None
    elif not bounds:
        scores = [one["score"] if one["player_a"] == "a" else 1 - one["score"] for one in kept]
        score = {"wins": scores.count(1), "draws": scores.count(0.5), "losses": scores.count(0)}
        assert page["head_to_head"] == score | {"complete": True}
        assert pool.api.get(page["next"]).json()["head_to_head"] == page["head_to_head"]
        assert page["names"] == {"b": "Bea Roy"}
    elif not period:
        assert page["head_to_head"]["complete"] is False


def test_meetings_are_found_beside_a_much_busier_opponent(pool, monkeypatch):
    monkeypatch.setattr(limits, "COMPARED_ROWS", 5)
    opponents = ["a" if number % 9 == 0 else "c" for number in range(60)]
    pool.send(*(played(f"g{number}", "bot", other, 1, number) for number, other in enumerate(opponents)))
    meetings = [f"g{number}" for number in range(54, -1, -9)]
    assert ids(pool.items("/players/a/history", opponent="bot")) == meetings
    assert ids(pool.items("/players/bot/history", opponent="a")) == meetings


def test_a_head_to_head_that_may_lack_sealed_meetings_is_not_called_complete(pool):
    old = game("old", "ann", "bob", day="2021-01-01")
    recent = game("g1", "bob", "ann", day="2021-06-01"), game("g2", "ann", "cy", day="2021-06-02")
    pool.send({"type": "pool", "keep_days": 30}, old, *recent)
    seal = pool.get("")["sealed_until"]

    def score(**query):
        return tuple(pool.get("/players/ann/history", **query)["head_to_head"].values())

    assert score(opponent="bob") == score(opponent="bob", since="2020-12-01") == (0, 0, 1, False)
    assert score(opponent="bob", since=seal) == (0, 0, 1, True)
    assert score(opponent="cy") == (1, 0, 0, True)
    pool.send({"type": "player", "player": "bob", "private": True})
    assert score(opponent="bob") == score(opponent="nobody") == (0, 0, 0, True)


def test_head_to_head_follows_merges_and_voids_and_leaves_out_team_mates(pool):
    def match(id_, *sides):
        placed = [{"players": list(side), "place": place} for place, side in enumerate(sides)]
        return {"id": id_, "played_at": "2026-01-09", "sides": placed}

    games = game("g1", "a", "b"), game("g2", "old", "a"), game("g3", "a", "b"), game("g4", "a", "c")
    merge = {"type": "merge", "player": "old", "into": "b"}
    pool.send(
        *games, match("with", "ab", "cd"), match("against", "c", "a", "b"), merge, void("g3"), void("g4")
    )
    page = pool.get("/players/a/history", opponent="old")
    assert ids(page["items"]) == ["against", "g2", "g1"]
    assert page["head_to_head"] == {"wins": 2, "draws": 0, "losses": 1, "complete": True}
    assert [one["id"] for one in page["uncounted"]] == ["g3"]
    assert pool.get("/players/a/history", since="2026-01-09")["uncounted"] == []


def test_what_cannot_be_asked_is_refused_with_the_reason(pool):
    pool.send(session("s1", {"ab": 60, "cd": 40}), kind="sessions")
    assert "no single opponent" in pool.ask("/players/a/history", opponent="c").json()["detail"]
    for path in "/players/a/history", "/movers":
        assert pool.ask(path, since="2026-02-01", until="2026-01-01").status_code == 422


def test_a_percentile_and_the_ranks_within_a_club(pool):
    clubs = {"a": "NZ", "b": "FR", "c": "nz", "d": "NZ", "e": "NZ", "f": "NZ"}
    grades = {"a": 1900, "b": 1800, "c": 1700, "d": 1700, "e": 1600, "f": 2000}
    pool.send(*(player(id_, grades[id_], club=club) for id_, club in clubs.items()), private("f"))
    assert [pool.get(f"/players/{id_}")["percentile"] for id_ in "abcde"] == [80, 60, 20, 20, 0]

    def ranks(headers=None, **query):
        rows = pool.items("/leaderboard", headers, club="nz", **query)
        return {row["player"]: (row["rank"], row["club_rank"]) for row in rows}

    assert ranks(limit=1) == {"a": (1, 1), "c": (3, 2), "d": (3, 2), "e": (5, 4)}
    assert ranks(max_grade=1650) == {"e": (5, 4)}
    assert ranks(TRUSTED, max_grade=1650) == {"e": (6, 5)}
    page = pool.get("/leaderboard", club="NZ", around="e", limit=1)
    assert ([row["club_rank"] for row in page["items"]], page["total"]) == ([4], 4)
    assert [pool.ask("/leaderboard", club="NZ", around=id_).status_code for id_ in "bf"] == [404, 404]
    pool.send({"type": "player", "player": "a", "club": "FR"}, {"type": "erase", "player": "c"})
    eventually(lambda: ranks() == {"d": (3, 1), "e": (4, 2)}, ranks)


def test_movers_are_measured_over_the_period_alone(pool):
    starts = player("a", 1500, club="X"), player("b", 1500), player("c", 1500), player("d", 1500)
    games = played("before", "c", "d", 1, 0), played("g1", "a", "b", 1, 30), played("g2", "new", "d", 1, 31)
    pool.send(*starts, *games, played("after", "b", "a", 1, 48))

    def changes(**query):
        rows = pool.items("/movers", since="2024-01-02", **query)
        return [(row["player"], round(row["change"], 2)) for row in rows]

    assert [row["player"] for row in pool.items("/movers")] == ["c", "b"]
    assert changes(until="2024-01-03") == [("a", 16)]
    assert changes(until="2024-01-03", newcomers=True) == [("a", 16), ("new", 15.26)]
    assert changes(until="2024-01-03", direction="down", limit=1) == [("b", -16), ("d", -15.26)]
    assert changes(direction="down", min_played=2) == changes(direction="down", club="x") == [("a", -1.47)]


def test_a_profile_shows_nothing_of_a_private_player_a_provisional_grade_or_a_hidden_pool(pool):
    starts = player("a", 1500), player("secret", 1500, name="Sam Secret"), player("new", 1500, played=1)
    pool.send(*starts, game("g1", "secret", "a"), game("g2", "new", "a"), private("secret"))
    assert pool.ask("/players/secret/chart").status_code == 404
    against = {id_: pool.get("/players/a/history", opponent=id_) for id_ in ("secret", "nobody")}
    assert against["secret"] == against["nobody"]
    assert pool.get("/players/a/history")["names"] == {"new": "new"}
    assert [row["player"] for row in pool.items("/movers", since="2020-01-01")] == ["new"]
    assert len(pool.items("/movers", TRUSTED, since="2020-01-01")) == 2

    pool.send({"type": "pool", "hide_provisional": True})
    assert pool.get("/players/new/chart")["items"] == pool.items("/movers", since="2020-01-01") == []
    assert (
        len(pool.get("/players/a/chart")["items"])
        == len(pool.get("/players/new/chart", TRUSTED)["items"])
        == 1
    )
    pool.send({"type": "pool", "hidden": True})
    assert (
        pool.ask("/players/a/chart").status_code == pool.ask("/movers", since="2020-01-01").status_code == 404
    )
