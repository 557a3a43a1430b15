import pytest

from tests.support.league import League, against
from tests.support.published import FIRST_RATING, FROM_2054, FROM_2813, results


def test_a_published_change_at_the_real_gap_rounds_away_from_zero_to_2810():
    fide = League("fide")
    fide.player("ann", 2813, born=1987)
    fide.meet("ann", FROM_2813, "2025-11-08")
    assert (fide["ann"].status, fide["ann"].grade) == ("provisional", 2810)
    row = fide.publish("2025-12-01")["ann"]
    assert (row.grade, row.details["k"], row.details["change"]) == (2810, 10, -2.5)
    assert fide["ann"].status == "official"


def test_a_published_month_of_39_games_cuts_k_to_17_and_gives_2146():
    fide = League("fide")
    fide.player("ann", 2054, born=2003)
    for start, _, games in FROM_2054:
        fide.meet("ann", results(games), "2026-09-28", event=start, event_start=start)
    row = fide.publish("2026-10-01")["ann"]
    assert (row.grade, row.played, row.details["k"], row.details["change"]) == (2146, 39, 17, 92.48)
    assert [event["change"] for event in row.details["events"]] == [change for _, change, _ in FROM_2054]


def test_a_published_first_rating_is_1922_and_goes_on_with_k_40():
    fide = League("fide")
    fide.meet("ann", FIRST_RATING, "2026-01-10")
    assert fide.publish("2026-02-01")["ann"].grade == 1922
    fide.meet("ann", [(1922, 1)], "2026-02-10")
    assert fide["ann"].grade == 1942


def test_the_table_gives_37_where_the_formula_gives_36():
    fide = League("fide")
    fide.player("ann", 1500, played=0)
    fide.meet("ann", [(1900, 1)], "2026-01-10")
    assert fide["ann"].grade == 1537


@pytest.mark.parametrize(
    ("speed", "rating", "day", "change"),
    [
        ("standard", 2800, "2025-09-30", 0.8),
        ("standard", 2800, "2025-10-01", 0),
        ("standard", 2650, "2025-10-01", 0),
        ("standard", 2649, "2025-10-01", 0.8),
        ("rapid", 2800, "2024-11-30", 0.8),
        ("blitz", 2600, "2025-10-01", 0.8),
    ],
)
def test_a_gap_counts_as_400_except_from_2650_since_october_2025(speed, rating, day, change):
    fide = League("fide", speed=speed)
    fide.play("ann", "bob", 1, day, rating_a=rating, rating_b=1800)
    assert (fide["ann"].details["change"], fide["bob"].details["change"]) == (change, -1.6)


@pytest.mark.parametrize(("opponent", "played"), [(2001, 0), (2002, 1)])
def test_rapid_does_not_rate_a_gap_of_600_above_2600(opponent, played):
    rapid = League("fide", speed="rapid")
    rapid.play("ann", "bob", 0, "2024-12-01", rating_a=2601, rating_b=opponent)
    assert [(rapid[p].grade, rapid[p].played) for p in ("ann", "bob")] == [
        (2601 - 9 * played, played),
        (opponent + 18 * played, played),
    ]
    assert played or "600 is not rated" in rapid["bob"].details["last_game"]["not_counted"]


@pytest.mark.parametrize(
    ("player", "k"),
    [
        ({"grade": 2000}, 20),
        ({"grade": 2000, "played": 29}, 40),
        ({"grade": 2000, "played": 30}, 20),
        ({"grade": 2000, "born": 2008}, 40),
        ({"grade": 2000, "born": 2007}, 20),
        ({"grade": 2250, "born": 2010, "peak": 2300}, 20),
        ({"grade": 2350, "peak": 2400}, 10),
        ({"grade": 2400, "born": 2012, "played": 9}, 10),
    ],
)
def test_k_follows_the_order_of_the_regulation(player, k):
    fide = League("fide")
    fide.player("ann", **player)
    fide.meet("ann", [(2000, 1), (2000, 1)], "2026-12-31")
    assert fide["ann"].details["k"] == k


def test_k_stays_10_after_a_published_2400_but_not_after_a_live_one():
    fide = League("fide")
    for player in "ann", "bob":
        fide.player(player, 2395)
        fide.meet(player, [(2395, 1)], "2026-01-10")
    fide.meet("bob", [(2395, 0)], "2026-01-11")
    for player in "ann", "bob":
        fide.meet(player, [(2400, 0)] * 3, "2026-02-10")
        fide.meet(player, [(2400, 0)], "2026-03-10")
    assert (fide["ann"].details["k"], fide["bob"].details["k"]) == (10, 20)


def test_an_event_uses_the_list_in_force_on_its_first_day():
    fide = League("fide")
    fide.play("ann", "bob", [1] * 5, "2026-01-10", rating_a=2000, rating_b=2000)
    fide.play("ann", "bob", 0.5, "2026-02-02", event="Long", event_start="2026-01-30")
    assert fide["ann"].grade == 2050
    fide.play("ann", "bob", 0.5, "2026-02-03", event="Short", event_start="2026-02-03")
    assert fide["ann"].grade == 2047


def test_a_player_rated_during_an_event_is_unrated_for_its_opponents():
    fide = League("fide")
    fide.meet("ann", FIRST_RATING, "2026-01-10")
    fide.play("ann", "bob", 1, "2026-02-02", event_start="2026-01-30", rating_b=1922)
    assert (fide["ann"].grade, fide["bob"].grade) == (1942, 1922)
    assert fide["bob"].details["last_game"]["not_counted"] == "the opponent is unrated"


def test_a_newcomer_sees_what_is_still_needed():
    fide = League("fide")
    fide.meet("ann", against(1400, 0.5, 3), "2026-01-10")
    assert "ann" not in fide.publish("2026-02-01")
    assert fide["ann"].details["provisional"] == "unrated: needs 2 more games"
    assert fide["ann"].details["first_rating"] == {
        "games": 3,
        "score": 0.5,
        "opponents_average": 1400,
        "performance": 1411,
        "games_needed": 2,
        "score_needed": 1,
    }


@pytest.mark.parametrize(
    ("events", "rating"),
    [
        ([against(1800, 0, 4), against(1800, 2.5, 5)], 1800),
        ([against(1800, 2.5, 5), against(1800, 0, 4)], 1667),
        ([against(1800, 0, 4), against(1800, 2, 4)], None),
        ([against(2500, 5, 5)], 2200),
        ([against(1400, 0.5, 5)], None),
    ],
)
def test_a_first_rating_drops_a_first_zero_and_lies_from_1400_to_2200(events, rating):
    fide = League("fide")
    for number, games in enumerate(events):
        fide.meet("ann", games, "2026-01-10", event=f"Open {number}")
    row = fide.publish("2026-02-01").get("ann")
    assert (row and row.grade) == rating


@pytest.mark.parametrize(
    ("day", "until", "rated"), [("2026-02-28", "2026-03-01", True), ("2026-03-01", "2026-04-01", False)]
)
def test_a_first_rating_pools_26_months(day, until, rated):
    fide = League("fide")
    fide.meet("ann", against(1800, 2, 4), "2024-01-01")
    fide.meet("ann", [(1800, 0.5)], day)
    assert ("ann" in fide.publish(until)) == rated


def test_a_player_who_falls_under_1400_starts_again():
    fide = League("fide")
    fide.play("ann", "bob", 0, "2026-01-10", rating_a=1405, rating_b=1405)
    assert list(fide.publish("2026-02-01")) == ["bob"]
    assert (fide["ann"].grade, fide["ann"].status) == (1395, "provisional")
    fide.play("ann", "bob", 1, "2026-02-10")
    assert (fide["bob"].grade, fide["ann"].details["first_rating"]["games"]) == (1415, 1)


@pytest.mark.parametrize("listed", [True, False])
def test_a_year_without_games_is_inactive_until_the_next_game(listed):
    fide = League("fide", list_inactive=listed)
    fide.play("ann", "bob", 1, "2025-01-10", rating_a=2000, rating_b=2000)
    assert "inactive" not in fide.publish("2026-01-01")["ann"].details
    assert ("ann" in fide.publish("2026-02-01")) == listed
    assert fide["ann"].details["inactive"]
    fide.play("ann", "bob", 1, "2026-02-10")
    assert "inactive" not in fide.publish("2026-03-01")["ann"].details


def test_a_forfeit_changes_no_rating_and_no_count():
    fide = League("fide")
    fide.player("ann", 2000, played=40)
    fide.play("ann", "bob", 1, "2026-01-10", rating_b=2000, rated=False, reason="forfeit")
    assert (fide["ann"].grade, fide["ann"].played) == (2000, 40)


def test_new_settings_leave_a_finished_period_alone():
    fide = League("fide")
    fide.send({"type": "pool", "settings": {"k": 30}, "effective_at": "2026-02-01"})
    fide.play("ann", "bob", 1, "2026-01-10", rating_a=2000, rating_b=2000)
    fide.meet("ann", [(2010, 1)], "2026-02-10")
    assert fide.publish("2026-02-01")["ann"].grade == 2010
    assert fide["ann"].grade == 2025


def test_details_add_up_the_oldest_of_many_events():
    fide = League("fide")
    fide.player("ann", 2000)
    fide.send(*(fide.game("ann", "bob", 1, "2026-01-10", rating_b=2000, event=str(n)) for n in range(30)))
    events = fide["ann"].details["events"]
    assert (len(events), sum(event["games"] for event in events), fide["ann"].grade) == (20, 30, 2300)
