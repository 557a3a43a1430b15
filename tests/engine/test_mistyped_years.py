"""Each mistyped year has a cure, after which the pool goes on as one that never had it."""

import pytest

from gradewire.events.odd_dates import date_warning
from gradewire.events.parse import check
from gradewire.events.times import format_date, parse_time
from gradewire.queries.mistakes import ahead_of_the_clock
from gradewire.queries.setup import standing_changes
from gradewire.queries.verify import verify
from tests.support.rig import NOW, Rig, game, session, void

TODAY = parse_time("2026-03-10")
PLAYERS = [{"type": "player", "player": one, "grade": 2000, "played": 40} for one in "ab"]


def fide(*events, **settings):
    rig = Rig()
    rig.send({"type": "pool", "system": "fide", "settings": settings}, *PLAYERS)
    for event in events:
        rig.send(event)
        assert rig.refusals == []
    assert verify(rig.view).differences == []
    return rig


def lists_of(rig):
    official = {player: grade["grade"] for player, grade in rig.topics["official"].items()}
    return sorted({format_date(one.until) for one in rig.view.editions()}), official


def publish(until):
    return {"type": "publish", "until": until}


def test_a_tick_with_no_id_is_listed_under_one_and_can_be_voided():
    rig = Rig("sessions")
    rig.send(session("s", {"ab": 60, "cd": 55, "ef": 45, "gh": 40}))
    before = rig.grades
    rig.send({"type": "tick", "at": "2062-01-01"})
    assert set(rig.grades.values()) == {50}
    assert [change.id for change in standing_changes(rig.view, ())] == ["unnamed-tick-1"]
    assert "`gradewire void p unnamed-tick-1`" in ahead_of_the_clock(rig.view, TODAY)[0]
    rig.send(void("unnamed-pool-1"), void("unnamed-tick-0"))
    assert set(rig.grades.values()) == {50}
    rig.send(void("unnamed-tick-1"))
    assert (rig.grades, ahead_of_the_clock(rig.view, TODAY)) == (before, [])


def test_an_event_with_no_id_can_be_sent_again_after_it_was_voided():
    rig, exclusion = Rig(), {"type": "exclude", "player": "b"}
    rig.send(game("g", "a", "b"), exclusion, void("unnamed-exclude-1"))
    assert rig.grades == {"a": 1516, "b": 1484}
    rig.send(exclusion)
    assert rig.grades == {}


def test_withdrawing_a_list_a_year_ahead_lets_the_right_one_be_official():
    first, second = game("g1", "a", "b"), game("g2", "a", "b", day="2026-02-10")
    rig = fide(first, publish("2027-02-01"))
    assert "`gradewire withdraw p 2027-02-01`" in ahead_of_the_clock(rig.view, TODAY)[0]
    rig.send({"type": "withdraw", "until": "2027-02-01"}, second, publish("2026-02-01"))
    assert lists_of(rig) == lists_of(fide(first, second, publish("2026-02-01")))
    assert [notice.get("withdrawn") for notice in rig.notices] == [None, True, None]


def test_lists_that_a_mistyped_tick_published_come_again_at_their_real_time():
    first, later = game("g1", "a", "b"), game("g2", "a", "b", day="2026-04-20")
    tick, withdrawal = {"type": "tick", "id": "t", "at": "2029-04-20"}, {"type": "withdraw"}
    withdrawal |= {"since": "2026-02-01", "until": "2029-04-01"}
    right = lists_of(fide(first, later, auto_publish=True))
    assert len(right[0]) == 3
    for cure in [void("t"), withdrawal], [withdrawal, void("t")]:
        assert lists_of(fide(first, tick, *cure, later, auto_publish=True)) == right


@pytest.mark.parametrize("is_noticed_at_once", [True, False])
def test_a_first_game_dated_1026_is_cured(is_noticed_at_once):
    wrong, mended = game("g1", "a", "b", day="1026-01-01"), game("g1", "a", "b", revision=1)
    later = game("g2", "a", "b", day="2026-02-20")
    withdrawal = {"type": "withdraw", "since": "1026-01-01", "until": "2026-01-01"}
    events = [mended, later] if is_noticed_at_once else [later, mended, withdrawal, publish("2026-02-01")]
    cured = fide(wrong, *events, auto_publish=True)
    assert lists_of(cured) == lists_of(fide(mended, later, auto_publish=True))


@pytest.mark.parametrize(("played_at", "is_odd"), [(2026, True), (20260105, True), ("1970-08-23", False)])
def test_a_date_sent_as_a_number_gets_a_warning(played_at, is_odd):
    record = check(game("g", "a", "b", day=played_at) | {"pool": "p"}, "games", NOW)
    assert ("check the year" in (date_warning(record.item, NOW) or "")) == is_odd
