"""What the engine reads, counted in rows and round trips."""

import random
from datetime import date, timedelta

import pytest

from gradewire.engine.cache import Allowance
from gradewire.engine.jobs import scheduler
from gradewire.engine.partition import Engine
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.rows import Rows
from gradewire.queries.verify import verify
from tests.support.rig import Rig, game, void


def league(prefix, players, games):
    chance = random.Random(1)
    for number in range(games):
        a, b = (f"{prefix}{player}" for player in chance.sample(range(players), 2))
        day = date(2020, 1, 1) + timedelta(number // 20)
        yield game(f"{prefix}{number}", a, b, chance.choice([0, 1]), day.isoformat())


def cost(history, *events):
    rig = Rig()
    rig.send(*history)
    rig.restart()
    rig.table.fields_read = rig.table.round_trips = 0
    rig.send(*events)
    return rig.table.fields_read, rig.table.round_trips, rig


def test_a_correction_costs_what_it_reaches_and_not_the_size_of_the_pool():
    small, large = ([*league("a", 6, 40), *league("b", size, size * 10)] for size in (40, 400))
    assert cost(large, void("a0"))[0] <= cost(small, void("a0"))[0] + 2 < 40


@pytest.mark.parametrize("opening", [[], [{"type": "pool", "system": "elo"}]], ids=["a game", "a pool event"])
def test_a_last_batch_keeps_no_history_whatever_opens_the_pool(opening):
    games = [game(f"g{day}", "a", "b", 1, f"2020-01-{day:02}") for day in range(1, 30)]
    whole, last = Rig(), Rig()
    kept = whole.load(*opening, *games).changes["p"].rows
    assert kept["pages"]
    assert not last.load(*opening, *games, last=True).changes["p"].rows["pages"]
    assert last.current == whole.current


def test_a_hundred_voids_in_one_batch_cost_about_one():
    history = list(league("a", 100, 4000))
    one = cost(history, void("a0"))[0]
    hundred, _, rig = cost(history, *(void(f"a{number * 7}") for number in range(100)))
    assert hundred < 1.2 * one
    assert len(rig.updates) == 100
    assert verify(rig.view).differences == []


def test_a_correction_that_reaches_everyone_reads_many_games_in_a_round_trip():
    assert cost(list(league("a", 400, 8000)), void("a0"))[1] < 8000 / 18


@pytest.mark.parametrize("live_games", [0, 500])
def test_a_season_reads_many_players_in_a_round_trip(live_games):
    rig = Rig(pausing=True)
    rig.send(*(game(f"g{n}", f"a{n}", f"b{n}", day="2020-01-01") for n in range(1500)))
    rig.send({"type": "season", "id": "s", "at": "2020-02-01", "keep": 0.5})
    while rig.view.pool_state.meta.scans:
        rig.step()
    rig.restart()
    rig.table.round_trips, marks = 0, len(rig.table.marks["p"])
    rig.send(*(game(f"live{n}", "x", "y", day="2020-03-01") for n in range(live_games)))
    rig.finish()
    assert marks > 2000
    assert rig.table.round_trips < marks / 10


def test_jitter_between_unrelated_games_reads_no_history():
    history = list(league("a", 50, 2000))
    on_time, early = (game("new", "x", "y", day=day) for day in ("2030-01-01", "2020-01-02"))
    assert cost(history, early)[:2] == cost(history, on_time)[:2]


def test_a_batch_of_voids_shares_its_reads_and_leaves_its_corrections_to_the_background(monkeypatch):
    monkeypatch.setattr(scheduler, "ROWS_AT_ONCE", 10)
    rig = Rig(pausing=True)
    rig.send(*league("a", 50, 2000))
    rig.restart()
    rig.table.round_trips = 0
    rig.send(*(void(f"a{number}") for number in range(0, 2000, 10)))
    assert rig.table.round_trips < 20
    assert PoolState(Rows("p", rig.table), "games").meta.corrected_rows < 20


def test_a_batch_for_many_pools_takes_three_round_trips():
    def games(id_):
        return [game(id_, "a", "b", pool=f"p{number}") for number in range(50)]

    assert cost(games("1"), *games("2"))[1] == 3


def test_an_idle_engine_gives_up_memory_to_a_busy_one():
    allowance, idle, busy = Allowance(400_000), Rig(), Rig()
    for rig in idle, busy:
        rig.engine = Engine(rig.table, "games", allowance)
        rig.send(*league("a", 200, 600))
    idle.engine.cache.trim()
    rosters = [rig.engine.cache.take("p").pool.players for rig in (idle, busy)]
    assert all(120_000 < len(roster.heads) * roster.head_bytes < 200_000 for roster in rosters)
