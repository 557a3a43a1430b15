"""`keep_days`, and the two changes of grade that still work behind a seal."""

from datetime import date, timedelta
from itertools import islice

import pytest

from gradewire.engine.jobs import scheduler
from gradewire.events.times import parse_time
from gradewire.queries.verify import verify
from tests.engine.test_cost import league
from tests.support.rig import Rig, game, standing_results, void

KEEP = {"type": "pool", "keep_days": 10}


def loaded(*first, games=2000):
    """20 games a day, from the start of 2020."""
    rig = Rig(pausing=True)
    rig.send(*first, *league("a", 20, games))
    rig.finish()
    return rig


@pytest.fixture
def rig():
    return loaded(KEEP)


def stored_bytes(rig):
    """Less the points for charts, which go by the calendar and not by the number of games."""
    rows = (row for table in rig.table.rows.values() for row in table.items())
    return sum(len(field) + len(value) for field, value in rows if not field.startswith(b"sealed/"))


def test_grades_and_counters_are_as_they_would_be_with_no_seal(rig):
    whole = loaded({"type": "pool"})
    assert (rig.topics, rig.table.tally("p")) == (whole.topics, whole.table.tally("p"))
    assert (len(standing_results(rig.view)), verify(rig.view).differences) == (220, [])


def test_the_tables_do_not_grow_with_the_games():
    assert stored_bytes(loaded(KEEP, games=6000)) < 1.2 * stored_bytes(loaded(KEEP, games=600))


def test_a_point_stays_for_each_week_of_the_last_sealed_year_and_each_quarter_before():
    days = [date(2021, 1, 1) + timedelta(days=2 * number) for number in range(500)]
    games = [game(f"g{day}", "a", "b", day.day % 3 / 2, day=day.isoformat()) for day in days]
    sealed, whole = Rig(), Rig()
    sealed.send(KEEP, *games)
    whole.send(*games)
    rows = [
        row for row in whole.view.history("a")[::-1] if parse_time(row.at) < sealed.view.status.sealed_until
    ]

    def period(row):
        is_recent = rows[-1].at - row.at <= timedelta(weeks=53)
        return row.at.year, (row.at.month - 1) // 3, is_recent and row.at.isocalendar().week

    weekly = {(*period(row)[:2], row.at.isocalendar().week): row for row in rows}.values()
    kept = list({period(row): row for row in weekly}.values())
    assert 53 + 6 <= len(kept) <= 70
    points = [(parse_time(row.at), row.grade, row.played) for row in kept]
    assert sealed.view.sealed_points("a") == points


@pytest.mark.parametrize(
    ("event", "cure"),
    [
        (next(league("a", 20, 1)), "a repeat is already counted"),
        (next(league("a", 20, 1)) | {"revision": 1, "played_at": "2020-04-09"}, "send an adjust"),
        (game("new", "a0", "a1", day="2020-01-01"), "otherwise send an adjust"),
        (void("a0"), "keep_days: send an adjust"),
        ({"type": "player", "player": "a0", "grade": 2000}, "keep_days: send an adjust"),
        ({"type": "player", "player": "a0", "grade": 2000, "effective_at": "2020-01-01"}, "date it on"),
        ({"type": "adjust", "id": "x", "player": "a0", "by": 5, "at": "2020-01-01"}, "date it on"),
        ({"type": "pool", "settings": {"k": 10}}, "with effective_at"),
        ({"type": "pool", "system": "glicko2"}, "to a new pool"),
        ({"type": "publish", "until": "2020-02-01"}, "date it on"),
    ],
)
def test_what_would_change_the_sealed_past_is_refused_with_what_to_do_instead(rig, event, cure):
    size = stored_bytes(rig)
    assert (rig.send(event).outcomes, rig.updates) == (["refused"], [])
    assert "before 2020-03-30 is sealed" in rig.refusals[0]
    assert cure in rig.refusals[0]
    assert stored_bytes(rig) == size


def test_a_repeat_of_an_undated_result_never_counts_twice():
    rig, undated = Rig(pausing=True), game("g", "a", "b", day=None)
    rig.now = parse_time("2020-01-01")
    rig.send(KEEP, undated)
    rig.now = parse_time("2020-06-01")
    rig.send(game("later", "c", "d", day=None))
    rig.finish()
    assert (rig.send(undated).outcomes, rig.current["a"]["played"]) == (["refused"], 1)


def test_no_tick_moves_the_seal_past_the_timestamps():
    rig = Rig(pausing=True)
    rig.now = parse_time("2020-01-15")
    rig.send(KEEP, game("g", "a", "b", day="2020-01-01"), {"type": "tick", "at": "2062-01-01"})
    assert rig.view.status.sealed_until == parse_time("2020-01-05")


def test_an_exclusion_unrates_only_what_is_not_sealed(rig):
    played, open_games = rig.current["a0"]["played"], len(rig.view.history("a0"))
    rig.send({"type": "exclude", "player": "a0"})
    rig.finish()
    assert rig.current["a0"]["played"] == played - open_games > 0


def test_an_earlier_correction_passes_through_an_adjustment_and_a_season():
    rig = Rig()
    adjust = {"type": "adjust", "player": "a", "by": 12, "at": "2026-02-01"}
    rig.send(game("g", "a", "b"), adjust, {"type": "season", "id": "s", "at": "2026-04-01", "keep": 0.5})
    assert (rig.grades, rig.current["a"]["played"]) == ({"a": 1514, "b": 1492}, 1)
    assert rig.send(adjust, game("g", "a", "b", 0, revision=1)).outcomes == ["duplicate", "replaced"]
    assert rig.grades == {"a": 1498, "b": 1508}
    rig.send(void("s"), game("late", "c", "d"))
    assert rig.grades == {"a": 1496, "b": 1516, "c": 1516, "d": 1484}


def test_a_sealed_id_that_is_used_again_counts_whether_or_not_its_rows_have_gone(monkeypatch):
    monkeypatch.setattr(scheduler, "ROWS_FOR_A_RECORD", 0)
    again = game("a0", "x", "y", day="2020-04-09")
    for has_finished in False, True:
        rig = Rig(pausing=True)
        rig.send(KEEP, *league("a", 20, 2000))
        if has_finished:
            rig.finish()
        assert (rig.view.pool_state.meta.removed_until is not None) == has_finished
        assert rig.send(again).outcomes == ["rated"]
        rig.finish()
        assert rig.send(again).outcomes == ["duplicate"]


def test_a_game_sent_just_before_its_day_does_not_keep_the_seal_from_moving():
    rig = Rig()
    rig.now = parse_time("2026-01-09T23:59:58Z")
    rig.send(
        {"type": "pool", "keep_days": 7}, game("old", "a", "b"), game("early", "a", "b", day="2026-01-10")
    )
    rig.now = parse_time("2026-01-10T00:00:05Z")
    rig.send(game("next", "a", "b", day="2026-01-10T00:00:05Z"))
    assert rig.send(game("late", "c", "d", day="2026-01-02T12:00:00Z")).outcomes == ["refused"]


def test_sealing_keeps_pace_with_a_backlog():
    rig, games, most = Rig(pausing=True), league("a", 20, 12_000), 0
    rig.send(KEEP)
    while some := list(islice(games, 1_000)):
        rig.send(*some)
        most = max(most, stored_bytes(rig))
    rig.finish()
    assert most < 1.2 * stored_bytes(rig)
