"""Deleting a pool and erasing a player, in histories of every kind, and the log that is exported of them."""

import json
from contextlib import closing

import pytest

from gradewire.engine.jobs import erasure, scheduler
from gradewire.engine.nameless import is_nameless
from gradewire.events.parse import parse
from gradewire.events.times import DAY, parse_time
from gradewire.queries.replay import Replay
from gradewire.queries.table_events import events_in_tables
from gradewire.queries.verify import verify
from gradewire.systems import SYSTEMS, system_type
from tests.engine.test_simulation import (
    EXAMPLES,
    all_pure,
    seeded,
    send_in_steps,
    small_pages,  # noqa: F401
)
from tests.support.histories import Author
from tests.support.rig import NOW, Rig, game, session, void

DELETE = {"type": "delete"}
GONE = "forgotten"  # An id that sorts among the others, and that no other text holds.


def erase(player, **fields):
    return {"type": "erase", "player": player} | fields


def details(player, **fields):
    return {"type": "player", "player": player} | fields


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(erasure, "_PAGES_A_STEP", 2)


def history_with(player, random, system, length=60):
    author = Author(random, system)
    author.players[1] = player
    events = author.history(length)
    events[0] |= {"keep_days": random.choice([5, 60])} if random.random() < 0.3 else {}
    return [*events, details(player, name="Fay Gotten", club="Oblivion")]


def run_in_steps(system, events, random):
    return send_in_steps(system, events, [NOW] * len(events), random)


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


def exported(rig):
    records = [
        parse(json.dumps({"pool": "p"} | event).encode(), rig.kind, now, offset)
        for offset, (event, now) in enumerate(rig.log)
    ]
    with closing(Replay("p", rig.kind)) as replay:
        replay.run([records])
        return list(replay.events())


def sent_elsewhere(rig, events):
    copy = Rig(rig.view.kind)
    copy.send(*events)
    assert copy.refusals == []
    return copy


@pytest.mark.parametrize("system", SYSTEMS)
def test_an_erased_player_leaves_no_trace_and_nobody_moves(system):
    kind = system_type(system).kind
    for random in seeded(1 + EXAMPLES // 8):
        events = history_with(GONE, random, system)
        later = [event for event in Author(random, system).history(8) if event["type"] == kind[:-1]]
        later = [event | {"id": f"later-{event['id']}"} for event in later]
        rig = run_in_steps(system, [*events, erase(GONE), *later], random)

        assert standings(rig) == standings(run_plainly(kind, events + later), {GONE: "erased-1"})
        assert verify(rig.view).differences == []
        copy = sent_elsewhere(rig, exported(rig))
        assert standings(copy) == standings(rig)
        for text in stored_text(rig), stored_text(copy), json.dumps(copy.log).lower().encode():
            assert not [word for word in (GONE.encode(), b"gotten", b"oblivion") if word in text]


@pytest.mark.parametrize("system", SYSTEMS)
def test_an_export_from_the_tables_gives_the_same_grades_though_results_are_sealed(system):
    for random in seeded(EXAMPLES // 2):
        events = history_with(GONE, random, system)
        events[0] |= {"keep_days": random.choice([0, 5, 60])}
        rig = run_plainly(system_type(system).kind, [*events, erase(GONE)])
        copy = sent_elsewhere(rig, list(events_in_tables(rig.view)))
        assert live_grades(copy) == pytest.approx(live_grades(rig))


def live_grades(rig):
    """Over all results, whichever lists have been published."""
    view = rig.view
    return {grade.player: grade.grade for grade in view.grades_at(view.latest_time + 1)}


@pytest.mark.parametrize(("first", "second"), [("elo", "ngs"), ("ngs", "fide"), ("ecf", "ecf")])
def test_a_deleted_pool_is_as_if_it_had_never_been(first, second):
    for random in seeded(1 + EXAMPLES // 8):
        before, after = history_with(GONE, random, first), history_with("b", random, second)
        rig = run_in_steps(first, [*before, DELETE, *after], random)

        assert standings(rig) == standings(run_plainly(system_type(second).kind, after))
        assert verify(rig.view).differences == []
        assert GONE.encode() not in stored_text(rig)
        assert standings(sent_elsewhere(rig, exported(rig))) == standings(rig)


def test_a_deletion_leaves_one_row_and_its_repeat_spares_the_next_pool():
    rig = Rig()
    rig.send(game("g1", "ann", "bob"), {"type": "publish", "until": "2026-02-01"}, DELETE | {"id": "d"})
    assert (rig.current, rig.view.status.exists, exported(rig)) == ({}, False, [])
    assert [field for table in rig.table.rows.values() for field in table] == [b"meta"]
    assert [notice.get("withdrawn") for notice in rig.notices] == [None, True]
    assert not any(rig.table.boards.values())

    assert rig.send(game("g1", "ann", "cy"), DELETE | {"id": "d"}).outcomes == ["rated", "duplicate"]
    assert rig.grades == {"ann": 1516, "cy": 1484}


def test_each_step_of_a_large_deletion_withdraws_a_bounded_number_of_grades():
    scheduler.ROWS_AT_ONCE = scheduler.BUSY_ROWS = 100
    rig = Rig(pausing=True)
    rig.send(*(game(f"g{n}", f"a{n}", f"b{n}") for n in range(500)))
    rig.send(DELETE)
    assert (len(rig.updates), rig.view.status.exists) == (100, False)
    assert rig.send(game("g1", "a499", "new")).outcomes == ["waiting"]
    assert rig.finish() >= 9
    assert rig.grades == {"a499": 1516, "new": 1484}


def test_other_players_games_go_on_during_an_erasure_and_the_id_is_then_free():
    scheduler.ROWS_AT_ONCE = scheduler.BUSY_ROWS = scheduler.ROWS_FOR_A_RECORD = 1
    rig = Rig(pausing=True)
    rig.send(*(game(f"g{n}", "ann", "bob", 0.5) for n in range(50)), erase("ann"))
    assert rig.send(game("x", "bob", "cy", 0.5), game("y", "ann", "di")).outcomes == ["rated", "waiting"]
    rig.finish()
    played = {player: grade["played"] for player, grade in rig.current.items()}
    assert played == {"erased-1": 50, "bob": 51, "cy": 1, "ann": 1, "di": 1}


def test_a_notice_that_named_an_erased_player_is_replaced_under_its_key():
    rig, publish = Rig(), {"type": "publish", "until": "2026-02-01"}
    rig.send({"type": "pool", "settings": {"official_games": 1}}, game("g1", GONE, "bob"), publish)
    keys = dict(rig.send(game("g1", GONE, "bob", 0, revision=1), publish).lists)
    assert [(key, GONE.encode() in notice) for key, notice in keys.items()] == [
        (b"p/2026-02-01T00:00:00Z/2", True)
    ]
    replaced = dict(rig.send(erase(GONE)).lists)
    assert replaced.keys() == keys.keys()
    assert [one["player"] for one in rig.notices[-1]["differences"]] == ["bob", "erased-1"]


def test_old_results_that_are_sent_again_do_not_name_an_erased_player():
    sent = [details("z", id="d1", name="Zoe"), session("s1", {"az": 60, "cd": 50, "ef": 40})]
    rig = Rig("sessions")
    rig.send({"type": "pool", "settings": {"min_tables": 1}}, *sent, erase("z"))
    for pool in rig, sent_elsewhere(rig, exported(rig)):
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
    assert "gotten" not in json.dumps(exported(rig)).lower()
    assert standings(sent_elsewhere(rig, exported(rig))) == standings(rig)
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
    assert exported(rig)[1] == details("ann", pool="p", name="Ann")


def test_an_export_has_all_of_a_sealed_pool_and_nothing_that_it_refused():
    rig = Rig(pausing=True)
    rig.now = parse_time("2026-01-01")
    rig.send({"type": "pool", "keep_days": 2})
    for day in range(10):
        rig.send(game(f"g{day}", "ann", "bob", day=None))
        rig.now += DAY
    rig.send(game("late", "ann", "bob"), game("g9", "ann", "bob", day=None))
    rig.finish()
    assert len(list(rig.view.slots())) < 6
    events = exported(rig)
    days = [(event["id"], event["played_at"][8:10]) for event in events[1:]]
    assert days == [(f"g{day}", f"{day + 1:02}") for day in [*range(10), 9]]
    assert standings(run_plainly("games", events)) == standings(rig)


def test_an_undone_event_with_no_id_stays_undone_in_a_pool_that_numbers_its_events_otherwise():
    tick, undo = {"type": "tick", "at": "2030-01-01"}, {"type": "void", "id": "unnamed-tick-1"}
    rig, other = run_plainly("games", [game("g", "a", "b"), tick, undo]), Rig()
    other.send(game("earlier", "c", "d"), *exported(rig))
    assert other.view.date == rig.view.date == parse_time("2026-01-01")
