"""Corrections in a large pool: what they cost, and what live games feel of them. Also sealing."""

import statistics
import time
from itertools import count

from benchmarks.entrants import Gradewire, Release2
from benchmarks.figures import Figure, say
from benchmarks.waits import Stopwatch
from benchmarks.workload import Site

GAMES = 1_000_000
PER_SECOND = 39
LATE_SECONDS = 180
HOUR = 3_600


def void(servers, rounds):
    """One round, since each step takes minutes."""
    with Release2(servers) as old:
        site = Site()
        old.clear(site.take(GAMES))
        old_seconds = _finish(old, site.void())
        site.check(old)
    with Gradewire(servers) as service:
        site, other = Site(), Site("pool1", players=200)
        service.clear(site.take(GAMES) + other.take(1_000))
        usual_memory = service.peak_megabytes()
        service.reset_peak()
        yield Figure(
            "Voiding the first of a million games, against release 2",
            "s",
            [_finish(service, site.void())],
            [old_seconds],
            at_most=0.5,
        )
        site.check(service)
        usual = _live_waits(service, site, other, _for_seconds(20))
        during = _live_waits(service, site, other, lambda: service.meta().unfinished, first=site.void())
        yield from _wait_figures("while a million games are rated again", during, usual)
        yield Figure(
            "Worker memory in those voids, against loading",
            "MB",
            [service.peak_megabytes()],
            [usual_memory],
            at_most=1.3,
        )
        service.reset_peak()
        yield Figure("Changing the settings of a million games", "s", [_finish(service, site.settings(k=20))])
        yield Figure(
            "Worker memory in that change, against loading",
            "MB",
            [service.peak_megabytes()],
            [usual_memory],
            at_most=1.3,
        )
        site.check(service)


def late(servers, rounds):
    with Gradewire(servers) as service:
        site, other = Site(), Site("pool1", players=200)
        service.clear(site.take(300_000) + other.take(1_000))
        usual = _live_waits(service, site, other, _for_seconds(20))
        during = _live_waits(service, site, other, _for_seconds(LATE_SECONDS), late_every=100)
        yield from _wait_figures("with 1% of games an hour late", during, usual)
        started = time.perf_counter()
        service.clear(site.take(1))
        service.finish()
        yield Figure(
            "Time to finish correcting after the last late game", "s", [time.perf_counter() - started]
        )
        site.check(service)


def rounding(servers, rounds):
    """A void's cost varies widely with how far its trail runs, so each round is the mean of ten."""
    costs = []
    for games, players in (30_000, 2_000), (300_000, 20_000):
        with Gradewire(servers) as service:
            site = Site(players=players)
            service.clear([site.settings(precision=0)])
            started = service.cpu_seconds()
            service.clear(site.take(games))
            loading = service.cpu_seconds() - started
            costs.append([_cpu_for_each(service, [site.void(0.2) for _ in range(10)]) for _ in range(rounds)])
            site.check(service)
    small, large = ([1000 * statistics.fmean(found)] for found in costs)
    yield Figure(
        "One void in whole numbers, at ten times the players and games",
        "ms of CPU",
        large,
        small,
        at_most=1.5,
    )
    yield Figure(
        "That void, against loading its 300,000 games", "ms of CPU", large, [1000 * loading], at_most=0.03
    )


def sealing(servers, rounds):
    used = []
    for games in 100_000, GAMES:
        empty = servers.client.info("memory")["used_memory"]
        with Gradewire(servers) as service:
            site = Site(players=2_000, per_second=0.02)  # The smaller takes 58 days.
            service.clear([site.settings(keep_days=30)])
            service.clear(site.take(games))  # As one backlog, with which the sealing must keep pace.
            used.append([(servers.client.info("memory")["used_memory"] - empty) / 1e6])
            site.check(service)
    yield Figure("Redis memory with `keep_days`, at ten times the games", "MB", *used[::-1], at_most=1.2)


def _finish(service, record):
    """Seconds until a correction is finished."""
    started = time.perf_counter()
    service.clear([record])
    service.finish()
    say(f"a correction took {time.perf_counter() - started:.1f} s")
    return time.perf_counter() - started


def _cpu_for_each(service, records):
    started = service.cpu_seconds()
    for record in records:
        service.clear([record])
        service.finish()
    return (service.cpu_seconds() - started) / len(records)


def _for_seconds(seconds):
    seconds_left = count(seconds, -1)
    return lambda: next(seconds_left) > 1


def _live_waits(service, site, other, goes_on, first=None, late_every=None):
    """The waits in both pools. The site has 39 games a second and the other four, until `goes_on` says no."""

    def records():
        yield from [first] if first else []
        for number in count(1):
            yield site.game(HOUR if late_every and number % late_every == 0 else 0)
            if number % 10 == 0:
                yield other.game()
            if number % PER_SECOND == 0 and not goes_on():
                return

    with Stopwatch(service) as watch:
        watch.send_at_a_pace(records(), PER_SECOND * 1.1)
    return {"the same pool": watch.waits[site.pool], "another pool": watch.waits[other.pool]}


def _wait_figures(when, waits, usual):
    """Both the median and the longest are set against the usual median."""
    for pool, found in waits.items():
        base = [statistics.median(usual[pool])]
        yield Figure(f"Median wait in {pool} {when}", "ms", [statistics.median(found)], base, at_most=5)
        yield Figure(f"Longest wait in {pool} {when}", "ms", [max(found)], base, at_most=30)
