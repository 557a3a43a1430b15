"""A pool moves to another: by its grades, or by its events."""

import json
from pathlib import Path

import pytest

from tests.cli.running import EVENING, events, games, session
from tests.support.rig import game, void


def figures(live, pool, *flags):
    return {
        one["player"]: (pytest.approx(one["grade"], abs=1e-9), one["played"])
        for one in live.json("export", pool, *flags)
    }


@pytest.mark.parametrize(
    ("system", "ending"),
    [("elo", "xlsx"), ("glicko2", "csv"), ("fide", "json"), ("ecf", "csv"), ("ngs", "xlsx"), ("ngs", "json")],
)
def test_an_export_sent_to_a_new_pool_carries_on_from_the_same_state(live, pool, system, ending):
    if system == "ngs":
        first = session(EVENING, "1.csv")
        second = session({"ac": 58, "bd": 56, "eg": 52, "fh": 48, "ik": 44, "jl": 42}, "2.csv", "2024-02-06")
    else:
        first = games("1 A =B 1-0", "2 A C 1/2", "3 =B C 1-0", name="1.csv")
        second = games("20 A =B 0-1", "21 C A 1-0", name="2.csv")
    live("send", first, "--pool", pool, "--system", system)
    live("export", pool, "-o", f"grades.{ending}")
    live("send", f"grades.{ending}", "--pool", f"{pool}-new")
    for name in pool, f"{pool}-new":
        live("send", second, "--pool", name)
    assert figures(live, f"{pool}-new") == figures(live, pool)


def test_a_pools_events_give_the_same_grades_and_lists_without_dropped_names(live, pool, cli_service):
    publish = {"type": "publish", "until": "2024-02-01"}
    undated = {"id": "4", "player_a": "B", "player_b": "C", "score": 1}
    history = events(
        {"type": "pool", "settings": {"official_games": 1}},
        {"type": "player", "player": "A", "name": "Ann Forgotten", "grade": 1700},
        {"type": "player", "player": "B", "name": "Bob Kept"},
        *(game("1", "A", "B", day="2024-01-01"), game("2", "A", "C", day="2024-01-02"), game("3", "C", "C")),
        *(publish, void("1"), publish, game("2", "A", "C", 0, day="2024-01-02", revision=1), undated),
        {"type": "player", "player": "A", "name": None},
    )
    live("send", history, "--pool", pool, code=1)
    live("send", events(undated, name="again.jsonl"), "--pool", pool)
    live("export", pool, "--events", "-o", "out.jsonl")
    text = Path("out.jsonl").read_text()
    assert ("Forgotten" in text, "Bob Kept" in text) == (False, True)
    live("send", events(*(json.loads(line) | {"pool": f"{pool}-new"} for line in text.splitlines())))
    for flags in [], ["--edition", 1], ["--edition", 2]:
        assert figures(live, f"{pool}-new", *flags) == figures(live, pool, *flags)
    assert figures(live, pool, "--edition", 1).keys() != figures(live, pool, "--edition", 2).keys()
    assert len({one["at"] for name in (pool, f"{pool}-new") for one in live.json("history", name, "B")}) == 1


def test_a_pools_own_events_sent_back_are_repeats_even_without_a_time(live, pool):
    sides = [{"players": [id_], "place": place} for place, id_ in enumerate("abc")]
    undated = {"id": "g1", "player_a": "a", "player_b": "b", "score": 1}, {"id": "m1", "sides": sides}
    live("send", events(*undated, pool=pool))
    grades = live.grades("export", pool)
    live("export", pool, "--events", "--output", "own.jsonl")
    assert live.counts("own.jsonl").keys() == {"duplicate"}
    assert live.grades("export", pool) == grades
