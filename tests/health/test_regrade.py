from collections import Counter
from statistics import fmean

import numpy as np
import pytest

from gradewire.analysis.errors import AnalysisError
from gradewire.analysis.health.applying import new_name, set_grades, voids
from gradewire.analysis.health.curve import ExpectationCurve
from gradewire.analysis.health.period import RegradeMethod
from gradewire.analysis.health.regrade import Regrader
from gradewire.analysis.health.samples import GameSample
from gradewire.events.times import format_date, parse_time
from gradewire.queries.verify import verify
from tests.health.pools import FROZEN, Club
from tests.support.league import League


def regrade(view, method, match=None):
    regrader = Regrader(view, method)
    return regrader.regrade(match and regrader.grades_to_match(match))


def apply(club, found):
    club.send(*set_grades(club.pool, name := new_name(), found))
    return name


def new_grades(found):
    return {change.player: change.new for change in found.changes}


def stretch_in_the_long_run(club, found, reach):
    """Return the stretch that endless games would show, if each went as the true strengths expect."""
    new, curve = new_grades(found), ExpectationCurve(club.view.rule)
    grades = np.array([new[f"p{number}"] for number in range(len(new))])
    a, b = np.triu_indices(len(grades), 1)
    a, b = a[b - a < reach], b[b - a < reach]
    return GameSample.of(
        grades[a] - grades[b], curve(club.strength[a] - club.strength[b]), curve, 0.5
    ).stretch()


def test_a_regrade_takes_a_stretch_of_1_25_to_within_0_03_of_1_on_later_games():
    club = Club(players=400, stretch=1.25).season(30_000, days=1400)
    assert club.report().stretch.value == pytest.approx(1.25, abs=0.04)

    found = regrade(club.view, RegradeMethod())
    apply(club, found)
    tally = Counter(club.tally)
    club.season(30_000, since="2024-06-01")

    assert club.stretch_since(tally).value == pytest.approx(1, abs=0.03)
    assert found.before.low < 1.25 < found.before.high
    assert found.after.low < 1 < found.after.high
    assert found.adults.slope == pytest.approx(0.8, abs=0.06)


def test_an_ecf_pool_is_cured_too():
    club = Club("ecf", players=300, stretch=1.25, settings={}).season(12_000)

    found = regrade(club.view, RegradeMethod())

    assert stretch_in_the_long_run(club, found, 300).value == pytest.approx(1, abs=0.03)
    assert all(change.new == round(change.new) for change in found.changes)


def test_taking_out_luck_keeps_the_scale_when_players_meet_only_their_like():
    club = Club(players=200, stretch=1.25).season(8000, reach=60)

    lucky, found = (regrade(club.view, RegradeMethod(keep_luck=keep)) for keep in (True, False))

    assert stretch_in_the_long_run(club, lucky, 60).value > 1.15
    assert stretch_in_the_long_run(club, found, 60).value == pytest.approx(1, abs=0.1)
    assert found.adults.slope > 0.8 * lucky.adults.slope


def test_with_luck_kept_the_core_is_the_fixed_point_of_the_ecf_iteration():
    league = League("ecf")
    for player in "abcd":
        league.player(player, 150)
    for pair, wins in {"ab": 12, "bc": 12, "cd": 12, "ac": 14, "bd": 14, "ad": 16}.items():
        league.play(*pair, [1] * wins + [0] * (20 - wins), "2026-01-01")

    new = new_grades(regrade(league.view, RegradeMethod(keep_luck=True)))

    assert new == {"a": 165, "b": 155, "c": 145, "d": 135}


def test_the_core_drops_juniors_and_then_players_with_too_few_games_until_none_is_left():
    club = Club(players=6).season(300)
    club.player("junior", 1900, born=2010)
    club.play("junior", "p1", [1, 0] * 15, "2021-01-01")
    club.play("junior", "coach", [1, 0] * 15, "2021-01-01")
    club.play("friend", "p2", [1, 0] * 10, "2021-01-01")
    club.play("friend", "visitor", [1, 0] * 5, "2021-01-01")

    changes = regrade(club.view, RegradeMethod()).changes

    assert {change.player for change in changes if not change.core} == {
        "junior",
        "coach",
        "friend",
        "visitor",
    }
    assert [change.player for change in changes if change.junior] == ["junior"]


def test_juniors_who_have_outgrown_their_grades_get_a_higher_line():
    club = Club(stretch=1.0)
    for number in range(0, 60, 5):
        club.player(f"p{number}", club.strength[number] - 150, born=2010)

    found = regrade(club.season(4000).view, RegradeMethod(hold=2000))

    assert (found.adults.players, found.juniors.players) == (48, 12)
    assert found.adults.slope * 2000 + found.adults.intercept == pytest.approx(2000, abs=0.1)
    assert found.juniors.slope * 1850 + found.juniors.intercept == pytest.approx(2000, abs=40)


def test_a_perfect_score_and_a_few_games_give_sane_grades():
    club = Club(players=10).season(400)
    club.player("star", 2500)
    club.player("master", 2700)
    club.player("idle", 1800)
    club.play("star", "p9", [1] * 30, "2021-01-01")
    club.play("master", "p0", 1, "2021-01-01")
    club.play("x", "y", 1, "2021-01-01")

    found = regrade(club.view, RegradeMethod())
    new = new_grades(found)

    assert new["p9"] + 200 < new["star"] < new["p9"] + 800
    assert new["master"] > 2500
    assert (found.unchanged, found.apart, "idle" in new) == (1, 2, False)


def test_only_the_years_before_the_date_count():
    club = Club(players=6).season(200, since="2010-01-01").season(300, since="2020-01-01")
    club.season(100, since="2022-01-01")

    assert regrade(club.view, RegradeMethod(until=parse_time("2022-01-01"))).games == 300


def test_a_first_player_advantage_is_not_taken_for_strength():
    league = League("elo", **FROZEN, advantage=191)
    for guest in "bcd":
        league.play("host", guest, [1, 1, 1, 0] * 10, "2026-01-01")

    assert new_grades(regrade(league.view, RegradeMethod())) == pytest.approx(
        dict.fromkeys([*"bcd", "host"], 1500), abs=1
    )


def test_an_unrated_player_does_not_become_rated():
    club = Club("fide", players=6, settings={}).season(200)
    club.play("newcomer", "p1", 1, "2021-01-01")

    assert "newcomer" not in new_grades(regrade(club.view, RegradeMethod()))


def test_rapidplay_is_shifted_to_the_mean_of_the_adults_who_are_established_in_both():
    standard = Club("ecf", players=8, settings={}, pool="standard").season(300)
    standard.player("rare", 250)
    standard.play("rare", "p1", 1, "2020-07-01")
    rapid = Club("ecf", players=8, stretch=None, settings={"speed": "rapid"}).season(300)
    rapid.play("rare", "p1", [1, 0] * 20, "2021-01-01")
    until = parse_time("2021-06-01")

    new = new_grades(regrade(rapid.view, RegradeMethod(until), match=standard.view))

    theirs = [grade for grade in standard.view.grades_at(until) if grade.player != "rare"]
    assert fmean(new[grade.player] - grade.grade for grade in theirs) == pytest.approx(0, abs=0.5)


@pytest.mark.parametrize("system", ["elo", "glicko2", "elo-season", "fide", "ecf"])
def test_applying_sets_the_new_grades_and_undoing_restores_the_pool_even_after_later_games(system):
    club, untouched = (Club(system, players=8, stretch=1.25, settings={}).season(200) for _ in range(2))
    found = regrade(club.view, RegradeMethod())
    assert club.grades == untouched.grades

    name = apply(club, found)
    assert club.grades == new_grades(found) != untouched.grades

    for pool in club, untouched:
        pool.season(30, since="2021-06-01")
    club.send(*voids(club.view, name))

    assert (club.grades, club.report()) == (untouched.grades, untouched.report())
    assert verify(club.view).differences == []
    with pytest.raises(AnalysisError, match="none stands"):
        voids(club.view, name)


@pytest.mark.parametrize(
    ("league", "why"),
    [
        (lambda: League("ngs"), "graded by sessions"),
        (lambda: League("elo"), "no rated games"),
        (lambda: Club().season(100), "too little data"),
    ],
)
def test_a_pool_that_cannot_be_regraded_says_why(league, why):
    with pytest.raises(AnalysisError, match=why):
        regrade(league().view, RegradeMethod())


@pytest.mark.parametrize("system", ["ecf", "fide", "elo-season"])
def test_a_list_system_publishes_the_new_grades_in_its_next_list(system):
    club = Club(system, players=8, stretch=1.25, settings={}).season(200)
    club.player("p1", club.middle, born=2010)
    found = regrade(club.view, RegradeMethod())
    apply(club, found)

    listed = club.publish(format_date(club.view.rule.calendar.end_after(found.until)))

    assert {player: grade.grade for player, grade in listed.items()} == new_grades(found)
