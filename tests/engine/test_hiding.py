"""What is hidden stays hidden until an event says to show it, and an erasure leaves no word of a name."""

import pytest

from gradewire.queries.table_events import events_in_tables
from gradewire.queries.verify import verify
from tests.support.rig import Rig, game, void

PRIVATE = {"type": "player", "id": "hide", "private": True}
MERGE = {"type": "merge", "id": "merge", "player": "old", "into": "new"}


def public(rig):
    """The players on the public's leaderboard, who must be those that a query would show."""
    ranked = {player.id for player in rig.view.players() if player.current and not player.is_private}
    assert set(rig.table.boards[rig.pool, "all"]) == ranked
    verdict = verify(rig.view)
    assert verdict.differences == []
    assert {id_ for id_, grade in verdict.expected.boards["all"].items() if grade} == ranked
    return ranked


@pytest.mark.parametrize("hidden_id", ["old", "new"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_person_is_private_if_any_of_their_merged_ids_is(hidden_id, step):
    rig = Rig()
    rig.send(game("g1", "old", "ann"), game("g2", "new", "ann"))
    for event in [PRIVATE | {"player": hidden_id}, MERGE][::step]:
        rig.send(event)
    rig.send(game("g3", "new", "ann", day="2026-01-02"))
    assert (public(rig), rig.view.private(["old", "new", "ann"])) == ({"ann"}, {"old", "new"})
    rig.send(void("merge"))
    assert public(rig) == {"ann", "old", "new"} - {hidden_id}


@pytest.mark.parametrize("shown", [False, None])
def test_a_player_stays_private_when_the_event_that_hid_them_is_voided(shown):
    rig = Rig()
    rig.send(game("g1", "zed", "ann"), PRIVATE | {"player": "zed"}, void("hide"))
    rig.send({"type": "player", "player": "zed", "name": None})
    copy = Rig()
    copy.send(*events_in_tables(rig.view))
    assert public(rig) == public(copy) == {"ann"}
    rig.send({"type": "player", "player": "zed", "private": shown})
    assert public(rig) == {"ann", "zed"}


@pytest.mark.parametrize("flag", ["hidden", "hide_provisional"])
@pytest.mark.parametrize(
    "event",
    [void("first"), {"type": "pool", "id": "first", "revision": 1, "title": "Club"}, {"type": "delete"}],
)
def test_a_pool_stays_hidden_until_an_event_shows_it(flag, event):
    rig, copy = Rig(), Rig()
    rig.send({"type": "pool", "id": "first", flag: True}, game("g1", "ann", "bob"))
    rig.send(event, game("late", "ann", "bob"))
    rig.restart()
    rig.send({"type": "pool", "system": "glicko2"})
    copy.send(*events_in_tables(rig.view))
    assert getattr(rig.view.config, flag) and getattr(copy.view.config, flag)
    assert verify(rig.view).differences == []
    rig.send({"type": "pool", flag: False})
    assert not getattr(rig.view.config, flag)


def test_a_private_player_is_private_in_the_next_pool_of_that_name():
    rig, copy = Rig(), Rig()
    rig.send(game("g1", "old", "ann"), game("g2", "new", "zed"), MERGE)
    rig.send(*({"type": "player", "player": id_, "private": True} for id_ in ("old", "zed")))
    rig.send({"type": "delete"}, game("late", "zed", "ann"))
    rig.send({"type": "delete"}, game("later", "new", "ann"), game("forfeit", "zed", "bob", rated=False))
    rig.restart()
    copy.send(*events_in_tables(rig.view))
    assert public(rig) == public(copy) == {"ann"}
    assert rig.view.private(["zed", "bob"]) == copy.view.private(["zed", "bob"]) == {"zed"}
    rig.send({"type": "player", "player": "new", "private": False})
    assert public(rig) == {"ann", "new"}
    rig.send({"type": "delete"}, game("last", "new", "old"))
    assert public(rig) == {"new"}


def test_a_copy_of_an_erased_players_result_does_not_bring_back_an_attribute_that_named_them():
    rig, theirs = Rig(), game("g1", "zed", "ann", attributes={"note": "Zed was late", "surface": "clay"})
    rig.send(theirs, {"type": "erase", "player": "zed"})
    assert rig.send(theirs, theirs | {"revision": 1, "score": 0}).outcomes == ["duplicate", "replaced"]
    assert rig.view.result_status("g1").result.attributes == {"surface": "clay"}


def test_an_erased_player_has_no_public_rank_here_or_after_an_export():
    rig, copy = Rig(), Rig()
    rig.send(game("g1", "zed", "ann"), {"type": "erase", "player": "zed"})
    copy.send(*events_in_tables(rig.view))
    assert public(rig) == public(copy) == {"ann"}
    assert rig.grades == copy.grades == {"erased-1": 1516, "ann": 1484}


def test_an_erasure_drops_each_reason_that_could_name_the_player_and_no_other():
    rig, theirs = Rig(), game("theirs", "1207", "ann", rated=False, reason="the treasurer was late")
    reasons = {
        "surname": "Quixote played this",
        "joined": "see ZeldaQuixote.pdf",
        "former": "Miss Núñez's account",
        "other": "entered twice",
    }
    rig.send(
        *({"type": "player", "player": "1207", "name": name} for name in ("Z. Nunez", "Zelda Quixote")),
        *(
            event
            for id_, why in reasons.items()
            for event in (game(id_, "ann", "bob"), void(id_, reason=why))
        ),
        theirs,
        game("voided", "1207", "ann"),
        void("voided", reason="she used an engine"),
        {"type": "erase", "player": "1207"},
    )
    assert rig.send(theirs).outcomes == ["duplicate"]
    left = {id_: rig.view.result_status(id_).reason for id_ in (*reasons, "theirs", "voided")}
    assert {id_: why for id_, why in left.items() if why} == {
        "other": "entered twice",
        "theirs": "it was sent as unrated",
    }
