"""Lists of 200,000 players, beside release 2: how long another pool waits, and the worker's memory."""

from benchmarks.bounded_work import longest_wait, whose
from benchmarks.entrants import Gradewire, Release2
from benchmarks.figures import Figure
from benchmarks.workload import Site

LISTED_PLAYERS = 200_000


def large_list(servers, rounds):
    for kind in Gradewire, Release2:
        with kind(servers) as service:
            site = Site(players=LISTED_PLAYERS)
            service.clear([site.event("pool", settings={"official_games": 1})])
            service.clear(site.take(2 * LISTED_PLAYERS))
            loading = service.peak_megabytes()
            yield longest_wait(service, "an Elo list of 200,000 players", [site.publish()], site.pool)
            name = f"Worker memory in that list, against loading{whose(kind)}"
            most = 1.5 if kind is Gradewire else None
            yield Figure(name, "MB", [service.peak_megabytes()], [loading], at_most=most)
