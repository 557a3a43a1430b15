from dataclasses import replace

import pytest
from msgspec import structs

from gradewire.analysis.errors import AnalysisError
from gradewire.analysis.health.backtest import Backtester, predict
from gradewire.analysis.health.history import PoolHistory
from gradewire.analysis.health.search import SearchSpace, search
from gradewire.systems import make_system
from tests.health.pools import Arena, Club
from tests.support.league import League
from tests.support.rig import game, match, session


def backtest(view, trials, given=(), history=None):
    history = history or PoolHistory.of(view)
    return Backtester(history, view.config, len(history.results) // 2).run(given, trials, lambda *_: None)


@pytest.mark.parametrize(
    ("system", "change"),
    [("elo", {"k": 60}), ("glicko2", {"advantage": 50}), ("fide", {"k": 40}), ("ecf", {"fill_games": 5})],
)
def test_a_replay_predicts_what_the_engine_did_through_merges_set_grades_and_dated_settings(system, change):
    club = Club(system, players=12, settings={}).season(400, days=1200)
    club.play("newcomer", "p1", 0, "2020-12-31", rated=False, rating_a=club.middle * 1.1)
    club.play("newcomer", "p1", [1, 0.5, 1], "2021-01-01")
    club.send(
        {"type": "merge", "player": "p2", "into": "p3"},
        {"type": "exclude", "player": "p4", "since": "2022-01-01"},
        {"type": "player", "player": "p5", "grade": club.middle * 1.2, "effective_at": "2021-09-09"},
        {"type": "pool", "settings": change, "effective_at": "2022-02-02"},
    )
    history, engine = PoolHistory.of(club.view), club.report().all_time

    errors = predict(history, club.view.config.rulebook(), 0, len(history.results))[0].squared_errors

    assert len(errors) == engine.results < 400
    assert errors.mean() == pytest.approx(engine.brier_score, abs=1e-4)


def test_a_grade_set_for_an_id_that_is_then_merged_away_counts_in_a_replay_no_more_than_in_the_engine():
    league = League("elo")
    league.send(
        game("g1", "a", "b", 1, "2026-01-01"),
        {"type": "player", "player": "dup", "grade": 2000, "effective_at": "2026-01-02"},
        {"type": "merge", "player": "dup", "into": "a"},
    )
    assert league["a"].grade == 1516
    league.send(game("g2", "a", "b", 1, "2026-01-03"))

    *_, (rule, _, (a, _)) = PoolHistory.of(league.view).replay(league.view.config.rulebook(), 2)

    assert rule.read(a, league.view.date).grade == 1516


def test_the_search_finds_a_true_advantage_and_beats_the_pool_and_the_baseline():
    club = Club(players=20, settings={"k": 120}).season(1200, advantage=120)

    found = backtest(club.view, trials=25)

    winner, current = found.entrants[0], next(one for one in found.entrants if one.origin == "current")
    assert winner.settings["advantage"] == pytest.approx(120, abs=45)
    assert winner.later.brier_score < current.later.brier_score < found.baseline.brier_score
    assert winner.later.results == found.later == 600
    assert found.gain_low > 0
    assert "ecf" not in {one.system for one in found.entrants}, "its scale is not that of the given grades"


def test_the_later_results_play_no_part_in_the_choice():
    view = Club(players=10, stretch=None).season(200).view
    history = PoolHistory.of(view)
    upset = [structs.replace(game, score=1, margin=9) for game in history.results[100:]]

    one, other = (
        backtest(view, 8, history=replace(history, results=[*history.results[:100], *later]))
        for later in (history.results[100:], upset)
    )

    assert [(e.system, e.settings) for e in one.entrants] == [(e.system, e.settings) for e in other.entrants]
    assert one.entrants[0].later != other.entrants[0].later


def test_the_search_reaches_k_bands():
    def distance_from_a_banded_rule(settings):
        bands = make_system("elo", settings).settings.k
        first, last = (bands[0].k, bands[-1].k) if isinstance(bands, tuple) else (bands, bands)
        return 1 + abs(first - 64) + 2 * abs(last - 16)

    found = search(SearchSpace("elo", {}, []), distance_from_a_banded_rule, 100)

    assert found == {"k": [{"k": 64, "under_games": 30}, {"k": 16}]}


def test_the_search_keeps_a_usual_value_where_another_setting_has_changed_the_default():
    given = {"speed": "rapid", "period_months": 12}

    assert SearchSpace("ecf", given | {"gap_cap": 40}, []).settings({}) == given


def test_a_file_that_lists_winners_first_shows_no_advantage():
    league = League("elo")
    league.play("ann", "bob", [1] * 20, "2026-01-01")

    assert "advantage" not in SearchSpace("elo", {}, PoolHistory.of(league.view).results).knobs


def test_bridge_systems_are_compared_by_the_error_of_par():
    league = League("ngs")
    league.send(*(session(f"s{n}", {"ab": 60, "cd": 50, "ef": 40}, f"2026-01-{n:02}") for n in range(1, 21)))

    found = backtest(league.view, 10, given=[("ngs", {"gain": 1})])

    assert found.baseline.par_error == pytest.approx((200 / 3) ** 0.5)
    assert found.entrants[0].later.par_error < 2
    assert {"ngs", "ngs-ebu", "performance-grade"} == {one.system for one in found.entrants}
    assert [one.settings for one in found.entrants if one.origin == "given"] == [{"gain": 1}]


@pytest.mark.parametrize(
    ("games", "given", "why"),
    [
        (60, [], "too little data"),
        (100, [("ngs", {})], "does not rate games"),
        (100, [("elo", {"q": 1})], "'q'"),
    ],
)
def test_a_backtest_that_cannot_be_run_says_why(games, given, why):
    with pytest.raises(AnalysisError, match=why):
        backtest(Club().season(games).view, 0, given)


@pytest.mark.parametrize("system", ["elo", "weng-lin"])
def test_a_replay_of_doubles_predicts_what_the_engine_did(system):
    arena = Arena(system).season(200, sides=2)

    (found,) = predict(PoolHistory.of(arena.view), arena.view.config.rulebook(), 0, 200)

    assert found.squared_errors.mean() == pytest.approx(arena.report().all_time.brier_score, abs=1e-4)


def test_matches_are_scored_pair_by_pair_among_the_systems_that_rate_them():
    arena = Arena("elo", unequal_sides=True).season(120, sides=4)
    arena.send(match("odd", "p1 p2 > p3", "2021-06-01"))

    found = backtest(arena.view, trials=12)

    assert {one.system for one in found.entrants} == {"elo", "weng-lin"}
    assert all(one.settings["unequal_sides"] for one in found.entrants)
    assert {one.system for one in found.entrants if one.origin == "searched"} == {"elo", "weng-lin"}
    assert found.entrants[0].later.results == 60 * 6 + 1
    assert found.entrants[0].later.log_loss < found.baseline.log_loss
    with pytest.raises(AnalysisError, match="glicko2 cannot rate a match"):
        backtest(arena.view, 0, [("glicko2", {})])
