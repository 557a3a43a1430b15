import pytest
from pytest import approx

from gradewire.systems.ecf.estimate import EstimateGames, Estimates
from tests.support.league import League, against


@pytest.mark.parametrize(("loser", "points"), [(140, (190, 110)), (100, (170, 90))])
def test_a_game_scores_the_opponents_grade_and_50_with_the_40_point_rule(loser, points):
    ecf = League("ecf")
    ecf.play("ann", "bob", 1, "2009-10-01", rating_a=160, rating_b=loser)
    assert tuple(ecf[player].details["last_game"]["points"] for player in ("ann", "bob")) == points
    assert (ecf["ann"].grade, ecf["bob"].grade) == points
    ecf.play("ann", "bob", [1] * 29, "2010-05-31")
    listed = ecf.publish("2010-06-01")
    assert (listed["ann"].grade, listed["bob"].grade) == points


def test_ten_points_ahead_expects_60_percent():
    assert [League("ecf").view.rule.expect(gap) for gap in (10, -25, 60)] == approx([0.6, 0.25, 0.9])


def seasons(ecf, *games, grade=150):
    """Ann draws with players of one grade, season after season, the last being 2008-09."""
    for year, count in zip(range(2009 - len(games), 2009), games, strict=True):
        ecf.meet("ann", [(grade, 0.5)] * count, f"{year}-10-01")
    return ecf.publish("2009-06-01").get("ann")


def test_11_14_and_17_games_take_five_seventeenths_of_the_oldest_season():
    ecf = League("ecf")
    for year, games, grade in (2006, 17, 120), (2007, 14, 150), (2008, 11, 160):
        ecf.meet("ann", [(grade, 0.5)] * games, f"{year}-10-01")
    row = ecf.publish("2009-06-01")["ann"]
    assert [(s["games"], s["games_used"]) for s in row.details["seasons"]] == [(11, 11), (14, 14), (17, 5)]
    assert row.details["mean"] == approx((11 * 160 + 14 * 150 + 17 * 120 * 5 / 17) / 30, abs=1e-4)
    assert (row.grade, row.played) == (149, 42)
    assert (row.details["games_counted"], row.details["category"]) == (30, "C")


@pytest.mark.parametrize(
    ("games", "category", "counted"),
    [
        ((10, 35), "A", 35),
        ((10, 20), "B", 30),
        ((10, 0, 20), "C", 30),
        ((11, 19), "C", 30),
        ((21, 9), "D", 30),
        ((10, 0, 5), "D", 15),
        ((30, 4), "E", 30),
        ((8, 0, 1), "E", 9),
        ((8,), None, 8),
        ((30, 0), None, 30),
        ((30, 0, 0, 8), None, 8),
    ],
)
def test_the_list_gives_the_category_and_the_games_counted(games, category, counted):
    ecf = League("ecf")
    row = seasons(ecf, *games)
    assert (row is not None, ecf["ann"].grade) == (category is not None, 150)
    assert (ecf["ann"].details["category"], ecf["ann"].details["games_counted"]) == (category, counted)


def test_rapidplay_is_half_yearly_with_category_x():
    rapid = League("ecf", speed="rapid")
    rapid.meet("ann", against(150, 15, 30), "2008-10-01")
    lists = [rapid.publish(until).get("ann") for until in ("2008-12-01", "2009-06-01", "2009-12-01")]
    assert [row and (row.grade, row.details["category"]) for row in lists] == [(150, "X"), (150, "A"), None]


@pytest.mark.parametrize(("born", "grade", "counted"), [(1999, 160, 20), (1992, 155, 20), (1991, 150, 30)])
def test_a_junior_fills_to_20_games_and_gains_an_increment(born, grade, counted):
    ecf = League("ecf")
    ecf.player("ann", born=born)
    row = seasons(ecf, 30, 10)
    assert (row.grade, row.details["games_counted"]) == (grade, counted)


def test_a_juniors_old_grade_is_ignored_by_them_and_by_their_opponents():
    ecf = League("ecf")
    ecf.player("kid", 60, born=1995, played=30)
    ecf.play("kid", "ann", [0.5] * 20, "2008-10-01", rating_b=170)
    assert ecf["ann"].grade == 130
    listed = ecf.publish("2009-06-01")
    assert listed["kid"].details["starting_grade"] == 170
    assert (listed["kid"].grade, listed["ann"].grade) == (175, 170)


def test_ungraded_players_are_graded_from_graded_ones_and_then_from_each_other():
    ecf = League("ecf")
    ecf.play("bob", "ann", [1] * 3 + [0.5] * 7, "2008-10-01", rating_b=150)
    ecf.play("cy", "bob", [0] * 4 + [0.5] * 6, "2008-11-01")
    assert (ecf["bob"].grade, ecf["bob"].details["games_waiting"]) == (165, 10)
    assert (ecf["ann"].grade, ecf["ann"].details["games_counted"]) == (150, 0)
    listed = ecf.publish("2009-06-01")
    assert {player: row.grade for player, row in listed.items()} == {"ann": 150, "bob": 165, "cy": 145}
    assert not any("unanchored" in row.details for row in listed.values())


def test_a_setting_counts_ungraded_opponents_between_lists():
    ecf = League("ecf", ungraded_as=130)
    ecf.play("ann", "bob", 1, "2008-10-01", rating_a=150)
    assert (ecf["ann"].grade, ecf["ann"].details["games_waiting"]) == (180, 0)


def test_a_group_with_no_graded_player_is_anchored_and_reported():
    ecf = League("ecf", anchor=120)
    ecf.play("ann", "bob", [1] * 7 + [0] * 3, "2008-10-01")
    listed = ecf.publish("2009-06-01")
    assert (listed["ann"].grade, listed["bob"].grade) == (130, 110)
    assert listed["ann"].details["unanchored"] == {"players": 2, "anchor": 120}


def estimate(links, anchor, rounds):
    estimates = Estimates(len(links))
    for player, own in enumerate(links):
        estimates.add(player, own)
    list(estimates.solve(anchor, rounds))
    return [estimates[player] for player in range(len(links))]


def chain(length):
    """Each player has beaten the one before, and the first has drawn with a player graded 100."""
    links = [[EstimateGames(n - 1, 1, 50) if n else EstimateGames(None, 1, 100)] for n in range(length)]
    for n in range(length - 1):
        links[n].append(EstimateGames(n + 1, 1, -50))
    return links


def test_the_iteration_settles_on_a_chain_and_says_when_it_has_not():
    found = estimate(chain(12), 0, 5000)
    assert [one.grade for one in found] == approx([100 + 50 * n for n in range(12)], abs=1e-3)
    assert all(one.settled for one in found)
    assert not any(one.settled for one in estimate(chain(12), 0, 3))


def test_the_estimates_do_not_depend_on_where_the_steps_end(monkeypatch):
    whole = estimate(chain(12), 0, 20)
    monkeypatch.setattr("gradewire.systems.ecf.estimate._LINKS_A_STEP", 5)
    monkeypatch.setattr("gradewire.systems.ecf.estimate._PLAYERS_A_STEP", 5)
    assert estimate(chain(12), 0, 20) == whole


def test_one_graded_game_anchors_a_large_group():
    links = [[EstimateGames(other, 4, 0) for other in range(60) if other != n] for n in range(60)]
    links[0].append(EstimateGames(None, 1, 180))
    assert set(estimate(links, 100, 50)) == {(180, 0, True)}


def test_a_negative_grade_is_published_as_0():
    ecf = League("ecf")
    ecf.meet("ann", against(20, 0, 9), "2008-10-01")
    row = ecf.publish("2009-06-01")["ann"]
    assert (row.grade, row.details["starting_grade"], row.details["mean"]) == (0, 20 - 50, -30 + 40 - 50)


@pytest.mark.parametrize(("played", "grade", "category"), [(200, 162, "E"), (9, 165, "E"), (None, 160, None)])
def test_a_starting_grade_stands_for_its_games_or_holds_until_there_is_a_category(played, grade, category):
    ecf = League("ecf")
    ecf.player("ann", 160, played=played)
    ecf.meet("ann", [(160, 1)], "2008-10-01")
    row = ecf.publish("2009-06-01")["ann"]
    assert (row.grade, row.details["category"]) == (grade, category)


@pytest.mark.parametrize("day", ["2008-06-01", "2008-11-01"])
def test_earlier_games_do_not_drag_a_set_grade_back(day):
    ecf = League("ecf")
    ecf.meet("ann", [(100, 0.5)] * 30, "2007-10-01")
    ecf.meet("ann", [(100 if day > "2008-10" else 124, 0.5)] * 5, "2008-10-01")
    ecf.player("ann", 124, effective_at=day)
    assert ecf["ann"].grade == 124
    ecf.meet("ann", [(124, 0.5)] * 5, "2008-12-01")
    row = ecf.publish("2009-06-01")["ann"]
    assert (row.grade, row.details["category"]) == (124, "C")


def test_games_that_wait_for_the_seasons_end_count_towards_the_games_needed():
    ecf = League("ecf")
    ecf.play("ann", "bob", [0.5] * 8, "2009-10-01")
    assert (ecf["ann"].details["category"], ecf["ann"].details["games_needed"]) == (None, 1)
    ecf.play("ann", "bob", 0.5, "2009-10-02")
    assert (ecf["ann"].details["category"], ecf["ann"].details.get("games_needed")) == ("E", None)


def test_a_late_game_joins_a_closed_season_that_ends_at_the_start_of_1970():
    ecf = League("ecf", first_month=1)
    ecf.play("ann", "bob", [1] * 30, "1969-03-01", rating_a=160, rating_b=140)
    ecf.play("cy", "di", 1, "1970-02-01")
    ecf.play("eve", "flo", [1] * 30, "1969-04-01", rating_a=160, rating_b=140)
    listed = ecf.publish("1970-01-01")
    assert listed["eve"].grade == listed["ann"].grade == 190
