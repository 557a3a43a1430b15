import msgspec
import pytest

from gradewire.systems import make_system
from gradewire.systems.base import Start
from gradewire.systems.curves import CURVES
from gradewire.systems.fide_tables import dp, expectancy
from gradewire.systems.rounding import half_away, half_up
from tests.support.rules import MONDAY, Table


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize(("gap", "expected"), [(0, 0.50), (100, 0.64), (200, 0.76), (-200, 0.24)])
def test_every_curve_expects_the_published_scores(curve, gap, expected):
    assert half_up(CURVES[curve](gap), 2) == expected


@pytest.mark.parametrize("curve", CURVES.values())
def test_every_curve_rises_and_shares_one_point(curve):
    gaps = [-1e9, *range(-1000, 1001, 7), 1e9]
    scores = [curve(gap) for gap in gaps]
    assert scores == sorted(scores)
    assert [1 - curve(-gap) for gap in gaps] == pytest.approx(scores)


def test_the_ratio_curve_stops_at_700():
    assert CURVES["ratio"](699) < CURVES["ratio"](700) == CURVES["ratio"](4000)


def test_the_normal_curve_has_a_deviation_of_200_for_each_player():
    assert CURVES["normal"](200 * 2**0.5) == pytest.approx(0.841345, abs=1e-6)


@pytest.mark.parametrize(
    ("gap", "chance"), [(3, 0.5), (3.5, 0.51), (-4, 0.49), (391, 0.91), (-400, 0.08), (735, 0.99), (736, 1)]
)
def test_fides_table_changes_row_where_the_handbook_does(gap, chance):
    assert expectancy(gap) == chance


@pytest.mark.parametrize(("fraction", "lead"), [(0, -800), (1 / 8, -322), (0.5, 0), (7 / 8, 336), (1, 800)])
def test_a_scores_fraction_is_rounded_half_up_to_find_dp(fraction, lead):
    assert dp(fraction) == lead


def test_halves_round_as_the_regulations_mean():
    assert [half_up(x) for x in (0.5, 2.5, -2.5, -2.51)] == [1, 3, -2, -3]
    assert [half_away(x) for x in (0.5, 2.5, -2.5, 2.49)] == [1, 3, -3, 2]
    assert half_up(0.285, 2) == 0.29
    assert half_away(10 * (0.04 + 0.07 - 0.36)) == -3


def test_two_newcomers_exchange_sixteen_points():
    table = Table("elo")
    table.game("ann", "bob", 1)
    assert (table.grade("ann"), table.grade("bob")) == (1516, 1484)
    assert table.read("bob").details == {
        "expected": 0.5,
        "k": 32,
        "score": 0,
        "opponent_grade": 1500,
        "peak": 1500,
        "provisional": "1 of 20 games",
    }


@pytest.mark.parametrize(
    ("settings", "ks"), [({}, (16, 32)), ({"k": 20}, (20, 20)), ({"k": 7.5}, (7.5, 7.5))]
)
def test_a_master_has_a_lower_k_unless_one_is_set_for_everyone(settings, ks):
    table = Table("elo", settings, ann=Start(2400), bob=Start(2399.9))
    table.game("ann", "bob", 1)
    assert (table.read("ann").details["k"], table.read("bob").details["k"]) == ks


@pytest.mark.parametrize(("grade", "played", "k"), [(2500, 29, 40), (2500, 30, 10), (2000, 30, 20)])
def test_the_first_band_that_fits_gives_k(grade, played, k):
    bands = [{"k": 40, "under_games": 30}, {"k": 10, "from_rating": 2400}, {"k": 20}]
    table = Table("elo", {"k": bands}, ann=Start(grade, played))
    assert table.game("ann", "bob", 1)["ann"].k == k


@pytest.mark.parametrize(
    ("k", "cause"),
    [
        (0, "k: input should be greater than 0"),
        (True, "k: give a number"),
        ([], "at least 1 item"),
        ([{"k": 40, "under_games": 30}], "the last band is for everyone else"),
        ([{"k": 40, "under": 30}], "k.0.under: extra inputs"),
    ],
)
def test_a_wrong_k_is_refused_with_the_cause(k, cause):
    with pytest.raises(ValueError, match=cause):
        make_system("elo", {"k": k})


@pytest.mark.parametrize(("neutral", "expected"), [(False, 0.5925), (True, 0.5)])
def test_the_advantage_counts_unless_the_game_is_neutral(neutral, expected):
    table = Table("elo", {"advantage": 65})
    table.game("home", "away", 1, neutral=neutral)
    assert table.grade("home") == pytest.approx(1500 + 32 * (1 - expected), abs=0.01)
    assert table.read("away").details.get("advantage") == (None if neutral else -65)


@pytest.mark.parametrize(
    ("home", "away", "neutral", "published"),
    [(1715.623187, 1679.186255, False, 0.641968), (1703.303296, 1741.087279, True, 0.445838)],
)
def test_an_advantage_of_65_gives_fivethirtyeights_chances_for_two_nfl_games(home, away, neutral, published):
    table = Table("elo", {"advantage": 65}, home=Start(home), away=Start(away))
    table.game("home", "away", 1, neutral=neutral)
    assert table.read("home").details["expected"] == pytest.approx(published, abs=1e-6)


def test_rounding_makes_each_change_whole():
    table = Table("elo", {"rounding": True}, ann=Start(1700.0))
    table.game("ann", "bob", 1)
    assert (table.grade("ann"), table.grade("bob")) == (1708, 1492)


def test_the_floor_holds_a_rating_up_and_says_so():
    table = Table("elo", {"floor": 1490})
    table.game("ann", "bob", 1)
    assert (table.grade("ann"), table.grade("bob"), table.read("bob").details["floor"]) == (1516, 1490, 1490)


def test_a_rating_is_official_from_its_twentieth_game():
    table = Table("elo", ann=Start(1500, 19), bob=Start(1500, 18))
    table.game("ann", "bob", 0.5)
    assert (table.read("ann").official, table.read("bob").official) == (True, False)


def test_details_keep_the_settings_that_a_game_was_rated_under():
    table = Table("elo")
    table.game("ann", "bob", 1)
    later = make_system("elo", {"k": 10, "advantage": 50})
    assert later.read(table.state("ann"), MONDAY) == table.read("ann")


def test_a_set_grade_keeps_the_count_and_the_peak():
    table = Table("elo")
    table.game("ann", "bob", 1)
    reading = table.rule.read(table.rule.reset(table.state("ann"), Start(1400), MONDAY), MONDAY)
    assert (reading.grade, reading.played, reading.details["peak"]) == (1400, 1, 1516)
    assert "expected" not in reading.details


def test_only_player_a_carries_the_forecast():
    table = Table("elo", {"advantage": 30}, ann=Start(1600, 20), bob=Start(1500, 20))
    entries = table.game("ann", "bob", 0.5)
    assert msgspec.structs.astuple(table.rule.forecast(entries["ann"])) == (130, 0.5, 1550, True)
    assert table.rule.forecast(entries["bob"]) is None


def test_a_games_two_entries_pack_into_eighty_bytes():
    entries = Table("elo", ann=Start(1987.6, 50), bob=Start(1543.2, 50)).game("ann", "bob", 1)
    assert len(msgspec.msgpack.encode(list(entries.values()))) <= 80


@pytest.mark.parametrize(
    ("score", "margin", "counted"), [(1, 2, 0.75), (0, 4, 0.1), (0.5, 2, 0.5), (1, 0, 0.5), (1, None, 1)]
)
@pytest.mark.parametrize(("system", "full_change"), [("elo", 32), ("glicko2", 324.42)])
def test_a_margin_decides_what_a_win_counts_as(system, full_change, score, margin, counted):
    table = Table(system, {"margin_scale": 2})
    entry = table.game("ann", "bob", score, margin=margin)["ann"]
    assert table.grade("ann") == pytest.approx(1500 + full_change * (counted - 0.5), abs=0.01)
    assert table.read("bob").details.get("counted_as", 0) == pytest.approx(1 - counted)
    assert table.rule.forecast(entry).score == score


def test_margins_are_ignored_unless_a_scale_is_set():
    assert Table("elo").game("ann", "bob", 1, margin=1.0)["ann"].grade == 1516
