"""The change from a player's latest result, and the correction that is shown beside it."""

import random

import pytest
from pytest import approx

from gradewire.engine.jobs import scheduler
from gradewire.events.times import DAY, format_date, parse_time, to_datetime
from gradewire.queries.moves import latest_moves
from tests.support.rig import NOW, Rig, game, session, void

TABLES = {"ab": 60, "cd": 40, "ef": 50}


def moves(rig, official=False):
    view = rig.view
    return latest_moves(
        view, [grade for one in view.players() if (grade := one.official if official else one.current)]
    )


def rated(*players, grade=2000):
    return [{"type": "player", "player": one, "grade": grade, "played": 100} for one in players]


def test_an_old_void_leaves_each_change_and_marks_only_those_whom_it_visibly_moved(monkeypatch):
    monkeypatch.setattr(scheduler, "IDLE_ROWS", 50)
    rig, dice, start = Rig(pausing=True), random.Random(1), parse_time("2020-01-01")
    pairs = (map(str, dice.sample(range(60), 2)) for _ in range(600))
    rig.send(
        *(
            game(f"g{n}", *pair, dice.choice((0, 1)), format_date(start + n * DAY))
            for n, pair in enumerate(pairs)
        )
    )
    before = {player: grade["grade"] for player, grade in rig.current.items()}
    assert not any(move.correction for move in moves(rig).values())
    rig.now += DAY
    rig.send(void("g3"))
    rig.restart()
    rig.finish()

    shown, view = moves(rig), rig.view
    shifts = {player: grade["grade"] - before[player] for player, grade in rig.current.items()}
    visible = {player: shift for player, shift in shifts.items() if abs(shift) >= 0.05}
    assert 0 < len(visible) < sum(map(bool, shifts.values()))
    assert {player: move.correction.change for player, move in shown.items() if move.correction} == approx(
        visible
    )
    assert {shown[player].correction[:2] for player in visible} == {
        (to_datetime(NOW + DAY), "a result or another change was voided")
    }
    for player, move in shown.items():
        (row,) = view.history(player, 1)
        assert move.change == approx(row.grade - row.previous)


def test_a_correction_is_shown_until_the_players_next_result():
    rig = Rig()
    rig.send(game("g1", "a", "b"), game("g2", "a", "c", day="2026-01-02"))
    rig.send(void("g2"))
    rig.send({"type": "adjust", "player": "a", "by": 5, "at": "2026-01-03"})
    assert (moves(rig)["a"].change, moves(rig)["a"].correction.change) == (16, approx(-15.26, abs=0.01))
    rig.send(game("g3", "a", "d", day="2026-01-04"))
    assert moves(rig)["a"].correction is None


def test_corrections_with_no_result_between_them_add_up_and_may_cancel_out():
    rig = Rig()
    rig.send(game("g3", "a", "b", day="2026-01-03"))
    rig.send(game("g1", "a", "c", day="2026-01-01"))
    rig.now += DAY
    rig.send(game("g2", "a", "d", day="2026-01-02"))
    assert moves(rig)["a"].correction.change == approx(rig.current["a"]["grade"] - 1516)
    rig.send(void("g1"), void("g2"))
    assert moves(rig)["a"].correction is None


def test_in_fide_a_change_outlasts_the_month_and_a_later_void_is_a_correction():
    rig = Rig()
    rig.send({"type": "pool", "system": "fide"}, *rated(*"abc"), game("g1", "a", "b"), game("g2", "a", "c"))
    rig.send({"type": "tick", "at": "2026-02-20"}, {"type": "publish", "until": "2026-02-01"})
    assert moves(rig)["a"][::2] == (10, None)
    rig.send(void("g1"))
    assert (moves(rig)["a"].change, moves(rig)["a"].correction.change) == (10, -10)
    rig.send(game("g3", "a", "b", 0, day="2026-02-21"))
    assert moves(rig, official=True)["a"][::2] == (10, None)


def test_a_finished_session_keeps_its_change_and_a_void_of_a_faded_grade_is_a_correction():
    rig = Rig("sessions")
    rig.send(*(session(f"s{year}", TABLES, f"{year}-01-01") for year in (2020, 2021)))
    rig.send(session("watched", TABLES, "2022-01-01", final=False))
    running = moves(rig)["a"].change
    rig.send(session("watched", TABLES, "2022-01-01", revision=1))
    assert running > 0.5 and moves(rig)["a"][::2] == (approx(running), None)
    rig.send({"type": "tick", "at": "2023-06-01"})
    assert moves(rig)["a"][::2] == (approx(running), None)
    faded = rig.current["a"]["grade"]
    rig.send(void("s2021"))
    assert moves(rig)["a"].correction.change == approx(rig.current["a"]["grade"] - faded)


@pytest.mark.parametrize("system", ["ecf", "fide", "glicko2"])
def test_results_that_arrive_in_order_across_periods_are_no_corrections(system):
    rig = Rig(pausing=True)
    days = [f"{year}-{month:02}-05" for year in (2023, 2024, 2025) for month in (2, 9)]
    games = [game(f"{day}{pair}", *pair, day=day) for day in days for pair in ("ab", "bc", "cn", "na")]
    rig.send({"type": "pool", "system": system}, *rated(*"abc", grade=150 if system == "ecf" else 2000))
    rig.finish()
    rig.send(*games)
    rig.finish()
    assert [move.correction for move in moves(rig).values()] == [None] * 4


def test_a_new_system_drops_a_correction_on_the_old_scale():
    rig = Rig()
    rig.send(game("g1", "a", "b"), game("g2", "a", "c", day="2026-01-02"), void("g1"))
    assert moves(rig)["a"].correction
    rig.send({"type": "pool", "system": "weng-lin"})
    assert moves(rig)["a"].correction is None


def test_a_sealed_result_keeps_its_change():
    rig = Rig()
    rig.send({"type": "pool", "keep_days": 7}, game("g1", "a", "b"))
    rig.send(game("g2", "c", "d", day="2026-06-01"))
    assert (rig.view.history("a"), moves(rig)["a"].change) == ([], 16)
