"""Faults that users of other rating software reported, with K 20 and everyone starting at 1500."""

from functools import partial
from itertools import product

import pytest

from gradewire.events.times import parse_time
from tests.support.rig import Rig, game, void


@pytest.fixture
def rig():
    rig = Rig()
    rig.send({"type": "pool", "system": "elo", "settings": {"k": 20}})
    return rig


def test_a_game_sent_three_times_counts_once(rig):
    batch = rig.send(*[game("g", "a", "b")] * 2)
    assert batch.outcomes == ["rated", "duplicate"]
    assert rig.send(game("g", "a", "b")).outcomes == ["duplicate"]
    assert (rig.grades, rig.updates, len(rig.view.history("a"))) == ({"a": 1510, "b": 1490}, [], 1)


def test_the_same_id_with_another_score_is_a_conflict(rig):
    rig.send(game("g", "a", "b"), game("g", "a", "b", 0))
    assert "send it with revision 1" in rig.refusals[0]
    assert (rig.grades["a"], rig.view.result_status("g").status) == (1510, "rated")


def test_a_repeat_with_no_date_is_a_duplicate_whenever_it_comes(rig):
    undated = game("g", "a", "b", day=None)
    rig.send(undated)
    rig.now += 1_000_000
    assert rig.send(undated).outcomes == ["duplicate"]


def test_the_highest_revision_stands_in_any_order(rig):
    rig.send(game("g", "a", "b", 0, revision=2), game("g", "a", "b", 0.5, revision=1), game("g", "a", "b"))
    assert rig.grades == {"a": 1490, "b": 1510}


def test_voiding_a_game_rates_the_later_ones_again(rig):
    rig.send(game("1", "a", "b"), game("2", "a", "c", day="2026-01-02"), game("3", "d", "e"))
    rig.send({"type": "player", "player": "b", "grade": 1500})
    rig.send(void("1"))
    assert rig.grades == {"a": 1510, "b": 1500, "c": 1490, "d": 1510, "e": 1490}
    causes = {player: grade["cause"] for _, player, grade in rig.updates}
    assert causes == {player: {"type": "void", "id": "1"} for player in "abc"}


def test_a_player_whose_only_game_is_voided_has_no_grade(rig):
    rig.send(game("1", "a", "b"))
    rig.send(void("1"))
    assert (rig.grades, sorted(rig.updates)) == ({}, [("provisional", "a", None), ("provisional", "b", None)])


def test_a_void_may_come_before_its_game(rig):
    assert rig.send(void("g"), game("g", "a", "b")).outcomes == ["applied", "voided"]
    assert rig.grades == {}


def test_a_revision_above_a_voids_brings_the_game_back(rig):
    rig.send(game("g", "a", "b"), void("g", revision=0), game("g", "a", "b", revision=1))
    assert rig.grades["a"] == 1510
    rig.send(void("g"), game("g", "a", "b", revision=9))
    assert rig.grades == {}


def test_a_late_game_takes_its_place_in_time(rig):
    rig.send(game("2", "a", "b", day="2026-01-02"))
    rig.send(game("1", "a", "c", 0))
    assert rig.grades == {"a": 1500.29, "b": 1489.71, "c": 1510}


def test_a_merge_can_be_undone(rig):
    rig.send(game("1", "a1", "b"), game("2", "a2", "c", day="2026-01-02"))
    before = rig.grades
    rig.send({"type": "merge", "id": "m", "player": "a2", "into": "a1"})
    assert (rig.grades["a1"], rig.current["a1"]["played"], "a2" in rig.grades) == (1519.71, 2, False)
    rig.send(void("m"))
    assert rig.grades == before


def test_an_exclusion_unrates_later_arrivals_too_and_can_be_undone(rig):
    rig.send(game("1", "cheat", "b"), {"type": "exclude", "id": "x", "player": "cheat"})
    assert rig.send(game("2", "cheat", "c", day="2026-01-02")).outcomes == ["unrated"]
    assert rig.grades == {}
    rig.send(void("x"))
    assert rig.grades["cheat"] == 1519.71


def test_after_a_voided_loss_the_history_adds_up(rig):
    rig.send(
        *(game(str(n), "a", f"o{n}", score, f"2026-01-0{n + 1}") for n, score in enumerate([1, 0, 1, 0]))
    )
    rig.send(void("1"))
    rows, now = rig.view.history("a"), rig.current["a"]
    assert 1500 + sum(row.grade - row.previous for row in rows) == pytest.approx(now["grade"])
    assert (now["played"], len(rows), now["details"]["peak"]) == (3, 3, max(row.grade for row in rows))


def test_a_hidden_player_stays_hidden_through_a_correction(rig):
    rig.send(game("g", "a", "b"), {"type": "player", "player": "a", "private": True})
    rig.send(game("g", "a", "b", 0, revision=1))
    assert (rig.table.boards["p", "all"], rig.table.boards["p", "all.private"]) == ({"b": 1510}, {"a": 1490})


def test_every_fate_can_be_looked_up(rig):
    rig.send(
        game("forfeit", "a", "b", rated=False, reason="forfeit"),
        game("gone", "c", "d"),
        game("gone", "c", "d", 0, revision=1),
        void("gone", reason="engine use"),
        game("bad", "a", "a"),
    )
    fates = [rig.view.result_status(id_) for id_ in ("forfeit", "gone", "bad")]
    assert [(fate.status, fate.reason) for fate in fates] == [
        ("unrated", "forfeit"),
        ("voided", "engine use"),
        ("refused", "'a' is both player_a and player_b"),
    ]
    assert ([old.score for old in fates[1].earlier], rig.grades) == ([1], {})


def test_a_grade_set_from_a_date_moves_only_later_games(rig):
    rig.send(game("1", "a", "b"), game("2", "a", "c", day="2026-01-03"))
    rig.send({"type": "player", "player": "a", "grade": 1900, "effective_at": "2026-01-02"})
    assert rig.grades == {"a": 1901.82, "b": 1490, "c": 1498.18}


def test_a_grade_that_was_set_is_not_play(rig):
    rig.send(game("1", "a", "b"), {"type": "player", "player": "a", "grade": 9, "effective_at": "2026-03-01"})
    assert rig.view.player("a").last_played == parse_time("2026-01-01")


@pytest.mark.parametrize("adjustments", [1, 16, 40])
def test_adjustments_are_not_play_however_many_pages_they_fill(rig, adjustments):
    rig.send(game("1", "a", "b"), {"type": "player", "player": "c", "grade": 1600})
    for number, player in product(range(adjustments), "ac"):
        rig.send({"type": "adjust", "id": f"{player}{number}", "player": player, "by": 1, "at": "2026-03-01"})
        assert rig.refusals == []
    assert [one.last_played for one in rig.view.players("ac")] == [parse_time("2026-01-01"), None]


def test_settings_change_from_a_date_or_for_all_time(rig):
    rig.send(game("1", "a", "b"), game("2", "c", "d", day="2026-01-03"))
    rig.send({"type": "pool", "id": "k", "settings": {"k": 40}, "effective_at": "2026-01-02"})
    assert (rig.grades["a"], rig.grades["c"]) == (1510, 1520)
    rig.send(void("k"), {"type": "pool", "settings": {"k": 10}})
    assert (rig.grades["a"], rig.grades["c"]) == (1505, 1505)


def test_a_list_stays_frozen_and_a_second_edition_names_its_differences(rig):
    publish = {"type": "publish", "until": "2026-02-01"}
    rig.send({"type": "pool", "settings": {"k": 20, "official_games": 1}})
    rig.send(game("1", "a", "b"), game("2", "c", "d"), publish, game("1", "a", "b", 0.5, revision=1), publish)
    rig.send(publish)
    first, second = rig.view.editions()
    assert {row.player: row.grade for row in rig.view.list_rows(first)}["a"] == 1510
    assert [notice["edition"] for notice in rig.notices] == [1, 2]
    assert rig.notices[1]["differences"] == [
        {"player": "a", "before": 1510, "after": 1500},
        {"player": "b", "before": 1490, "after": 1500},
    ]
    assert rig.view.notice(second).model_dump(mode="json") == rig.notices[1] | {"withdrawn": False}


def test_a_dropped_name_is_in_no_table(rig):
    named = {"type": "player", "player": "a", "name": "Zebedee"}
    rig.send(named | {"id": "n"}, game("g", "a", "b"), named | {"id": "n", "revision": 1, "club": "x"})
    assert "Zebedee" in repr(rig.table.rows)
    rig.send({"type": "player", "player": "a", "name": None}, named | {"id": "n", "revision": 1, "club": "x"})
    assert "zebedee" not in repr([rig.table.rows, rig.table.boards]).lower()


@pytest.mark.parametrize("more", [1, 40])
def test_a_reader_can_meet_games_that_came_after_it_opened_the_pool(rig, more):
    rig.send(game("old", "a", "b"))
    view = rig.view
    assert view.result_status("old").status == "rated"
    rig.send(*(game(f"new{n}", "c", "d") for n in range(more, 0, -1)))
    assert (view.result_status("new1").status, view.history("c")[0].cause.id) == ("rated", "new1")


@pytest.mark.parametrize("send", [Rig.send, Rig.load, partial(Rig.load, last=True)])
def test_a_starting_rating_comes_from_the_earliest_game_even_if_that_is_not_rated(rig, send):
    forfeit = game("1", "b", "a", rated=False, rating_b=2000)
    send(rig, game("2", "a", "c", 0.5, "2026-01-02", rating_a=1000, rating_b=2000), forfeit)
    assert rig.grades == {"a": 2000, "c": 2000}


def test_excluding_a_first_opponent_leaves_the_starting_rating_and_a_void_takes_it_away(rig):
    rig.send(game("1", "a", "b", rating_a=2000), game("2", "a", "c", 0.5, "2026-01-02", rating_b=2000))
    rig.send({"type": "exclude", "player": "b"})
    assert rig.grades["a"] == 2000
    rig.send(void("1"))
    assert rig.grades["a"] == 1508.94
