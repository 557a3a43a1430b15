from tests.cli.running import events
from tests.support.rig import game, void
from tests.support.service import eventually


def test_a_history_names_a_matchs_players_and_says_when_a_correction_moved_the_grade(live, pool):
    sides = [{"players": ["cy", "di"], "place": 2}, {"players": ["ann", "bob"], "place": 1}]
    match = {"id": "m", "sides": sides, "played_at": "2026-03-01"}
    live("send", events(game("g", "ann", "ed", 0, "2026-01-05"), match), "--pool", pool)
    shown = live("history", pool, "ann")
    assert ("lost to ed" in shown.stdout, shown.stderr) == (True, "")
    assert "1st of 2 with bob against cy, di" in shown.stdout
    assert "1st ann & bob, 2nd cy & di" in live("result", pool, "m").stdout

    live("send", events(void("g")), "--pool", pool)
    assert "A correction last moved this grade, by +15.63" in live("history", pool, "ann").stderr


def test_an_adjustment_that_rounds_away_is_not_called_a_correction(live, pool):
    adjustments = [{"type": "adjust", "player": "ann", "by": by, "at": "2026-02-01"} for by in (5, 0.4)]
    whole_numbers = {"type": "pool", "settings": {"precision": 0}}
    live("send", events(whole_numbers, game("g", "ann", "ed", 1, "2026-01-05"), *adjustments), "--pool", pool)
    assert [row["grade"] for row in live.json("history", pool, "ann")] == [1521, 1521, 1516]
    assert live("history", pool, "ann").stderr == ""


def test_the_commands_name_the_seal(live, pool):
    games = game("old", "ann", "ed", 1, "2020-01-01"), game("new", "ann", "ed", 1, "2021-06-01")
    assert "sealed for good" in live("pool", pool, "--keep-days", 30).stderr
    live("send", events(*games), "--pool", pool)
    assert live.json("pool", pool)["sealed_until"] == "2021-05-02"
    assert "before 2021-05-02 stay sealed" in live("pool", pool, "--keep-days", 900, "--dry-run").stderr
    eventually(lambda: len(live.json("history", pool, "ann")) == 1, "the old result to be removed")
    assert "those before 2021-05-02 are sealed" in live.error("result", pool, "old")
