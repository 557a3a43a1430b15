"""Gradewire alone: how its costs grow, its memory, and the rest of what it serves."""

import time
from collections import defaultdict
from contextlib import ExitStack

from benchmarks.entrants import Gradewire
from benchmarks.figures import Figure, say
from benchmarks.workload import Games, Sessions, Site

BACKLOG = 200_000
ROUND = 100_000


def growth(servers, rounds):
    """Both large sides have ten times the small one's games, so that a player has as many on each."""
    large = {"games": Games(), "players": Games(players=200_000)}
    pools = {"ten pools": Games(players=2_000, pools=10), "pools": Games(players=200, pools=100)}
    sides, costs = large | pools, defaultdict(list)
    with ExitStack() as stack:
        services = {name: stack.enter_context(Gradewire(servers)) for name in sides}
        for name, games in sides.items():
            services[name].clear(games.take(BACKLOG * (10 if name in large else 1)))
        for _ in range(rounds):
            with Gradewire(servers) as service:  # A new one each round, so that it stays small.
                service.clear((small := Games()).take(BACKLOG - ROUND // 2))
                costs["small"].append(_cost(service, small))
            for name, games in sides.items():
                costs[name].append(_cost(services[name], games))
            say(", ".join(f"{name}: {found[-1]:.0f} µs" for name, found in costs.items()))
    for name, base in ("games", "small"), ("players", "small"), ("pools", "ten pools"):
        yield Figure(f"Cost of a game at ten times the {name}", "µs", costs[name], costs[base], at_most=1.3)


def _cost(service, games):
    seconds = service.clear(games.take(ROUND))
    service.check_rated(games.count)
    return seconds / ROUND * 1e6


def memory(servers, rounds):
    with Gradewire(servers) as service:
        empty = servers.client.info("memory")["used_memory"]
        service.clear(Games().take(1_000_000))
        service.check_rated(1_000_000)
        used = servers.client.info("memory")["used_memory"] - empty
    yield Figure("Redis memory for each of a million games", "bytes", [used / 1_000_000], at_most=300)
    with Gradewire(servers) as service:
        games = Games(players=1_000_000)
        seconds = service.clear(games.take(3_000_000))
        service.check_rated(games.count)
        name = "a million players and a backlog of three million games"
        yield Figure(f"Worker memory, {name}", "MB", [service.peak_megabytes()], at_most=500)
        yield Figure(f"Rate, {name}", "games/s", [games.count / seconds])
        yield Figure("Redis memory for those", "MB", [servers.client.info("memory")["used_memory"] / 1e6])
        yield from _takeovers(service, games, rounds)


def _takeovers(service, games, rounds):
    """From the owner's end to the next game's grades, with another worker standing by."""
    for how in "stop", "kill":
        seconds = []
        for _ in range(rounds):
            service.run("worker")
            owner = service.owner(games)
            started = time.perf_counter()
            getattr(owner, how)()
            service.processes.remove(owner)
            service.clear(games.take(1))
            seconds.append(time.perf_counter() - started)
        yield Figure(f"Taking that pool over after a {how}", "s", seconds)


def workers(servers, rounds):
    with Gradewire(servers, partitions=4) as one, Gradewire(servers, partitions=4) as two:
        two.run("worker")
        sides = {service: (Games(players=1_250, pools=16), []) for service in (two, one)}
        for _ in range(rounds + 1):
            for service, (games, rates) in sides.items():
                rates.append(BACKLOG / service.clear(games.take(BACKLOG)))
        for service, (games, _) in sides.items():
            service.check_rated(games.count)
    yield Figure("Two workers against one, 16 pools", "games/s", *(rates[1:] for _, rates in sides.values()))


def systems(servers, rounds):
    for system, name in ("glicko2", "Glicko-2"), ("weng-lin", "Weng-Lin"):
        with Gradewire(servers) as service:
            site = Site()
            service.clear([site.event("pool", system=system), *site.take(ROUND // 2)])
            rates = [ROUND / service.clear(site.take(ROUND)) for _ in range(rounds)]
            service.check_rated(ROUND // 2 + rounds * ROUND)
        yield Figure(f"Rate in {name}", "games/s", rates)


def sessions(servers, rounds):
    with Gradewire(servers) as service:
        club = Sessions()
        rates = [2_000 / service.clear(club.take(2_000), "sessions") for _ in range(rounds + 1)]
        service.check_rated(club.count)
    yield Figure("NGS, 16 pairs a session", "sessions/s", rates[1:])
