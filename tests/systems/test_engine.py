"""Every system on the engine: settings, details that add up, moving in, and the forms of bridge."""

import random
from datetime import date, timedelta

import pytest
from pytest import approx

from gradewire.systems import SYSTEMS, system_type
from tests.support.league import League
from tests.support.rig import Rig, session

PLAYERS = "abcdefghijkl"
STARTS = {"elo-season": 2000, "fide": 1700, "fide-2001": 2200, "ecf": 150, "elo": 1600, "glicko2": 1600}


def pool_and_results(system):
    """Half of the players bring a grade. The results are a week apart, over two years."""
    league, chance, results = League(system), random.Random(3), []
    for number, player in enumerate(PLAYERS[::2]):
        league.player(player, STARTS.get(system, 48) + 3 * number, played=90 * number or None)
    for week in range(100 if league.kind == "games" else 30):
        day = str(date(2024, 1, 1) + timedelta(weeks=week))
        seats = "".join(chance.sample(PLAYERS, 12) if league.kind == "sessions" else chance.sample("abce", 2))
        if league.kind == "games":
            results.append(league.game(*seats, chance.choice([0, 0.5, 1]), day))
        else:
            scores = {seats[n : n + 2]: chance.randint(35, 65) for n in range(0, 12, 2)}
            results.append(session(f"s{week}", scores, day))
    return league, results


def figures(league):
    grades = {player.id: player.current for player in league.view.players()}
    return {player: (row.grade, row.played, row.status, row.details) for player, row in grades.items()}


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_wrong_setting_is_refused_with_the_valid_names(system):
    rig = Rig(system_type(system).kind)
    rig.send({"type": "pool", "system": system, "settings": {"kay": 1}})
    assert ", ".join(system_type(system).settings_type.model_fields) in rig.refusals[0]


@pytest.mark.parametrize("system", SYSTEMS)
def test_an_exported_pool_carries_on_as_the_old_one_does(system):
    old, results = pool_and_results(system)
    old.send(*results[:17])
    new = old.moved()
    for league in old, new:
        league.send(*results[17:])
    assert figures(new) == figures(old)


def by_elo(rows):
    last = rows[0].details
    assert last["expected"] == approx(1 / (1 + 10 ** ((last["opponent_grade"] - rows[0].previous) / 400)))
    return rows[0].previous + last["k"] * (last["score"] - last["expected"])


def by_glicko2(rows):
    last = rows[0].details
    g = (1 + 3 * (last["opponent_deviation"] / 173.7178 / 3.14159265) ** 2) ** -0.5
    return rows[0].previous + last["deviation"] ** 2 / 173.7178 * g * (last["score"] - last["expected"])


def by_weng_lin(rows):
    last = rows[0].details
    variance = last["sigma_before"] ** 2 + (25 / 300) ** 2
    return last["mu_before"] + variance / last["c"] * last["surprise"] - 3 * last["sigma"]


def by_periods(rows):
    period = rows[0].details
    if "expected" in period["last_game"]:
        games = [row.details["last_game"] for row in rows if row.details["list"] == period["list"]]
        assert sum(game.get("expected", 0) for game in games) == approx(period["expected"])
    surplus = sum(event["score"] - event["expected"] for event in period["events"])
    return period["rating_before"] + period["k"] * surplus


def by_ecf(rows):
    seasons = rows[0].details["seasons"]
    points = sum(season["points"] * season["games_used"] / season["games"] for season in seasons)
    return points / rows[0].details["games_counted"]


def by_ngs(rows):
    last = rows[0].details
    assert last["par"] == approx(50 + (rows[0].previous + last["partner_grade"]) / 2 - last["field_strength"])
    values = [row.details["value"] for row in rows for _ in range(row.details["boards"])]
    weights = range(2000, 2000 - len(values), -1)
    raw = sum(weight * value for weight, value in zip(weights, values, strict=True)) / sum(weights)
    return 50 + (raw - 50) * last["window_boards"] / (last["window_boards"] + 300)


@pytest.mark.parametrize(
    ("system", "player", "by_hand", "rounding"),
    [
        ("elo", "a", by_elo, 1e-9),
        ("glicko2", "a", by_glicko2, 1e-4),
        ("weng-lin", "a", by_weng_lin, 1e-9),
        ("elo-season", "a", by_periods, 1e-4),
        ("fide", "a", by_periods, 0.5),
        ("fide-2001", "a", by_periods, 0.5),
        ("ecf", "a", by_ecf, 0.5),
        ("ngs", "b", by_ngs, 1e-9),
        ("performance-grade", "b", by_ngs, 1e-9),
    ],
)
def test_a_players_history_holds_all_that_is_needed_to_check_the_grade(system, player, by_hand, rounding):
    league, results = pool_and_results(system)
    league.send(*results)
    assert by_hand(league.view.history(player)) == approx(league[player].grade, abs=rounding)


def test_a_tick_fades_an_idle_player_and_their_handicap_and_partnership():
    club = League("ngs")
    club.send(session("s1", {"ab": 60, "cd": 40}, "2020-01-06", boards=300))
    assert (club["a"].status, club["a"].grade, club["a"].details["handicap"]) == ("official", 60, -10)
    assert [(pair, row.grade) for pair, row in club.view.partnerships("a")] == [(("a", "b"), 55)]
    club.send({"type": "tick", "at": "2023-01-06"})
    assert club.updates == []
    club.send({"type": "tick", "at": "2023-01-07"})
    assert (club["a"].status, club["a"].grade, club["a"].details["handicap"]) == ("provisional", 50, 0)
    assert club.view.partnerships("a")[0][1].grade == 50
    assert set(club.current) == set("abcd")


def test_swiss_matches_and_an_individual_are_graded():
    club = League("ngs")
    matches = [("ab", 70, "1", 1), ("cd", 30, "1", 1), ("ab", 50, "1", 2), ("ef", 50, "1", 2)]
    pairs = [{"players": [*two], "score": s, "field": table, "round": n} for two, s, table, n in matches]
    club.send(session("swiss", {}, boards=12, pairs=pairs), session("solo", {"x": 60, "y": 45, "z": 45}))
    assert [club[player].played for player in "acx"] == [24, 12, 24]
    assert [club[player].grade for player in "ax"] == approx([51.4815] * 2, abs=5e-5)


def test_a_player_in_two_pairs_is_refused_by_name_and_the_next_session_is_graded():
    rig = Rig("sessions")
    rig.send(session("s1", {"ab": 60, "ca": 40}), session("s2", {"ab": 60, "cd": 40}))
    assert "'a' is listed twice" in rig.refusals[0]
    assert rig.grades["a"] == 51.48
