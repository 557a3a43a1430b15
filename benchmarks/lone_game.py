"""A lone game's wait, against release 2: on an idle worker, during a correction, and beside a backlog."""

import statistics
import threading
from contextlib import ExitStack, contextmanager
from itertools import count

from benchmarks.entrants import Gradewire, Release2, until
from benchmarks.figures import Figure, say
from benchmarks.waits import one_by_one
from benchmarks.workload import Site

LOADED = 100_000
BACKLOG = 250_000
WAITS = 30
NOISE = 1.2


def lone_game(servers, rounds):
    situations = {"alone": _nothing, "during a correction": _correction, "beside a backlog": _backlog}
    with ExitStack() as stack:
        sides = {}
        for kind in Gradewire, Release2:
            service = stack.enter_context(kind(servers, partitions=2))
            busy = Site("pool0", players=2_000)  # Few, so that a void reaches most of their games.
            quiet = next(
                Site(pool, players=200)
                for pool in (f"pool{number}" for number in count(1))
                if service.partition_of(pool.encode()) != service.partition_of(b"pool0")
            )
            service.clear(busy.take(LOADED) + quiet.take(1_000))
            sides[service] = busy, quiet
        for name, situation in situations.items():
            medians = {service: [] for service in sides}
            for _ in range(rounds):
                for service, (busy, quiet) in sides.items():
                    with situation(service, busy, quiet) as site:
                        medians[service].append(statistics.median(one_by_one(service, site, WAITS)))
                    say(f"{service.name}, {name}: {medians[service][-1]:.1f} ms")
            yield Figure(
                f"A lone game's wait {name}, against release 2", "ms", *medians.values(), at_most=NOISE
            )


@contextmanager
def _nothing(service, busy, quiet):
    yield busy


@contextmanager
def _correction(service, busy, quiet):
    """In the pool that is being corrected."""
    service.clear([busy.void()])
    yield busy
    assert service.meta().unfinished, "the correction ended before the games did"
    service.finish()


@contextmanager
def _backlog(service, busy, quiet):
    """In a pool on the worker's other partition."""
    rated = service.rated()
    clearing = threading.Thread(target=service.clear, args=[busy.take(BACKLOG)])
    clearing.start()
    until(lambda: service.rated() > rated, pause=0.1)
    yield quiet
    assert clearing.is_alive(), "the backlog was cleared before the games ended"
    clearing.join()
