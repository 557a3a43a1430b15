from math import log

import pytest

from gradewire.analysis.health.figures import Counters
from tests.health.pools import Club
from tests.support.league import League
from tests.support.rig import Rig, session, void


def figures_of(league):
    return Counters(league.view.rule, league.table.tally(league.pool)).figures()


def test_scores_come_from_the_grades_before_each_game():
    league = League("elo", k=200)
    league.play("ann", "bob", [1, 0], "2026-01-01")
    second = 1 / (1 + 10**-0.5)  # Ann led by 200.

    scores = figures_of(league).all_time

    assert scores.results == 2
    assert scores.brier_score == pytest.approx((0.25 + second**2) / 2, abs=1e-4)
    assert scores.log_loss == pytest.approx(-(log(0.5) + log(1 - second)) / 2, abs=1e-4)
    assert scores.baseline == 0.25


def test_scoring_58_percent_at_ten_ecf_points_ahead_is_a_stretch_of_1_25():
    league = League("ecf")
    league.player("ann", 150)
    league.player("bob", 140)
    league.play("ann", "bob", [1] * 58 + [0] * 42, "2026-01-01")

    assert figures_of(league).stretch.value == pytest.approx(1.25, abs=0.015)


@pytest.mark.parametrize(("system", "settings"), [("elo", {"k": 0.001}), ("ecf", {})])
def test_a_pool_stretched_by_1_25_is_measured_as_such(system, settings):
    report = Club(system, players=200, stretch=1.25, settings=settings).season(10_000).report()

    assert report.stretch.low < 1.25 < report.stretch.high < report.stretch.low + 0.12
    assert report.verdict == "stretched"
    assert all(band.actual < band.expected for band in report.calibration[2:5])


def test_the_interval_holds_the_true_stretch_19_times_in_20():
    found = [figures_of(Club(players=20, stretch=1.25, seed=seed).season(200)).stretch for seed in range(60)]

    assert 53 <= sum(stretch.low <= 1.25 <= stretch.high for stretch in found) <= 59


def test_bridge_is_scored_by_the_error_of_par():
    rig = Rig("sessions")
    rig.send(session("s1", {"ab": 60, "cd": 47, "ef": 43}))

    scores = figures_of(rig).all_time

    assert (scores.results, scores.brier_score) == (3, None)
    assert scores.par_error == pytest.approx(((100 + 9 + 49) / 3) ** 0.5)


def test_drift_is_the_yearly_move_of_the_mean_grade_of_those_who_play():
    league = League("elo")
    for month in range(36):
        grade, day = 1500 + 2 * month, f"{2020 + month // 12}-{month % 12 + 1:02}-01"
        league.play(f"a{month}", f"b{month}", 0.5, day, rating_a=grade, rating_b=grade)

    assert figures_of(league).drift == pytest.approx(24)


@pytest.mark.parametrize("system", ["elo", "glicko2", "ecf", "fide"])
def test_figures_after_corrections_are_those_of_a_pool_that_never_needed_them(system):
    corrected, clean = (Club(system, players=12, settings={}) for _ in range(2))
    games = corrected.games(300, days=800)
    wrong = games[40] | {"score": 1 - round(games[40]["score"])}
    stray = games[70] | {"id": "stray"}
    corrected.send(*games[:10], *games[11:40], wrong, *games[41:], stray)
    before = corrected.report()

    corrected.send(games[10])
    corrected.send(games[40] | {"revision": 1})
    corrected.send(void("stray"), {"type": "exclude", "id": "x", "player": "p3"})
    corrected.send(void("x"))
    clean.send(*games)

    assert figures_of(corrected) == figures_of(clean)
    assert corrected.report() == clean.report() != before
