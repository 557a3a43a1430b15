import pytest
from pytest import approx

from tests.support.league import League, against


def test_each_event_is_judged_against_its_average_opponent():
    elo = League("elo-season")
    elo.player("ann", 2000)
    elo.meet("ann", [(2000, 1), (1600, 1)], "2026-03-01", event="Spring")
    elo.meet("ann", [(2000, 1)], "2026-10-01", event="Autumn")
    row = elo.publish("2027-01-01")["ann"]
    assert [event["expected"] for event in row.details["events"]] == approx([1.5195, 0.5], abs=1e-4)
    assert row.grade == approx(2000 + 15 * (3 - 2.0195), abs=1e-3)


@pytest.mark.parametrize(("months", "second_change"), [(12, 7.5), (6, 7.177)])
def test_ratings_stand_still_for_the_season(months, second_change):
    elo = League("elo-season", period_months=months)
    elo.play("ann", "bob", 1, "2026-06-30", rating_a=2000, rating_b=2000)
    elo.play("ann", "bob", 1, "2026-07-01")
    assert elo["ann"].grade == approx(2007.5 + second_change, abs=1e-3)


@pytest.mark.parametrize(
    ("rating", "games", "k"), [(None, 2, 25), (2399, 2, 15), (2400, 2, 10), (2000, 50, 14)]
)
def test_k_goes_by_status_and_k_times_games_is_at_most_700(rating, games, k):
    elo = League("elo-season")
    elo.play("ann", "bob", [1] * games, "2026-03-01", rating_a=rating, rating_b=rating)
    assert elo["ann"].grade == (rating or 2000) + k * games / 2


def test_the_ratio_curve_expects_76_to_24_at_200():
    elo = League("elo-season", curve="ratio")
    elo.play("ann", "bob", 1, "2026-03-01", rating_a=2200)
    assert elo["ann"].details["expected"] == approx(0.76, abs=1e-4)


def test_a_partial_rating_becomes_a_rating_after_20_games_over_three_seasons():
    elo = League("elo-season")
    elo.meet("ann", against(2000, 6, 8), "2024-03-01")
    elo.meet("ann", against(2000, 5, 8), "2025-03-01")
    assert "ann" not in elo.publish("2026-01-01")
    progress = elo["ann"].details["first_rating"]
    assert (progress["games"], progress["partial_rating"], progress["games_needed"]) == (16, 2075, 4)
    assert progress["performance"] == 2000 + 141
    elo.play("bob", "ann", [0.5] * 4, "2026-03-01", rating_a=2000)
    listed = elo.publish("2027-01-01")
    assert (listed["ann"].grade, listed["bob"].grade) == (2075, 2000)


def test_games_over_three_years_old_leave_a_partial_rating():
    elo = League("elo-season")
    elo.meet("ann", against(2000, 16, 16), "2023-03-01")
    elo.meet("ann", against(2000, 3, 4), "2026-03-01")
    assert "ann" not in elo.publish("2027-01-01")
    assert (elo["ann"].grade, elo["ann"].played) == (2025, 20)


@pytest.mark.parametrize("lapse", [True, False])
def test_a_rating_lapses_without_20_games_in_three_years(lapse):
    elo = League("elo-season", lapse=lapse)
    elo.play("ann", "bob", [1] * 20, "2023-03-01")
    elo.play("ann", "cy", [0.5] * 19, "2025-03-01")
    assert {"ann", "bob"} <= set(elo.publish("2026-01-01"))
    assert set(elo.publish("2027-01-01")) == (set() if lapse else {"ann", "bob"})
    elo.play("bob", "di", 0.5, "2027-03-01")
    assert elo["bob"].details["k"] == (25 if lapse else 15)


def test_a_given_rating_stands_for_20_games_in_the_season_before():
    elo = League("elo-season")
    elo.play("ann", "bob", 1, "2024-03-01", rating_a=2100)
    assert "ann" in elo.publish("2026-01-01")
    assert "ann" not in elo.publish("2027-01-01")
