"""Adjustments, new seasons and `precision`, in every system that has them."""

import random

import pytest
from pytest import approx

from gradewire.events.times import DAY
from gradewire.systems import SYSTEMS, system_type
from gradewire.systems.base import Start
from tests.support.rules import MONDAY, Table, match, pair

GRADES = {"ecf": 150, "weng-lin": 20, "ngs": 58, "ngs-ebu": 58, "performance-grade": 58}
STARTS = {"ecf": 100, "weng-lin": 0, "ngs": 50, "ngs-ebu": 42, "performance-grade": 50, "fide": 1800}
STARTS |= {"elo": 1500, "glicko2": 1500, "elo-season": 2000, "fide-2001": 2000}
AFTER_EACH_RESULT = [name for name in SYSTEMS if "precision" in system_type(name).settings_type.model_fields]


def play(table, players="abcd", at=MONDAY):
    """The first player wins."""
    a, b, c, d = players
    if table.rule.kind == "sessions":
        table.session(pair(f"{a} {b}", 61.37), pair(f"{c} {d}", 38.63), at=at)
    else:
        table.game(a, c, 1, at=at)


def pool(system, players="abcd", **settings):
    settings |= {"min_tables": 0} if system == "ngs-ebu" else {}
    return Table(system, settings, **dict.fromkeys(players, Start(GRADES.get(system, 2200), 400)))


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("days_later", [0, 400])
def test_an_adjustment_adds_to_the_grade_and_lasts_through_the_next_result(system, days_later):
    adjusted, plain, at = pool(system), pool(system), MONDAY + days_later * DAY
    for table in adjusted, plain:
        play(table)
    adjusted.states["a"] = adjusted.rule.adjust(adjusted.states["a"], 4, at)
    assert adjusted.grade("a", at) == approx(plain.grade("a", at) + 4)
    assert adjusted.read("a", at).played == plain.read("a", at).played
    assert adjusted.read("a", at).official == plain.read("a", at).official
    for table in adjusted, plain:
        play(table, at=at)
    assert 1 < adjusted.grade("a") - plain.grade("a") <= 5


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("keep", [0, 0.5, 1])
def test_a_season_keeps_a_share_of_the_distance_from_the_start(system, keep):
    table = pool(system)
    play(table)
    before, start = table.read("a"), STARTS[system]
    table.states["a"] = table.rule.new_season(table.states["a"], keep, MONDAY)
    rounding = 0.5 if system in ("ecf", "fide", "fide-2001") else 1e-6
    assert table.grade("a") == approx(start + keep * (before.grade - start), abs=rounding)
    assert table.read("a").played == before.played


@pytest.mark.parametrize(
    ("system", "detail", "before", "after"),
    [("glicko2", "deviation", 50, 200), ("weng-lin", "sigma", 1, 14 / 3)],
)
def test_a_season_widens_the_uncertainty_toward_a_newcomers(system, detail, before, after):
    table = Table(system, a=Start(30, deviation=before))
    table.states["a"] = table.rule.new_season(table.states["a"], 0.5, MONDAY)
    assert table.read("a").details[detail] == approx(after)


@pytest.mark.parametrize("system", ["elo-season", "fide", "fide-2001", "ecf"])
def test_an_unrated_player_has_no_grade_to_adjust(system):
    table = pool(system, players="c")
    play(table)
    state = table.states["a"]
    assert table.rule.adjust(state, 10, MONDAY) == table.rule.new_season(state, 0.5, MONDAY) == state


def test_a_bridge_player_whose_sessions_have_faded_is_adjusted_from_the_start():
    table, later = pool("ngs"), MONDAY + 2000 * DAY
    play(table)
    assert table.rule.read(table.rule.adjust(table.states["a"], 2, later), later).grade == 52


def test_a_glicko2_deviation_grows_with_whole_idle_days():
    table = Table("glicko2", a=Start(1500, deviation=50), b=Start(1500, deviation=50))
    table.game("a", "b", 1)
    rule, state = table.rule, table.states["a"]
    assert rule.aged_details(state, MONDAY + DAY - 1) == {}
    grown = (state.deviation**2 + 0.21436 * 1096 * (173.7178 * state.volatility) ** 2) ** 0.5
    assert rule.aged_details(state, MONDAY + 1096 * DAY + 5) == {"deviation": approx(grown)}


def test_the_systems_that_rate_after_each_result_have_a_precision():
    assert [name for name in SYSTEMS if Table(name).rule.calendar is None] == AFTER_EACH_RESULT


@pytest.mark.parametrize("system", AFTER_EACH_RESULT)
def test_precision_rounds_what_a_result_leaves(system):
    exact, rounded = pool(system), pool(system, precision=2)
    for table in exact, rounded:
        play(table)
        play(table, "acbd")
        if system in ("elo", "weng-lin"):
            table.rate(match("a d > b c"))
    details = rounded.read("a").details
    kept = [
        details.get("mu", rounded.grade("a")),
        *(details[name] for name in ("deviation", "value") if name in details),
    ]
    assert kept == [round(figure, 2) for figure in kept]
    assert exact.grade("a") != rounded.grade("a") == approx(exact.grade("a"), abs=0.1)


@pytest.mark.parametrize(("system", "precision"), [("elo", 0), ("glicko2", 0), ("weng-lin", 1), ("ngs", 0)])
def test_with_precision_a_voided_result_reaches_few_players(system, precision):
    chance, players = random.Random(1), [f"p{number}" for number in range(300)]
    results = [chance.sample(players, 4) for _ in range(4000 if system != "ngs" else 1200)]

    def reached(**settings):
        whole, voided = pool(system, players, **settings), pool(system, players, **settings)
        for number, four in enumerate(results):
            for table in (whole,) if number == len(results) // 2 else (whole, voided):
                play(table, four)
        return sum(whole.grade(player) != voided.grade(player) for player in players)

    assert reached(precision=precision) < reached() / 3


@pytest.mark.parametrize("precision", [0, 1])
@pytest.mark.parametrize(("system", "uncertainty"), [("glicko2", "deviation"), ("weng-lin", "sigma")])
def test_precision_does_not_stop_an_uncertainty_from_falling(system, uncertainty, precision):
    exact, rounded, chance = Table(system), Table(system, {"precision": precision}), random.Random(1)
    for _ in range(1500):
        one, other = chance.sample("abcdef", 2)
        score = chance.random() < (0.8 if one < other else 0.2)
        for table in exact, rounded:
            table.game(one, other, score)
    for player in "abcdef":
        wanted, kept = exact.read(player).details, rounded.read(player).details
        assert kept[uncertainty] == approx(wanted[uncertainty], rel=0.03)
        assert kept.get("volatility") == approx(wanted.get("volatility"), abs=5e-5)
        assert system != "glicko2" or kept[uncertainty] == 45
