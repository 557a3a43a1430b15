"""What the list systems share, on the engine."""

import random
from datetime import date, timedelta

import pytest

from tests.support.league import League

SYSTEMS = {"elo-season": 2000, "fide": 1500, "fide-2001": 2050, "ecf": 150}
QUARTERLY = {"period_months": 3, "first_month": 1}
RATED = ["ann", "bob", "cy"]


def league_and_games(system):
    league, chance = League(system, **QUARTERLY), random.Random(5)
    for number, player in enumerate(RATED):
        league.player(player, SYSTEMS[system] + 20 * number, played=25 * number, born=2010 - 20 * number)
    games = []
    for week in range(120):
        a, b = chance.sample([*RATED, "di", "ed"], 2)
        day = str(date(2024, 1, 1) + timedelta(weeks=week))
        games.append(league.game(a, b, chance.choice([0, 0.5, 1]), day, event=f"Open {week // 9}"))
    return league, games


def figures(grades):
    return {player: (row.grade, row.played, row.details) for player, row in grades.items()}


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_list_does_not_depend_on_when_results_arrive(system):
    orderly, games = league_and_games(system)
    orderly.send(*games)
    muddled, _ = league_and_games(system)
    muddled.send(games[3] | {"score": 0.5, "played_at": "2025-05-05"}, games[4] | {"id": "mistake"})
    games[3] |= {"revision": 1}
    random.Random(6).shuffle(games)
    for start in range(0, 120, 20):
        muddled.send(*games[start : start + 25])
    muddled.send({"type": "void", "id": "mistake"})
    listed = figures(orderly.publish("2026-07-01"))
    assert len(listed) >= 4
    assert figures(muddled.publish("2026-07-01")) == listed


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("moved_after", [8, 118])
def test_a_pool_moves_mid_period_and_carries_on_the_same(system, moved_after):
    old, games = league_and_games(system)
    old.send(*games[:moved_after])
    new = old.moved()
    assert figures({p: new[p] for p in RATED}) == figures({p: old[p] for p in RATED})
    for league in old, new:
        league.send(*games[moved_after:])
    assert figures(new.publish("2026-07-01")) == figures(old.publish("2026-07-01"))


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_figure_is_provisional_after_each_game_and_official_on_its_list(system):
    league, start = League(system, **QUARTERLY), SYSTEMS[system]
    for player in "ann", "bob":
        league.player(player, start, played=40)
    league.publish("2026-01-01")
    live = []
    for day in "2026-01-10", "2026-03-31T23:59:59Z":
        league.play("ann", "bob", 1, day)
        assert league["ann"].details["provisional"] == "until the list of 2026-04-01"
        assert (league["ann"].status, league.view.player("ann").official.grade) == ("provisional", start)
        live.append(league["ann"].grade)
    assert start < live[0] < live[1]
    league.play("ann", "cy", 0, "2026-04-01", rating_b=start)
    assert league.publish("2026-04-01")["ann"].grade == live[1]
    assert (league["ann"].status, league["ann"].grade < live[1]) == ("provisional", True)


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_late_result_is_on_its_own_periods_list_if_it_comes_within_the_grace(system):
    league, start = League(system, auto_publish=True, grace_days=5, **QUARTERLY), SYSTEMS[system]
    league.play("ann", "bob", [0.5] * 30, "2026-01-10", rating_a=start, rating_b=start)
    league.play("cy", "di", 1, "2026-04-03")
    league.play("ann", "bob", 1, "2026-03-30")
    league.play("cy", "di", 1, "2026-04-06")
    league.play("ann", "bob", 1, "2026-03-31")
    assert league.view.player("ann").official.played == 31
    assert league.publish("2026-04-01")["ann"].played == 32
    assert [(notice["until"][:10], notice["edition"]) for notice in league.notices] == [
        ("2026-04-01", 1),
        ("2026-04-01", 2),
    ]


@pytest.mark.parametrize("system", SYSTEMS)
def test_lists_publish_themselves_after_the_grace_and_idle_rows_are_sent_once(system):
    league = League(system, auto_publish=True, grace_days=5, **QUARTERLY)
    league.play("ann", "bob", [0.5] * 30, "2026-01-10", rating_a=SYSTEMS[system], rating_b=SYSTEMS[system])
    league.send({"type": "tick", "at": "2026-04-05"})
    assert league["ann"].status == "provisional"
    league.send({"type": "tick", "at": "2026-04-06"})
    assert league["ann"].status == "official"
    league.send({"type": "tick", "at": "2026-10-06"})
    assert len(league.view.editions()) == 3
    assert len(league.official_updates) == (4 if system == "ecf" else 2)  # The ECF grades everyone anew.


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_correction_in_an_open_period_moves_only_its_two_players(system):
    league, games = league_and_games(system)
    league.send(*games)
    before = {player.id: player.current for player in league.view.players()}
    game = games[-2]
    league.send(game | {"revision": 1, "score": 0 if game["score"] else 1})
    moved = {player for player, grade in before.items() if league[player] != grade}
    assert moved == {game["player_a"], game["player_b"]}
