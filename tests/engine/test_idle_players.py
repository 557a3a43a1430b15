from gradewire.engine.jobs import scheduler
from tests.support.rig import Rig, game


def test_many_players_leave_the_leaderboard_in_steps(monkeypatch):
    monkeypatch.setattr(scheduler, "ROWS_AT_ONCE", 0)
    rig = Rig(pausing=True)
    rig.send({"type": "pool", "inactive_days": 30}, *(game(f"g{n}", f"a{n}", f"b{n}") for n in range(600)))
    rig.finish()
    rig.send({"type": "tick", "at": "2026-01-30T23:59:00Z"})
    assert len(rig.table.boards["p", "all"]) == 1200
    rig.send(game("new", "a0", "c", day="2026-01-31"))
    assert 2 < len(rig.table.boards["p", "all"]) < 1200
    rig.finish()
    assert rig.table.boards["p", "all"].keys() == {"a0", "c"}
