import random

import pytest

from gradewire.events.results import Game
from gradewire.events.times import DAY
from gradewire.systems import make_system
from gradewire.systems.base import Start
from gradewire.systems.glicko2.glickman import rate_period
from tests.support.rules import MONDAY, Table


def test_glickmans_example_period():
    change, deviation, volatility = rate_period(200, 0.06, [(100, 30, 1), (-50, 100, 0), (-200, 300, 0)], 0.5)
    assert (1500 + change, deviation) == pytest.approx((1464.0507, 151.5165), abs=5e-5)
    assert volatility == pytest.approx(0.059996, abs=5e-7)


@pytest.mark.parametrize(("periods", "after"), [(0, (1662.21, 290.23)), (1, (1662.31, 290.32))])
def test_two_newcomers(periods, after):
    table = Table("glicko2", {"periods_per_game": periods})
    table.game("ann", "bob", 1)
    assert (table.grade("ann"), table.read("ann").details["deviation"]) == pytest.approx(after, abs=0.005)
    assert table.grade("ann") + table.grade("bob") == pytest.approx(3000)


def test_300_000_coin_flips_leave_bounded_values():
    rule, coin = make_system("glicko2", {"periods_per_game": 1}), random.Random(1)
    a = b = rule.start(Start())
    results = [Game("g", MONDAY, "a", "b", score) for score in (0.0, 1.0)]
    for result in coin.choices(results, k=300_000):
        first, second = rule.rate(result, (a, b))
        a, b = rule.add(a, first), rule.add(b, second)
    for state in a, b:
        assert 1000 < state.grade < 2000
        assert 45 <= state.deviation < 110
        assert 0 < state.volatility <= 0.1


def test_a_year_idle_takes_a_deviation_from_60_to_110():
    rule = make_system("glicko2", {})
    state = rule.reset(rule.start(Start()), Start(1800, deviation=60), MONDAY)
    due = rule.due(state, MONDAY)
    assert due == MONDAY + 365 * DAY
    assert rule.read(state, due - 1) == rule.read(state, MONDAY)
    assert rule.read(state, due - 1).official
    lapsed = rule.read(state, due)
    assert (lapsed.official, lapsed.since, lapsed.grade) == (False, due, 1800)
    assert "2027-01-05" in lapsed.details["provisional"]
    assert rule.read(state, due + 999 * DAY) == lapsed
    assert rule.due(state, due) is None


def test_a_game_after_idle_time_starts_from_the_grown_deviation():
    table = Table("glicko2", ann=Start(1500, deviation=50), bob=Start(1500, deviation=50))
    table.game("ann", "bob", 0.5)
    rested = table.read("ann").details["deviation"]
    table.game("ann", "bob", 0.5, at=MONDAY + 100 * DAY)
    grown = (rested**2 + 21.436 * (0.06 * 173.7178) ** 2) ** 0.5
    assert table.read("ann").details["deviation_before"] == pytest.approx(grown, abs=0.02)
    table.game("ann", "bob", 0.5, at=MONDAY + 99_999 * DAY)
    assert table.read("ann").details["deviation_before"] == 350


@pytest.mark.parametrize(("deviation", "official"), [(109.9, True), (110, False)])
def test_a_rating_is_official_under_a_deviation_of_110(deviation, official):
    assert Table("glicko2", ann=Start(1500, deviation=deviation)).read("ann").official == official


def test_a_draw_costs_the_player_with_the_advantage_unless_it_is_neutral():
    table = Table("glicko2", {"advantage": 100})
    table.game("ann", "bob", 0.5)
    table.game("cy", "di", 0.5, neutral=True)
    assert table.grade("ann") < table.grade("cy") == 1500 < table.grade("bob")


def test_doubt_narrows_a_forecast():
    table = Table("glicko2", ann=Start(1700, deviation=45), bob=Start(1500, deviation=45))
    sure = table.rule.gap(table.state("ann"), table.state("bob"), MONDAY, False)
    unsure = table.rule.gap(table.state("ann"), table.state("new"), MONDAY, False)
    assert unsure < sure < 200
    assert table.rule.forecast(table.game("ann", "bob", 1)["ann"]).gap == round(sure)


def test_a_start_outside_the_bounds_is_refused():
    with pytest.raises(ValueError, match="from min_deviation to max_deviation"):
        make_system("glicko2", {"deviation": 500})
