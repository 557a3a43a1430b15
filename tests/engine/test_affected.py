"""Whose results a correction touched."""

import pytest

from gradewire import limits
from gradewire.queries.events import event_detail
from gradewire.queries.verify import verify
from tests.support.rig import Rig, game, void

GAMES = [game(f"g{n}", "eve", "ab"[n % 2], day=f"2026-01-{n + 1:02}") for n in range(20)]


@pytest.mark.parametrize(
    ("event", "ids"),
    [
        (void("g3"), ["g3"]),
        (
            {"type": "exclude", "id": "x", "player": "eve", "since": "2026-01-03"},
            [f"g{n}" for n in range(2, 20)],
        ),
        ({"type": "merge", "id": "x", "player": "eve", "into": "cy"}, [f"g{n}" for n in range(20)]),
    ],
)
def test_it_gives_the_changes_that_the_histories_showed(event, ids):
    rig = Rig()
    rig.send(*GAMES)
    rows = {one: [row for row in rig.view.history(one) if row.cause.id in ids] for one in ("a", "b", "eve")}
    rig.send(event)
    affected = event_detail(rig.view, event["id"]).affected
    assert affected.complete
    assert {one.player: (one.results, one.change) for one in affected.players} == {
        player: ([row.cause.id for row in some], pytest.approx(sum(row.grade - row.previous for row in some)))
        for player, some in rows.items()
        if some and (player != "eve" or event["type"] == "void")
    }


def test_past_its_limit_it_has_the_newest_and_says_so(monkeypatch):
    monkeypatch.setattr(limits, "AFFECTED_ROWS", 2)
    rig = Rig()
    rig.send(*GAMES, {"type": "exclude", "id": "x", "player": "eve"})
    affected = event_detail(rig.view, "x").affected
    assert (affected.complete, sorted(one.results for one in affected.players)) == (
        False,
        [["g18"], ["g19"]],
    )


def test_an_erased_player_is_in_no_note_or_final_table():
    rig = Rig()
    season = {"type": "season", "at": "2026-02-01", "keep": 0}
    rig.send(game("g1", "zebedee", "b"), game("g2", "zebedee", "b"), season, void("g2"))
    rig.send({"type": "erase", "player": "zebedee"})
    assert "zebedee" not in repr((rig.table.rows, rig.table.boards))
    assert len(rig.table.boards["p", "seasons"]) == len(event_detail(rig.view, "g2").affected.players) == 2


def test_it_says_how_far_each_grade_really_moved_whatever_is_played_afterwards():
    rig = Rig()
    rig.send(*GAMES, {"type": "player", "player": "b", "grade": 1700, "effective_at": "2026-02-01"})
    before = rig.current["a"]["grade"]
    rig.send({"type": "exclude", "id": "x", "player": "eve"}, game("later", "a", "b", day="2026-02-02"))
    found = {one.player: one for one in event_detail(rig.view, "x").affected.players}
    assert (found["a"].moved, found["a"].stuck) == (pytest.approx(1500 - before), 0)
    assert (found["b"].moved, found["b"].stuck) == (0, found["b"].change)


EXCLUSION = {"type": "exclude", "id": "x", "player": "eve"}
SEAL = {"type": "pool", "keep_days": 5}
REFUND = {"type": "adjust", "id": "r", "player": "a", "by": 9, "at": "2026-02-01", "refund_of": "x"}


@pytest.mark.parametrize(
    ("events", "grade"),
    [
        ([EXCLUSION | {"revision": 1, "reason": "engine use"}], 1509),
        ([EXCLUSION | {"revision": 1, "since": "2025-01-01"}], 1500),
        ([void("x"), REFUND], 1500),
        ([*(game(day, "y", "z", day=day) for day in ("2026-01-01", "2026-06-01")), SEAL, void("x")], 1509),
    ],
)
def test_a_refund_stands_while_its_exclusion_covers_the_same_results_or_once_it_is_sealed(events, grade):
    rig = Rig()
    rig.send({"type": "player", "player": "a", "grade": 1500}, EXCLUSION, REFUND, *events)
    assert (rig.grades["a"], rig.refusals, verify(rig.view).differences) == (grade, [], [])


def test_a_refund_of_an_exclusion_that_does_not_stand_is_refused():
    rig = Rig()
    rig.send(EXCLUSION, void("x"), REFUND)
    assert rig.refusals == ["refund_of: no exclusion with the id 'x' stands"]
