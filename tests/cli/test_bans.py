"""An exclusion gives the points back, or says that it cannot."""

import json

from tests.cli.running import write
from tests.support.rig import game, void

# Eve takes 16 points from Ann, and loses to Bob.
EARLY = [game("g1", "eve", "ann", day="2026-01-01"), game("g2", "bob", "eve", day="2026-01-02")]
MOVED_IN = {"ann": 1700, "bob": 1600, "eve": 1900}


def send(live, pool, *events):
    live("send", write("events.jsonl", *(json.dumps(event | {"pool": pool}) for event in events)))


def move_in(live, pool):
    grades = (
        {"type": "player", "player": one, "grade": MOVED_IN[one], "effective_at": "2026-02-01"}
        for one in MOVED_IN
    )
    send(live, pool, *EARLY, *grades)


def exclusion_of(live, pool):
    (id_,) = (one["id"] for one in live.json("undo", pool) if one["type"] == "exclude")
    return id_


def test_after_moving_in_a_ban_says_that_nobody_moved_and_a_refund_is_given_once_and_taken_back(live, pool):
    move_in(live, pool)
    told = live("exclude", pool, "eve").stderr
    assert "rating again moved no grade" in told
    assert "cannot give back 16 points in all to 1 player" in told
    assert "refunded 1 player: ann +16" in live("exclude", pool, "eve", "--refund").stderr
    assert "no victim is owed a refund" in live("exclude", pool, "eve", "--refund").stderr
    assert live.grades("export", pool) == MOVED_IN | {"ann": 1716}
    assert "takes back 1 refund too" in live("undo", pool, exclusion_of(live, pool)).stderr
    assert live.grades("export", pool) == MOVED_IN
    live("exclude", pool, "eve", "--refund")
    assert live.grades("export", pool) == MOVED_IN | {"ann": 1716}
    send(live, pool, void(exclusion_of(live, pool)))
    assert live.grades("export", pool) == MOVED_IN
    live("verify", pool)


def test_a_refund_covers_only_what_rating_again_does_not(live, pool):
    move_in(live, pool)
    send(live, pool, game("g3", "eve", "ann", day="2026-02-02"))
    cost = 32 / (1 + 10 ** (200 / 400))
    (ann,) = (
        one for one in live.json("exclude", pool, "eve", "--refund", "--dry-run") if one["player"] == "ann"
    )
    assert round(ann["change"], 6) == round(cost + 16, 6)
    live("exclude", pool, "eve", "--refund")
    ann, bob = live.json("event", pool, exclusion_of(live, pool))["affected"]["players"]
    assert (round(ann["moved"], 6), ann["stuck"], ann["refund"]) == (round(cost, 6), -16, 16)
    assert (bob["moved"], bob["refund"]) == (0, 0)


def test_an_exclusion_that_the_seal_cuts_short_says_how_far_back_it_reached(live, pool):
    recent = game("g3", "eve", "ann", day="2026-03-11"), game("g4", "cy", "di", day="2026-03-11")
    send(live, pool, {"type": "pool", "keep_days": 10}, *EARLY, *recent)
    for flags in ["--dry-run"], []:
        assert "reaches back only to 2026-03-01" in live("exclude", pool, "eve", *flags).stderr
    reach = live.json("event", pool, exclusion_of(live, pool))["affected"]["reached_back_to"]
    assert reach.startswith("2026-03-01")
    assert "reaches back" not in live("exclude", pool, "cy").stderr
    assert "reaches back" not in live("exclude", pool, "bob", "--since", "2026-02-01").stderr
