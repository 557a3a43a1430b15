"""An event past a pool's limits is refused, and changes nothing."""

import pytest

from gradewire import limits
from tests.support.rig import Rig, game, session

CASES = {
    "EVENTS": lambda n: game(f"g{n}", "a", "b"),
    "POOL_EVENTS": lambda n: {"type": "pool", "settings": {"k": 10 + n}},
    "PLAYER_EVENTS": lambda n: {"type": "player", "player": "a", "grade": 1000 + n},
    "RUNNING_SESSIONS": lambda n: session(f"s{n}", {"ab": 60, "cd": 40}, final=False),
}


@pytest.mark.parametrize("limit", CASES)
def test_one_too_many_is_refused(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 3)
    rig = Rig("sessions" if limit == "RUNNING_SESSIONS" else "games")
    assert "refused" not in rig.send(*map(CASES[limit], range(3))).outcomes
    assert (rig.send(CASES[limit](3)).outcomes, rig.updates) == (["refused"], [])
    assert "has 3 " in rig.refusals[0]


def test_a_player_at_the_limit_can_still_be_hidden(monkeypatch):
    monkeypatch.setattr(limits, "PLAYER_EVENTS", 1)
    hide = {"type": "player", "player": "a", "private": True, "name": None}
    assert Rig().send(CASES["PLAYER_EVENTS"](0), hide).outcomes == ["applied", "applied"]


def test_one_player_has_only_so_many_ids(monkeypatch):
    monkeypatch.setattr(limits, "MERGED_IDS", 3)
    rig = Rig()
    rig.send(*(game(str(n), f"a{n}", "b") for n in range(4)))
    batch = rig.send(*({"type": "merge", "player": f"a{n}", "into": "a0"} for n in (1, 2, 3)))
    assert batch.outcomes == ["applied", "applied", "refused"]


def test_a_reason_that_quotes_a_huge_key_is_cut():
    rig = Rig()
    rig.send({"type": "player", "id": "x", "player": "a", "state": {"k" * 800_000: 1}})
    assert 0 < len(rig.refusals[0]) <= limits.REASON_CHARS


@pytest.mark.parametrize(
    "event", [{"type": "publish", "until": "2062-02-01"}, {"type": "tick", "at": "2062-02-01"}]
)
def test_a_mistyped_year_makes_no_list(event):
    rig = Rig()
    rig.send({"type": "pool", "system": "fide", "settings": {"auto_publish": True}}, game("g", "a", "b"))
    assert (rig.send(event).outcomes, rig.notices) == (["refused"], [])
    assert "2062-02-01 is over 5 years after the record was sent" in rig.refusals[0]
    in_elo = "refused" if event["type"] == "publish" else "applied"  # There a tick can be voided.
    assert Rig().send(game("g", "a", "b"), event).outcomes == ["rated", in_elo]


def test_only_the_notice_on_kafka_limits_an_editions_differences(monkeypatch):
    monkeypatch.setattr(limits, "NOTICE_DIFFERENCES", 1)
    rig, publish = Rig(), {"type": "publish", "until": "2030-01-01"}
    rig.send({"type": "pool", "settings": {"official_games": 1}}, game("g1", "a", "b"), publish | {"id": "1"})
    rig.send(game("g2", "a", "b"), publish | {"id": "2"})
    assert len(rig.notices[-1]["differences"]) == 1
    assert {one.player for one in rig.view.notice(rig.view.editions()[-1]).differences} == {"a", "b"}
