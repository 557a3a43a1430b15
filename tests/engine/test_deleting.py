"""Deleting a pool and erasing a player, in histories of every kind, and the log that is exported of them."""

import json
from itertools import groupby
from operator import itemgetter

import pytest

from gradewire import limits
from gradewire.engine import erasing
from gradewire.engine.nameless import is_nameless
from gradewire.events.parse import parse
from gradewire.events.times import DAY, SECOND, parse_time
from gradewire.kafka.routing import Routes
from gradewire.ops.standing_log import standing_events
from gradewire.queries.verify import verify
from gradewire.systems import SYSTEMS, system_type
from tests.engine.test_simulation import (
    EXAMPLES,
    all_pure,
    assert_a_replay_reaches_the_same_grades,
    seeded,
    small_pages,  # noqa: F401
)
from tests.support.histories import Author
from tests.support.rig import Rig, game, session, void

DELETE = {"type": "delete"}
GONE = "forgotten"  # An id that sorts among the others, and that no other text holds.


def erase(player, **fields):
    return {"type": "erase", "player": player} | fields


def details(player, **fields):
    return {"type": "player", "player": player} | fields


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(erasing, "_PAGES_A_STEP", 2)


def history_with(player, random, system, length=60):
    author = Author(random, system)
    author.players[1] = player
    events = author.history(length)
    events[0] |= {"keep_days": random.choice([5, 60])} if random.random() < 0.3 else {}
    return [*events, details(player, name="Fay Gotten", club="Oblivion")]


def run_sliced(kind, events, random):
    limits.ROWS_AT_ONCE, limits.SLICE_ROWS = random.choice([0, 30, 2000]), random.choice([2, 40, 400])
    rig = Rig(kind, cache_bytes=random.choice([0, 1e9]), in_slices=True)
    while events or rig.slices:
        size = random.choice([0, 1, 2, 12])
        some, events = events[:size], events[size:]
        rig.now += random.choice([0, SECOND])
        slices = rig.take_slices() if not some or random.random() < 0.5 else []
        batch = rig.send(*some, *slices, store=random.random() < 0.5, may_hold=random.random() < 0.3)
        if random.random() < 0.2 and not batch.is_held:
            rig.restart()
    rig.send()
    return rig


def run_plainly(kind, events):
    rig = Rig(kind)
    for event in events:
        rig.send(event)
    return rig


def stored_text(rig):
    rows = [text for table in rig.table.rows.values() for row in table.items() for text in row]
    members = [member.encode() for board in rig.table.boards.values() for member in board]
    return b"\n".join([*rows, *members, *rig.table.marks["p"]]).lower()


def standings(rig, renamed=None):
    """Both topics, and every edition of every list."""
    view, renamed = rig.view, renamed or {}
    tables = dict(rig.topics)
    for edition in view.editions():
        rows = view.list_rows(edition)
        tables[edition.until, edition.edition] = {row.player: row.model_dump(mode="json") for row in rows}
    return {
        name: {renamed.get(player, player): grade for player, grade in all_pure(grades).items()}
        for name, grades in tables.items()
    }


def exported(rig, for_restore=True):
    records = [
        parse(json.dumps({"pool": "p"} | event).encode(), rig.kind, now, offset)
        for offset, (event, now) in enumerate(rig.log)
    ]
    return list(standing_events([Routes(records)], {"p": rig.kind}, for_restore))


def restored(events):
    copy = Rig(events[0].kind, in_slices=True)
    for copy.now, some in groupby([(event.sent, event.fields) for event in events], itemgetter(0)):
        copy.send(*(fields for _, fields in some))
        assert copy.refusals == []
    copy.finish()
    return copy


@pytest.mark.parametrize("system", SYSTEMS)
def test_an_erased_player_leaves_no_trace_and_nobody_moves(system):
    kind = system_type(system).kind
    for random in seeded(1 + EXAMPLES // 8):
        events = history_with(GONE, random, system)
        later = [event for event in Author(random, system).history(8) if event["type"] == kind[:-1]]
        later = [event | {"id": f"later-{event['id']}"} for event in later]
        rig = run_sliced(kind, [*events, erase(GONE), *later], random)

        assert standings(rig) == standings(run_plainly(kind, events + later), {GONE: "erased-1"})
        assert verify(rig.view).differences == []
        assert_a_replay_reaches_the_same_grades(rig, random)
        copy = restored(exported(rig))
        assert standings(copy) == standings(rig)
        for text in stored_text(rig), stored_text(copy), json.dumps(copy.log).lower().encode():
            assert not [word for word in (GONE.encode(), b"gotten", b"oblivion") if word in text]


@pytest.mark.parametrize(("first", "second"), [("elo", "ngs"), ("ngs", "fide"), ("ecf", "ecf")])
def test_a_deleted_pool_is_as_if_it_had_never_been(first, second):
    for random in seeded(1 + EXAMPLES // 8):
        before, after = history_with(GONE, random, first), history_with("b", random, second)
        after[0].pop("keep_days", None)  # When a sealed id is free again depends on where slices fall.
        rig = run_sliced(system_type(first).kind, [*before, DELETE, *after], random)

        assert standings(rig) == standings(run_plainly(system_type(second).kind, after))
        assert verify(rig.view).differences == []
        assert GONE.encode() not in stored_text(rig)
        assert_a_replay_reaches_the_same_grades(rig, random)
        assert standings(restored(exported(rig))) == standings(rig)


@pytest.mark.parametrize("in_slices", [False, True])
def test_a_deletion_leaves_one_row_and_its_repeat_spares_the_next_pool(in_slices):
    rig = Rig(in_slices=in_slices)
    rig.send(game("g1", "ann", "bob"), {"type": "publish", "until": "2026-02-01"}, DELETE | {"id": "d"})
    assert (rig.current, rig.view.meta.exists, exported(rig)) == ({}, False, [])
    assert [field for table in rig.table.rows.values() for field in table] == [b"meta"]
    assert not any([*rig.table.boards.values(), *rig.table.tallies.values()])

    assert rig.send(game("g1", "ann", "cy"), DELETE | {"id": "d"}).outcomes == ["rated", "duplicate"]
    assert rig.grades == {"ann": 1516, "cy": 1484}


def test_each_record_of_a_large_deletion_withdraws_a_bounded_number_of_grades():
    limits.ROWS_AT_ONCE = limits.SLICE_ROWS = 100
    rig = Rig(in_slices=True)
    rig.send(*(game(f"g{n}", f"a{n}", f"b{n}") for n in range(500)))
    rig.send(DELETE)
    assert (len(rig.updates), rig.view.meta.exists) == (100, False)
    assert rig.send(game("g1", "a499", "new")).outcomes == ["waiting"]
    assert rig.finish() >= 9
    assert rig.grades == {"a499": 1516, "new": 1484}


def test_other_players_games_go_on_during_an_erasure_and_the_id_is_then_free():
    limits.ROWS_AT_ONCE = 1
    rig = Rig(in_slices=True)
    rig.send(*(game(f"g{n}", "ann", "bob", 0.5) for n in range(50)), erase("ann"))
    assert rig.send(game("x", "bob", "cy", 0.5), game("y", "ann", "di")).outcomes == ["rated", "waiting"]
    rig.finish()
    played = {player: grade["played"] for player, grade in rig.current.items()}
    assert played == {"erased-1": 50, "bob": 51, "cy": 1, "ann": 1, "di": 1}


def test_old_results_that_are_sent_again_do_not_name_an_erased_player():
    sent = [details("z", id="d1", name="Zoe"), session("s1", {"az": 60, "cd": 50, "ef": 40})]
    rig = Rig("sessions")
    rig.send({"type": "pool", "settings": {"min_tables": 1}}, *sent, erase("z"))
    for pool in rig, restored(exported(rig)):
        corrected = session("s1", {"cd": 60, "za": 50, "ef": 40}, revision=1)
        assert pool.send(sent[1], corrected).outcomes == ["duplicate", "replaced"]
        assert sorted(pool.current) == ["a", "c", "d", "e", "erased-1", "f"]
    assert rig.send(sent[0]).outcomes == ["duplicate"]


def test_reasons_and_refusals_that_name_an_erased_player_go_too():
    rig = Rig()
    rig.send(
        details(GONE, name="Fay Gotten"),
        game("g1", GONE, "bob"),
        game("g1", "cy", "bob", revision=1),
        game("g2", GONE, GONE),
        game("g3", "cy", "bob", rated=False, reason="FAY GOTTEN moved the pieces"),
        game("g4", "cy", "bob", rated=False, reason="forfeit"),
        void("g4", reason=f"reported by {GONE}"),
        erase(GONE),
    )
    assert b"gotten" not in stored_text(rig)
    assert b"forfeit" in stored_text(rig)
    assert "gotten" not in json.dumps([event.fields for event in exported(rig)]).lower()
    assert standings(restored(exported(rig))) == standings(rig)
    rig.send(erase(GONE, id="again"))
    assert rig.refusals == ["the pool has no player with this id: they may have been erased already"]


@pytest.mark.parametrize(("system", "born"), [("elo", None), ("fide", 2012), ("ecf", 2012)])
def test_a_birth_year_stays_only_where_grades_depend_on_it(system, born):
    rig = Rig()
    rig.send({"type": "pool", "system": system}, details("ann", born=2012, private=True), erase("ann"))
    ((player,),) = [rig.view.players()]
    assert is_nameless(player.id)
    assert (player.profile.start.born, player.profile.private) == (born, True)


@pytest.mark.parametrize("system", ["elo", "fide"])
def test_an_export_leaves_out_dropped_details(system):
    rig = Rig()
    rig.send({"type": "pool", "system": system}, details("ann", name="Ann", club="North", born=2012))
    rig.send(details("ann", club=None, born=None))
    assert exported(rig, for_restore=False)[1].fields == details("ann", pool="p", name="Ann")


def test_an_export_has_all_of_a_sealed_pool_and_nothing_that_it_refused():
    rig = Rig(in_slices=True)
    rig.now = parse_time("2026-01-01")
    rig.send({"type": "pool", "keep_days": 2})
    for day in range(10):
        rig.send(game(f"g{day}", "ann", "bob", day=None))
        rig.now += DAY
    rig.send(game("late", "ann", "bob"), game("g9", "ann", "bob", day=None))
    rig.finish()
    assert len(list(rig.view.slots())) < 6
    events = [event.fields for event in exported(rig, for_restore=False)]
    days = [(event["id"], event["played_at"][8:10]) for event in events[1:]]
    assert days == [(f"g{day}", f"{day + 1:02}") for day in [*range(10), 9]]
    assert standings(run_plainly("games", events)) == standings(rig)


def test_an_undone_event_with_no_id_stays_undone_in_a_pool_that_numbers_its_events_otherwise():
    tick, undo = {"type": "tick", "at": "2030-01-01"}, {"type": "void", "id": "unnamed-tick-1"}
    rig, other = run_plainly("games", [game("g", "a", "b"), tick, undo]), Rig()
    other.send(game("earlier", "c", "d"), *(event.fields for event in exported(rig, for_restore=False)))
    assert other.view.date == rig.view.date == parse_time("2026-01-01")
