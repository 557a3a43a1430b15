"""Lists and other jobs in a pool of 200,000 players: how long another pool waits, and the worker's memory."""

import random
import time

from benchmarks.bounded_work import longest_wait, whose
from benchmarks.entrants import Gradewire, Release2
from benchmarks.figures import Figure, say
from benchmarks.workload import Site
from gradewire.queries.view import PoolView

PLAYERS = 200_000
PLAYERS_IN_RELEASE_2S_CLOSE = 20_000  # Its close of a larger season takes minutes.

# One game is enough to be listed. No player has a grade, so an ECF close estimates everyone's starting grade.
SETTINGS = {
    "elo": {"official_games": 1},
    "ecf": {"categories": [{"name": "E", "games": 1, "months": 36, "recent_games": 1}]},
}


def large_list(servers, rounds):
    for kind in Gradewire, Release2:
        yield from _publish(servers, kind, "elo", "an Elo list", PLAYERS)


def large_close(servers, rounds):
    for kind, players in (Gradewire, PLAYERS), (Release2, PLAYERS_IN_RELEASE_2S_CLOSE):
        yield from _publish(servers, kind, "ecf", "an ECF season's close and list", players)


def other_jobs(servers, rounds):
    """A season, an erasure and a deletion. Release 2 is not measured."""
    site = Site()
    jobs = {
        "a new season": site.event("season", id="season", at="2020-02-01", keep=0.5),
        "an erasure": site.event("erase", player="p1"),
        "a deletion": site.event("delete"),
    }
    with Gradewire(servers) as service:
        service.clear(list(_games(site, PLAYERS)))
        service.finish()
        for job, record in jobs.items():
            yield from _cost_of(service, f"{job} in a pool of {PLAYERS:,} players", record, site.pool)


def _publish(servers, kind, system, job, players):
    site, job = Site(), f"{job} of {players:,} players"
    with kind(servers) as service:
        service.clear([site.event("pool", system=system, settings=SETTINGS[system])])
        service.clear(list(_games(site, players)))
        service.finish()
        figures = _cost_of(service, job, site.event("publish", until="2020-06-01"), site.pool)
        listed = [edition.players for edition in PoolView.open(service.tables, site.pool).editions()]
        if listed != [players]:
            raise AssertionError(f"{service.name} listed {listed} of {players:,} players")
    yield from figures


def _cost_of(service, job, record, pool):
    """Run the job that a record starts. Returns another pool's longest wait, and the worker's memory."""
    service.reset_peak()
    before, started, kind = service.peak_megabytes(), time.perf_counter(), type(service)
    wait = longest_wait(service, job, [record], pool)
    say(f"{service.name}: {job} took {time.perf_counter() - started:.0f} s")
    name = f"Worker memory during {job}, against before it{whose(kind)}"
    most = 1.5 if kind is Gradewire else None
    return wait, Figure(name, "MB", [service.peak_megabytes()], [before], at_most=most)


def _games(site, players):
    """The players are in groups of four, and each one plays the next in the group."""
    scores = random.Random(1)
    for number in range(players):
        if number % 4:
            pair = {"player_a": f"p{number - 1}", "player_b": f"p{number}"}
            score = scores.choice([0, 0.5, 1])
            yield site.event("game", id=f"g{number}", played_at="2020-01-01", score=score, **pair)
