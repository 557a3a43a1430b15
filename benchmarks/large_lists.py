"""Lists of 200,000 players, beside release 2: how long another pool waits, and the worker's memory."""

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


def _publish(servers, kind, system, job, players):
    site, job = Site(), f"{job} of {players:,} players"
    with kind(servers) as service:
        service.clear([site.event("pool", system=system, settings=SETTINGS[system])])
        loading = service.clear(list(_games(site, players)))
        service.finish()
        service.reset_peak()
        before, started = service.peak_megabytes(), time.perf_counter()
        wait = longest_wait(service, job, [site.event("publish", until="2020-06-01")], site.pool)
        peak, seconds = service.peak_megabytes(), time.perf_counter() - started
        say(f"{service.name}: {job} took {seconds:.0f} s, after {loading:.0f} s of loading")
        listed = [edition.players for edition in PoolView.open(service.tables, site.pool).editions()]
        if listed != [players]:
            raise AssertionError(f"{service.name} listed {listed} of {players:,} players")
    yield wait
    name = f"Worker memory during {job}, against before it{whose(kind)}"
    yield Figure(name, "MB", [peak], [before], at_most=1.5 if kind is Gradewire else None)


def _games(site, players):
    """The players are in groups of four, and each one plays the next in the group."""
    scores = random.Random(1)
    for number in range(players):
        if number % 4:
            pair = {"player_a": f"p{number - 1}", "player_b": f"p{number}"}
            score = scores.choice([0, 0.5, 1])
            yield site.event("game", id=f"g{number}", played_at="2020-01-01", score=score, **pair)
