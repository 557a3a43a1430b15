import pytest

from tests.support.league import League, against
from tests.support.published import AVERAGE_FOR_2000

ROWS = [(games, *row) for games, rows in AVERAGE_FOR_2000.items() for row in rows.items()]


def test_each_of_the_47_published_averages_is_the_least_that_earns_a_rating():
    fide = League("fide-2001")
    for games, score, average in ROWS:
        fide.meet(f"{score}/{games}", against(average, score, games), "2001-01-10")
        fide.meet(f"{score}/{games} short", against(average - 1, score, games), "2001-01-10")
    listed = fide.publish("2001-04-01")
    assert len(ROWS) == 47
    for games, score, _ in ROWS:
        enough, short = fide[f"{score}/{games}"], fide[f"{score}/{games} short"]
        assert (enough.grade, enough.details["first_rating"]["partial_rating"]) == (2000, 2000)
        assert (short.grade, short.details["first_rating"]["partial_rating"]) == (1999, None)
        assert (enough.player in listed, short.player in listed) == (games >= 9, False)


@pytest.mark.parametrize(("score", "rating"), [(4.5, 2253), (5, 2266), (5.5, 2278)])
def test_a_season_of_nine_games_is_pooled_across_its_lists(score, rating):
    fide = League("fide-2001")
    games = against(2253, score, 9)
    fide.meet("ann", games[:3], "2000-09-16")
    assert fide["ann"].details["first_rating"]["partial_rating"] is None
    fide.meet("ann", games[3:6], "2001-01-20")
    assert "ann" not in fide.publish("2001-04-01")
    assert fide["ann"].details["provisional"] == "unrated: needs 3 more games"
    fide.meet("ann", games[6:], "2001-05-05")
    assert fide.publish("2001-07-01")["ann"].grade == rating


def test_an_opponent_counts_at_their_rating_on_the_day():
    fide = League("fide-2001")
    fide.play("bob", "cy", [1, 1], "2001-03-10", rating_a=2200, rating_b=2200)
    fide.play("ann", "bob", 0.5, "2001-03-31", event_start="2001-03-31")
    fide.play("ann", "bob", 0.5, "2001-04-01", event_start="2001-03-31")
    assert fide["ann"].details["first_rating"]["opponents_average"] == (2200 + 2215) / 2


@pytest.mark.parametrize(("rating", "played", "k"), [(2450, 29, 25), (2399, 30, 15), (2400, 30, 10)])
def test_k_is_25_for_30_games_then_15_and_10_from_2400(rating, played, k):
    fide = League("fide-2001")
    fide.player("ann", rating, played=played)
    fide.meet("ann", against(rating, 2, 2), "2001-01-10")
    assert fide["ann"].grade == rating + k


@pytest.mark.parametrize(("opponents", "expected"), [((2500, 2100), 1.52), ((2000, 2100), 1.78)])
def test_the_expectation_is_against_the_average_and_within_350(opponents, expected):
    fide = League("fide-2001")
    fide.player("ann", 2500)
    fide.meet("ann", [(rating, 1) for rating in opponents], "2001-01-10")
    assert fide["ann"].details["expected"] == expected


def test_a_player_under_2000_leaves_the_list():
    fide = League("fide-2001")
    fide.player("ann", 2005)
    assert "ann" in fide.publish("2001-01-01")
    fide.meet("ann", [(2005, 0)], "2001-01-10")
    assert "ann" not in fide.publish("2001-04-01")
    assert (fide["ann"].grade, fide["ann"].status) == (1997, "provisional")
