"""A session that is still being played."""

import pytest

from tests.support.rig import Rig, session, void

EVEN = {"ab": 50, "cd": 50}


@pytest.fixture
def rig():
    rig = Rig("sessions")
    rig.send({"type": "pool", "system": "ngs", "settings": {"official_boards": 24}}, session("first", EVEN))
    return rig


def tonight(scores, revision, **fields):
    return session("tonight", scores, "2026-01-02", revision=revision, **fields)


def test_it_moves_provisional_grades_only_until_it_is_final(rig):
    official = dict(rig.topics["official"])
    rig.send(tonight({"ab": 70, "cd": 30}, 1, final=False))
    after_a_round = rig.grades["a"]
    rig.send(tonight({"ab": 60, "cd": 40}, 2, final=False))
    assert (rig.topics["official"], rig.view.result_status("tonight").status) == (official, "running")
    assert 50 < rig.grades["a"] < after_a_round
    running = rig.grades
    rig.send(tonight({"ab": 60, "cd": 40}, 3))
    assert (rig.topics["provisional"], rig.grades) == ({}, running)


def test_a_void_restores_everything(rig):
    before = rig.current
    rig.send(tonight({"ab": 70, "cd": 30, "ef": 50}, 1, final=False))
    rig.send(void("tonight"))
    assert rig.current == before


def test_a_pair_may_have_no_boards_yet(rig):
    event = tonight({"ab": 70, "cd": 30}, 1, final=False)
    event["pairs"].append({"players": ["e", "f"], "boards": 0})
    assert rig.send(event).outcomes == ["running"]
    assert sorted(rig.topics["provisional"]) == list("abcd")


def test_later_sessions_are_graded_from_final_ones_only(rig):
    rig.send(tonight({"ab": 70, "cd": 30}, 1, final=False), session("next", EVEN, "2026-01-03"))
    assert {grade["grade"] for grade in rig.topics["official"].values()} == {50}


def test_a_session_filed_again_with_its_guests_named_is_graded_once(rig):
    rig.send(tonight({"a?": 60, "c?": 40}, 0))
    rig.send(tonight({"ab": 60, "cd": 40}, 1))
    assert {grade["played"] for grade in rig.current.values()} == {48}


def test_a_player_in_two_pairs_is_named_and_the_stream_goes_on(rig):
    batch = rig.send(session("twice", {"ab": 60, "ac": 40}), tonight(EVEN, 0))
    assert batch.outcomes == ["refused", "rated"]
    assert "'a' is listed twice" in rig.refusals[0]
