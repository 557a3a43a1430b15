from tests.cli.running import events
from tests.support.rig import game, void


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
