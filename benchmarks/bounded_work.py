"""Work that could hold a partition up, beside release 2: many voids, and games out of order."""

import random
import statistics
import time
from itertools import count

from benchmarks.entrants import Gradewire, Release2, until
from benchmarks.figures import Figure, say
from benchmarks.waits import Stopwatch, one_by_one
from benchmarks.workload import Site

GAMES = 100_000
SECONDS_OUT_OF_ORDER = 5
LIVE_GAMES_A_SECOND = 10


def disorder(servers, rounds):
    """Each game of a backlog arrives up to five seconds late, as from several game servers."""
    jitter = random.Random(1)
    for kind in Gradewire, Release2:
        with kind(servers) as service:
            site, in_order, out_of_order = Site(), [], []
            service.clear(site.take(GAMES // 2))
            for _ in range(rounds):
                in_order.append(_seconds_for(service, site.take(GAMES // 2)))
                games = [site.game(jitter.uniform(0, SECONDS_OUT_OF_ORDER)) for _ in range(GAMES // 2)]
                out_of_order.append(_seconds_for(service, games))
            site.check(service)
        name = f"A backlog that is out of order, against one in order{whose(kind)}"
        yield Figure(name, "s", out_of_order, in_order, at_most=1.5 if kind is Gradewire else None)


def bot(servers, rounds):
    """A bot plays one game in ten. Its first game is voided, while live games go on."""
    for kind in Gradewire, Release2:
        with kind(servers) as service:
            site = Site(bot_plays_every=10)
            loading = _seconds_for(service, site.take(GAMES))
            started = time.perf_counter()
            service.clear([site.void()])
            with Stopwatch(service) as watch:
                watch.send_at_a_pace(_games_while(site, lambda: service.meta().unfinished), 2)
            voiding = time.perf_counter() - started
            site.check(service)
        name = f"Voiding a bot's first game of 100,000, against loading them{whose(kind)}"
        yield Figure(name, "s", [voiding], [loading], at_most=2 if kind is Gradewire else None)


def many_voids(servers, rounds):
    for kind in Gradewire, Release2:
        with kind(servers) as service:
            small, large = [Site(f"club{number}", players=8) for number in range(5_000)], Site(players=2_000)
            service.clear([game for site in small for game in site.take(10)] + large.take(30_000))
            voids = [site.void() for site in small]
            yield longest_wait(service, "one void in each of 5,000 pools", voids, small[-1].pool)
            voids = [large.void(share=number / 3_000) for number in range(3_000)]
            yield longest_wait(service, "3,000 voids in one pool", voids, large.pool)
            large.check(service)
            small[-1].check(service)


def longest_wait(service, work, records, busy_pool):
    """The longest wait of a live game in another pool, against the median wait on an idle worker."""
    live = Site(f"live{time.monotonic_ns()}", players=200)
    usual = statistics.median(one_by_one(service, live, 20))
    meta = service.meta(busy_pool)
    with Stopwatch(service) as watch:
        for record in records:
            watch.send(record)

        def is_busy():
            now = service.meta(busy_pool)
            return now.unfinished or now.epoch == meta.epoch

        watch.send_at_a_pace(_games_while(live, is_busy), LIVE_GAMES_A_SECOND)
    until(lambda: not is_busy())
    name = f"Longest wait in another pool during {work}{whose(type(service))}"
    most = 30 if type(service) is Gradewire else None
    return Figure(name, "ms", [max(watch.all_waits())], [usual], at_most=most)


def _games_while(site, goes_on):
    for number in count():
        if number and not goes_on():
            return
        yield site.game()


def _seconds_for(service, records):
    """Until the records are taken, and the corrections that they started are finished."""
    seconds, cleared = service.clear(records), time.perf_counter()
    service.finish()
    seconds += time.perf_counter() - cleared
    say(f"{service.name}: {len(records):,} records in {seconds:.1f} s")
    return seconds


def whose(kind):
    return "" if kind is Gradewire else f", in {kind.name}"
