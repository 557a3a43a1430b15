"""A correction that is too large for its batch."""

import math
from itertools import islice

import pytest
from msgspec import structs

from gradewire import limits
from gradewire.events import release1
from gradewire.events.parse import parse
from gradewire.events.times import SECOND
from gradewire.queries.progress import has_finished
from gradewire.queries.verify import verify
from gradewire.systems.elo.rule import Elo
from tests.engine.test_cost import league
from tests.support.rig import Rig, game, void

LEAGUE = list(league("a", 20, 400))


@pytest.fixture(autouse=True)
def small_slices(monkeypatch):
    monkeypatch.setattr(limits, "ROWS_AT_ONCE", 20)
    monkeypatch.setattr(limits, "SLICE_ROWS", 40)


@pytest.fixture
def rig():
    rig = Rig(in_slices=True)
    rig.send({"type": "pool", "settings": {"official_games": 1}}, *LEAGUE)
    return rig


def without_slices(rig):
    plain = Rig()
    plain.send(*(event for event, _ in rig.log if event["type"] != "slice"))
    return plain


def test_a_small_correction_is_finished_in_its_own_batch(rig):
    rig.send(void("a399"))
    assert (rig.slices, rig.view.correcting, len(rig.updates)) == ([], None, 2)


def test_a_live_game_is_published_at_once_and_corrected_later(rig):
    rig.send(void("a0"))
    rig.send(*rig.take_slices(), game("live", "a0", "a1", day="2021-01-01"))
    assert rig.current["a0"]["cause"]["id"] == "live"
    assert 0 < rig.view.correcting.progress < 0.2
    assert rig.finish() > 10
    assert (rig.grades, rig.view.correcting) == (without_slices(rig).grades, None)


def test_a_slice_changes_few_rows_whatever_the_size_of_the_correction(rig):
    rig.send(void("a0"))
    while rig.slices:
        assert len(rig.send(*rig.take_slices()).changes["p"].rows["pages"]) <= limits.SLICE_ROWS


def test_a_correction_gains_on_a_busy_pools_new_results(rig):
    rig.send(void("a0"))
    live = (event | {"id": f"live{n}", "played_at": "2021-01-01"} for n, event in enumerate(LEAGUE * 5))
    for _ in range(20):
        rig.send(*rig.take_slices(), *islice(live, 100))
    assert rig.view.correcting is None


def test_after_a_takeover_any_record_brings_a_lost_slice_back(rig):
    rig.send(void("a0"))
    rig.take_slices()
    rig.restart()
    rig.send(game("live", "a0", "a1", day="2021-01-01"))
    rig.finish()
    assert (rig.grades, rig.view.correcting) == (without_slices(rig).grades, None)


def test_many_corrections_share_one_pass(rig):
    rig.send(void("a0"))
    one = rig.finish()
    rig.now += SECOND
    rig.send(*(void(f"a{number}") for number in range(1, 60, 2)))
    assert rig.finish() <= one + 2


def test_a_stream_of_late_games_does_not_starve_a_correction(rig):
    rig.send(void("a0"))
    offset = rig.offset - 1
    for number in range(60):
        rig.send(*rig.take_slices(), game(f"late{number}", "a2", "a3", day="2020-01-02"))
    assert rig.view.correcting is not None
    assert has_finished(rig.view.meta, offset)
    assert not has_finished(rig.view.meta, rig.offset - 1)


def test_a_list_sees_the_corrections_before_it_and_none_after_it(rig):
    rig.send(void("a0"), {"type": "publish", "until": "2020-02-01"})
    live, late = game("live", "a0", "a1", day="2021-01-01"), game("late", "a0", "a1", day="2020-01-01")
    batch = rig.send(live, late, late | {"score": 0})
    assert (batch.outcomes, rig.notices, rig.view.correcting.waiting) == (
        ["rated", "waiting", "waiting"],
        [],
        2,
    )
    refusals = []
    while rig.slices:
        refusals += rig.send(*rig.take_slices()).late_refusals
    assert [(one.offset, one.reason[:8]) for one in refusals] == [(len(LEAGUE) + 5, "conflict")]
    listed, plain = (
        [row.grade for row in view.list_rows(*view.editions())]
        for view in (rig.view, without_slices(rig).view)
    )
    assert listed == plain


def test_a_change_of_system_holds_only_its_own_pool_back(rig):
    rig.send({"type": "pool", "system": "glicko2"})
    batch = rig.send(game("live", "a0", "a1", day="2021-01-01"), game("g", "x", "y", pool="q"))
    assert batch.outcomes == ["waiting", "rated"]
    rig.finish()
    assert rig.current["a0"]["system"] == "glicko2"
    assert rig.grades == without_slices(rig).grades


def test_a_record_that_release_1_read_has_its_correction_finished_at_once(rig):
    record = parse(
        b'{"type": "void", "pool": "p", "id": "a0"}', "games", rig.now, rig.offset, release1.FORMAT
    )
    batch = rig.engine.run([record])
    assert (batch.slices, len(batch.official)) == ([], 20)


def test_in_whole_numbers_a_correction_dies_out():
    costs = []
    for settings in {}, {"precision": 0}:
        rig = Rig(in_slices=True)
        rig.send({"type": "pool", "settings": settings}, *league("a", 400, 4000))
        rig.send(void("a800"))
        rig.finish()
        costs.append(rig.view.meta.corrected_rows)
    assert costs[1] < costs[0] / 5


@pytest.mark.parametrize("fault", [ZeroDivisionError("division by zero"), None], ids=["raises", "gives NaN"])
def test_a_failing_rule_sets_its_pool_aside_and_no_other(rig, monkeypatch, fault):
    rate = Elo.rate

    def failing(self, result, before):
        if result.id == "bad" and fault:
            raise fault
        entries = rate(self, result, before)
        return [structs.replace(one, grade=math.nan) for one in entries] if result.id == "bad" else entries

    monkeypatch.setattr(Elo, "rate", failing)
    bad, after = game("bad", "a0", "a1", day="2020-01-20"), game("after", "a0", "a2", day="2020-01-21")
    before = rig.grades
    batch = rig.send(bad, after, game("g", "x", "y", pool="q"))
    assert batch.outcomes[1:] == ["waiting", "rated"]
    assert ("division by zero" if fault else "the grade came out as nan") in rig.view.meta.set_aside
    assert (rig.slices, rig.grades) == ([], before | {"q/x": 1516, "q/y": 1484})

    rig.send(void("bad"))
    rig.finish()
    monkeypatch.setattr(Elo, "rate", rate)
    assert (rig.view.meta.set_aside, rig.grades) == (None, without_slices(rig).grades)
    assert verify(rig.view).differences == []


def test_a_cure_that_waits_behind_a_list_reaches_a_pool_that_is_set_aside(rig, monkeypatch):
    rate = Elo.rate

    def failing(self, result, before):
        entries = rate(self, result, before)
        return [structs.replace(one, grade=math.nan) for one in entries] if result.id == "bad" else entries

    monkeypatch.setattr(Elo, "rate", failing)
    monkeypatch.setattr(limits, "SLICE_ROWS", 1)  # So that the failure ends its slice.
    bad = game("bad", "a0", "a1", day="2020-01-02")
    rig.send(void("a0"), bad, {"type": "publish", "until": "2020-02-01"}, void("bad"))
    rig.finish()
    assert (rig.view.meta.set_aside, rig.view.correcting, len(rig.notices)) == (None, None, 1)
    assert rig.grades == without_slices(rig).grades
